/* kerngrad: derivatives of existing GPU kernels. C99 or C++.
 *
 * A function that can fail returns a status, and kerngrad_error() then has the report. It gives an
 * object through its last parameter, which is NULL after a failure. Each object is freed by its own
 * function, which accepts NULL, and in any order: objects keep alive what they need.
 *
 * Strings are UTF-8, and are copied. Objects may be shared between threads while they are only
 * passed as const. Later versions add functions, constants and settings, and change none.
 */
#ifndef KERNGRAD_H
#define KERNGRAD_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Status */

typedef int kerngrad_status;
enum {
  KERNGRAD_OK = 0,
  KERNGRAD_ERROR_USAGE = 1,   /* The call is wrong: a null object, an unknown name, a wrong size. */
  KERNGRAD_ERROR_BUILD = 2,   /* The source does not compile, or clang could not be run. */
  KERNGRAD_ERROR_REFUSED = 3, /* The kernel cannot be translated, or has no such derivative. */
  KERNGRAD_ERROR_DEVICE = 4,  /* A driver is missing, or failed. */
  KERNGRAD_ERROR_INTERNAL = 5 /* A fault in kerngrad. */
};

/* The report of this thread's latest failure, or "". It lasts until the thread's next failure. */
const char* kerngrad_error(void);

/* Such as "0.1.0". */
const char* kerngrad_version(void);

/* Blobs: bytes that kerngrad has written. A NUL follows them, so text is a C string. */

typedef struct kerngrad_blob kerngrad_blob;

const char* kerngrad_blob_data(const kerngrad_blob* blob);
size_t kerngrad_blob_size(const kerngrad_blob* blob);
void kerngrad_blob_free(kerngrad_blob* blob);

/* Sources */

typedef int kerngrad_language;
enum { KERNGRAD_OPENCL = 1, KERNGRAD_CUDA = 2, KERNGRAD_SYCL = 3, KERNGRAD_SPIRV = 4 };

typedef struct kerngrad_source kerngrad_source;

/* Text, without its NUL, or a SPIR-V module. Messages call it `name`, which may be NULL. */
kerngrad_status kerngrad_source_new(kerngrad_language language, const char* name, const void* bytes,
                                    size_t size, kerngrad_source** source);
/* -D, -I and -cl-std=, as for clBuildProgram. */
kerngrad_status kerngrad_source_add_options(kerngrad_source* source, const char* options);
/* Supplies the text that #include "name" finds. */
kerngrad_status kerngrad_source_add_file(kerngrad_source* source, const char* name, const char* text);
/* Names a kernel as C++ does, such as "scale<float, 3>", which instantiates a template. */
kerngrad_status kerngrad_source_register(kerngrad_source* source, const char* name);
void kerngrad_source_free(kerngrad_source* source);

/* Bundles: the kernels of one source. They, kernels and derivatives belong to no device. */

typedef struct kerngrad_bundle kerngrad_bundle;

/* Runs clang, unless the source is SPIR-V or the cache on disk has the result. */
kerngrad_status kerngrad_bundle_build(const kerngrad_source* source, kerngrad_bundle** bundle);
/* Clang's warnings. */
kerngrad_status kerngrad_bundle_log(const kerngrad_bundle* bundle, kerngrad_blob** log);
/* The bundle as bytes, which this and later versions load without clang. */
kerngrad_status kerngrad_bundle_store(const kerngrad_bundle* bundle, kerngrad_blob** bytes);
kerngrad_status kerngrad_bundle_load(const void* bytes, size_t size, kerngrad_bundle** bundle);
void kerngrad_bundle_free(kerngrad_bundle* bundle);

/* Kernels. Keep them, and derivatives: they hold what has been compiled for each context. */

typedef struct kerngrad_kernel kerngrad_kernel;

/* `name` may be NULL if the bundle has one kernel. */
kerngrad_status kerngrad_kernel_new(const kerngrad_bundle* bundle, const char* name,
                                    kerngrad_kernel** kernel);
/* The kernel alone, as a self-contained file in any language. */
kerngrad_status kerngrad_kernel_emit(const kerngrad_kernel* kernel, kerngrad_language language,
                                     kerngrad_blob** source);
void kerngrad_kernel_free(kerngrad_kernel* kernel);

/* Requests: which derivative is wanted. */

typedef int kerngrad_mode;
enum {
  KERNGRAD_FORWARD = 1, /* From tangents of `wrt` to tangents of `of`. */
  KERNGRAD_REVERSE = 2, /* From cotangents of `of` to cotangents of `wrt`. */
  KERNGRAD_SPLIT = 3    /* Reverse mode in two parts: see kerngrad_derivative_record. */
};

typedef struct kerngrad_request kerngrad_request;

kerngrad_status kerngrad_request_new(kerngrad_mode mode, kerngrad_request** request);
/* Changes one setting. Lists are parted by commas, and switches are "0" or "1".
 *
 *   wrt            the inputs, by name or position; by default the float buffers that are read
 *   of             the outputs; by default the float buffers that are written
 *   accumulate     add to the results, where they are otherwise overwritten
 *   primal         leave the kernel's own results too
 *   deterministic  give the same bits on every run, or refuse
 *   autotune       time variants at the first launch of each shape, and keep the fastest
 *   width          so many seeds and results, one after the other, in one launch
 *   memory_budget  the most bytes of scratch to spend on tapes
 *   group_size     fit the source and plan to this size of work-group, such as "16,16"
 *   disable        optional passes to leave out
 */
kerngrad_status kerngrad_request_set(kerngrad_request* request, const char* setting, const char* value);
void kerngrad_request_free(kerngrad_request* request);

/* Derivatives */

typedef struct kerngrad_derivative kerngrad_derivative;

kerngrad_status kerngrad_derivative_new(const kerngrad_kernel* kernel, const kerngrad_request* request,
                                        kerngrad_derivative** derivative);
/* A self-contained file with the kernels that the plan launches. */
kerngrad_status kerngrad_derivative_emit(const kerngrad_derivative* derivative,
                                         kerngrad_language language, kerngrad_blob** source);
/* The guards, scratch sizes and launches as JSON, for a host that runs that source itself. */
kerngrad_status kerngrad_derivative_plan(const kerngrad_derivative* derivative, kerngrad_blob** json);
void kerngrad_derivative_free(kerngrad_derivative* derivative);

/* Queues: the caller's. Work is added to them in order, and the caller waits for it. */

typedef struct kerngrad_queue kerngrad_queue;

/* `handle` is a cl_command_queue, which is retained. */
kerngrad_status kerngrad_queue_from_opencl(void* handle, kerngrad_queue** queue);
/* `stream` is a CUstream or cudaStream_t; NULL is the default stream of the current context. It
 * must outlive its use here, and its context must outlive the kernels and derivatives run on it. */
kerngrad_status kerngrad_queue_from_cuda(void* stream, kerngrad_queue** queue);
/* The built-in CPU device, whose runs are finished when they return. `threads` counts the caller's;
 * 0 is KERNGRAD_THREADS, or else one for each processor. */
kerngrad_status kerngrad_queue_cpu(size_t threads, kerngrad_queue** queue);

typedef int kerngrad_memory;
enum {
  KERNGRAD_CL_MEM = 1, /* A buffer or sub-buffer. It is retained. */
  KERNGRAD_POINTER = 2 /* A CUDA device pointer, SVM or USM; on the CPU device, any memory. */
};

/* Has launches that are made from now on take their scratch memory from the caller. `allocate`
 * gives memory of that `kind`, aligned to 128 bytes, or NULL. Work on a block may still be queued
 * when `release` gets it, so only later work on this queue may reuse it. Both are called on
 * whichever thread runs a launch or frees a tape. */
kerngrad_status kerngrad_queue_set_allocator(kerngrad_queue* queue, kerngrad_memory kind,
                                             void* (*allocate)(void* user, size_t bytes),
                                             void (*release)(void* user, void* block, size_t bytes),
                                             void* user);
void kerngrad_queue_free(kerngrad_queue* queue);

/* Launches: a queue, a geometry and arguments, which can be changed and run any number of times.
 * `name` is a parameter's name, or its position in digits. */

typedef int kerngrad_role;
enum {
  KERNGRAD_ARGUMENT = 1, /* The kernel's own. */
  KERNGRAD_SEED = 2,     /* What a derivative reads. It is laid out as the argument is. */
  KERNGRAD_RESULT = 3    /* What it writes. That of a by-value argument is a buffer of one element. */
};

typedef struct kerngrad_launch kerngrad_launch;

/* Both sizes count work-items, for CUDA too. `local` may be NULL. */
kerngrad_status kerngrad_launch_new(const kerngrad_queue* queue, size_t dimensions, const size_t* global,
                                    const size_t* local, kerngrad_launch** launch);
/* The first `bytes` of the caller's memory. With no bytes, the kernel gets a null pointer. */
kerngrad_status kerngrad_launch_set_buffer(kerngrad_launch* launch, kerngrad_role role, const char* name,
                                           kerngrad_memory kind, void* memory, size_t bytes);
/* A scalar, vector or struct by value. */
kerngrad_status kerngrad_launch_set_value(kerngrad_launch* launch, kerngrad_role role, const char* name,
                                          const void* value, size_t bytes);
/* Local memory for so many elements of the parameter's type. */
kerngrad_status kerngrad_launch_set_local(kerngrad_launch* launch, const char* name, size_t elements);
/* CUDA's dynamic shared memory. */
kerngrad_status kerngrad_launch_set_shared_bytes(kerngrad_launch* launch, size_t bytes);
void kerngrad_launch_free(kerngrad_launch* launch);

/* Running. Arguments are checked against the signature, but the kernel's own accesses are not. A
 * run returns once it is queued, unless it is autotuned or its plan has a `read` step. The first
 * in each context compiles. */

typedef struct kerngrad_tape kerngrad_tape;

kerngrad_status kerngrad_kernel_run(const kerngrad_kernel* kernel, const kerngrad_launch* launch);
kerngrad_status kerngrad_derivative_run(const kerngrad_derivative* derivative, const kerngrad_launch* launch);
/* In split mode, runs the kernel itself and keeps what the reverse sweep will need. */
kerngrad_status kerngrad_derivative_record(const kerngrad_derivative* derivative,
                                           const kerngrad_launch* launch, kerngrad_tape** tape);
/* Runs the reverse sweep on the recording's queue, with only the seeds and results of `launch`, as
 * often as needed. The kernel's buffers must hold what the recording left in them. */
kerngrad_status kerngrad_tape_reverse(kerngrad_tape* tape, const kerngrad_launch* launch);
void kerngrad_tape_free(kerngrad_tape* tape);

#ifdef __cplusplus
}
#endif

#endif
