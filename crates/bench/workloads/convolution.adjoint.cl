#define RADIUS 2
#define SIDE (2 * RADIUS + 1)
#define TAPS (SIDE * SIDE)
#define GROUP 64
#define STRIP 40
#define UNROLLED(k, count) _Pragma("unroll") for (int k = 0; k < (count); k++)

float pixel(global const float* restrict from, int x, int y, int width, int height) {
  return x >= 0 && x < width && y >= 0 && y < height ? from[y * width + x] : 0.0f;
}

// A work-item walks down a strip of one column with a window of seeds in registers. Both gradients
// use that window, and a group adds to each weight once.
kernel void strips(global const float* restrict image, global const float* restrict weights,
                   global const float* restrict d_out, global float* restrict d_image,
                   global float* d_weights, int width, int height) {
  local float partial[TAPS * (GROUP + 1)];
  int x = get_global_id(0), l = get_local_id(0), top = get_global_id(1) * STRIP;
  float w[TAPS], by_weight[TAPS], window[TAPS];
  UNROLLED(k, TAPS) {
    w[k] = weights[k];
    by_weight[k] = 0.0f;
    window[k] = pixel(d_out, x + RADIUS - k % SIDE, top + RADIUS - 1 - k / SIDE, width, height);
  }
  // After SIDE rows the window is back in the registers that it began in.
  for (int first = top; first < top + STRIP && first < height; first += SIDE) {
    float values[SIDE], fresh[TAPS];
    UNROLLED(row, SIDE) values[row] = pixel(image, x, first + row, width, height);
    UNROLLED(k, TAPS)
      fresh[k] = pixel(d_out, x + RADIUS - k % SIDE, first + RADIUS + k / SIDE, width, height);
    UNROLLED(row, SIDE) {
      UNROLLED(k, TAPS - SIDE) window[TAPS - 1 - k] = window[TAPS - 1 - k - SIDE];
      UNROLLED(k, SIDE) window[k] = fresh[row * SIDE + k];
      float sum = 0.0f;
      UNROLLED(k, TAPS) {
        sum += w[k] * window[k];
        by_weight[k] += values[row] * window[k];
      }
      if (x < width && first + row < height) d_image[(first + row) * width + x] = sum;
    }
  }
  UNROLLED(k, TAPS) partial[k * (GROUP + 1) + l] = by_weight[k];
  barrier(CLK_LOCAL_MEM_FENCE);
  if (l < TAPS) {
    float total = 0.0f;
    for (int j = 0; j < GROUP; j++) total += partial[l * (GROUP + 1) + j];
    atomic_add_float(d_weights + l, total);
  }
}
