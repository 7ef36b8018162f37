// Two scratch buffers, neither named in wrt or of, swap roles each sweep.
// grid: 4*N
// group: 4
// large: 8192
// wrt: x
// of: y
// x = uniform(-1, 1, 24*N)
// a = zeros(24*N)
// b = zeros(24*N)
// y = zeros(4*N)
// sweeps = 5
kernel void k(global const float* x, global float* a, global float* b, global float* y, int sweeps) {
  int i = get_global_id(0);
  global float *from = a + 6 * i, *to = b + 6 * i;
  for (int j = 0; j < 6; j++) from[j] = x[6 * i + j];
  for (int s = 0; s < sweeps; s++) {
    for (int j = 0; j < 6; j++) to[j] = sin(from[j] + from[(j + 1) % 6]);
    global float* swap = from; from = to; to = swap;
  }
  y[i] = from[0] * from[3];
}
