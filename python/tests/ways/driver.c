// The C driver of ways.py, which describes the steps. Its first argument is the
// way in: linked, open, dlopen=PATH, operators=PATH or provider=PATH.

#include "../../../cabi/tests/harness.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "ortshim.h"

#define FIND(library, name) ((__typeof__(name) *)find(library, #name))
enum { THREADS = 8 };

static const OrtApiBase *base;
static const char *step, *argument;
static OrtSession *sessions[64];
static size_t oldest, loaded;
static pthread_barrier_t together;
static atomic_bool ending;
static OrtValue *kept;

static void *find(void *library, const char *name) {
  void *symbol = dlsym(library, name);
  if (!symbol) failed(__LINE__, name, dlerror());
  return symbol;
}

static void split(char *word) {
  step = strsep(&word, "=");
  argument = word ? word : "";
}

static bool is(const char *name) { return strcmp(step, name) == 0; }

// The library is among the global symbols unless it was opened by path.
static void *shim_library(void) {
  return dlsym(RTLD_DEFAULT, "ortshim_open") ? RTLD_DEFAULT : dlopen("libortshim.so.1", RTLD_NOW | RTLD_NOLOAD);
}

static ortshim *shim(void) {
  static ortshim *handle;
  if (!handle && FIND(shim_library(), ortshim_open)(base, NULL, &handle) != ORTSHIM_OK) {
    failed(__LINE__, "ortshim_open", FIND(shim_library(), ortshim_last_error)());
  }
  return handle;
}

static void start(void) {
  void *library = RTLD_DEFAULT;
  if (is("dlopen")) CHECK(library = dlopen(argument, RTLD_NOW));
  base = FIND(library, OrtGetApiBase)();
  if (is("open")) shim();
  CHECK(api = base->GetApi(23));
  ORT(CreateEnv(ORT_LOGGING_LEVEL_WARNING, "ways", &env));
  if (is("provider")) ORT(RegisterExecutionProviderLibrary(env, "ortshim", argument));
  if (is("operators")) {
    // No session uses these options, since registering once must serve them all.
    OrtSessionOptions *options = new_options();
    ORT(RegisterCustomOpsLibrary_V2(options, argument));
    api->ReleaseSessionOptions(options);
  }
}

static OrtStatus *run_bound(OrtSession *session, const OrtValue *input, OrtValue **output) {
  OrtIoBinding *binding;
  OrtAllocator *allocator;
  ORT(GetAllocatorWithDefaultOptions(&allocator));
  ORT(CreateIoBinding(session, &binding));
  ORT(BindInput(binding, "input", input));
  ORT(BindOutputToDevice(binding, "output", allocator->Info(allocator)));
  OrtStatus *status = api->RunWithBinding(session, NULL, binding);
  if (!status) {
    OrtValue **outputs;
    size_t count;
    ORT(GetBoundOutputValues(binding, allocator, &outputs, &count));
    *output = outputs[0];
    allocator->Free(allocator, outputs);
  }
  api->ReleaseIoBinding(binding);
  return status;
}

static OrtStatus *run_with(OrtRunOptions *options, OrtSession *session, const char *name, const OrtValue *input, OrtValue **output) {
  return api->Run(session, options, &name, &input, 1, (const char *[]){"output"}, 1, output);
}

// Takes over the status and the output.
static void report(const char *name, OrtStatus *status, OrtValue *output) {
  if (status) {
    char *text = strdup(api->GetErrorMessage(status));
    for (char *end; (end = strchr(text, '\n'));) *end = ' ';
    printf("%s typed=0 error: %s\n", name, text);
    free(text);
  } else {
    printf("%s bits=%" PRIu64 "\n", name, consume(output));
  }
  api->ReleaseStatus(status);
}

static OrtValue *new_image(void) { return new_input(4, (int64_t[]){1, 3, atol(argument), atol(argument)}); }

static void run(void) {
  OrtSession *session = sessions[loaded - 1];
  OrtValue *input = new_image(), *output = NULL;
  OrtRunOptions *options = NULL;
  if (is("shrink")) {
    ORT(CreateRunOptions(&options));
    ORT(AddRunConfigEntry(options, "memory.enable_memory_arena_shrinkage", "cpu:0"));
  }
  OrtStatus *status = is("bound") ? run_bound(session, input, &output) : run_with(options, session, "input", input, &output);
  if (is("keep") && !status) kept = output;
  else report(step, status, output);
  api->ReleaseRunOptions(options);
  api->ReleaseValue(input);
}

static void *run_twice(void *unused) {
  pthread_barrier_wait(&together);
  run();
  run();
  return NULL;
}

static void crowd(void) {
  pthread_t threads[THREADS];
  pthread_barrier_init(&together, NULL, THREADS);
  for (int i = 0; i < THREADS; i++) CHECK(pthread_create(&threads[i], NULL, run_twice, NULL) == 0);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  pthread_barrier_destroy(&together);
}

static void *send_traffic(void *session) {
  for (; !ending; usleep(20000)) run_unet(session, 32);
  return NULL;
}

static void memory(void) {
  static long first;
  long grown;
  for (int tries = 100;; usleep(50000)) {
    long now = process_status("RssAnon:") * 1024;
    if (!first) first = now;
    grown = now - first;
    if (!*argument || grown <= atol(argument) || !tries--) break;
  }
  printf("memory grown=%ld\n", grown);
}

static ortshim_stats snapshot(void) {
  ortshim_stats s = {.size = sizeof s};
  CHECK(FIND(shim_library(), ortshim_get_stats)(shim(), "cpu", &s) == ORTSHIM_OK);
  return s;
}

static void stats(void) {
  ortshim_stats s = snapshot();
  printf("stats allocs=%" PRIu64 " in_use=%" PRIu64 " weights=%" PRIu64 " committed=%" PRIu64 "\n", s.allocs, s.in_use,
         s.weights, s.committed);
}

// A run on another thread.
typedef struct {
  pthread_t thread;
  OrtRunOptions *options;
  OrtSession *session;
  const char *name;
  OrtValue *input, *output;
  OrtStatus *status;
  ortshim_stats before;
  atomic_bool ended;
} task;

static task started, busy;

static void *perform(void *which) {
  task *t = which;
  t->status = run_with(t->options, t->session, t->name, t->input, &t->output);
  api->ReleaseValue(t->input);
  t->ended = true;
  return NULL;
}

static void launch(task *t, OrtSession *session, const char *name, OrtValue *input) {
  *t = (task){.options = t->options, .session = session, .name = name, .input = input, .before = snapshot()};
  CHECK(pthread_create(&t->thread, NULL, perform, t) == 0);
}

static void join(void) {
  pthread_join(started.thread, NULL);
  started.thread = 0;
  report("start", started.status, started.output);
}

static void await_refusal(void) {
  while (snapshot().failures == started.before.failures) usleep(1000);
  usleep(100000);
}

static void await_holding(void) {
  while (!started.ended && snapshot().in_use < started.before.in_use + atol(argument)) usleep(1000);
}

static void become_busy(void) {
  OrtAllocator *allocator;
  OrtValue *trips;
  ORT(GetAllocatorWithDefaultOptions(&allocator));
  ORT(CreateTensorAsOrtValue(allocator, NULL, 0, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64, &trips));
  *(int64_t *)data_of(trips) = INT64_MAX;
  ORT(CreateRunOptions(&busy.options));
  launch(&busy, load(argument, new_options()), "trips", trips);
  while (snapshot().allocs == busy.before.allocs) usleep(1000);
}

static void become_idle(void) {
  ORT(RunOptionsSetTerminate(busy.options));
  pthread_join(busy.thread, NULL);
}

static void continue_in_child(void) {
  fflush(NULL);
  int status;
  pid_t child = fork();
  if (child == 0) {
    alarm(100);
    return;
  }
  CHECK(waitpid(child, &status, 0) == child && status == 0);
  if (started.thread) join();
  fflush(NULL);
  _exit(0);
}

int main(int argc, char **argv) {
  pthread_t traffic = 0;
  split(argv[1]);
  start();
  ORT(CreateRunOptions(&started.options));
  for (int i = 2; i < argc; i++) {
    split(argv[i]);
    if (is("load") || is("optout")) {
      OrtSessionOptions *options = new_options();
      if (is("optout")) ORT(AddSessionConfigEntry(options, "session.use_env_allocators", "0"));
      CHECK(loaded < COUNT(sessions));
      sessions[loaded++] = load(argument, options);
    } else if (is("close")) api->ReleaseSession(sessions[oldest++]);
    else if (is("run") || is("shrink") || is("keep")) run();
    else if (is("drop")) api->ReleaseValue(kept);
    else if (is("start")) launch(&started, sessions[loaded - 1], "input", new_image());
    else if (is("join")) join();
    else if (is("terminate")) ORT(RunOptionsSetTerminate(started.options));
    else if (is("resume")) ORT(RunOptionsUnsetTerminate(started.options));
    else if (is("refusal")) await_refusal();
    else if (is("holding")) await_holding();
    else if (is("busy")) become_busy();
    else if (is("idle")) become_idle();
    else if (is("crowd") || is("bound")) crowd();
    else if (is("traffic")) CHECK(pthread_create(&traffic, NULL, send_traffic, load(argument, new_options())) == 0);
    else if (is("fork")) continue_in_child();
    else if (is("sleep")) usleep(1000 * atol(argument));
    else if (is("memory")) memory();
    else if (is("stats")) stats();
    else failed(__LINE__, "unknown step", step);
  }
  ending = true;
  if (traffic) pthread_join(traffic, NULL);
  return 0;
}
