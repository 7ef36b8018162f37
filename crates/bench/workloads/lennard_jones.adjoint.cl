#define TILE 64
#define BATCH 8

// Each atom sums both sides of every pair it is in, so nothing is scattered. Few pairs are within
// the cutoff: one test passes over a batch of them, and only the near ones fetch a seed.
kernel void pairs(global const float4* position, global const float4* d_force,
                  global float4* d_position, float epsilon, float sigma, float cutoff, int n) {
  local float4 tile[TILE];
  int i = get_global_id(0), l = get_local_id(0);
  float4 p = position[i], g = d_force[i], sum = (float4)(0.0f);
  float limit = cutoff * cutoff;
  for (int base = 0; base < n; base += TILE) {
    tile[l] = position[base + l];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int first = 0; first < TILE; first += BATCH) {
      float nearest = limit;
      for (int k = 0; k < BATCH; k++) {
        float4 d = p - tile[first + k];
        nearest = fmin(nearest, d.x * d.x + d.y * d.y + d.z * d.z);
      }
      if (nearest >= limit) continue;
#pragma unroll 1
      for (int j = first; j < first + BATCH; j++) {
        float4 d = p - tile[j];
        float r2 = d.x * d.x + d.y * d.y + d.z * d.z;
        if (r2 >= limit || base + j == i) continue;
        float4 h = g - d_force[base + j];
        float inv2 = 1.0f / r2, s2 = sigma * sigma * inv2, s6 = s2 * s2 * s2;
        float along = inv2 * (8.0f - 28.0f * s6) * (h.x * d.x + h.y * d.y + h.z * d.z);
        sum += inv2 * s6 * ((2.0f * s6 - 1.0f) * h + along * d);
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  sum = 24.0f * epsilon * sum;
  sum.w = 0.0f;
  d_position[i] = sum;
}
