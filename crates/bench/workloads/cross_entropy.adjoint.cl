#define GROUP 128
#define FAN 8
// A row has at most GROUP * HELD classes.
#define HELD 16
#define UNROLLED(k, count) _Pragma("unroll") for (int k = 0; k < (count); k++)

// Combines a value across the group in two steps, with GROUP + FAN floats of scratch.
#define REDUCE(value, scratch, combine)                                         \
  scratch[l] = value;                                                           \
  barrier(CLK_LOCAL_MEM_FENCE);                                                 \
  if (l < FAN) {                                                                \
    UNROLLED(k, GROUP / FAN - 1) value = combine(value, scratch[l + FAN * (k + 1)]); \
    scratch[GROUP + l] = value;                                                 \
  }                                                                             \
  barrier(CLK_LOCAL_MEM_FENCE);                                                 \
  value = scratch[GROUP];                                                       \
  UNROLLED(k, FAN - 1) value = combine(value, scratch[GROUP + 1 + k])
#define ADD(a, b) ((a) + (b))

// The row stays in registers, so each logit is read once and has one exponential.
kernel void by_row(global const float* logits, global const int* label,
                   global const float* d_loss, global float* d_logits, int classes) {
  local float maxima[GROUP + FAN], sums[GROUP + FAN];
  int l = get_local_id(0), row = get_group_id(0), start = row * classes + l, left = classes - l;
  int wanted = label[row] - l;
  float held[HELD], g = d_loss[row], largest = -INFINITY, sum = 0.0f;
  UNROLLED(k, HELD) held[k] = k * GROUP < left ? logits[start + k * GROUP] : -INFINITY;
  UNROLLED(k, HELD) largest = fmax(largest, held[k]);
  REDUCE(largest, maxima, fmax);
  UNROLLED(k, HELD) {
    held[k] = exp(held[k] - largest);
    sum += held[k];
  }
  REDUCE(sum, sums, ADD);
  float scale = g / sum;
  UNROLLED(k, HELD)
    if (k * GROUP < left)
      d_logits[start + k * GROUP] = scale * held[k] - (k * GROUP == wanted ? g : 0.0f);
}
