extern "C" __global__ void count_positive(const int* x, int* count) {
  if (x[blockIdx.x * blockDim.x + threadIdx.x] > 0) atomicAdd(count + 1, 1);
}

extern "C" __global__ void add(int* y, int* unused, unsigned offset, long long first,
                               long long amount) {
  extern __shared__ __align__(128) char block[];
  volatile int* tile = (int*)(block + offset);
  tile[threadIdx.x] = amount;
  y[first + blockIdx.x * blockDim.x + threadIdx.x] += tile[threadIdx.x];
}
