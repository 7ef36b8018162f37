// Neighbours enter a loop at different points, so its counter differs within a warp.
// grid: 32*N
// group: 32
// large: 16
// wrt: x
// of: y
// x = uniform(-1, 1, 32*N)
// y = zeros(32*N)
kernel void k(global const float* x, global float* y) {
  int i = get_global_id(0), j = 0;
  float t = x[i];
  if (t > 0.13f) goto middle;
top:
  if (i % 3 == 1) t = sin(t) / (1.5f + 0.5f * x[j]);
  else t = cos(t);
middle:
  if (++j < 3) goto top;
  y[i] = t;
}
