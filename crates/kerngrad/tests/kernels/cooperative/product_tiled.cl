// A tiled product, in which the work-item that stored an element also gets its derivative.
// grid: 8*N 16
// group: 8 8
// large: 64
// wrt: a b
// of: c
// a = uniform(-1, 1, 16*16)
// b = uniform(-1, 1, 128*N)
// c = zeros(128*N)
kernel void k(global const float* a, global const float* b, global float* c) {
  local float ta[8][8], tb[8][8];
  int x = get_local_id(0), y = get_local_id(1), columns = get_global_size(0);
  int column = get_global_id(0), row = get_global_id(1);
  float sum = 0.0f;
  for (int base = 0; base < 16; base += 8) {
    ta[y][x] = a[16 * row + base + x];
    tb[y][x] = b[(base + y) * columns + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int j = 0; j < 8; j++) sum += ta[y][j] * tb[j][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * columns + column] = sum;
}
