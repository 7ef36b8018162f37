// Several small buffers of shared weights. One collective for each weight would never build on PoCL.
// grid: 16*N
// group: 8
// wrt: a b c d
// of: y
// large: 4096
// x = uniform(-1, 1, 16*N)
// a = uniform(-1, 1, 10)
// b = uniform(-1, 1, 10)
// c = uniform(-1, 1, 10)
// d = uniform(-1, 1, 10)
// y = zeros(16*N)
float polynomial(global const float* coefficients, float x) {
  float sum = 0.0f, power = 1.0f;
  for (int j = 0; j < 10; j++, power *= x) sum += coefficients[j] * power;
  return sum;
}

kernel void k(global const float* x, global const float* a, global const float* b,
              global const float* c, global const float* d, global float* y) {
  float at = x[get_global_id(0)];
  y[get_global_id(0)] = polynomial(a, at) * polynomial(b, at) + polynomial(c, at) * polynomial(d, at);
}
