// The C worker. guest.py describes the steps.

#include "../../../cabi/tests/harness.h"

#include <fcntl.h>
#include <pthread.h>

static const char *name;
static struct model {
  char *name;
  OrtSession *session;
} models[8];

static char *word(void) { return strtok(NULL, " \n"); }

// Returns the entry for the model that the next word names, which is new at its first use.
static struct model *next_model(void) {
  const char *wanted = word();
  struct model *model = models;
  while (model->name && strcmp(model->name, wanted) != 0) CHECK(++model < models + COUNT(models));
  if (!model->name) model->name = strdup(wanted);
  return model;
}

static void answer(OrtStatus *status, double value) {
  if (!status) {
    printf("%s ok %.9g\n", name, value);
    return;
  }
  char *text = strdup(api->GetErrorMessage(status));
  for (char *end; (end = strchr(text, '\n'));) *end = ' ';
  printf("%s error %s\n", name, text);
  free(text);
  api->ReleaseStatus(status);
}

static void open_session(struct model *model) {
  OrtSessionOptions *options = new_options();
  for (char *value; (value = word());) {
    const char *key = strsep(&value, "=");
    if (strcmp(key, "threads") == 0) ORT(SetIntraOpNumThreads(options, atoi(value)));
    else ORT(AddSessionConfigEntry(options, key, value));
  }
  char path[64];
  snprintf(path, sizeof path, "/models/%s.onnx", model->name);
  answer(api->CreateSession(env, path, options, &model->session), 0);
  api->ReleaseSessionOptions(options);
}

static void close_session(struct model *model) {
  api->ReleaseSession(model->session);
  model->session = NULL;
  answer(NULL, 0);
}

static void run(struct model *model) {
  if (!model->session) return answer(api->CreateStatus(ORT_FAIL, "the model is not loaded"), 0);
  OrtAllocator *allocator;
  OrtValue *input, *output = NULL;
  ORT(GetAllocatorWithDefaultOptions(&allocator));
  ORT(CreateTensorAsOrtValue(allocator, (int64_t[]){1}, 1, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64, &input));
  *(int64_t *)data_of(input) = atol(word());
  OrtStatus *status = api->Run(model->session, NULL, (const char *[]){"size"}, (const OrtValue *const *)&input, 1,
                               (const char *[]){"sum"}, 1, &output);
  float sum = status ? 0 : *data_of(output);
  api->ReleaseValue(input);
  api->ReleaseValue(output);
  answer(status, sum);
}

struct child {
  char *name;
  pid_t pid;
};

static void *report_exit(void *argument) {
  struct child *child = argument;
  int status;
  CHECK(waitpid(child->pid, &status, 0) == child->pid);
  printf("%s exit %d\n", child->name, WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
  return NULL;
}

static void redirect(int descriptor, const char *suffix) {
  char path[64];
  snprintf(path, sizeof path, "/run/%s%s", name, suffix);
  int file = open(path, O_RDWR | O_CREAT, 0600);
  CHECK(dup2(file, descriptor) == descriptor && close(file) == 0);
}

static void fork_worker(void) {
  struct child *child = malloc(sizeof *child);
  child->name = strdup(word());
  CHECK((child->pid = fork()) >= 0);
  if (child->pid) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, report_exit, child) == 0);
    return answer(NULL, 0);
  }
  name = child->name;
  redirect(STDIN_FILENO, "");
  redirect(STDERR_FILENO, ".stderr");
  answer(NULL, getpid());
}

int main(int argc, char **argv) {
  name = argv[1];
  setvbuf(stdin, NULL, _IONBF, 0); // A child must not inherit steps.
  setvbuf(stdout, NULL, _IOLBF, 0);
  CHECK(api = OrtGetApiBase()->GetApi(23));
  ORT(CreateEnv(ORT_LOGGING_LEVEL_ERROR, name, &env));
  answer(NULL, getpid());
  for (char line[256]; fgets(line, sizeof line, stdin);) {
    const char *step = strtok(line, " \n");
    if (strcmp(step, "load") == 0) open_session(next_model());
    else if (strcmp(step, "close") == 0) close_session(next_model());
    else if (strcmp(step, "run") == 0) run(next_model());
    else if (strcmp(step, "fork") == 0) fork_worker();
    else return strcmp(step, "exit") != 0;
  }
  return 1;
}
