// A three-dimensional stencil whose work-items walk the third axis.
// grid: 8 6
// group: 4 2
// wrt: u
// of: v
// u = uniform(-1, 1, 168)
// v = zeros(168)
// nx = 7
// ny = 6
// nz = 4
kernel void k(global const float* u, global float* v, int nx, int ny, int nz) {
  int x = get_global_id(0), y = get_global_id(1), plane = nx * ny;
  if (x == 0 || y == 0 || x >= nx - 1 || y >= ny - 1) return;
  for (int z = 1; z < nz - 1; z++) {
    int i = z * plane + y * nx + x;
    v[i] = u[i - 1] + 2 * u[i + 1] + 3 * u[i - nx] + 4 * u[i + nx] + 5 * u[i - plane] - u[i + plane] * u[i];
  }
}
