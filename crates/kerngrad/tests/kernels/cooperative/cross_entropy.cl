// Trees of maxima and sums in a local argument, and one more read at an index from data.
// grid: 48*N
// group: 16
// wrt: logits
// of: loss top
// large: 1024
// logits = uniform(-2, 2, 3*N, 41)
// labels = integers(0, 41, 3*N)
// loss = zeros(3*N)
// top = zeros(3*N)
// s = local(16)
// classes = 41

kernel void k(global const float* logits, global const int* labels, global float* loss,
              global float* top, local float* s, int classes) {
  int l = get_local_id(0), n = get_local_size(0), row = get_group_id(0);
  global const float* z = logits + row * classes;
  float m = -INFINITY;
  for (int j = l; j < classes; j += n) m = fmax(m, z[j] + (j % 7 == row % 7 ? j : 0));
  s[l] = m;
  for (int stride = n / 2; stride > 0; stride >>= 1) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (l < stride) s[l] = fmax(s[l], s[l + stride]);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  m = s[0] / 8;
  barrier(CLK_LOCAL_MEM_FENCE);
  s[l] = 0.0f;
  for (int j = l; j < classes; j += n) s[l] += exp(z[j] - m);
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int stride = 1; stride < n; stride *= 2) {
    if (l % (2 * stride) == 0) s[l] += s[l + stride];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (l == 0) {
    loss[row] = log(s[0]) + m - z[labels[row]];
    top[row] = m;
  }
}
