// Groups are cut short in both dimensions, where linear ids, broadcasts and sub-groups must follow.
// grid: 7 5
// group: 4 3
// wrt: x
// of: y
// std: CL2.0
// x = uniform(0.5, 1.5, 35)
// y = zeros(35)
#ifdef ORACLE
kernel void k(global const float* x, global float* y) {
  int column = get_global_id(0), row = get_global_id(1), left = column / 4 * 4, top = row / 3 * 3;
  int width = min(4, 7 - left), height = min(3, 5 - top);
  int own = (row - top) * width + column - left, next = (own + 1) % (width * height);
  float neighbour = sin(x[(top + next / width) * 7 + left + next % width]);
  float corner = x[(top + height - 1) * 7 + left + width - 1];
  y[row * 7 + column] = neighbour * corner + width * height * x[row * 7 + column];
}
#else
kernel void k(global const float* x, global float* y) {
  local float tile[12];
  int i = get_global_linear_id(), own = get_local_linear_id();
  int width = get_local_size(0), height = get_local_size(1);
  tile[own] = sin(x[i]);
  barrier(CLK_LOCAL_MEM_FENCE);
  float corner = work_group_broadcast(x[i], width - 1, height - 1);
  bool is_counted = get_sub_group_local_id() == 0 && get_sub_group_id() < get_num_sub_groups();
  int members = work_group_reduce_add(is_counted ? (int)get_sub_group_size() : 0);
  y[i] = tile[(own + 1) % (width * height)] * corner + members * x[i];
}
#endif
