// Pairs through a tile, in which a body's pair with itself has an infinite factor that is chosen away.
// grid: 128
// group: 64
// wrt: x
// of: y
// x = uniform(-1, 1, 256)
// y = zeros(128)
kernel void k(global const float* x, global float* y) {
  local float tile[128];
  int i = get_global_id(0), l = get_local_id(0);
  float sum = 0.0f;
  for (int base = 0; base < 128; base += 64) {
    for (int c = 0; c < 2; c++) tile[2 * l + c] = x[2 * (base + l) + c] + (c ? 0 : 4 * (base + l));
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int j = 0; j < 64; j++) {
      float dx = tile[2 * j] - (x[2 * i] + 4 * i), dy = tile[2 * j + 1] - x[2 * i + 1];
      float inverse = rsqrt(dx * dx + dy * dy);
      float force = dy * inverse * inverse * inverse * inverse * (dx + tile[2 * j + 1]);
      sum += base + j == i ? 0.0f : force;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  y[i] = sum;
}
