// Pairs through a tile whose last filling is partial.
// grid: 128*N
// group: 64
// large: 8
// wrt: position
// of: force
// position = uniform(-1, 1, 300*N)
// force = zeros(300*N)
// tile = local(256)
// n = 75*N
kernel void k(global const float4* position, global float4* force, local float4* tile, int n) {
  int i = get_global_id(0), l = get_local_id(0), width = get_local_size(0);
  float4 p = i < n ? position[i] : (float4)0.0f;
  float3 f = 0.0f;
  for (int base = 0; base < n; base += width) {
    if (base + l < n) tile[l] = position[base + l];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i < n) {
      for (int j = 0; j < min(width, n - base); j++) {
        float3 d = p.xyz - tile[j].xyz;
        float s = rsqrt(dot(d, d) + 0.5f);
        if (base + j != i) f += d * (tile[j].w * s * s * s);
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (i < n) force[i] = (float4)(f, 0.0f);
}
