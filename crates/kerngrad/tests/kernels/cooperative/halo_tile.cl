// A filter over a tile with a halo, and a copy of its weights: both are read through.
// grid: 16 20*N
// group: 8 4
// wrt: image weights
// of: out
// large: 512
// image = uniform(-1, 1, 20*N, 13)
// weights = uniform(-1, 1, 3, 3)
// out = zeros(20*N, 13)
// width = 13
// height = 20*N
kernel void k(global const float* image, global const float* weights, global float* out, int width, int height) {
  local float tile[6][10], filter[9];
  int lx = get_local_id(0), ly = get_local_id(1), left = get_group_id(0) * 8, top = get_group_id(1) * 4;
  for (int cell = ly * 8 + lx; cell < 60; cell += 32) {
    int x = left + cell % 10 - 1, y = top + cell / 10 - 1;
    tile[cell / 10][cell % 10] = x >= 0 && x < width && y >= 0 && y < height ? image[y * width + x] : 0.25f;
  }
  if (ly < 3 && lx < 3) filter[3 * ly + lx] = weights[3 * ly + lx];
  barrier(CLK_LOCAL_MEM_FENCE);
  float sum = 0.0f;
  for (int j = 0; j < 3; j++)
    for (int i = 0; i < 3; i++) sum += filter[3 * j + i] * tile[ly + j][lx + i];
  if (left + lx < width && top + ly < height) out[(top + ly) * width + left + lx] = sum;
}
