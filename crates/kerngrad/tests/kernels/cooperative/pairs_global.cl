// Pairs straight from global memory, with a cutoff, and fewer bodies than work-items.
// grid: 64*N
// group: 32
// large: 8
// wrt: position
// of: force
// position = uniform(-1, 1, 180*N)
// force = zeros(180*N)
// n = 45*N
kernel void k(global const float4* position, global float4* force, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  float4 p = position[i], f = 0.0f;
  for (int j = 0; j < n; j++) {
    if (j == i) continue;
    float4 q = position[j];
    float dx = p.x - q.x, dy = p.y - q.y, dz = p.z - q.z;
    float gap = 1.5f - (dx * dx + dy * dy + dz * dz);
    if (gap > 0.0f) {
      float g = gap * gap * gap * exp(-gap);
      f.x += g * dx; f.y += g * dy; f.z += g * dz;
    }
  }
  force[i] = f;
}
