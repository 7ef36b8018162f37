// The softmax cross-entropy of each row of logits against its label, with one work-group a row.
#define GROUP 128

kernel void cross_entropy(global const float* logits, global const int* label,
                          global float* loss, int classes) {
  local float scratch[GROUP];
  int l = get_local_id(0), row = get_group_id(0);
  global const float* x = logits + row * classes;

  float largest = -INFINITY;
  for (int j = l; j < classes; j += GROUP) largest = fmax(largest, x[j]);
  scratch[l] = largest;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int stride = GROUP / 2; stride > 0; stride >>= 1) {
    if (l < stride) scratch[l] = fmax(scratch[l], scratch[l + stride]);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  largest = scratch[0];
  barrier(CLK_LOCAL_MEM_FENCE);

  float sum = 0.0f;
  for (int j = l; j < classes; j += GROUP) sum += exp(x[j] - largest);
  scratch[l] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int stride = GROUP / 2; stride > 0; stride >>= 1) {
    if (l < stride) scratch[l] += scratch[l + stride];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (l == 0) loss[row] = log(scratch[0]) + largest - x[label[row]];
}
