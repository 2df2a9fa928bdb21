// The worker for -via c. Its arguments are those of job.words, and it speaks the
// protocol of package trial.

#include <inttypes.h>
#include <onnxruntime_c_api.h>
#include <ortshim.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "floor.h"

enum { MOST = 64 };  // of anything in a job

static const OrtApi *api;
static ortshim *shim;
static OrtRunOptions *run_options;
static OrtSession *sessions[MOST];
static const char *input_names[MOST], *output_names[MOST];
static OrtValue *cases[MOST][MOST];
static int session_count, input_count, output_count, case_count, passes;

static void require(bool ok, const char *message) {
  if (ok) return;
  fprintf(stderr, "worker: %s\n", message);
  exit(1);
}

static void check(OrtStatus *status) { require(!status, status ? api->GetErrorMessage(status) : ""); }
static void check_shim(ortshim_status status) { require(!status, ortshim_last_error()); }

static char **words;
static char *word(void) { return *++words; }

static int count(void) {
  int n = atoi(word());
  require(n <= MOST, "the job is too large");
  return n;
}

static int64_t now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * INT64_C(1000000000) + t.tv_nsec;
}

static void use_shared_allocator(OrtSessionOptions *options) {
  check(api->AddSessionConfigEntry(options, "session.use_env_allocators", "1"));
  check(api->DisableMemPattern(options));
}

static void load_sessions(const OrtMemoryInfo *host) {
  const char *model = word(), *memory = word();
  OrtEnv *env;
  OrtSessionOptions *options;
  check(api->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "bench", &env));
  check(api->CreateSessionOptions(&options));
  check(api->SetIntraOpNumThreads(options, count()));
  if (!strcmp(memory, "ortshim")) {
    check_shim(ortshim_open(OrtGetApiBase(), NULL, &shim));
  } else if (!strcmp(memory, "shared")) {
    check(api->CreateAndRegisterAllocator(env, host, NULL));
    use_shared_allocator(options);
  } else if (!strcmp(memory, "floor")) {
    check(floor_register(api, env));
    use_shared_allocator(options);
  } else if (!strcmp(memory, "shrink")) {
    check(api->CreateRunOptions(&run_options));
    check(api->AddRunConfigEntry(run_options, "memory.enable_memory_arena_shrinkage", "cpu:0"));
  } else if (!strcmp(memory, "none")) {
    check(api->DisableCpuMemArena(options));
    check(api->DisableMemPattern(options));
  }
  session_count = count();
  for (int i = 0; i < session_count; i++) check(api->CreateSession(env, model, options, &sessions[i]));
}

typedef struct {
  ONNXTensorElementDataType type;
  void *data;
  size_t size;
} input;

static input read_input(void) {
  input in = {strcmp(word(), "int64") ? ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT : ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64};
  FILE *file = fopen(word(), "rb");
  require(file && !fseek(file, 0, SEEK_END), "cannot open an input");
  in.data = malloc(in.size = ftell(file));
  rewind(file);
  require(fread(in.data, 1, in.size, file) == in.size, "cannot read an input");
  fclose(file);
  return in;
}

static void load_cases(const OrtMemoryInfo *host) {
  input inputs[MOST];
  output_count = count();
  for (int i = 0; i < output_count; i++) output_names[i] = word();
  input_count = count();
  for (int i = 0; i < input_count; i++) input_names[i] = word(), inputs[i] = read_input();
  case_count = count();
  for (int c = 0; c < case_count; c++) {
    for (int i = 0; i < input_count; i++) {
      int64_t shape[MOST], rank = count();
      for (int axis = 0; axis < rank; axis++) shape[axis] = atol(word());
      check(api->CreateTensorWithDataAsOrtValue(host, inputs[i].data, inputs[i].size, shape, rank, inputs[i].type, &cases[c][i]));
    }
  }
}

static void add_to_digest(uint64_t *digest, OrtValue *value) {
  uint32_t *elements;
  size_t size;
  check(api->GetTensorMutableData(value, (void **)&elements));
  check(api->GetTensorSizeInBytes(value, &size));
  for (size_t i = 0; i < size / sizeof *elements; i++) *digest = *digest * 1000003 + elements[i];
}

// Returns how long the run alone took. Digest may be NULL.
static int64_t run(int c, uint64_t *digest) {
  OrtValue *outputs[MOST] = {0};
  floor_start(c, passes == 0);
  int64_t start = now();
  check(api->Run(sessions[c % session_count], run_options, input_names, (const OrtValue *const *)cases[c], input_count,
                 output_names, output_count, outputs));
  int64_t took = now() - start;
  for (int i = 0; i < output_count; i++) {
    if (digest) add_to_digest(digest, outputs[i]);
    api->ReleaseValue(outputs[i]);
  }
  return took;
}

static void reply(int64_t took, int64_t first, uint64_t digest) {
  printf("{\"ns\":%" PRId64 ",\"first_ns\":%" PRId64 ",\"digest\":\"%" PRIx64 "\"", took, first, digest);
  if (shim) {
    ortshim_stats s = {sizeof s};
    check_shim(ortshim_get_stats(shim, "cpu", &s));
    printf(",\"pool\":{\"allocs\":%" PRIu64 ",\"peak\":%" PRIu64 ",\"peak_committed\":%" PRIu64 "}", s.allocs, s.peak, s.peak_committed);
  }
  puts("}");
  fflush(stdout);
}

int main(int argc, char **argv) {
  words = argv;
  api = OrtGetApiBase()->GetApi(ORT_API_VERSION);
  OrtMemoryInfo *host;
  check(api->CreateCpuMemoryInfo(OrtArenaAllocator, OrtMemTypeDefault, &host));
  int64_t start = now();
  load_sessions(host);
  int64_t loaded = now();
  load_cases(host);
  reply(loaded - start, 0, 0);

  for (char request[256]; fgets(request, sizeof request, stdin); passes++) {
    int repeat;
    require(sscanf(request, "{\"repeat\":%d", &repeat) == 1, request);
    uint64_t digest = 0, *wanted = strstr(request, "\"digest\":true") ? &digest : NULL;
    int64_t took = 0, first = 0;
    for (int c = 0; c < case_count; c++) {
      for (int i = 0; i < repeat; i++) {
        took += run(c, wanted);
        if (!first) first = took;
      }
    }
    reply(took, first, digest);
  }
}
