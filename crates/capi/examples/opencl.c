/* A gradient on an application's own OpenCL queue and buffers.
 *
 *   cc opencl.c $(pkg-config --cflags --libs kerngrad) -lOpenCL && ./a.out [PLATFORM-INDEX]
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <kerngrad.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char* const TEXT =
    "kernel void scale(global const float* x, float a, global float* y) {\n"
    "  size_t i = get_global_id(0);\n"
    "  y[i] = a * x[i] * x[i];\n"
    "}\n";

static void check(kerngrad_status status) {
  if (status == KERNGRAD_OK) return;
  fprintf(stderr, "%s\n", kerngrad_error());
  exit(1);
}

static kerngrad_derivative* differentiate(void) {
  kerngrad_source* source;
  kerngrad_bundle* bundle;
  kerngrad_kernel* kernel;
  kerngrad_request* request;
  kerngrad_derivative* derivative;
  check(kerngrad_source_new(KERNGRAD_OPENCL, "scale.cl", TEXT, strlen(TEXT), &source));
  check(kerngrad_bundle_build(source, &bundle));
  check(kerngrad_kernel_new(bundle, "scale", &kernel));
  check(kerngrad_request_new(KERNGRAD_REVERSE, &request));
  check(kerngrad_request_set(request, "wrt", "x,a"));
  check(kerngrad_derivative_new(kernel, request, &derivative));
  kerngrad_request_free(request);
  kerngrad_kernel_free(kernel);
  kerngrad_bundle_free(bundle);
  kerngrad_source_free(source);
  return derivative;
}

int main(int argc, char** argv) {
  cl_platform_id platforms[16];
  cl_uint count = 0, index = argc > 1 ? (cl_uint)atoi(argv[1]) : 0;
  cl_device_id device;
  if (clGetPlatformIDs(16, platforms, &count) || index >= count || index >= 16 ||
      clGetDeviceIDs(platforms[index], CL_DEVICE_TYPE_ALL, 1, &device, NULL)) {
    fprintf(stderr, "there is no OpenCL device\n");
    return 1;
  }
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue own_queue = clCreateCommandQueue(context, device, 0, NULL);

  float a = 3, x[4] = {1, 2, 3, 4}, ones[4] = {1, 1, 1, 1}, d_x[4], d_a;
  enum { X, Y, D_Y, D_X, D_A, BUFFERS };
  cl_mem buffers[BUFFERS];
  for (int i = 0; i < BUFFERS; i++) {
    buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof x, i == X ? x : ones, NULL);
  }

  kerngrad_derivative* derivative = differentiate();
  kerngrad_queue* queue;
  kerngrad_launch* launch;
  size_t global = 4;
  check(kerngrad_queue_from_opencl(own_queue, &queue));
  check(kerngrad_launch_new(queue, 1, &global, NULL, &launch));
  check(kerngrad_launch_set_buffer(launch, KERNGRAD_ARGUMENT, "x", KERNGRAD_CL_MEM, buffers[X], sizeof x));
  check(kerngrad_launch_set_value(launch, KERNGRAD_ARGUMENT, "a", &a, sizeof a));
  check(kerngrad_launch_set_buffer(launch, KERNGRAD_ARGUMENT, "y", KERNGRAD_CL_MEM, buffers[Y], sizeof x));
  check(kerngrad_launch_set_buffer(launch, KERNGRAD_SEED, "y", KERNGRAD_CL_MEM, buffers[D_Y], sizeof x));
  check(kerngrad_launch_set_buffer(launch, KERNGRAD_RESULT, "x", KERNGRAD_CL_MEM, buffers[D_X], sizeof x));
  check(kerngrad_launch_set_buffer(launch, KERNGRAD_RESULT, "a", KERNGRAD_CL_MEM, buffers[D_A], sizeof a));
  check(kerngrad_derivative_run(derivative, launch));

  /* The derivative is on our own queue, so reading from it waits. */
  if (clEnqueueReadBuffer(own_queue, buffers[D_X], CL_TRUE, 0, sizeof d_x, d_x, 0, NULL, NULL) ||
      clEnqueueReadBuffer(own_queue, buffers[D_A], CL_TRUE, 0, sizeof d_a, &d_a, 0, NULL, NULL)) {
    return 1;
  }
  printf("d_x = %g %g %g %g, d_a = %g\n", d_x[0], d_x[1], d_x[2], d_x[3], d_a);

  kerngrad_launch_free(launch);
  kerngrad_queue_free(queue);
  kerngrad_derivative_free(derivative);
  for (int i = 0; i < BUFFERS; i++) clReleaseMemObject(buffers[i]);
  clReleaseCommandQueue(own_queue);
  clReleaseContext(context);
  return 0;
}
