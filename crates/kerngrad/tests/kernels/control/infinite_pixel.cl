// An infinite pixel in the middle of a strip, where every output that reads it is left out.
// grid: 4 18
// group: 4 2
// wrt: image weights
// of: out
// image = np.float32([-0.625, 0.25, -0.25, 0.625, 0.125, -0.375, 0.5, 0, -0.5, 0.375, -0.125, -0.625, 0.25, -0.25, 0.625, 0.125, -0.375, 0.5, 0, -0.5, 0.375, -0.125, -0.625, 0.25, -0.25, 0.625, 0.125, -0.375, 0.5, 0, -0.5, 0.375, -0.125, -0.625, 0.25, -0.25, 0.625, 0.125, -0.375, 0.5, 0, -0.5, 0.375, -0.125, -0.625, inf, -0.25, 0.625, 0.125, -0.375, 0.5, 0, -0.5, 0.375, -0.125, -0.625, 0.25, -0.25, 0.625, 0.125, -0.375, 0.5, 0, -0.5, 0.375, -0.125, -0.625, 0.25, -0.25, 0.625, 0.125, -0.375])
// weights = uniform(-1, 1, 9)
// out = zeros(72)
// width = 4
// height = 18
kernel void k(global const float* image, global const float* weights, global float* out, int width, int height) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;
  float sum = 0.0f;
  for (int j = -1; j <= 1; j++)
    for (int i = -1; i <= 1; i++)
      if (x + i >= 0 && x + i < width && y + j >= 0 && y + j < height)
        sum += weights[3 * j + i + 4] * image[(y + j) * width + x + i];
  out[y * width + x] = y < 10 || y > 12 ? sum : 0.0f;
}
