// A strict fake of the Objective-C runtime and Metal, in one library. Where
// they would abort or leak, it records a misuse and answers nil.

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { MAX_LENGTH = 256 << 20 };

// A released buffer lingers, so that a message to it is seen.
typedef struct {
  enum { RELEASED, DEVICE, ARRAY, BUFFER } class;
  char *contents;
  size_t length;
} object;

static object device = {DEVICE}, devices = {ARRAY};
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const char *first_misuse;
static _Thread_local uintptr_t pools;  // that are open

// Tests read and write these.
static uintptr_t no_default, no_gpu, full, skew, live;

uintptr_t *fake_variable(const char *wanted) {
#define MATCH(name) if (strcmp(wanted, #name) == 0) return &name;
  MATCH(no_default) MATCH(no_gpu) MATCH(full) MATCH(skew) MATCH(live)
  abort();
}

const char *fake_misuse(void) { return first_misuse; }

static void *misuse(const char *rule) {
  if (!first_misuse) first_misuse = rule;
  return NULL;
}

#define REQUIRE(rule) if (!(rule)) return misuse(#rule)

uintptr_t objc_autoreleasePoolPush(void) { return ++pools; }

void objc_autoreleasePoolPop(uintptr_t pool) {
  if (pool == 0 || pool != pools--) misuse("a pool closes on its own thread, innermost first");
}

// Selectors are compared by address, so only a registered one is understood.
static const char *const selectors[] = {"firstObject", "maxBufferLength", "newBufferWithLength:options:", "contents", "release"};
enum { FIRST_OBJECT, MAX_BUFFER_LENGTH, NEW_BUFFER, CONTENTS, RELEASE, SELECTORS };

const char *const *sel_registerName(const char *name) {
  int i = 0;
  while (i < SELECTORS && strcmp(selectors[i], name) != 0) i++;
  return &selectors[i];
}

object *MTLCreateSystemDefaultDevice(void) {
  REQUIRE(pools > 0);
  return no_default || no_gpu ? NULL : &device;
}

object *MTLCopyAllDevices(void) {
  REQUIRE(pools > 0);
  return &devices;
}

static object *new_buffer(size_t length, uintptr_t options) {
  bool shared_storage = options == 0;
  REQUIRE(shared_storage && length > 0 && length <= MAX_LENGTH);
  if (full) return NULL;
  char *contents = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  if (contents == MAP_FAILED) return NULL;
  object *buffer = malloc(sizeof *buffer);
  *buffer = (object){BUFFER, contents, length};
  live++;
  return buffer;
}

static void *answer(object *to, int selector, uintptr_t a, uintptr_t b) {
  REQUIRE(pools > 0);
  if (to->class == ARRAY && selector == FIRST_OBJECT) return no_gpu ? NULL : &device;
  if (to->class == DEVICE && selector == MAX_BUFFER_LENGTH) return (void *)MAX_LENGTH;
  if (to->class == DEVICE && selector == NEW_BUFFER) return new_buffer(a, b);
  if (to->class == BUFFER && selector == CONTENTS) return to->contents + skew;
  REQUIRE(to->class == BUFFER && selector == RELEASE);
  munmap(to->contents, to->length);
  to->class = RELEASED, live--;
  return NULL;
}

void *objc_msgSend(object *to, const char *const *selector, uintptr_t a, uintptr_t b) {
  if (!to) return NULL;
  pthread_mutex_lock(&lock);
  void *result = answer(to, selector - selectors, a, b);
  pthread_mutex_unlock(&lock);
  return result;
}
