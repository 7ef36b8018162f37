/* A gradient on the built-in CPU device, in the application's own arrays.
 *
 *   cc cpu.c $(pkg-config --cflags --libs kerngrad) && ./a.out
 */
#include <kerngrad.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char* const TEXT =
    "kernel void square(global const float* x, global float* y) {\n"
    "  size_t i = get_global_id(0);\n"
    "  y[i] = x[i] * x[i];\n"
    "}\n";

static void check(kerngrad_status status) {
  if (status == KERNGRAD_OK) return;
  fprintf(stderr, "%s\n", kerngrad_error());
  exit(1);
}

int main(void) {
  kerngrad_source* source;
  kerngrad_bundle* bundle;
  kerngrad_kernel* kernel;
  kerngrad_request* request;
  kerngrad_derivative* derivative;
  check(kerngrad_source_new(KERNGRAD_OPENCL, "square.cl", TEXT, strlen(TEXT), &source));
  check(kerngrad_bundle_build(source, &bundle));
  check(kerngrad_kernel_new(bundle, "square", &kernel));
  check(kerngrad_request_new(KERNGRAD_REVERSE, &request));
  check(kerngrad_derivative_new(kernel, request, &derivative));

  float x[3] = {1, 2, 3}, y[3], d_y[3] = {1, 1, 1}, d_x[3];
  size_t global = 3;
  kerngrad_queue* queue;
  kerngrad_launch* launch;
  check(kerngrad_queue_cpu(0, &queue));
  check(kerngrad_launch_new(queue, 1, &global, NULL, &launch));
  check(kerngrad_launch_set_buffer(launch, KERNGRAD_ARGUMENT, "x", KERNGRAD_POINTER, x, sizeof x));
  check(kerngrad_launch_set_buffer(launch, KERNGRAD_ARGUMENT, "y", KERNGRAD_POINTER, y, sizeof y));
  check(kerngrad_launch_set_buffer(launch, KERNGRAD_SEED, "y", KERNGRAD_POINTER, d_y, sizeof d_y));
  check(kerngrad_launch_set_buffer(launch, KERNGRAD_RESULT, "x", KERNGRAD_POINTER, d_x, sizeof d_x));
  check(kerngrad_derivative_run(derivative, launch));
  printf("d_x = %g %g %g\n", d_x[0], d_x[1], d_x[2]);

  kerngrad_launch_free(launch);
  kerngrad_queue_free(queue);
  kerngrad_derivative_free(derivative);
  kerngrad_request_free(request);
  kerngrad_kernel_free(kernel);
  kerngrad_bundle_free(bundle);
  kerngrad_source_free(source);
  return 0;
}
