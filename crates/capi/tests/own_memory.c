/* One derivative on each kind of memory and queue that an OpenCL application may own. It prints the
 * kinds that the platform has. The kernel works in place, so its plan copies between that memory
 * and scratch. */
#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include "expect.h"

/* x, its seed and its result lie a stride apart, which suits a sub-buffer. */
enum { N = 5, BYTES = N * sizeof(float), STRIDE = 1024 };

static const char* const TEXT =
    "kernel void k(global float* x, global const float* gain, local float* tile) {\n"
    "  size_t i = get_global_id(0);\n"
    "  tile[i] = x[i];\n"
    "  x[i] *= x[i];\n"
    "  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);\n"
    "  x[i] *= tile[i] * (gain ? *gain : 2);\n"
    "}\n";

static cl_context context;
static cl_command_queue own_queue;
static kerngrad_queue* queue;
static kerngrad_derivative* derivative;
static int loans, lent;

static void fill(float* host) {
  for (int i = 0; i < N; i++) host[i] = i + 1, host[STRIDE + i] = 0.5f, host[2 * STRIDE + i] = -1;
  host[2 * STRIDE + N] = 7;
}

/* The derivative of 2x^3 times the seed, with x and what follows the result left alone. */
static void verify(const float* host) {
  for (int i = 0; i < N; i++) EXPECT(host[i] == i + 1 && host[2 * STRIDE + i] == 3 * (i + 1) * (i + 1));
  EXPECT(host[2 * STRIDE + N] == 7);
}

static kerngrad_launch* launch_on(kerngrad_memory kind, void* x, void* seed, void* result) {
  kerngrad_launch* launch;
  size_t size = N;
  OK(kerngrad_launch_new(queue, 1, &size, &size, &launch));
  OK(kerngrad_launch_set_buffer(launch, KERNGRAD_ARGUMENT, "0", kind, x, BYTES));
  OK(kerngrad_launch_set_buffer(launch, KERNGRAD_ARGUMENT, "gain", kind, NULL, 0));
  OK(kerngrad_launch_set_local(launch, "tile", N));
  OK(kerngrad_launch_set_shared_bytes(launch, 0));
  OK(kerngrad_launch_set_buffer(launch, KERNGRAD_SEED, "x", kind, seed, BYTES));
  OK(kerngrad_launch_set_buffer(launch, KERNGRAD_RESULT, "x", kind, result, BYTES));
  return launch;
}

static void on_sub_buffers(void) {
  float host[3 * STRIDE] = {0};
  fill(host);
  cl_mem whole = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof host, host, NULL), parts[3];
  for (size_t i = 0; i < 3; i++) {
    cl_buffer_region region = {i * STRIDE * sizeof(float), BYTES};
    parts[i] = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
  }
  kerngrad_launch* launch = launch_on(KERNGRAD_CL_MEM, parts[0], parts[1], parts[2]);
  OK(kerngrad_derivative_run(derivative, launch));
  EXPECT(!clEnqueueReadBuffer(own_queue, whole, CL_TRUE, 0, sizeof host, host, 0, NULL, NULL));
  verify(host);

  FAILS(kerngrad_launch_set_buffer(launch, KERNGRAD_SEED, "x", KERNGRAD_CL_MEM, parts[1], BYTES + 4),
        USAGE, "has 20 bytes");
  OK(kerngrad_launch_set_buffer(launch, KERNGRAD_RESULT, "x", KERNGRAD_CL_MEM, whole, BYTES));
  FAILS(kerngrad_derivative_run(derivative, launch), USAGE, "are one buffer");
  OK(kerngrad_launch_set_buffer(launch, KERNGRAD_ARGUMENT, "gain", KERNGRAD_CL_MEM, whole, 4));
  FAILS(kerngrad_derivative_run(derivative, launch), USAGE, "overlaps `gain` in part");
  kerngrad_launch_free(launch);

  clFinish(own_queue);
  for (int i = 0; i < 3; i++) clReleaseMemObject(parts[i]);
  clReleaseMemObject(whole);
}

/* `memory` is not aligned beyond a float. */
static void on_pointers(float* memory, int must_be_mapped) {
  size_t bytes = 3 * STRIDE * sizeof(float) - sizeof(float);
  if (must_be_mapped) EXPECT(!clEnqueueSVMMap(own_queue, CL_TRUE, CL_MAP_WRITE, memory, bytes, 0, NULL, NULL));
  fill(memory);
  if (must_be_mapped) EXPECT(!clEnqueueSVMUnmap(own_queue, memory, 0, NULL, NULL));
  kerngrad_launch* launch = launch_on(KERNGRAD_POINTER, memory, memory + STRIDE, memory + 2 * STRIDE);
  OK(kerngrad_derivative_run(derivative, launch));
  if (must_be_mapped) EXPECT(!clEnqueueSVMMap(own_queue, CL_TRUE, CL_MAP_READ, memory, bytes, 0, NULL, NULL));
  EXPECT(!clFinish(own_queue));
  verify(memory);
  if (must_be_mapped) EXPECT(!clEnqueueSVMUnmap(own_queue, memory, 0, NULL, NULL));

  OK(kerngrad_launch_set_buffer(launch, KERNGRAD_RESULT, "x", KERNGRAD_POINTER, memory + STRIDE + 1, BYTES));
  FAILS(kerngrad_derivative_run(derivative, launch), USAGE, "overlap");
  OK(kerngrad_launch_set_buffer(launch, KERNGRAD_ARGUMENT, "x", KERNGRAD_POINTER, (char*)memory + 1, BYTES));
  FAILS(kerngrad_derivative_run(derivative, launch), USAGE, "not aligned");
  kerngrad_launch_free(launch);
  clFinish(own_queue);
}

static void* allocate(void* user, size_t bytes) {
  if (!user) return NULL;
  loans++, lent++;
  return clCreateBuffer((cl_context)user, CL_MEM_READ_WRITE, bytes, NULL, NULL);
}

static void release(void* user, void* block, size_t bytes) {
  (void)user, (void)bytes, lent--;
  clReleaseMemObject((cl_mem)block);
}

static void with_allocator(void) {
  OK(kerngrad_queue_set_allocator(queue, KERNGRAD_CL_MEM, allocate, release, context));
  on_sub_buffers();
  EXPECT(loans > 0 && lent == 0);

  cl_mem buffers[3];
  for (int i = 0; i < 3; i++) buffers[i] = clCreateBuffer(context, CL_MEM_READ_WRITE, BYTES, NULL, NULL);
  OK(kerngrad_queue_set_allocator(queue, KERNGRAD_CL_MEM, allocate, release, NULL));
  kerngrad_launch* launch = launch_on(KERNGRAD_CL_MEM, buffers[0], buffers[1], buffers[2]);
  FAILS(kerngrad_derivative_run(derivative, launch), DEVICE, "allocator has no block");
  kerngrad_launch_free(launch);
  clFinish(own_queue);
}

int main(int argc, char** argv) {
  cl_platform_id platforms[16];
  cl_device_id device;
  EXPECT(argc == 2 && !clGetPlatformIDs(16, platforms, NULL));
  cl_platform_id platform = platforms[atoi(argv[1])];
  EXPECT(!clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue_properties order = 0;
  clGetDeviceInfo(device, CL_DEVICE_QUEUE_PROPERTIES, sizeof order, &order, NULL);
  own_queue = clCreateCommandQueue(context, device, order & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
  OK(kerngrad_queue_from_opencl(own_queue, &queue));

  kerngrad_request* request;
  OK(kerngrad_request_new(KERNGRAD_REVERSE, &request));
  OK(kerngrad_request_set(request, "wrt", "x"));
  OK(kerngrad_derivative_new(kernel_of(TEXT), request, &derivative));
  on_sub_buffers();
  printf("cl_mem");

  size_t bytes = 3 * STRIDE * sizeof(float);
  cl_device_svm_capabilities svm = 0;
  clGetDeviceInfo(device, CL_DEVICE_SVM_CAPABILITIES, sizeof svm, &svm, NULL);
  if (svm) {
    on_pointers((float*)clSVMAlloc(context, CL_MEM_READ_WRITE, bytes, 0) + 1, 1);
    printf(" svm");
  }
  void* (*allocate_usm)(cl_context, cl_device_id, const cl_ulong*, size_t, cl_uint, cl_int*);
  *(void**)&allocate_usm = clGetExtensionFunctionAddressForPlatform(platform, "clSharedMemAllocINTEL");
  if (allocate_usm) {
    on_pointers((float*)allocate_usm(context, device, NULL, bytes, 0, NULL) + 1, 0);
    printf(" usm");
  }
  with_allocator();
  printf(" allocator\n");
  return 0;
}
