// Smooth functions of a length that is zero.
// grid: 4
// group: 4
// wrt: p
// of: y
// p = np.float32([0, 0, 0.3, 0.4, 0, 0, -1, 0])
// y = zeros(4)
kernel void k(global const float2* p, global float* y) {
  float2 v = p[get_global_id(0)];
  float r = length(v), s = sqrt(v.x * v.x + v.y * v.y);
  y[get_global_id(0)] = exp(-r * r) + s * s + v.x;
}
