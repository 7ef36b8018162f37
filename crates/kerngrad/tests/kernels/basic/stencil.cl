// Neighbours with a clamped and a periodic edge.
// grid: 16 8*N
// group: 8 4
// large: 2048
// wrt: u
// of: v
// u = uniform(-1, 1, 128*N)
// v = zeros(128*N)
// nx = 16
// ny = 8*N
kernel void k(global const float* u, global float* v, int nx, int ny) {
  int x = get_global_id(0), y = get_global_id(1);
  float across = u[y * nx + min(x + 1, nx - 1)] - u[y * nx + max(x - 1, 0)];
  float down = u[(y + 1) % ny * nx + x] - u[(y + ny - 1) % ny * nx + x];
  v[y * nx + x] = sqrt(across * across + down * down + 0.1f);
}
