// Thousands of steps, with no bound given anywhere.
// grid: 4
// group: 4
// large: 40
// wrt: x a
// of: y
// tolerance: 1e-2
// x = uniform(0.5, 1, 4)
// a = uniform(0.5, 1.5, 4)
// y = zeros(4)
// steps = 5000*N
kernel void k(global const float* x, global const float* a, global float* y, int steps) {
  int i = get_global_id(0);
  float p = x[i], v = 0.0f;
  for (int s = 0; s < steps; s++) { v -= 1e-4f * a[i] * p * p * p; p += 1e-4f * v; }
  y[i] = p;
}
