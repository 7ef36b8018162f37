// A counted tape over its budget, in a launch whose slices must keep their ids and sizes.
// grid: 8 6*N
// group: 4 2
// large: 64
// budget: 4096
// wrt: x
// of: x
// x = uniform(0.2, 0.9, 48*N)
// count = integers(0, 9, 48*N)
kernel void k(global float* x, global const int* count) {
  int i = get_global_id(1) * get_global_size(0) + get_global_id(0);
  float shift = 0.1f * (get_group_id(1) % 5) + 0.2f * get_group_id(0) / get_num_groups(0);
  float v = x[i];
  for (int j = 0; j < count[i]; j++) v = sin(v * x[i] + shift) + 0.3f * v;
  x[i] = v;
}
