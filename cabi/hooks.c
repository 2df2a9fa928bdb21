//go:build linux

// The slots that the stand-in replaces. Each packs its arguments as a piece of
// work for the session's ortshim.Guard, and returns ORT's own status.
//
// A forked child has no guards. Its sessions are on the pool all the same, if its
// parent had put that in place.

#include <stdio.h>

#include "_cgo_export.h"

#define API (ortshim_shared.api)

const char *ortshim_attempt(ortshim_work *work) {
  if (work->status) ortshim_ReleaseStatus(API, work->status);
  ortshim_leave_go(&work->mask);
  work->status = work->call(work);
  ortshim_enter_go(&work->mask);
  return work->status ? ortshim_GetErrorMessage(API, work->status) : NULL;
}

// Leaves Go once a guard is done with work, which it may have failed unattempted.
static OrtStatus *finish(ortshim_work *work, ortshim_status status) {
  ortshim_leave_go(&work->mask);
  return work->status ? work->status : ortshim_to_ort(API, status);
}

typedef struct {
  ortshim_work work;  // first
  const OrtEnv *env;
  const char *path;
  const void *model;
  size_t size;
  const OrtSessionOptions *options;
  OrtPrepackedWeightsContainer *weights;
  OrtSession **out;
} load;

static OrtStatus *call_load(const ortshim_work *work) {
  const load *l = (const load *)work;
  if (l->path) {
    return l->weights ? ortshim_CreateSessionWithPrepackedWeightsContainer(API, l->env, l->path, l->options, l->weights, l->out)
                      : ortshim_CreateSession(API, l->env, l->path, l->options, l->out);
  }
  return l->weights ? ortshim_CreateSessionFromArrayWithPrepackedWeightsContainer(API, l->env, l->model, l->size, l->options,
                                                                                  l->weights, l->out)
                    : ortshim_CreateSessionFromArray(API, l->env, l->model, l->size, l->options, l->out);
}

static OrtStatus *guard_load(load *l) {
  if (ortshim_forked()) return call_load(&l->work);
  l->work.call = call_load;
  ortshim_enter_go(&l->work.mask);
  return finish(&l->work, ortshim_go_load(&l->work, (char *)l->path, l->size, l->out));
}

// The program's options stay as they are: it may use them again.
static OrtStatus *load_on_pool(load l) {
  ortshim_status joined = ortshim_join();
  if (joined == ORTSHIM_ERROR_FORKED) {  // which must not break a program that works without us
    fputs("ortshim: a session runs without ortshim, because the program forked before its first one\n", stderr);
    return call_load(&l.work);
  }
  OrtSessionOptions *options = NULL;
  OrtStatus *status = ortshim_to_ort(API, joined);
  if (!status) status = l.options ? ortshim_CloneSessionOptions(API, l.options, &options) : ortshim_CreateSessionOptions(API, &options);
  if (status) return status;
  l.options = options;
  if (!(status = ortshim_use_pool(options))) status = guard_load(&l);
  ortshim_ReleaseSessionOptions(API, options);
  return status;
}

static OrtStatus *FromFileSharing(const OrtEnv *env, const char *path, const OrtSessionOptions *options,
                                  OrtPrepackedWeightsContainer *weights, OrtSession **out) {
  return load_on_pool((load){.env = env, .path = path, .options = options, .weights = weights, .out = out});
}

static OrtStatus *FromArraySharing(const OrtEnv *env, const void *model, size_t size, const OrtSessionOptions *options,
                                   OrtPrepackedWeightsContainer *weights, OrtSession **out) {
  return load_on_pool((load){.env = env, .model = model, .size = size, .options = options, .weights = weights, .out = out});
}

static OrtStatus *FromFile(const OrtEnv *env, const char *path, const OrtSessionOptions *options, OrtSession **out) {
  return FromFileSharing(env, path, options, NULL, out);
}

static OrtStatus *FromArray(const OrtEnv *env, const void *model, size_t size, const OrtSessionOptions *options, OrtSession **out) {
  return FromArraySharing(env, model, size, options, NULL, out);
}

static void ReleaseSession(OrtSession *session) {
  if (!ortshim_forked()) ORTSHIM_IN_GO(ortshim_go_forget(session));
  ortshim_ReleaseSession(API, session);
}

typedef struct {
  ortshim_work work;  // first
  OrtSession *session;
  const OrtRunOptions *options;
  const OrtIoBinding *binding;  // or else the lists
  const char *const *input_names, *const *output_names;
  const OrtValue *const *inputs;
  OrtValue **outputs;
  size_t input_count, output_count;
} run;

static OrtStatus *call_run(const ortshim_work *work) {
  const run *r = (const run *)work;
  return r->binding ? ortshim_RunWithBinding(API, r->session, r->options, r->binding)
                    : ortshim_Run(API, r->session, r->options, r->input_names, r->inputs, r->input_count, r->output_names,
                                  r->output_count, r->outputs);
}

// Values that are not tensors count for nothing.
static size_t size_of_inputs(const run *r) {
  size_t total = 0;
  for (size_t i = 0; i < r->input_count; i++) {
    size_t size = 0;
    OrtStatus *status = r->inputs[i] ? ortshim_GetTensorSizeInBytes(API, r->inputs[i], &size) : NULL;
    if (status) ortshim_ReleaseStatus(API, status);
    total += size;
  }
  return total;
}

// With no limit there is nothing to admit, and a run never enters Go.
static OrtStatus *guard_run(run *r) {
  if (ortshim_forked() || !ORTSHIM_SHARED(limit)) return call_run(&r->work);
  r->work.call = call_run;
  size_t size = size_of_inputs(r);
  ortshim_enter_go(&r->work.mask);
  return finish(&r->work, ortshim_go_run(&r->work, r->session, size));
}

static OrtStatus *Run(OrtSession *session, const OrtRunOptions *options, const char *const *input_names,
                      const OrtValue *const *inputs, size_t input_count, const char *const *output_names,
                      size_t output_count, OrtValue **outputs) {
  return guard_run(&(run){.session = session, .options = options,
                          .input_names = input_names, .inputs = inputs, .input_count = input_count,
                          .output_names = output_names, .outputs = outputs, .output_count = output_count});
}

static OrtStatus *RunWithBinding(OrtSession *session, const OrtRunOptions *options, const OrtIoBinding *binding) {
  return guard_run(&(run){.session = session, .options = options, .binding = binding});
}

void ortshim_hook(void **table) {
  table[ORTSHIM_SLOT_CreateSession] = FromFile;
  table[ORTSHIM_SLOT_CreateSessionFromArray] = FromArray;
  table[ORTSHIM_SLOT_CreateSessionWithPrepackedWeightsContainer] = FromFileSharing;
  table[ORTSHIM_SLOT_CreateSessionFromArrayWithPrepackedWeightsContainer] = FromArraySharing;
  table[ORTSHIM_SLOT_ReleaseSession] = ReleaseSession;
  table[ORTSHIM_SLOT_Run] = Run;
  table[ORTSHIM_SLOT_RunWithBinding] = RunWithBinding;
}
