// The force on each atom from all others within a cutoff, through a tile of local memory.
#define TILE 64

kernel void lennard_jones(global const float4* position, global float4* force,
                          float epsilon, float sigma, float cutoff, int n) {
  local float4 tile[TILE];
  int i = get_global_id(0), l = get_local_id(0);
  float4 p = position[i], f = (float4)(0.0f);
  for (int base = 0; base < n; base += TILE) {
    tile[l] = position[base + l];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int j = 0; j < TILE; j++) {
      float4 d = p - tile[j];
      d.w = 0.0f;
      float r2 = dot(d, d);
      if (r2 < cutoff * cutoff && base + j != i) {
        float inv2 = 1.0f / r2, s2 = sigma * sigma * inv2, s6 = s2 * s2 * s2;
        f += 24.0f * epsilon * inv2 * s6 * (2.0f * s6 - 1.0f) * d;
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  force[i] = f;
}
