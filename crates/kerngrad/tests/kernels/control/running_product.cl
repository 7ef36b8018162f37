// Loop-carried state, a different trip count for each work-item, some of them zero.
// grid: 32*N
// group: 16
// large: 4096
// wrt: x
// of: y
// x = uniform(0.6, 1.4, 40*N)
// count = integers(0, 9, 32*N)
// y = zeros(32*N)
kernel void k(global const float* x, global const int* count, global float* y) {
  int i = get_global_id(0);
  float p = 1.0f;
  for (int j = 0; j < count[i]; j++) p = p * x[i + j] + sin(p);
  y[i] = p;
}
