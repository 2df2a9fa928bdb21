#include "stack_probe.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <time.h>

typedef struct {
  ortshim_probe *probe;
  pthread_t caller;
  atomic_int recorded;
} loop;

// Each of the two iterations waits for the other, so that they get a thread each.
static void body(void *arg, size_t iteration) {
  loop *l = arg;
  ortshim_backtrace(pthread_equal(pthread_self(), l->caller) ? &l->probe->inside : &l->probe->worker);
  l->recorded++;
  for (time_t start = time(NULL); l->recorded < 2 && time(NULL) - start < 3;) sched_yield();
}

static void compute(void *kernel, OrtKernelContext *context) {
  loop l = {kernel, pthread_self(), 0};
  const OrtApi *api = l.probe->api;
  OrtValue *output;
  ortshim_backtrace(&l.probe->outside);
  // A failure of either shows as a failed run, or as no frames inside.
  ortshim_ReleaseStatus(api, ortshim_KernelContext_ParallelFor(api, context, body, 2, 0, &l));
  ortshim_ReleaseStatus(api, ortshim_KernelContext_GetOutput(api, context, 0, NULL, 0, &output));
}

static void *create(const OrtCustomOp *op, const OrtApi *api, const OrtKernelInfo *info) { return (void *)op; }
static void destroy(void *kernel) {}
static const char *name(const OrtCustomOp *op) { return "Probe"; }
static const char *on_cpu(const OrtCustomOp *op) { return NULL; }
static size_t none(const OrtCustomOp *op) { return 0; }
static size_t one(const OrtCustomOp *op) { return 1; }
static ONNXTensorElementDataType float32(const OrtCustomOp *op, size_t index) { return 1; }
static OrtMemType anywhere(const OrtCustomOp *op, size_t index) { return 0; }
static OrtCustomOpInputOutputCharacteristic required(const OrtCustomOp *op, size_t index) { return INPUT_OUTPUT_REQUIRED; }

const OrtCustomOp ortshim_probe_op = {
    13, create, name, on_cpu, float32, none, float32, one, compute, destroy, required, required, anywhere,
};
