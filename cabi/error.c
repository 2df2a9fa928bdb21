//go:build linux

// The last error is under a key, not in a thread-local buffer: Go's needs put all
// of this library's thread-local storage in a small area that dlopen can exhaust.

#include <pthread.h>
#include <string.h>

#include "bridge.h"

static pthread_key_t key;
static bool have_key;
static void create_key(void) { have_key = pthread_key_create(&key, free) == 0; }

static bool ready(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, create_key);
  return have_key;
}

const char *ortshim_last_error(void) {
  const char *message = ready() ? pthread_getspecific(key) : NULL;
  return message ? message : "";
}

ortshim_status ortshim_fail(ortshim_status status, const char *message) {
  if (ready()) {
    char *last = pthread_getspecific(key);
    pthread_setspecific(key, strdup(message));
    free(last);
  }
  return status;
}

OrtStatus *ortshim_to_ort(const OrtApi *api, ortshim_status status) {
  const OrtErrorCode fail = 1;  // ORT_FAIL
  return status == ORTSHIM_OK ? NULL : ortshim_CreateStatus(api, fail, ortshim_last_error());
}
