// A filter that is applied at every second pixel, followed by an activation.
// grid: 8 4*N
// group: 4 2
// wrt: image weights
// of: out
// large: 512
// image = uniform(-1, 1, 8*N, 13)
// weights = uniform(-1, 1, 10)
// out = zeros(4*N, 7)
// width = 13
// height = 8*N
kernel void k(global const float* image, global const float* weights, global float* out, int width, int height) {
  int x = get_global_id(0), y = get_global_id(1);
  if (2 * x >= width) return;
  float sum = weights[9];
  for (int j = -1; j <= 1; j++)
    for (int i = -1; i <= 1; i++)
      if (2 * x + i >= 0 && 2 * x + i < width && 2 * y + j >= 0 && 2 * y + j < height)
        sum += weights[3 * j + i + 4] * image[(2 * y + j) * width + 2 * x + i];
  out[y * 7 + x] = tanh(sum);
}
