/* Assertions for the C programs among the tests. */
#include <kerngrad.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition)                                                                    \
  do {                                                                                       \
    if (condition) break;                                                                    \
    fprintf(stderr, "%s:%d: %s\n%s\n", __FILE__, __LINE__, #condition, kerngrad_error());    \
    exit(1);                                                                                 \
  } while (0)

#define OK(call) EXPECT((call) == KERNGRAD_OK)
#define FAILS(call, kind, words) EXPECT((call) == KERNGRAD_ERROR_##kind && strstr(kerngrad_error(), words))

static kerngrad_kernel* kernel_of(const char* text) {
  kerngrad_source* source;
  kerngrad_bundle* bundle;
  kerngrad_kernel* kernel;
  OK(kerngrad_source_new(KERNGRAD_OPENCL, "test.cl", text, strlen(text), &source));
  OK(kerngrad_bundle_build(source, &bundle));
  OK(kerngrad_kernel_new(bundle, NULL, &kernel));
  kerngrad_bundle_free(bundle);
  kerngrad_source_free(source);
  return kernel;
}
