// What happens to a run that is refused beside another.

#include <stdbool.h>

#include "bypath.h"

#define FLOAT ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT
#define INT64 ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64

static const char *input_names[] = {"state", "shape"}, *output_names[] = {"next", "large"};

static OrtValueInfo *new_vector(const char *name, ONNXTensorElementDataType element) {
  const OrtModelEditorApi *editor = api->GetModelEditorApi();
  OrtTensorTypeAndShapeInfo *tensor;
  OrtTypeInfo *type;
  OrtValueInfo *info;
  ORT(CreateTensorTypeAndShapeInfo(&tensor));
  ORT(SetTensorElementType(tensor, element));
  ORT(SetDimensions(tensor, (int64_t[]){-1}, 1));
  SUCCEEDS(editor->CreateTensorTypeInfo(tensor, &type));
  SUCCEEDS(editor->CreateValueInfo(name, type, &info));
  api->ReleaseTypeInfo(type);
  api->ReleaseTensorTypeAndShapeInfo(tensor);
  return info;
}

// The model writes next = 2 * state, and only then allocates large, of the shape given.
static OrtSession *load_doubler(void) {
  const OrtModelEditorApi *editor = api->GetModelEditorApi();
  OrtGraph *graph;
  OrtNode *add, *expand;
  OrtModel *model;
  OrtSession *session;
  SUCCEEDS(editor->CreateGraph(&graph));
  SUCCEEDS(editor->SetGraphInputs(graph, (OrtValueInfo *[]){new_vector("state", FLOAT), new_vector("shape", INT64)}, 2));
  SUCCEEDS(editor->SetGraphOutputs(graph, (OrtValueInfo *[]){new_vector("next", FLOAT), new_vector("large", FLOAT)}, 2));
  SUCCEEDS(editor->CreateNode("Add", "", "add", (const char *[]){"state", "state"}, 2, &output_names[0], 1, NULL, 0, &add));
  SUCCEEDS(editor->CreateNode("Expand", "", "expand", (const char *[]){"next", "shape"}, 2, &output_names[1], 1, NULL, 0, &expand));
  SUCCEEDS(editor->AddNodeToGraph(graph, add));
  SUCCEEDS(editor->AddNodeToGraph(graph, expand));
  SUCCEEDS(editor->CreateModel((const char *[]){""}, (int[]){17}, 1, &model));
  SUCCEEDS(editor->AddGraphToModel(model, graph));
  OrtSessionOptions *options = new_options();
  SUCCEEDS(editor->CreateSessionFromModel(env, model, options, &session));
  api->ReleaseSessionOptions(options);
  api->ReleaseModel(model);
  return session;
}

static OrtMemoryInfo *host;

static OrtValue *wrap(void *element, ONNXTensorElementDataType type, size_t rank) {
  OrtValue *value;
  ORT(CreateTensorWithDataAsOrtValue(host, element, type == INT64 ? 8 : 4, (int64_t[]){1}, rank, type, &value));
  return value;
}

static OrtSession *doubler, *slow;
static OrtValue *inputs[2], *next;
static void *crowds_block;
static ortshim *shim;

static bool succeeded(OrtStatus *status) {
  if (status) api->ReleaseStatus(status);
  return !status;
}

static bool run_with_lists(void) {
  OrtValue *outputs[] = {next, NULL};
  OrtStatus *status = api->Run(doubler, NULL, input_names, (const OrtValue *const *)inputs, 2, output_names, 2, outputs);
  api->ReleaseValue(outputs[1]);
  return succeeded(status);
}

static bool run_with_binding(void) {
  OrtIoBinding *binding;
  ORT(CreateIoBinding(doubler, &binding));
  for (int i = 0; i < 2; i++) ORT(BindInput(binding, input_names[i], inputs[i]));
  ORT(BindOutput(binding, "next", next));
  ORT(BindOutputToDevice(binding, "large", host));
  OrtStatus *status = api->RunWithBinding(doubler, NULL, binding);
  api->ReleaseIoBinding(binding);
  return succeeded(status);
}

static bool run_slow(OrtRunOptions *options, int64_t trips) {
  OrtValue *input = wrap(&trips, INT64, 0), *output = NULL;
  OrtStatus *status = api->Run(slow, options, (const char *[]){"trips"}, (const OrtValue *const *)&input, 1,
                               (const char *[]){"output"}, 1, &output);
  api->ReleaseValue(input);
  api->ReleaseValue(output);
  return succeeded(status);
}

static void *crowd(void *options) {
  CHECK(!run_slow(options, INT64_MAX));
  return NULL;
}

static void *stop_crowd_at_a_refusal(void *options) {
  while (stats().failures == 0) usleep(1000);
  CHECK(!FIND(ortshim_free)(shim, "cpu", crowds_block));
  ORT(RunOptionsSetTerminate(options));
  return NULL;
}

// Runs the doubler with an output of so many bytes, beside a crowd that holds 40 MiB
// until something is refused. Returns whether it succeeded.
static bool refuse_in_a_crowd(bool (*run)(void), float *state, float *result, int64_t size) {
  setenv("ORTSHIM_LIMIT", "64MiB", 1);
  start_ort(open_base("SHIM"));
  ORT(CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &host));
  doubler = load_doubler(), slow = load("testdata/slow.onnx", new_options());
  int64_t length = 1;
  inputs[0] = wrap(state, FLOAT, 1), inputs[1] = wrap(&length, INT64, 1), next = wrap(result, FLOAT, 1);
  CHECK(run() && run_slow(NULL, 1));  // so that both are known to be small

  OrtRunOptions *options;
  pthread_t threads[2];
  ORT(CreateRunOptions(&options));
  CHECK(!FIND(ortshim_open)(FIND(OrtGetApiBase)(), NULL, &shim) && !FIND(ortshim_alloc)(shim, "cpu", 40 * MiB, &crowds_block));
  uint64_t allocs = stats().allocs;
  CHECK(pthread_create(&threads[0], NULL, crowd, options) == 0);
  CHECK(pthread_create(&threads[1], NULL, stop_crowd_at_a_refusal, options) == 0);
  while (stats().allocs == allocs) usleep(1000);
  *state = 1, length = size / sizeof *state;
  bool served = run();
  for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
  api->ReleaseRunOptions(options);
  return served;
}

static void check_not_repeated(bool (*run)(void)) {
  static float state;
  CHECK(!refuse_in_a_crowd(run, &state, &state, 40 * MiB));
  CHECK(state == 2);
}

static void check_repeated(bool (*run)(void)) {
  static float state, result;
  CHECK(refuse_in_a_crowd(run, &state, &result, 40 * MiB));
  CHECK(stats().failures == 1 && result == 2);
}

static void a_run_is_tried_again(void) { check_repeated(run_with_lists); }
static void a_bound_run_is_tried_again(void) { check_repeated(run_with_binding); }
static void a_run_in_place_is_not(void) { check_not_repeated(run_with_lists); }
static void a_bound_run_in_place_is_not(void) { check_not_repeated(run_with_binding); }

static void a_run_that_can_never_fit_is_not(void) {
  static float state, result;
  CHECK(!refuse_in_a_crowd(run_with_lists, &state, &result, 256 * MiB));
  CHECK(stats().failures == 1);
}

int main(int argc, char **argv) {
  const test tests[] = {
      TEST(a_run_is_tried_again),
      TEST(a_bound_run_is_tried_again),
      TEST(a_run_in_place_is_not),
      TEST(a_bound_run_in_place_is_not),
      TEST(a_run_that_can_never_fit_is_not),
  };
  return run_tests(tests, COUNT(tests), argv[1]);
}
