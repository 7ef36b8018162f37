/* Source in, source and plan out, and wrong calls. */
#include "expect.h"

static int holds(kerngrad_blob* blob, const char* words) {
  const char* text = kerngrad_blob_data(blob);
  int found = strlen(text) == kerngrad_blob_size(blob) && strstr(text, words);
  kerngrad_blob_free(blob);
  return found;
}

static void source_goes_in_and_out(void) {
  const char* text = "#include \"f.h\"\n#warning mind\n"
                     "kernel void k(global float* x, global float* y) { *y = F(*x) * GAIN; }";
  kerngrad_source* source;
  kerngrad_bundle *built, *loaded;
  kerngrad_kernel* kernel;
  kerngrad_request* request;
  kerngrad_derivative* derivative;
  kerngrad_blob* blob;
  OK(kerngrad_source_new(KERNGRAD_OPENCL, "mine.cl", text, strlen(text), &source));
  FAILS(kerngrad_bundle_build(source, &built), BUILD, "mine.cl:1:10");
  EXPECT(built == NULL);
  OK(kerngrad_source_add_file(source, "f.h", "#define F sin"));
  FAILS(kerngrad_source_add_options(source, "-DF=tan -fplugin=x"), USAGE, "`-fplugin=x`");
  OK(kerngrad_source_add_options(source, "-D GAIN=2.5f -cl-mad-enable"));
  OK(kerngrad_bundle_build(source, &built));
  OK(kerngrad_bundle_store(built, &blob));
  FAILS(kerngrad_bundle_load(kerngrad_blob_data(blob), 50, &loaded), BUILD, "cut short");
  OK(kerngrad_bundle_load(kerngrad_blob_data(blob), kerngrad_blob_size(blob), &loaded));
  kerngrad_blob_free(blob);
  OK(kerngrad_bundle_log(loaded, &blob));
  EXPECT(holds(blob, "mine.cl:2:2: warning: mind"));

  FAILS(kerngrad_kernel_new(loaded, "other", &kernel), USAGE, "`k`");
  OK(kerngrad_kernel_new(built, "k", &kernel));
  kerngrad_kernel_free(kernel);
  OK(kerngrad_kernel_new(loaded, "k", &kernel));
  OK(kerngrad_kernel_emit(kernel, KERNGRAD_CUDA, &blob));
  EXPECT(holds(blob, "sinf("));
  OK(kerngrad_request_new(KERNGRAD_FORWARD, &request));
  OK(kerngrad_request_set(request, "group_size", "8, 4"));
  OK(kerngrad_derivative_new(kernel, request, &derivative));
  OK(kerngrad_derivative_emit(derivative, KERNGRAD_OPENCL, &blob));
  EXPECT(holds(blob, "reqd_work_group_size(8, 4, 1)"));
  OK(kerngrad_derivative_emit(derivative, KERNGRAD_SYCL, &blob));
  EXPECT(holds(blob, "sycl::cos("));
  OK(kerngrad_derivative_emit(derivative, KERNGRAD_SPIRV, &blob));
  EXPECT(memcmp(kerngrad_blob_data(blob), "\x03\x02\x23\x07", 4) == 0);
  kerngrad_blob_free(blob);
  OK(kerngrad_derivative_plan(derivative, &blob));
  EXPECT(holds(blob, "\"role\": \"seed\""));

  kerngrad_source_free(source);
  kerngrad_bundle_free(built);
  kerngrad_bundle_free(loaded);
  kerngrad_kernel_free(kernel);
  kerngrad_request_free(request);
  kerngrad_derivative_free(derivative);
}

static void wrong_calls_are_reported(void) {
  kerngrad_kernel* kernel =
      kernel_of("kernel void k(global float* x) {\n  *x = as_float(as_int(*x) * 3);\n}");
  kerngrad_source* source;
  kerngrad_request* request;
  kerngrad_derivative* derivative;
  kerngrad_queue* queue;
  kerngrad_launch* launch;
  FAILS(kerngrad_source_new(0, NULL, "", 0, &source), USAGE, "kerngrad_language");
  FAILS(kerngrad_source_new(KERNGRAD_CUDA, NULL, NULL, 9, &source), USAGE, "null");
  FAILS(kerngrad_source_new(KERNGRAD_CUDA, NULL, "", (size_t)-1, &source), USAGE, "size");
  FAILS(kerngrad_source_new(KERNGRAD_CUDA, "\xff", "", 0, &source), USAGE, "UTF-8");
  FAILS(kerngrad_source_register(NULL, "k"), USAGE, "the source is null");
  FAILS(kerngrad_request_new(KERNGRAD_REVERSE, NULL), USAGE, "null");
  FAILS(kerngrad_request_new(99, &request), USAGE, "kerngrad_mode");
  OK(kerngrad_request_new(KERNGRAD_REVERSE, &request));
  FAILS(kerngrad_request_set(request, "speed", "1"), USAGE, "`speed`");
  FAILS(kerngrad_request_set(request, "primal", "yes"), USAGE, "`yes`");
  FAILS(kerngrad_request_set(request, "memory_budget", "-1"), USAGE, "`-1`");
  FAILS(kerngrad_request_set(request, "wrt", NULL), USAGE, "null");
  FAILS(kerngrad_derivative_new(kernel, request, &derivative), REFUSED, "test.cl:2");
  FAILS(kerngrad_queue_from_opencl(NULL, &queue), USAGE, "null");
  FAILS(kerngrad_launch_new(NULL, 4, NULL, NULL, &launch), USAGE, "dimensions");
  FAILS(kerngrad_kernel_run(kernel, NULL), USAGE, "the launch is null");
  /* No context is current, if there is a driver at all. */
  EXPECT(kerngrad_queue_from_cuda(NULL, &queue) == KERNGRAD_ERROR_DEVICE && queue == NULL);
  kerngrad_tape_free(NULL);
  kerngrad_request_free(request);
  kerngrad_kernel_free(kernel);
}

int main(void) {
  EXPECT(*kerngrad_error() == 0);
  source_goes_in_and_out();
  wrong_calls_are_reported();
  printf("%s\n", kerngrad_version());
  return 0;
}
