// Shuffles within fours, one of them many-to-one.
// grid: 64*N
// group: 32
// large: 2048
// wrt: x
// of: y
// std: CL2.0
// x = uniform(0.5, 1.5, 64*N)
// y = zeros(64*N)
#ifdef ORACLE
float paired(global const float* x, int i) { return x[i] * x[i ^ 1]; }

kernel void k(global const float* x, global float* y) {
  int i = get_global_id(0), from = (i & ~3) + (i & 3) / 3;
  y[i] = x[i] * (paired(x, from) + sin(paired(x, from ^ 2)));
}
#else
kernel void k(global const float* x, global float* y) {
  int i = get_global_id(0);
  uint lane = get_sub_group_local_id();
  float v = x[i];
  v *= sub_group_shuffle_xor(v, 1);
  v += sin(sub_group_shuffle_xor(v, 2));
  y[i] = x[i] * sub_group_shuffle(v, (lane & ~3u) + (lane & 3) / 3);
}
#endif
