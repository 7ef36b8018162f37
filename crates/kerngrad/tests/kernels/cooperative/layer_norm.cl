// A group for each row, sums in a tree, and weights that all rows share. Rows end raggedly.
// grid: 80*N
// group: 16
// wrt: x gain bias epsilon
// of: y
// large: 8192
// x = uniform(-1, 1, 5*N, 37)
// gain = uniform(0.5, 1.5, 37)
// bias = uniform(-1, 1, 37)
// y = zeros(5*N, 37)
// epsilon = 0.25
// width = 37

float group_sum(local float* scratch, float value) {
  int l = get_local_id(0);
  scratch[l] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int stride = get_local_size(0) / 2; stride > 0; stride /= 2) {
    if (l < stride) scratch[l] += scratch[l + stride];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  float total = scratch[0];
  barrier(CLK_LOCAL_MEM_FENCE);
  return total;
}

kernel void k(global const float* x, global const float* gain, global const float* bias,
              global float* y, float epsilon, int width) {
  local float scratch[16];
  int l = get_local_id(0), start = get_group_id(0) * width;
  float sum = 0.0f, squares = 0.0f;
  for (int j = l; j < width; j += 16) sum += x[start + j];
  float mean = group_sum(scratch, sum) / width;
  for (int j = l; j < width; j += 16) squares += (x[start + j] - mean) * (x[start + j] - mean);
  float scale = rsqrt(group_sum(scratch, squares) / width + epsilon);
  for (int j = l; j < width; j += 16) y[start + j] = (x[start + j] - mean) * scale * gain[j] + bias[j];
}
