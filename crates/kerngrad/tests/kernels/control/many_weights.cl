// A small network with more weights than registers would hold, on a ragged launch.
// grid: 64*N
// group: 32
// wrt: x weights
// of: y
// large: 64
// x = uniform(-1, 1, 61*N, 5)
// weights = uniform(-0.5, 0.5, 252)
// y = zeros(61*N)
// n = 61*N
kernel void k(global const float* x, global const float* weights, global float* y, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  float sum = 0.0f;
  for (int block = 0; block < 6; block++) {
    float unit = 0.0f;
    for (int power = 0; power < 8; power++)
      for (int k = 0; k < 5; k++)
        if (k != i % 7) unit += weights[(8 * block + power) * 5 + k] * sin(power * x[5 * i + k]);
    sum += weights[240 + block] * tanh(unit + weights[246 + block]);
  }
  y[i] = sum;
}
