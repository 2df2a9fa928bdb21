// The library in ORT's place.

#include "bypath.h"

static uint64_t stock_answer(int64_t side) {
  start_ort(open_base("ORTSHIM_LIBRARY"));
  OrtSession *session = load(UNET, new_options());
  uint64_t answer = run_unet(session, side);
  api->ReleaseSession(session);
  api->ReleaseEnv(env);
  return answer;
}

// Takes over the session.
static void check_on_pool(OrtSession *session, uint64_t want) {
  uint64_t before = stats().allocs;
  CHECK(run_unet(session, 64) == want && stats().allocs > before);
  api->ReleaseSession(session);
}

static void every_way_to_load_is_on_the_pool(void) {
  uint64_t want = stock_answer(64);
  start_ort(open_base("SHIM"));
  static char model[4 * MiB];
  FILE *file = fopen(UNET, "rb");
  size_t size = fread(model, 1, sizeof model, file);
  fclose(file);
  OrtPrepackedWeightsContainer *weights;
  OrtSession *sessions[6];
  ORT(CreatePrepackedWeightsContainer(&weights));
  ORT(CreateSession(env, UNET, NULL, &sessions[0]));
  ORT(CreateSessionFromArray(env, model, size, NULL, &sessions[1]));
  ORT(CreateSessionWithPrepackedWeightsContainer(env, UNET, NULL, weights, &sessions[2]));
  ORT(CreateSessionFromArrayWithPrepackedWeightsContainer(env, model, size, NULL, weights, &sessions[3]));
  const OrtModelEditorApi *editor = api->GetModelEditorApi();
  OrtSessionOptions *options = new_options();
  SUCCEEDS(editor->CreateModelEditorSession(env, UNET, options, &sessions[4]));
  SUCCEEDS(editor->CreateModelEditorSessionFromArray(env, model, size, options, &sessions[5]));
  for (size_t i = 4; i < 6; i++) SUCCEEDS(editor->FinalizeModelEditorSession(sessions[i], options, NULL));
  for (size_t i = 0; i < COUNT(sessions); i++) check_on_pool(sessions[i], want);
  api->ReleaseSessionOptions(options);
  api->ReleasePrepackedWeightsContainer(weights);

  OrtStatus *status = api->CreateSession(env, "absent.onnx", NULL, &sessions[0]);
  CHECK(status && api->GetErrorCode(status) == ORT_NO_SUCHFILE);
  api->ReleaseStatus(status);
}

static void a_packaged_model_is_on_the_pool_if_given_options(void) {
  uint64_t want = stock_answer(64);
  start_ort(open_base("SHIM"));
  CHECK(api = FIND(OrtGetApiBase)()->GetApi(31));
  const OrtModelPackageApi *packages = api->GetModelPackageApi();
  OrtSessionOptions *options = new_options();
  OrtModelPackageOptions *choice;
  OrtModelPackageContext *package;
  OrtModelPackageComponentContext *component;
  OrtSession *session;
  SUCCEEDS(packages->CreateModelPackageOptionsFromSessionOptions(env, options, &choice));
  SUCCEEDS(packages->CreateModelPackageContext(getenv("PACKAGE"), &package));
  SUCCEEDS(packages->SelectComponent(package, "unet", choice, &component));

  SUCCEEDS(packages->CreateSession(env, component, NULL, &session));
  CHECK(run_unet(session, 64) == want && stats().allocs == 0);
  api->ReleaseSession(session);
  SUCCEEDS(packages->CreateSession(env, component, options, &session));
  check_on_pool(session, want);

  packages->ReleaseModelPackageComponentContext(component);
  packages->ReleaseModelPackageContext(package);
  packages->ReleaseModelPackageOptions(choice);
  api->ReleaseSessionOptions(options);
}

static int logged;
static void count_log(void *parameter, OrtLoggingLevel level, const char *category, const char *id, const char *place,
                      const char *message) {
  logged++;
}

static void the_program_sets_its_environment_up(void) {
  api = open_base("SHIM")->GetApi(23);
  ORT(CreateEnvWithCustomLogger(count_log, NULL, ORT_LOGGING_LEVEL_INFO, "own", &env));
  api->ReleaseSession(load(UNET, new_options()));
  CHECK(logged > 0);
}

static OrtSession *shared;
static uint64_t shared_answer;

static void *run_shared(void *unused) {
  for (int i = 0; i < 3; i++) CHECK(run_unet(shared, 256) == shared_answer);
  return NULL;
}

static void runs_that_fit_alone_all_succeed(void) {
  shared_answer = stock_answer(256);
  setenv("ORTSHIM_LIMIT", "32MiB", 1);
  start_ort(open_base("SHIM"));
  shared = load(UNET, new_options());
  pthread_t threads[6];
  for (size_t i = 0; i < COUNT(threads); i++) CHECK(pthread_create(&threads[i], NULL, run_shared, NULL) == 0);
  for (size_t i = 0; i < COUNT(threads); i++) pthread_join(threads[i], NULL);
  check_refused(shared, 2048, "limit of 32");
  CHECK(stats().peak_committed <= 32 * MiB);

  OrtIoBinding *binding;
  OrtMemoryInfo *host;
  OrtValue *input = new_input(4, (int64_t[]){1, 3, 256, 256});
  ORT(CreateIoBinding(shared, &binding));
  ORT(CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &host));
  ORT(BindInput(binding, "input", input));
  ORT(BindOutputToDevice(binding, "output", host));
  uint64_t before = stats().in_use;
  ORT(RunWithBinding(shared, NULL, binding));
  CHECK(stats().in_use >= before + size_of(input));
  api->ReleaseIoBinding(binding);
  api->ReleaseMemoryInfo(host);
  api->ReleaseValue(input);
  api->ReleaseSession(shared);
  CHECK(stats().in_use == 0);
}

static void dlclose_leaves_sessions_working(void) {
  start_ort(open_base("SHIM"));
  OrtSession *session = load(UNET, new_options());
  OrtValue *output;
  CHECK(!try_unet(session, 64, &output));
  CHECK(dlclose(library) == 0);
  uint64_t want = run_unet(session, 64);
  api->ReleaseSession(session);
  api->ReleaseEnv(env);
  CHECK(consume(output) == want);
}

// Older releases of ORT's C++ header do this, with the loader's lock held.
static void a_constructor_may_ask_for_the_api(void) {
  CHECK(library = dlopen(getenv("EARLY"), RTLD_NOW));
  CHECK(*(const OrtApi **)dlsym(library, "early_api"));
}

static void start_in_the_child(void) {
  start_ort(FIND(OrtGetApiBase)());
  OrtSession *session = load(UNET, new_options());
  check_on_pool(session, run_unet(session, 64));
}

static void a_daemon_that_forks_early_is_served(void) {
  open_base("SHIM");
  usleep(100000);  // the sanitiser's own locks are not safe across a fork, so let threads settle
  in_child(start_in_the_child, _exit);
}

static void an_old_runtime_is_passed_through(void) {
  void *old = dlopen(getenv("OLD"), RTLD_NOW);
  CHECK(old && open_base("SHIM")->GetApi(16) == dlsym(old, "old_api"));
  CHECK(strstr(FIND(ortshim_last_error)(), "\"1.16.3\", without API 23"));
}

static void without_a_runtime_there_is_no_api(void) {
  setenv("ORTSHIM_LIBRARY", getenv("SHIM"), 1);
  CHECK(open_base("SHIM")->GetApi(23) == NULL);
  CHECK(strstr(FIND(ortshim_last_error)(), "ortshim's own library"));
}

int main(int argc, char **argv) {
  const test tests[] = {
      TEST(every_way_to_load_is_on_the_pool),
      TEST(a_packaged_model_is_on_the_pool_if_given_options),
      TEST(the_program_sets_its_environment_up),
      TEST(runs_that_fit_alone_all_succeed),
      TEST(dlclose_leaves_sessions_working),
      TEST(a_constructor_may_ask_for_the_api),
      TEST(a_daemon_that_forks_early_is_served),
      TEST(an_old_runtime_is_passed_through),
      TEST(without_a_runtime_there_is_no_api),
  };
  return run_tests(tests, COUNT(tests), argv[1]);
}
