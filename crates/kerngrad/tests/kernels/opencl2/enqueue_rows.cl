// Each work-item enqueues a child for its row, whose length is data, with floats of its own.
// grid: 6*N
// group: 3
// wrt: x gain
// of: y
// std: CL2.0
// drivers: all
// large: 512
// x = uniform(0.5, 1.5, 6*N, 80)
// lengths = integers(0, 80, 6*N)
// y = zeros(6*N, 80)
// gain = 1.25
typedef struct { float scale; int shift; float2 pair; } Setting;

kernel void k(global const float* x, global const int* lengths, global float* y, float gain) {
  size_t row = get_global_id(0);
  global const float* from = x + 80 * row;
  global float* to = y + 80 * row;
  Setting own = {gain * from[0], row % 3, (float2)(from[1], exp(from[2]))};
#ifdef ORACLE
  for (int i = 0; i < lengths[row]; i++)
    to[i] = own.scale * sin(from[(i + own.shift) % 80]) + own.pair.x * own.pair.y * gain / lengths[row];
#else
  enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(lengths[row]), ^{
    int i = get_global_id(0);
    to[i] = own.scale * sin(from[(i + own.shift) % 80]) + own.pair.x * own.pair.y * gain / get_global_size(0);
  });
#endif
}
