/* A gradient in two parts on an application's own CUDA stream, memory and allocator.
 *
 *   cc cuda.c $(pkg-config --cflags --libs kerngrad) -l:libcuda.so.1 && ./a.out
 */
#include <kerngrad.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The driver's functions, declared here so that no toolkit is needed. */
int cuInit(unsigned flags);
int cuDeviceGet(int* device, int ordinal);
int cuCtxCreate_v2(void** context, unsigned flags, int device);
int cuCtxDestroy_v2(void* context);
int cuStreamCreate(void** stream, unsigned flags);
int cuStreamSynchronize(void* stream);
int cuMemAllocAsync(void** memory, size_t bytes, void* stream);
int cuMemFreeAsync(void* memory, void* stream);
int cuMemcpyAsync(void* to, const void* from, size_t bytes, void* stream);

static const char* const TEXT =
    "template <int N> __global__ void power(float* x) {\n"
    "  int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    "  float product = 1;\n"
    "  for (int k = 0; k < N; k++) product *= x[i];\n"
    "  x[i] = product;\n"
    "}\n";

static void check(kerngrad_status status) {
  if (status == KERNGRAD_OK) return;
  fprintf(stderr, "%s\n", kerngrad_error());
  exit(1);
}

static void check_cuda(int result) {
  if (result == 0) return;
  fprintf(stderr, "CUDA failed with %d\n", result);
  exit(1);
}

static void* allocate(void* stream, size_t bytes) {
  void* block;
  return cuMemAllocAsync(&block, bytes, stream) == 0 ? block : NULL;
}

static void release(void* stream, void* block, size_t bytes) {
  (void)bytes;
  cuMemFreeAsync(block, stream);
}

static kerngrad_derivative* differentiate(void) {
  kerngrad_source* source;
  kerngrad_bundle* bundle;
  kerngrad_kernel* kernel;
  kerngrad_request* request;
  kerngrad_derivative* derivative;
  check(kerngrad_source_new(KERNGRAD_CUDA, "power.cu", TEXT, strlen(TEXT), &source));
  check(kerngrad_source_register(source, "power<3>"));
  check(kerngrad_bundle_build(source, &bundle));
  check(kerngrad_kernel_new(bundle, "power<3>", &kernel));
  check(kerngrad_request_new(KERNGRAD_SPLIT, &request));
  check(kerngrad_derivative_new(kernel, request, &derivative));
  kerngrad_request_free(request);
  kerngrad_kernel_free(kernel);
  kerngrad_bundle_free(bundle);
  kerngrad_source_free(source);
  return derivative;
}

int main(void) {
  int device;
  void *context, *stream;
  check_cuda(cuInit(0));
  check_cuda(cuDeviceGet(&device, 0));
  check_cuda(cuCtxCreate_v2(&context, 0, device));
  check_cuda(cuStreamCreate(&stream, 1));

  /* One allocation holds x, its seed and its result. */
  float host[3][4] = {{1, 2, 3, 4}, {1, 1, 1, 1}, {0}};
  float* memory = allocate(stream, sizeof host);
  check_cuda(cuMemcpyAsync(memory, host, sizeof host, stream));

  kerngrad_derivative* derivative = differentiate();
  kerngrad_queue* queue;
  kerngrad_launch* launch;
  kerngrad_tape* tape;
  size_t global = 4, bytes = sizeof host[0];
  check(kerngrad_queue_from_cuda(stream, &queue));
  check(kerngrad_queue_set_allocator(queue, KERNGRAD_POINTER, allocate, release, stream));
  check(kerngrad_launch_new(queue, 1, &global, NULL, &launch));
  check(kerngrad_launch_set_buffer(launch, KERNGRAD_ARGUMENT, "x", KERNGRAD_POINTER, memory, bytes));
  check(kerngrad_derivative_record(derivative, launch, &tape));
  check(kerngrad_launch_set_buffer(launch, KERNGRAD_SEED, "x", KERNGRAD_POINTER, memory + 4, bytes));
  check(kerngrad_launch_set_buffer(launch, KERNGRAD_RESULT, "x", KERNGRAD_POINTER, memory + 8, bytes));
  check(kerngrad_tape_reverse(tape, launch));

  check_cuda(cuMemcpyAsync(host, memory, sizeof host, stream));
  check_cuda(cuStreamSynchronize(stream));
  printf("x = %g %g %g %g, ", host[0][0], host[0][1], host[0][2], host[0][3]);
  printf("d_x = %g %g %g %g\n", host[2][0], host[2][1], host[2][2], host[2][3]);

  kerngrad_tape_free(tape);
  kerngrad_launch_free(launch);
  kerngrad_queue_free(queue);
  kerngrad_derivative_free(derivative);
  release(stream, memory, sizeof host);
  check_cuda(cuCtxDestroy_v2(context));
  return 0;
}
