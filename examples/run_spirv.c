// Runs square_diff.cl, compiled to SPIR-V, from a host that knows nothing of kerngrad:
//
//   kerngrad compile examples/square_diff.cl --emit spirv -o square_diff.spv
//   cc examples/run_spirv.c -lOpenCL -o run_spirv && ./run_spirv square_diff.spv

#define CL_TARGET_OPENCL_VERSION 210
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 4, MAX_PLATFORMS = 16 };

static void fail(const char* what) {
  fprintf(stderr, "error: cannot %s\n", what);
  exit(1);
}

static void check(cl_int status, const char* what) {
  if (status == CL_SUCCESS) return;
  fprintf(stderr, "OpenCL status %d\n", status);
  fail(what);
}

static cl_device_id device_with_spirv(void) {
  cl_platform_id platforms[MAX_PLATFORMS];
  cl_uint count;
  check(clGetPlatformIDs(MAX_PLATFORMS, platforms, &count), "list the platforms");
  for (cl_uint i = 0; i < count && i < MAX_PLATFORMS; i++) {
    cl_device_id device;
    char languages[1024];
    if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL) == CL_SUCCESS
        && clGetDeviceInfo(device, CL_DEVICE_IL_VERSION, sizeof languages, languages, NULL) == CL_SUCCESS
        && strstr(languages, "SPIR-V")) {
      return device;
    }
  }
  fail("find a device that takes SPIR-V");
  return NULL;
}

static void* read_file(const char* path, size_t* size) {
  FILE* file = fopen(path, "rb");
  long end = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
  if (end <= 0) fail("open the module");
  *size = (size_t)end;
  rewind(file);
  void* bytes = malloc(*size);
  if (!bytes || fread(bytes, 1, *size, file) != *size) fail("read the module");
  fclose(file);
  return bytes;
}

int main(int argc, char** argv) {
  if (argc != 2) fail("run without the path of a module");
  cl_int status;
  cl_device_id device = device_with_spirv();
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  check(status, "create a context");
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &status);
  check(status, "create a queue");

  size_t size;
  void* module = read_file(argv[1], &size);
  cl_program program = clCreateProgramWithIL(context, module, size, &status);
  check(status, "load the module");
  free(module);
  check(clBuildProgram(program, 1, &device, NULL, NULL, NULL), "build the module");
  cl_kernel kernel = clCreateKernel(program, "square_diff", &status);
  check(status, "find the kernel");

  // x, dx, y and dy. The derivative adds to dx, and clears the seed dy.
  float arrays[4][COUNT] = {{1, 2, 3, 4}, {0}, {0}, {1, 1, 1, 0.5f}};
  cl_mem buffers[4];
  for (cl_uint i = 0; i < 4; i++) {
    buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof arrays[i], arrays[i], &status);
    check(status, "create a buffer");
    check(clSetKernelArg(kernel, i, sizeof buffers[i], &buffers[i]), "set an argument");
  }
  size_t global = COUNT;
  check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, NULL, 0, NULL, NULL), "launch");

  const char* names[] = {"x", "dx", "y", "dy"};
  for (int i = 0; i < 4; i++) {
    check(clEnqueueReadBuffer(queue, buffers[i], CL_TRUE, 0, sizeof arrays[i], arrays[i], 0, NULL, NULL),
          "read a buffer");
    printf("%s = %g %g %g %g\n", names[i], arrays[i][0], arrays[i][1], arrays[i][2], arrays[i][3]);
    clReleaseMemObject(buffers[i]);
  }
  clReleaseKernel(kernel);
  clReleaseProgram(program);
  clReleaseCommandQueue(queue);
  clReleaseContext(context);
  return 0;
}
