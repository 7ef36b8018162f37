// A product without tiles, in groups that overhang the result and are no power of two.
// grid: 12*N 10
// group: 6 5
// large: 64
// wrt: a b
// of: c
// a = uniform(-1, 1, 9*14)
// b = uniform(-1, 1, 140*N)
// c = zeros(90*N)
// columns = 10*N
// depth = 14
kernel void k(global const float* a, global const float* b, global float* c, int columns, int depth) {
  int column = get_global_id(0), row = get_global_id(1);
  if (row >= 9 || column >= columns) return;
  float sum = 0.0f;
  for (int j = 1; j < depth; j += 2) sum += a[row * depth + j] * b[j * columns + column];
  c[row * columns + column] = tanh(sum);
}
