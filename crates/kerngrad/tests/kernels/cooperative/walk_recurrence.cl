// A walk over a tile in which the order of the trips matters, and one that ends early for some.
// grid: 32*N
// group: 32
// large: 64
// wrt: x
// of: y
// x = uniform(-1, 1, 32*N)
// y = zeros(32*N)
kernel void k(global const float* x, global float* y) {
  local float tile[32];
  int i = get_global_id(0), l = get_local_id(0);
  tile[l] = x[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  float decayed = 0.0f, partial = 0.0f;
  for (int j = 0; j < 32; j++) decayed = 0.9f * decayed + sin(tile[j] * x[i]);
  for (int j = 0; j < l; j++) partial += tile[j] * x[i];
  y[i] = decayed + partial;
}
