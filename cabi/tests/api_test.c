// Bad input, and memory on each device.

#include "shim.h"

static void null_is_an_error(void) {
  start(NULL);
  void *block = &block;
  ortshim *other;
  OrtAllocator *allocator;
  FAILS(ortshim_open(NULL, "", &other), ARGUMENT, "ort is NULL");
  FAILS(ortshim_open(OrtGetApiBase(), "", NULL), ARGUMENT, "out is NULL");
  FAILS(ortshim_register(NULL, env), ARGUMENT, "shim is NULL");
  FAILS(ortshim_register(shim, NULL), ARGUMENT, "env is NULL");
  FAILS(ortshim_apply(shim, NULL), ARGUMENT, "options is NULL");
  FAILS(ortshim_get_allocator(shim, NULL, &allocator), ARGUMENT, "info is NULL");
  FAILS(ortshim_alloc(shim, NULL, 1, &block), ARGUMENT, "device is NULL");
  FAILS(ortshim_alloc(shim, "cpu", 1, NULL), ARGUMENT, "out is NULL");
  FAILS(ortshim_free(shim, NULL, block), ARGUMENT, "device is NULL");
  FAILS(ortshim_copy(shim, "cpu", NULL, "cpu", block, 1), ARGUMENT, "to is NULL");
  FAILS(ortshim_copy(shim, "cpu", block, "cpu", NULL, 1), ARGUMENT, "from is NULL");
  FAILS(ortshim_get_stats(shim, "cpu", NULL), ARGUMENT, "stats is NULL");
  FAILS(ortshim_trim(NULL, NULL), ARGUMENT, "shim is NULL");
  OK(ortshim_free(shim, "cpu", NULL));
  OK(ortshim_trim(shim, NULL));
  ortshim_close(NULL);
}

static void options_add_up_and_bad_ones_change_nothing(void) {
  start("limit=64MiB");
  OK(ortshim_open(OrtGetApiBase(), "idle_window=1s", &shim));
  FAILS(ortshim_open(OrtGetApiBase(), "limit=1GiB,limmit=1", &shim), ARGUMENT, "\"limmit=1\": unknown");
  FAILS(ortshim_open(OrtGetApiBase(), "limit=-1", &shim), ARGUMENT, "limit=-1");
  FAILS(ortshim_open(OrtGetApiBase(), "limit=0", &shim), ARGUMENT, "write none for no limit");
  CHECK(stats().limit == 64 * MiB);
}

static void a_limit_may_have_an_exponent(void) {
  start("limit=2e9");
  CHECK(stats().limit == 2000000000);
}

static void a_limit_of_zero_in_the_environment_is_refused(void) {
  setenv("ORTSHIM_LIMIT", "0", 1);
  FAILS(ortshim_open(OrtGetApiBase(), NULL, &shim), FAILED, "ORTSHIM_LIMIT: a limit of \"0\" would refuse everything");
}

static void a_struct_from_another_header_is_refused(void) {
  start(NULL);
  for (int change = -8; change <= 8; change += 16) {
    ortshim_stats other = {sizeof other + change, .limit = 7};
    FAILS(ortshim_get_stats(shim, "cpu", &other), VERSION, "another version");
    CHECK(other.limit == 7);
  }
}

static const OrtApi *no_api(uint32_t version) { return NULL; }
static const char *old_version(void) { return "1.16.3"; }

static void an_old_runtime_is_refused(void) {
  FAILS(ortshim_open(&(OrtApiBase){no_api, old_version}, "", &shim), VERSION, "\"1.16.3\", without API 23");
  start(NULL);
}

static void calls_out_of_order_are_errors(void) {
  start_ort(OrtGetApiBase());
  OK(ortshim_open(OrtGetApiBase(), NULL, &shim));
  OrtSessionOptions *options = new_options();
  FAILS(ortshim_apply(shim, options), STATE, "ortshim_register");
  ortshim_close(shim);
  ortshim_close(shim);
  FAILS(ortshim_register(shim, env), STATE, "closed");
  api->ReleaseSessionOptions(options);
}

size_t __sanitizer_get_current_allocated_bytes(void);

static void closed_handles_stay_closed_and_take_no_memory(void) {
  start(NULL);
  ortshim *handles[10], *closed = shim;
  ortshim_close(closed);
  size_t before = __sanitizer_get_current_allocated_bytes();
  for (int round = 0; round < 1000; round++) {
    for (size_t i = 0; i < COUNT(handles); i++) OK(ortshim_open(OrtGetApiBase(), NULL, &handles[i]));
    ortshim_close(closed);
    FAILS(ortshim_free(closed, "cpu", NULL), STATE, "closed");
    for (size_t i = 0; i < COUNT(handles); i++) {
      OK(ortshim_free(handles[i], "cpu", NULL));
      ortshim_close(handles[i]);
    }
  }
  CHECK(__sanitizer_get_current_allocated_bytes() < before + 16000);
}

static void bad_requests_for_memory_are_errors(void) {
  start("limit=32MiB");
  void *block;
  FAILS(ortshim_alloc(shim, "abacus", 1, &block), ARGUMENT, "abacus");
  FAILS(ortshim_alloc(shim, "metal", 1, &block), FAILED, "metal");
  FAILS(ortshim_alloc(shim, "cpu", 64 * MiB, &block), OUT_OF_MEMORY, "32");
  FAILS(ortshim_alloc(shim, "cpu", SIZE_MAX, &block), OUT_OF_MEMORY, "");
  OK(ortshim_alloc(shim, "cpu", 0, &block));
  CHECK(block == NULL);
  OK(ortshim_alloc(shim, "cpu", 1, &block));
  FAILS(ortshim_copy(shim, "cpu", block, "cpu", block, SIZE_MAX), ARGUMENT, "");
  OK(ortshim_free(shim, "cpu", block));
  FAILS(ortshim_free(shim, "cpu", block), ARGUMENT, "");
  CHECK(stats().in_use == 0);
}

// The fake drivers abort on anything that a real one forbids.
static void bytes_cross_every_device(void) {
  start("limit.cuda:0=64MiB");
  const char *devices[] = {"cpu", "cuda:0", "cudapinned:0", "cuda:0", "neuron:0"};
  char text[] = "there and back", back[sizeof text] = "";
  void *blocks[COUNT(devices)], *from = text;
  const char *from_device = "cpu";
  for (size_t i = 0; i < COUNT(devices); from = blocks[i], from_device = devices[i++]) {
    OK(ortshim_alloc(shim, devices[i], sizeof text, &blocks[i]));
    OK(ortshim_copy(shim, devices[i], blocks[i], from_device, from, sizeof text));
  }
  OK(ortshim_copy(shim, "cpu", back, from_device, from, sizeof text));
  CHECK(strcmp(back, text) == 0);
  CHECK(stats_of("cuda:0").allocs == 2 && stats_of("cuda:0").limit == 64 * MiB);

  for (size_t i = 0; i < COUNT(devices); i++) OK(ortshim_free(shim, devices[i], blocks[i]));
  OK(ortshim_trim(shim, NULL));
  for (size_t i = 0; i < COUNT(devices); i++) CHECK(stats_of(devices[i]).committed == 0);
}

static void each_memory_info_has_an_allocator(void) {
  start(NULL);
  const char *names[] = {"Cpu", "Cuda"};
  for (size_t i = 0; i < COUNT(names); i++) {
    OrtMemoryInfo *info;
    OrtAllocator *allocator;
    OrtValue *value;
    ORT(CreateMemoryInfo(names[i], OrtArenaAllocator, 0, OrtMemTypeDefault, &info));
    OK(ortshim_get_allocator(shim, info, &allocator));
    ORT(CreateTensorAsOrtValue(allocator, (int64_t[]){1000}, 1, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &value));
    CHECK(stats_of(names[i]).in_use >= 4000);
    api->ReleaseValue(value);
    api->ReleaseMemoryInfo(info);
  }
}

int main(int argc, char **argv) {
  const test tests[] = {
      TEST(null_is_an_error),
      TEST(options_add_up_and_bad_ones_change_nothing),
      TEST(a_limit_may_have_an_exponent),
      TEST(a_limit_of_zero_in_the_environment_is_refused),
      TEST(a_struct_from_another_header_is_refused),
      TEST(an_old_runtime_is_refused),
      TEST(calls_out_of_order_are_errors),
      TEST(closed_handles_stay_closed_and_take_no_memory),
      TEST(bad_requests_for_memory_are_errors),
      TEST(bytes_cross_every_device),
      TEST(each_memory_info_has_an_allocator),
  };
  return run_tests(tests, COUNT(tests), argv[1]);
}
