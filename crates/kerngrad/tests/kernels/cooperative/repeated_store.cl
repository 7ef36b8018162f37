// Several work-items store one value to one address; it counts once.
// grid: 16*N
// group: 8
// large: 4096
// wrt: x
// of: y
// x = uniform(-1, 1, 16)
// y = zeros(6)
kernel void k(global const float* x, global float* y) {
  int at = min((int)get_global_id(0), 5);
  y[at] = sin(x[at]) * x[at + 1];
}
