// One local array serves a maximum and then a sum.
// grid: 48*N
// group: 16
// large: 512
// wrt: x
// of: y
// x = uniform(-2, 2, 48*N)
// y = zeros(48*N)
kernel void k(global const float* x, global float* y) {
  local float s[16];
  int l = get_local_id(0), i = get_global_id(0);
  s[l] = x[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int d = 8; d > 0; d /= 2) { if (l < d) s[l] = fmax(s[l], s[l + d]); barrier(CLK_LOCAL_MEM_FENCE); }
  float top = s[0], e = exp(x[i] - top);
  barrier(CLK_LOCAL_MEM_FENCE);
  s[l] = e;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int d = 8; d > 0; d /= 2) { if (l < d) s[l] += s[l + d]; barrier(CLK_LOCAL_MEM_FENCE); }
  y[i] = e / s[0] + 0.1f * top * x[i];
}
