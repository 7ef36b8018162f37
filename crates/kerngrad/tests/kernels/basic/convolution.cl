// Two filters whose weights every work-item shares: one of a fixed size, one sized by an argument.
// grid: 16 8*N
// group: 8 4
// wrt: image fixed sized
// of: out
// large: 8192
// image = uniform(-1, 1, 8*N, 13)
// fixed = uniform(-1, 1, 5, 5)
// sized = uniform(-1, 1, 3, 3)
// out = zeros(8*N, 13)
// width = 13
// height = 8*N
// size = 3

float filter(global const float* image, global const float* weights, int size, int width, int height) {
  int x = get_global_id(0), y = get_global_id(1);
  float sum = 0.0f;
  for (int i = 0; i < size; i++) {
    for (int j = 0; j < size; j++) {
      int row = y + i - size / 2, column = x + j - size / 2;
      if (row >= 0 && row < height && column >= 0 && column < width)
        sum += weights[i * size + j] * image[row * width + column];
    }
  }
  return sum;
}

kernel void k(global const float* image, global const float* fixed, global const float* sized,
              global float* out, int width, int height, int size) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;
  out[y * width + x] = filter(image, fixed, 5, width, height) - filter(image, sized, size, width, height);
}
