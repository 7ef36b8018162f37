// Few pairs are within the cutoff, and the others still add to the result.
// grid: 64*N
// group: 32
// large: 8
// wrt: x
// of: y
// x = uniform(-4, 4, 64*N)
// y = zeros(64*N)
// n = 59*N
kernel void k(global const float* x, global float* y, int n) {
  int i = get_global_id(0);
  float own = x[i], sum = 0.0f;
  for (int j = 0; j < n; j++) {
    float d = own - x[j], gap = 0.02f - d * d;
    if (gap > 0.0f && j != i) sum += 1e4f * gap * gap * gap * exp(sin(d));
    sum += 0.01f * own;
  }
  y[i] = sum;
}
