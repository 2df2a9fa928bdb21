// Sessions on the pool.

#include <pthread.h>

#include "shim.h"

static uint64_t run_odd_sizes(OrtSession *session, int64_t n) {
  OrtValue *inputs[] = {new_input(2, (int64_t[]){n, n + 2}), new_input(2, (int64_t[]){n + 2, 3}),
                        new_input(4, (int64_t[]){1, 3, n, n + 4})};
  OrtValue *outputs[2] = {0};
  ORT(Run(session, NULL, (const char *[]){"a", "b", "image"}, (const OrtValue *const *)inputs, 3,
          (const char *[]){"product", "features"}, 2, outputs));
  for (int i = 0; i < 3; i++) api->ReleaseValue(inputs[i]);
  for (int i = 0; i < 2; i++) CHECK((uintptr_t)data_of(outputs[i]) % 64 == 0);
  return consume(outputs[0]) ^ consume(outputs[1]);
}

static void odd_sizes_are_aligned_and_match_stock(void) {
  start("debug=true");
  OrtSession *ours = load_on_pool("testdata/matmul_conv.onnx"), *stock = load("testdata/matmul_conv.onnx", opted_out());
  for (int64_t n = 1; n < 70; n += 2) {
    uint64_t before = stats().allocs, want = run_odd_sizes(stock, n);
    CHECK(stats().allocs == before);
    CHECK(run_odd_sizes(ours, n) == want && stats().allocs > before);
    void *block;
    OK(ortshim_alloc(shim, "cpu", n, &block));
    CHECK((uintptr_t)block % 64 == 0);
  }
  api->ReleaseSession(ours);
  api->ReleaseSession(stock);
}

static void a_trim_undoes_one_huge_input(void) {
  start(NULL);
  OrtSession *session = load_on_pool(UNET);
  uint64_t want = run_unet(session, 64), released;
  run_unet(session, 1024);
  CHECK(run_unet(session, 64) == want);
  long resident = process_status("VmRSS:") << 10;
  OK(ortshim_trim(shim, &released));
  CHECK(released > 50 * MiB && stats().committed <= 8 * MiB);
  CHECK(resident - (process_status("VmRSS:") << 10) > (long)released / 10 * 9);
  api->ReleaseSession(session);
}

static void a_run_over_the_limit_fails_cleanly(void) {
  start("limit=32MiB");
  OrtSession *session = load_on_pool(UNET);
  uint64_t want = run_unet(session, 64), in_use = stats().in_use;
  check_refused(session, 1024, "limit of 32");
  CHECK(stats().in_use == in_use && stats().peak_committed <= 32 * MiB && stats().failures > 0);
  CHECK(run_unet(session, 64) == want);
  api->ReleaseSession(session);
}

static OrtSession *shared;
static uint64_t shared_answer;

static void *use_everything(void *unused) {
  for (int i = 0; i < 20; i++) {
    ortshim *own;
    void *block;
    OK(ortshim_open(OrtGetApiBase(), i % 2 ? "idle_window=1ms" : NULL, &own));
    OK(ortshim_alloc(own, "cpu", (size_t)64 << i, &block));
    CHECK(run_unet(shared, 64) == shared_answer);
    ortshim_stats s = stats();
    CHECK(s.in_use >= (size_t)64 << i && s.in_use <= s.peak && s.in_use <= s.committed);
    OK(ortshim_free(own, "cpu", block));
    OK(ortshim_trim(own, NULL));
    CHECK(i > 0 || !*ortshim_last_error());  // other threads' failures are not ours
    ortshim_close(own);
    FAILS(ortshim_trim(own, NULL), STATE, "closed");
  }
  return NULL;
}

static void many_threads_see_consistent_statistics(void) {
  start(NULL);
  shared = load_on_pool(UNET);
  shared_answer = run_unet(shared, 64);
  pthread_t threads[16];
  for (size_t i = 0; i < COUNT(threads); i++) CHECK(pthread_create(&threads[i], NULL, use_everything, NULL) == 0);
  for (size_t i = 0; i < COUNT(threads); i++) pthread_join(threads[i], NULL);
  api->ReleaseSession(shared);
  CHECK(stats().in_use == 0 && stats().allocs == stats().frees);
}

static void an_output_outlives_everything(void) {
  start(NULL);
  OrtSession *session = load_on_pool(UNET);
  uint64_t want = run_unet(session, 64);
  OrtValue *output;
  CHECK(!try_unet(session, 64, &output));
  api->ReleaseSession(session);
  api->ReleaseEnv(env);
  OK(ortshim_trim(shim, NULL));
  ortshim_close(shim);
  CHECK(consume(output) == want);
  OK(ortshim_open(OrtGetApiBase(), NULL, &shim));
  CHECK(stats().in_use == 0);
}

static void as_a_plugin_it_serves_the_host_and_neuron(void) {
  start_ort(OrtGetApiBase());
  OrtSession *stock = load(UNET, opted_out());
  ORT(RegisterExecutionProviderLibrary(env, "ortshim", getenv("SHIM")));
  const OrtEpDevice *const *devices;
  size_t count, neuron = 0;
  ORT(GetEpDevices(env, &devices, &count));
  for (size_t i = 0; i < count; i++) neuron += !strcmp(api->EpDevice_EpName(devices[i]), "OrtshimNeuronExecutionProvider");
  CHECK(neuron > 0);

  OrtSessionOptions *options = new_options();
  ORT(AddSessionConfigEntry(options, "session.use_env_allocators", "1"));
  OrtSession *ours = load(UNET, options);
  CHECK(run_unet(ours, 64) == run_unet(stock, 64));
  OK(ortshim_open(OrtGetApiBase(), NULL, &shim));
  CHECK(stats().allocs > 0);
  api->ReleaseSession(ours);
  api->ReleaseSession(stock);
  ORT(UnregisterExecutionProviderLibrary(env, "ortshim"));
}

int main(int argc, char **argv) {
  const test tests[] = {
      TEST(odd_sizes_are_aligned_and_match_stock),
      TEST(a_trim_undoes_one_huge_input),
      TEST(a_run_over_the_limit_fails_cleanly),
      TEST(many_threads_see_consistent_statistics),
      TEST(an_output_outlives_everything),
      TEST(as_a_plugin_it_serves_the_host_and_neuron),
  };
  return run_tests(tests, COUNT(tests), argv[1]);
}
