// A strict fake of libcuda.so.1.
//
// It is as unhelpful as the driver is allowed to be. The host cannot touch
// device addresses. New memory is not zero. Work runs only when something waits
// for it. Whatever the driver forbids or leaves undefined is a breach, which
// aborts the process unless a test has asked to collect them.
//
// runtime.c adds a little of the libraries above the driver, for ORT's sake.
//
// One lock guards all state; ENTER takes it until the function returns.

#ifndef FAKE_H
#define FAKE_H

#define _GNU_SOURCE
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "abi.h"

// Everything is built hidden but what is declared here.
#pragma GCC visibility push(default)
#define PROTOTYPE(name, parameters, arguments) CUresult name parameters;
ORTSHIM_CUDA_FUNCTIONS(PROTOTYPE)
CUresult cuMemAllocAsync(CUdeviceptr *out, size_t size, CUstream stream);
CUresult cuMemFreeAsync(CUdeviceptr addr, CUstream stream);
// Returns the named member of `fake`, for a test to read or write.
uint64_t *fake_cuda_variable(const char *name);
// Returns the breaches since the last call, a line each.
const char *fake_cuda_breaches(void);
// Returns how many contexts are on the calling thread's stack.
uint64_t fake_cuda_depth(void);
// Is a breach. It stands behind every function that the fake lacks.
int fake_cuda_missing(const char *function);
#pragma GCC visibility pop

// V(name, initial value). FAKE_CUDA_name in the environment overrides it.
#define VARIABLES(V)                                                              \
  V(devices, 2)             /* at most MAX_DEVICES */                             \
  V(capacity, 4ull << 30)   /* bytes on each device, and of pinned memory */      \
  V(granularity, 2 << 20)   /* or zero for no virtual memory */                   \
  V(jit, 1)                 /* zero if PTX cannot be compiled */                  \
  V(init_error, 0)          /* what cuInit returns */                             \
  V(sticky_error, 0)        /* what every call in a context returns */            \
  V(fail_at, 0)             /* the value of calls at which one call fails */      \
  V(fail_with, 0)           /* and its error */                                   \
  V(skip_waits, 0)          /* a set of WAIT_ bits, for calls that do not wait */ \
  V(collect, 0)             /* breaches do not abort */                           \
  V(calls, 0)               /* the rest only count */                             \
  V(objects, 0)             /* not yet destroyed, of any kind */                  \
  V(device_bytes, 0)        /* in use on all devices */                           \
  V(pinned_bytes, 0)                                                              \
  V(bytes_to_host, 0)                                                             \
  V(bytes_from_host, 0)                                                           \
  V(launches, 0)

#define MEMBER(name, value) uint64_t name;
extern struct variables { VARIABLES(MEMBER) } fake;

enum { MAX_DEVICES = 8, POISON = 0xCD };
enum { WAIT_CONTEXT = 1, WAIT_STREAM = 2, WAIT_EVENT = 4 };

struct CUctx_st {
  int device, references;
  uint64_t used;  // bytes of device memory
};

// core.c

typedef enum { NEEDS_NOTHING, NEEDS_INIT, NEEDS_CONTEXT } needs;
CUresult enter(const char *function, needs needs);
void leave(CUresult *unused);
CUcontext current(void);
CUresult breach(CUresult result, const char *what);

#define ENTER(needs)                                                         \
  __attribute__((cleanup(leave))) CUresult entered = enter(__func__, needs); \
  if (entered != CUDA_SUCCESS) return entered
#define REQUIRE(condition) \
  if (!(condition)) return breach(CUDA_ERROR_INVALID_VALUE, "it requires " #condition)

// Every handle points to a struct that starts with an object. None is ever
// freed, so a stale handle is recognised.
typedef enum { DESTROYED, STREAM, EVENT, MODULE, PHYSICAL, RANGE, LIBRARY } kind;
typedef struct {
  kind kind;
  CUcontext context;
} object;
void *create(kind kind, size_t size);
void destroy(void *handle);
bool is(kind kind, const void *handle);  // live, and of the current context

// memory.c

// A window is contiguous bytes behind the addresses [start, end).
typedef struct {
  uint64_t start, end;
  unsigned char *bytes;
  bool host;
} window;
// Finds addr for work queued at the given value of fake.calls. It fails if the
// memory is not there now, or was not then.
bool find_window(uint64_t addr, uint64_t queued_at, window *out);
// Reports whether addr is in no range that the driver has handed out.
bool pageable(uint64_t addr);

// stream.c

// Is cuMemcpyAsync for a caller that may use pageable memory, and the legacy
// default stream, which is NULL.
CUresult copy_anything(CUdeviceptr dst, CUdeviceptr src, size_t size, CUstream stream);

// ptx.c

typedef struct program program;
program *ptx_parse(const char *text);  // NULL if it is not understood
const char *ptx_entry(const program *p);
size_t ptx_parameter_size(const program *p);
typedef struct {
  const program *program;
  unsigned grid[3], block[3], shared;
  unsigned char *parameter;
} launch;
CUresult ptx_run(const launch *l, uint64_t queued_at);

#endif
