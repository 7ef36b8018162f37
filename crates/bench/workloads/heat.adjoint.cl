// With clamped edges the stencil is its own transpose, so the adjoint applies it to rate * seed.
kernel void gather(global const float* u, global const float* rate, global const float* d_next,
                   global float* d_u, global float* d_rate, int nx, int ny, int nz) {
  int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
  if (x >= nx || y >= ny || z >= nz) return;
  int plane = nx * ny, i = z * plane + y * nx + x;
  int west = x > 0 ? i - 1 : i, east = x < nx - 1 ? i + 1 : i;
  int south = y > 0 ? i - nx : i, north = y < ny - 1 ? i + nx : i;
  int below = z > 0 ? i - plane : i, above = z < nz - 1 ? i + plane : i;
#define STENCIL(f) (f(west) + f(east) + f(south) + f(north) + f(below) + f(above) - 6.0f * f(i))
#define VALUE(at) u[at]
#define WEIGHTED(at) (rate[at] * d_next[at])
  float g = d_next[i], laplacian = STENCIL(VALUE), spread = STENCIL(WEIGHTED);
  d_u[i] = g + spread;
  d_rate[i] = g * laplacian;
}
