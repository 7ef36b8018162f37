// Shuffles and votes after a return, under branches, and in a loop that lanes leave one by one.
// grid: 64
// group: 64
// drivers: all
// wrt: x
// of: y
// x = uniform(0.5, 1.5, 64)
// y = zeros(64)
// n = 53
#ifdef ORACLE
kernel void k(global const float* x, global float* y, int n) {
  int i = get_global_id(0), lane = i % 32, first = i - lane, present = min(32, n - first);
  if (i >= n) return;
  float value = x[i] * (lane + 1 < present ? x[i + 1] : 1.0f) + present;
  value += lane < 16 ? sin(x[i ^ 1]) : x[first + 16] * x[first + 16];
  int above = 0;
  for (int j = first; j < first + present; j++) above += x[j] > 1.0f;
  value += above * x[i];
  for (int trip = 0; trip < lane % 4; trip++) {
    int company = 0;
    for (int j = 0; j < present; j++) company += j % 4 > trip;
    value += company * x[first + trip + 1] / 32;
  }
  y[i] = value;
}
#else
__global__ void k(const float* x, float* y, int n) {
  int i = threadIdx.x, lane = i & 31;
  unsigned present = __ballot_sync(0xffffffff, i < n);
  if (i >= n) return;
  float own = x[i], next = __shfl_down_sync(present, own, 1);
  float value = own * (present >> lane > 1 ? next : 1.0f) + __popc(present);
  if (lane < 16) value += __shfl_xor_sync(0x0000ffff, sinf(own), 1);
  else value += __shfl_sync(present & 0xffff0000, own * own, 16);
  value += __popc(__ballot_sync(present, own > 1.0f)) * own;
  for (int trip = 0; trip < lane % 4; trip++) {
    unsigned company = __activemask();
    value += __popc(company) * __shfl_sync(company, own, __ffs(company) - 1) / 32;
  }
  y[i] = value;
}
#endif
