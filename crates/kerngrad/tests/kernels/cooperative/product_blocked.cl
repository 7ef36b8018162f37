// A ragged product with a transposed operand, two results for each work-item, and a flat group.
// grid: 32*N 2
// group: 32 1
// large: 64
// wrt: a b
// of: c
// a = uniform(-1, 1, 13*11)
// b = uniform(-1, 1, 77*N)
// c = zeros(91*N)
// columns = 7*N
kernel void k(global const float* a, global const float* b, global float* c, int columns) {
  local float ta[8][8], tb[8][8];
  int x = get_local_id(0) % 8, y = get_local_id(0) / 8;
  int top = 8 * get_group_id(1), left = 8 * get_group_id(0);
  float sum[2] = {0.0f, 0.0f};
  for (int base = 0; base < 11; base += 8) {
    for (int r = y; r < 8; r += 4) {
      ta[r][x] = top + r < 13 && base + x < 11 ? a[(top + r) * 11 + base + x] : 0.0f;
      tb[r][x] = left + r < columns && base + x < 11 ? b[(left + r) * 11 + base + x] : 0.0f;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int j = 0; j < 8; j++) {
      for (int r = 0; r < 2; r++) sum[r] += ta[y + 4 * r][j] * tb[x][j];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  for (int r = 0; r < 2; r++) {
    if (top + y + 4 * r < 13 && left + x < columns) c[(top + y + 4 * r) * columns + left + x] = sum[r];
  }
}
