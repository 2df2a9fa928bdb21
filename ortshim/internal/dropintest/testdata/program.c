// A program that knows only ORT and its real header. Each exported function is a
// step of a script: it takes strings, and returns what the program would see.

#include <dlfcn.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "onnxruntime_c_api.h"

static const OrtApi *api;
static OrtEnv *env;
static OrtSessionOptions *options;  // NULL until a step sets one
static OrtRunOptions *run_options;
static OrtSession *sessions[8], *session;
static int loaded;
static _Thread_local char text[2048];

#define SAY(...) (snprintf(text, sizeof text, __VA_ARGS__), text)
#define CHECK(call)                                                                                 \
  do {                                                                                              \
    OrtStatus *status = call;                                                                       \
    if (status) return SAY("error %d: %s", api->GetErrorCode(status), api->GetErrorMessage(status)); \
  } while (0)
#define TRY(call) CHECK(api->call)
#define STEP(name, call) \
  const char *name(const char *a, const char *b) { TRY(call); return NULL; }

const char *join(const char *path) {
  const OrtApiBase *(*base)(void) = dlsym(dlopen(path, RTLD_NOW), "OrtGetApiBase");
  api = base()->GetApi(23);
  return NULL;
}

// Takes "arena" or "device".
static OrtMemoryInfo *cpu(const char *type) {
  OrtMemoryInfo *info;
  return api->CreateCpuMemoryInfo(*type == 'a' ? OrtArenaAllocator : OrtDeviceAllocator, OrtMemTypeDefault, &info) ? NULL : info;
}

// The environment.

const char *set_variable(const char *name, const char *value) { return setenv(name, value, 1) ? "error: setenv" : NULL; }

STEP(start, CreateEnv(ORT_LOGGING_LEVEL_FATAL, "program", &env))

const char *start_with_threads(void) {
  OrtThreadingOptions *threads;
  TRY(CreateThreadingOptions(&threads));
  TRY(CreateEnvWithGlobalThreadPools(ORT_LOGGING_LEVEL_FATAL, "program", threads, &env));
  return NULL;
}

const char *stop(void) {
  while (loaded > 0) api->ReleaseSession(sessions[--loaded]);
  api->ReleaseEnv(env);
  env = NULL, options = NULL, run_options = NULL;
  return NULL;
}

// Allocators.

static atomic_long own_count;
static const OrtMemoryInfo *own_info;
static void *Alloc(OrtAllocator *self, size_t size) {
  own_count++;
  return aligned_alloc(64, (size + 127) & ~63);
}
static void Free(OrtAllocator *self, void *p) { free(p); }
static const OrtMemoryInfo *Info(const OrtAllocator *self) { return own_info; }
static OrtAllocator own = {.version = 1, .Alloc = Alloc, .Free = Free, .Info = Info}, *held;

long own_allocs(void) { return own_count; }

STEP(register_own, RegisterAllocator(env, (own_info = cpu("device"), &own)))
STEP(register_arena, CreateAndRegisterAllocator(env, cpu("arena"), NULL))
STEP(register_arena_v2, CreateAndRegisterAllocatorV2(env, "CPUExecutionProvider", cpu("arena"), NULL, NULL, NULL, 0))
STEP(unregister, UnregisterAllocator(env, cpu(a)))

// These get an allocator for the two steps that follow them.
STEP(get_shared, GetSharedAllocator(env, cpu("device"), &held))
STEP(create_allocator, CreateAllocator(session, cpu(a), &held))

const char *allocate(void) {
  void *block;
  TRY(AllocatorAlloc(held, 1 << 20, &block));
  memset(block, 1, 1 << 20);
  TRY(AllocatorFree(held, block));
  return NULL;
}

// Says which statistics there are, and whether they count that block.
const char *statistics(void) {
  OrtKeyValuePairs *pairs;
  const char *const *keys, *const *values;
  size_t count;
  TRY(AllocatorGetStats(held, &pairs));
  api->GetKeyValuePairs(pairs, &keys, &values, &count);
  const char *peak = api->GetKeyValue(pairs, "MaxInUse");
  if (!peak || atol(peak) < 1 << 20) return "error: the block was not counted";
  char *end = text;
  for (size_t i = 0; i < count; i++) end += sprintf(end, "%s ", keys[i]);
  return text;
}

// Sessions.

static OrtSessionOptions *settings(void) { return options || !api->CreateSessionOptions(&options) ? options : NULL; }

STEP(entry, AddSessionConfigEntry(settings(), a, b))
STEP(use_env, AddSessionConfigEntry(settings(), "session.use_env_allocators", a))
STEP(no_arena, DisableCpuMemArena(settings()))
STEP(global_threads, DisablePerSessionThreads(settings()))
STEP(two_threads, SetIntraOpNumThreads(settings(), 2))
STEP(parallel, SetSessionExecutionMode(settings(), ORT_PARALLEL))
STEP(profile, EnableProfiling(settings(), "profile"))
STEP(cancel_load, SessionOptionsSetLoadCancellationFlag(settings(), true))

// An operator of the program's own, which does nothing.
static const char *op_name(const OrtCustomOp *op) { return "Own"; }
static const char *op_provider(const OrtCustomOp *op) { return NULL; }
static size_t op_inputs(const OrtCustomOp *op) { return 0; }
static size_t op_outputs(const OrtCustomOp *op) { return 1; }
static ONNXTensorElementDataType op_type(const OrtCustomOp *op, size_t i) { return ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT; }
static OrtCustomOpInputOutputCharacteristic op_required(const OrtCustomOp *op, size_t i) { return INPUT_OUTPUT_REQUIRED; }
static OrtMemType op_memory(const OrtCustomOp *op, size_t i) { return OrtMemTypeDefault; }
static void *op_create(const OrtCustomOp *op, const OrtApi *api, const OrtKernelInfo *info) { return NULL; }
static void op_compute(void *kernel, OrtKernelContext *context) {}
static void op_destroy(void *kernel) {}

const char *add_operator(void) {
  static const OrtCustomOp op = {13, op_create, op_name, op_provider, op_type, op_inputs, op_type,
                                 op_outputs, op_compute, op_destroy, op_required, op_required, op_memory};
  OrtCustomOpDomain *domain;
  TRY(CreateCustomOpDomain("program", &domain));
  TRY(CustomOpDomain_Add(domain, &op));
  TRY(AddCustomOpDomain(settings(), domain));
  TRY(SetSessionGraphOptimizationLevel(settings(), ORT_DISABLE_ALL));  // or the node is run, to fold it
  return NULL;
}

static const char *keep(OrtStatus *result) {
  options = NULL;
  CHECK(result);
  sessions[loaded++] = session;
  return NULL;
}

const char *load(const char *path) { return keep(api->CreateSession(env, path, options, &session)); }
const char *load_text(const char *bytes) { return keep(api->CreateSessionFromArray(env, bytes, strlen(bytes), options, &session)); }

const char *load_prepacked(const char *path) {
  OrtPrepackedWeightsContainer *weights;
  TRY(CreatePrepackedWeightsContainer(&weights));
  return keep(api->CreateSessionWithPrepackedWeightsContainer(env, path, options, weights, &session));
}

const char *choose(const char *index) { return session = sessions[atoi(index)], NULL; }

// Runs, of the U-Net. Each says what its output adds up to.

static const char *const shrink_key = "memory.enable_memory_arena_shrinkage", *const input_name = "input", *const output_name = "output";

const char *shrink(const char *list) {
  if (!run_options) TRY(CreateRunOptions(&run_options));
  TRY(AddRunConfigEntry(run_options, shrink_key, list));
  return NULL;
}

const char *read_shrink(void) { return api->GetRunConfigEntry(run_options, shrink_key); }

static OrtValue *image(int64_t side) {
  static float pixels[3 * 256 * 256] = {1, 2, 3};
  OrtValue *value;
  return api->CreateTensorWithDataAsOrtValue(cpu("arena"), pixels, sizeof pixels, (int64_t[]){1, 3, side, side}, 4,
                                             ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &value) ? NULL : value;
}

static const char *sum(OrtValue *output) {
  float *data;
  size_t size;
  double total = 0;
  TRY(GetTensorMutableData(output, (void **)&data));
  TRY(GetTensorSizeInBytes(output, &size));
  for (size_t i = 0; i < size / sizeof *data; i++) total += data[i];
  api->ReleaseValue(output);
  return SAY("%a", total);
}

const char *run(const char *side) {
  const OrtValue *input = image(*side ? atoi(side) : 256);
  OrtValue *output = NULL;
  TRY(Run(session, run_options, &input_name, &input, 1, &output_name, 1, &output));
  return sum(output);
}

const char *run_without_input(void) {
  const OrtValue *input = NULL;
  OrtValue *output = NULL;
  TRY(Run(session, run_options, &input_name, &input, 1, &output_name, 1, &output));
  return NULL;
}

const char *run_bound(const char *type) {
  OrtIoBinding *binding;
  OrtAllocator *plain;
  OrtValue **outputs;
  size_t count;
  TRY(CreateIoBinding(session, &binding));
  TRY(BindInput(binding, input_name, image(256)));
  TRY(BindOutputToDevice(binding, output_name, cpu(type)));
  TRY(RunWithBinding(session, run_options, binding));
  TRY(GetAllocatorWithDefaultOptions(&plain));
  TRY(GetBoundOutputValues(binding, plain, &outputs, &count));
  api->ReleaseIoBinding(binding);
  return sum(*outputs);
}

static sem_t finished;
static void finish(void *result, OrtValue **outputs, size_t count, OrtStatus *status) {
  *(OrtStatus **)result = status;
  sem_post(&finished);
}

const char *run_async(void) {
  const OrtValue *input = image(256);
  OrtValue *output = NULL;
  OrtStatus *result;
  sem_init(&finished, 0, 0);
  TRY(RunAsync(session, run_options, &input_name, &input, 1, &output_name, 1, &output, finish, &result));
  while (sem_wait(&finished) != 0) continue;
  CHECK(result);
  return sum(output);
}

// What a tracing library might do.

static void (*release_session)(OrtSession *);
static void traced(OrtSession *released) { release_session(released); }

const char *replace_a_slot(void) {
  void (**slot)(OrtSession *) = (void *)&api->ReleaseSession;
  if (mprotect((void *)((uintptr_t)slot & -getpagesize()), 1, PROT_READ | PROT_WRITE) != 0) return "error: mprotect";
  release_session = *slot, *slot = traced;
  return NULL;
}
