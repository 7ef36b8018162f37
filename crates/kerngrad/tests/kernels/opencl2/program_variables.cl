// Values pass through program-scope and static variables, under hints that change no result.
// grid: 16
// group: 8
// wrt: x
// of: y
// std: CL2.0
// x = uniform(-1, 1, 16)
// y = zeros(16)
#ifdef ORACLE
kernel void k(global const float* x, global float* y) {
  int i = get_global_id(0), mirror = i ^ 7;
  float state = exp(x[mirror]);
  for (int step = 0; step < 3 + i % 2; step++) state = sin(state) * (i % 2 ? 0.75f : 0.25f);
  y[i] = state * x[mirror] + x[i] * x[i];
}
#else
typedef struct {
  float2 values;
  int steps;
} Entry;

global Entry staged[2][8];
float weights[2] = {0.25f, 0.75f};

float* memo(int i) {
  static float x[16];
  return x + i;
}

__attribute__((reqd_work_group_size(8, 1, 1)))
kernel void k(global const float* __attribute__((nosvm)) x, global float* y) {
  int i = get_global_id(0), g = get_group_id(0), l = get_local_id(0);
  staged[g][l] = (Entry){(float2)(exp(x[i]), x[i]), 4 - i % 2};
  *memo(i) = x[i];
  work_group_barrier(CLK_GLOBAL_MEM_FENCE);
  Entry entry = staged[g][7 - l];
  __attribute__((opencl_unroll_hint(2)))
  for (int step = 0; step < entry.steps; step++) entry.values.x = sin(entry.values.x) * weights[i % 2];
  y[i] = entry.values.x * entry.values.y + *memo(i) * x[i];
}
#endif
