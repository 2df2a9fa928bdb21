// Defines ortshim_NAME(on, ...) for each driver function.
//
// The current context belongs to a thread, and a goroutine may change threads
// between any two calls. So one C function pushes, calls and pops.

#ifndef ORTSHIM_CUDA_CALL_H
#define ORTSHIM_CUDA_CALL_H

#include <stdlib.h>

#include "abi.h"

#define ORTSHIM_FIELD(name, parameters, arguments) CUresult(*name) parameters;
typedef struct {
  ORTSHIM_CUDA_FUNCTIONS(ORTSHIM_FIELD)
} ortshim_cuda_table;

// The table's symbols in order, with a space after each.
#define ORTSHIM_NAME(name, parameters, arguments) #name " "
static inline const char *ortshim_cuda_symbols(void) { return ORTSHIM_CUDA_FUNCTIONS(ORTSHIM_NAME); }

typedef struct {
  const ortshim_cuda_table *table;
  CUcontext context;  // or NULL
} ortshim_cuda;

typedef struct {
  CUresult code;
  const char *call;
} ortshim_cuda_result;

// A pop after a push fails only once the driver has shut down. Reporting that
// would hide what the call itself did.
#define ORTSHIM_WITH_ON(...) (ortshim_cuda on, ##__VA_ARGS__)
#define ORTSHIM_CALL(name, parameters, arguments)                                 \
  static inline ortshim_cuda_result ortshim_##name ORTSHIM_WITH_ON parameters {   \
    CUcontext context = on.context;                                    \
    CUresult code = context ? on.table->cuCtxPushCurrent_v2(context) : CUDA_SUCCESS; \
    if (code != CUDA_SUCCESS) return (ortshim_cuda_result){code, "cuCtxPushCurrent"}; \
    code = on.table->name arguments;                                              \
    if (context) on.table->cuCtxPopCurrent_v2(&context);                          \
    return (ortshim_cuda_result){code, #name};                                    \
  }
ORTSHIM_CUDA_FUNCTIONS(ORTSHIM_CALL)

// The list of arguments is a pointer to a pointer, which Go may not pass.
static inline ortshim_cuda_result ortshim_cuda_launch(ortshim_cuda on, CUfunction kernel, const unsigned *grid,
                                                      const unsigned *block, unsigned shared, CUstream stream,
                                                      void *argument) {
  return ortshim_cuLaunchKernel(on, kernel, grid[0], grid[1], grid[2], block[0], block[1], block[2], shared, stream,
                                &argument, NULL);
}

#endif
