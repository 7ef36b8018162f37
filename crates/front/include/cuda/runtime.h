// Enough of the runtime and of C's library for plain host code to pass on clang's first run.
#pragma once

typedef enum cudaError { cudaSuccess } cudaError_t;
enum cudaMemcpyKind {
  cudaMemcpyHostToHost,
  cudaMemcpyHostToDevice,
  cudaMemcpyDeviceToHost,
  cudaMemcpyDeviceToDevice,
  cudaMemcpyDefault,
};
typedef struct CUstream_st* cudaStream_t;
typedef struct CUevent_st* cudaEvent_t;

// `<<<…>>>` calls one of these, by the version of the toolkit that clang finds.
extern "C" int cudaConfigureCall(dim3 grid, dim3 block, size_t shared = 0, cudaStream_t = nullptr);
extern "C" int __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared = 0, cudaStream_t = nullptr);

cudaError_t cudaMalloc(...), cudaMallocHost(...), cudaMallocManaged(...), cudaFree(...), cudaFreeHost(...);
cudaError_t cudaMemcpy(...), cudaMemcpyAsync(...), cudaMemset(...), cudaMemsetAsync(...);
cudaError_t cudaMemcpyToSymbol(...), cudaMemcpyFromSymbol(...);
cudaError_t cudaSetDevice(...), cudaDeviceSynchronize(), cudaDeviceReset(), cudaGetLastError(), cudaPeekAtLastError();
cudaError_t cudaStreamCreate(...), cudaStreamSynchronize(...), cudaStreamDestroy(...);
cudaError_t cudaEventCreate(...), cudaEventRecord(...), cudaEventSynchronize(...);
cudaError_t cudaEventElapsedTime(...), cudaEventDestroy(...);
const char* cudaGetErrorString(cudaError_t);

typedef struct __file FILE;
extern FILE *stdout, *stderr;
int fprintf(FILE*, const char*, ...), rand(), atoi(const char*);
void *malloc(size_t), *calloc(size_t, size_t), free(void*), exit(int), srand(unsigned);
