// A chain of choices on the low bits of an index.
// grid: 8
// group: 8
// wrt: x
// of: y
// x = uniform(0.5, 1.5, 8, 4)
// y = zeros(8)
kernel void k(global const float4* x, global float* y) {
  int i = get_global_id(0), lane = i & 3;
  float4 v = x[i] * x[7 - i];
  y[i] = sin(lane == 0 ? v.x : lane == 1 ? v.y : lane == 2 ? v.z : v.w);
}
