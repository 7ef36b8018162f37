// A filter over planes that are tall enough for whole strips, on a launch wider than they are.
// grid: 12*N 22*N 2
// group: 4 2 2
// large: 4
// wrt: image weights
// of: out
// image = uniform(-1, 1, 2, 21*N, 7*N)
// weights = uniform(-1, 1, 9)
// out = zeros(2, 21*N, 7*N)
// width = 7*N
// height = 21*N
kernel void k(global const float* image, global const float* weights, global float* out, int width, int height) {
  int x = get_global_id(0), y = get_global_id(1), plane = get_global_id(2) * height;
  if (x >= width || y >= height) return;
  float sum = 0.0f;
  for (int dy = -1; dy <= 1; dy++)
    for (int dx = -1; dx <= 1; dx++)
      if (x + dx >= 0 && x + dx < width && y + dy >= 0 && y + dy < height)
        sum += weights[3 * dy + dx + 4] * image[(plane + y + dy) * width + x + dx];
  out[(plane + y) * width + x] = sum;
}
