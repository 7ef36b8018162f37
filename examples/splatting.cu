// Paints elliptical Gaussians front to back. A block owns a tile of the image, and brings the
// splats that touch it through shared memory, a batch at a time.
constexpr int TILE = 16, BATCH = TILE * TILE;

// `conics` are inverse covariances (xx, xy, yy), and the fourth channel of `colours` is opacity.
// Tile t paints the splats order[starts[t]] to order[starts[t + 1] - 1].
__global__ void splat(const float2* centres, const float3* conics, const float4* colours,
                      const int* order, const int* starts, float3* image) {
  __shared__ float2 centre[BATCH];
  __shared__ float3 conic[BATCH];
  __shared__ float4 colour[BATCH];

  int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
  int tile = blockIdx.y * gridDim.x + blockIdx.x, rank = threadIdx.y * TILE + threadIdx.x;
  int end = starts[tile + 1];

  float3 sum = make_float3(0, 0, 0);
  float clear = 1;
  for (int first = starts[tile]; first < end; first += BATCH) {
    int count = min(BATCH, end - first);
    __syncthreads();
    if (rank < count) {
      int id = order[first + rank];
      centre[rank] = centres[id];
      conic[rank] = conics[id];
      colour[rank] = colours[id];
    }
    __syncthreads();
    for (int k = 0; k < count; k++) {
      float dx = x + 0.5f - centre[k].x, dy = y + 0.5f - centre[k].y;
      float power = 0.5f * (conic[k].x * dx * dx + conic[k].z * dy * dy) + conic[k].y * dx * dy;
      float alpha = colour[k].w * expf(-fminf(power, 20.0f));
      sum.x += clear * alpha * colour[k].x;
      sum.y += clear * alpha * colour[k].y;
      sum.z += clear * alpha * colour[k].z;
      clear *= 1 - alpha;
    }
  }
  image[y * gridDim.x * TILE + x] = sum;
}
