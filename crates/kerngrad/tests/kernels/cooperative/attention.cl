// Attention over tiles of keys and values that are shorter than the group.
// grid: 32*N
// group: 32
// large: 8
// wrt: query key value
// of: out
// query = uniform(-1, 1, 256*N)
// key = uniform(-1, 1, 256*N)
// value = uniform(-1, 1, 256*N)
// out = zeros(256*N)
// n = 32*N
kernel void k(global const float* query, global const float* key, global const float* value,
              global float* out, int n) {
  local float keys[16][8], values[16 * 8];
  int i = get_global_id(0);
  float q[8], sum[8], total = 0.0f;
  for (int d = 0; d < 8; d++) { q[d] = query[8 * i + d]; sum[d] = 0.0f; }
  for (int base = 0; base < n; base += 16) {
    for (int e = get_local_id(0); e < 128; e += 32) {
      keys[e / 8][e % 8] = key[8 * base + e];
      values[e] = value[8 * base + e];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int j = 0; j < 16; j++) {
      if (base + j > i) continue;
      float score = 0.0f;
      for (int d = 0; d < 8; d++) score += q[d] * keys[j][d];
      total += exp(score);
      for (int d = 0; d < 8; d++) sum[d] += exp(score) * values[8 * j + d];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  for (int d = 0; d < 8; d++) out[8 * i + d] = sum[d] / total;
}
