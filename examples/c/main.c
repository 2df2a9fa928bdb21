// Runs a model with one image input on ortshim's pool, and shows where memory is.
//
//   cc main.c -I "$ORT/include" -L "$ORT/lib" -lonnxruntime $(pkg-config --cflags --libs ortshim)
//   ./a.out ../../testdata/unet.onnx

#include <inttypes.h>
#include <onnxruntime_c_api.h>
#include <ortshim.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const OrtApi *api;

static void die(const char *message) {
  fprintf(stderr, "%s\n", message);
  exit(1);
}

static void check_ort(OrtStatus *status) {
  if (status) die(api->GetErrorMessage(status));
}

static void check(ortshim_status status) {
  if (status != ORTSHIM_OK) die(ortshim_last_error());
}

static void show(ortshim *shim, const char *when) {
  ortshim_stats stats = {.size = sizeof stats};
  check(ortshim_get_stats(shim, "cpu", &stats));
  printf("%s: %" PRIu64 " allocations, %" PRIu64 " MiB held\n", when, stats.allocs, stats.committed >> 20);
}

// Runs a black image, which is itself in the pool.
static void run(ortshim *shim, OrtSession *session, int64_t side) {
  OrtMemoryInfo *host;
  OrtAllocator *allocator;
  OrtValue *input, *output = NULL;
  void *pixels;
  const int64_t shape[] = {1, 3, side, side};
  check_ort(api->CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &host));
  check(ortshim_get_allocator(shim, host, &allocator));
  check_ort(api->CreateTensorAsOrtValue(allocator, shape, 4, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &input));
  check_ort(api->GetTensorMutableData(input, &pixels));
  memset(pixels, 0, 3 * side * side * sizeof(float));

  const char *input_name = "input", *output_name = "output";
  check_ort(api->Run(session, NULL, &input_name, (const OrtValue *const *)&input, 1, &output_name, 1, &output));
  api->ReleaseValue(output);
  api->ReleaseValue(input);
  api->ReleaseMemoryInfo(host);
}

int main(int argc, char **argv) {
  if (argc != 2) die("usage: example MODEL");

  ortshim *shim;
  OrtEnv *env;
  check(ortshim_open(OrtGetApiBase(), "limit=1GiB", &shim));
  api = OrtGetApiBase()->GetApi(ORT_API_VERSION);
  check_ort(api->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "example", &env));

  OrtSession *session;
  check_ort(api->CreateSession(env, argv[1], NULL, &session));

  run(shim, session, 1024);
  show(shim, "after a large image");
  check(ortshim_trim(shim, NULL));
  show(shim, "after a trim");

  api->ReleaseSession(session);
  api->ReleaseEnv(env);
  ortshim_close(shim);
  return 0;
}
