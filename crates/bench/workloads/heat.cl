// Seven-point stencil: one step of diffusion in a box whose walls let no heat through.
#define AT(x, y, z) (((z) * ny + (y)) * nx + (x))

kernel void heat(global const float* u, global const float* rate, global float* next,
                 int nx, int ny, int nz) {
  int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
  if (x >= nx || y >= ny || z >= nz) return;
  float centre = u[AT(x, y, z)];
  float around = u[AT(max(x - 1, 0), y, z)] + u[AT(min(x + 1, nx - 1), y, z)]
               + u[AT(x, max(y - 1, 0), z)] + u[AT(x, min(y + 1, ny - 1), z)]
               + u[AT(x, y, max(z - 1, 0))] + u[AT(x, y, min(z + 1, nz - 1))];
  next[AT(x, y, z)] = centre + rate[AT(x, y, z)] * (around - 6.0f * centre);
}
