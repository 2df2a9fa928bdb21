//go:build linux

// The entry points that ORT calls in a library that a program has registered with
// it. They are the way in for a binding that does not expose ORT's C API.

#include "_cgo_export.h"

// Every release has the first API, and so can be told of a failure.
static OrtStatus *tell(const OrtApiBase *base, ortshim_status status) { return ortshim_to_ort(base->GetApi(1), status); }

// As a library of custom operators we add none, but put the options on the pool.
OrtStatus *RegisterCustomOps(OrtSessionOptions *options, const OrtApiBase *base) {
  ortshim_status status = ortshim_serve(base, NULL);
  if (!status) status = ortshim_join();
  return status ? tell(base, status) : ortshim_use_pool(options);
}

OrtStatus *CreateEpFactories(const char *name, const OrtApiBase *base, const OrtLogger *logger, OrtEpFactory **out,
                             size_t capacity, size_t *count) {
  ortshim_status status = ortshim_forked() ? ortshim_child_refuse() : ortshim_serve(base, NULL);
  return status ? tell(base, status) : ORTSHIM_IN_GO(ortshim_go_factories((void **)out, capacity, count));
}

OrtStatus *ReleaseEpFactory(OrtEpFactory *factory) { return NULL; }
