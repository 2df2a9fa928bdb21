// A strict fake of libnrt.so.1. It shares no declaration with the binding.
//
//   cc -shared -fPIC -pthread -O2 -Wl,-soname,libnrt.so.1 -o libnrt.so.1 libnrt.c
//
// Where the real library leaves behaviour undefined, this one records a misuse
// and fails the call. New memory is never zero. The fake_nrt_* functions let a
// test read counters, change the machine and inject a failure.
//
// Its models are text. Each output is computed from inputs of the same size:
//
//   toy-neff
//   input x float32 2x3
//   input y float32 2x3
//   output sum float32 2x3 add x y
//   output product float32 2x3 mul x y
//   output bits uint8 24 copy x
//
// add and mul take float32. A shape of "-" is a scalar, and the type "unknown"
// is bytes. Whatever follows a zero byte is ignored.

#define _GNU_SOURCE
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OK = 0, FAILURE = 1, INVALID = 2, INVALID_HANDLE = 3, RESOURCE = 4, NOT_ENOUGH_CORES = 9, UNINITIALIZED = 13 };
enum { ON_DEVICE, ON_HOST };
enum { MAX_CORES = 8, MAX_PORTS = 16, MAX_RANK = 8, NAME_SIZE = 256, HOST_LIMIT = 4 << 20, FRESH = 0xCD };
enum { FLOAT32 = 10 };

#define LENGTH(array) (sizeof(array) / sizeof *(array))

// State

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;  // guards all but the bytes of tensors
static char first_misuse[256];
static bool initialized;
static size_t used[MAX_CORES];

#define VARIABLES(V)                                                                    \
  V(minor, 34) V(cores, 2) V(capacity, 1 << 30) V(busy, 0) /* the machine */            \
  V(calls, 0) V(fail_at, 0) V(fail_with, 0)                /* calls that have a status */ \
  V(inits, 0) V(allocations, 0) V(reads, 0) V(writes, 0) V(copies, 0) V(executions, 0) V(live, 0)
#define DEFINE(name, value) static uint64_t name = value;
VARIABLES(DEFINE)

static void unlock(int *unused) { pthread_mutex_unlock(&lock); }
#define LOCKED __attribute__((cleanup(unlock))) int locked = pthread_mutex_lock(&lock)

static uint64_t *variable(const char *wanted) {
#define MATCH(name, value) if (strcmp(wanted, #name) == 0) return &name;
  VARIABLES(MATCH)
  abort();
}

uint64_t fake_nrt_get(const char *name) { LOCKED; return *variable(name); }
void fake_nrt_set(const char *name, uint64_t value) { LOCKED; *variable(name) = value; }
const char *fake_nrt_misuse(void) { return first_misuse; }

static int misuse(const char *call, const char *rule, int status) {
  if (!first_misuse[0]) snprintf(first_misuse, sizeof first_misuse, "%s needs %s", call, rule);
  return status;
}

#define REQUIRE(rule, status) if (!(rule)) return misuse(__func__, #rule, status)
#define ENTER_EARLY LOCKED; if (++calls == fail_at) return (int)fail_with
#define ENTER ENTER_EARLY; REQUIRE(initialized, UNINITIALIZED)

// Objects. A dead one lingers, so that a use of its handle is seen.

typedef enum { DEAD, TENSOR = 0x7e501, SET, MODEL } kind_t;

static void *create(kind_t kind, size_t size) {
  kind_t *object = calloc(1, size);
  *object = kind;
  live++;
  return object;
}

static void destroy(void *object) {
  static void *lingering[1024];
  static size_t next;
  *(kind_t *)object = DEAD;
  live--;
  free(lingering[next]);
  lingering[next] = object;
  next = (next + 1) % LENGTH(lingering);
}

static bool is(kind_t kind, const void *object) { return object && *(const kind_t *)object == kind; }

// The runtime

int nrt_get_version(uint64_t *out, size_t size) {
  ENTER_EARLY;
  REQUIRE(size == 224, INVALID);
  memset(out, 0, size);
  out[0] = 2, out[1] = minor, out[2] = 7;
  return OK;
}

int nrt_get_total_vnc_count(uint32_t *out) { ENTER_EARLY; *out = MAX_CORES; return OK; }
int nrt_get_visible_vnc_count(uint32_t *out) { ENTER_EARLY; *out = cores; return OK; }

int nrt_init(int framework, const char *version, const char *layer_version) {
  ENTER_EARLY;
  REQUIRE(framework == 1 && version && layer_version, INVALID);
  const char *depth = getenv("NEURON_RT_ASYNC_EXEC_MAX_INFLIGHT_REQUESTS");
  bool executions_block = minor >= 34 || !depth || atoi(depth) == 0;  // the only kind that is faked
  REQUIRE(executions_block, INVALID);
  if (busy) return FAILURE;
  initialized = true, inits++;
  return OK;
}

int nrt_get_vnc_memory_stats(uint32_t core, size_t *out, size_t size, size_t *written) {
  ENTER;
  REQUIRE(core < cores && size == 16, INVALID);
  out[0] = used[core], out[1] = capacity, *written = size;
  return OK;
}

// Tensors

typedef struct {
  int tensors, core, placement;
  size_t size;
  char *bytes;
} storage_t;

typedef struct {
  kind_t kind;
  int sets;  // that contain it
  storage_t *storage;
  char *bytes;
  size_t size;
} tensor_t;

static tensor_t *view(storage_t *storage, char *bytes, size_t size) {
  tensor_t *t = create(TENSOR, sizeof *t);
  t->storage = storage, t->bytes = bytes, t->size = size;
  storage->tensors++;
  return t;
}

static bool holds(const tensor_t *t, size_t offset, size_t size) {
  return is(TENSOR, t) && size > 0 && offset <= t->size && size <= t->size - offset;
}

static bool apart(const char *a, size_t a_size, const char *b, size_t b_size) { return a + a_size <= b || b + b_size <= a; }
static bool reaches(int core, const tensor_t *t) { return t->storage->placement == ON_HOST || t->storage->core == core; }

int nrt_tensor_allocate(int placement, int core, size_t size, const char *name, tensor_t **out) {
  ENTER;
  REQUIRE(placement == ON_DEVICE || (placement == ON_HOST && size <= HOST_LIMIT), INVALID);
  REQUIRE(placement == ON_HOST ? core == -1 : core >= 0 && core < (int)cores, INVALID);
  REQUIRE(size > 0 && (!name || strlen(name) < NAME_SIZE), INVALID);
  if (placement == ON_DEVICE && (used[core] > capacity || size > capacity - used[core])) return RESOURCE;
  char *bytes = malloc(size);
  if (!bytes) return RESOURCE;
  storage_t *storage = malloc(sizeof *storage);
  *storage = (storage_t){0, core, placement, size, memset(bytes, FRESH, size)};
  if (placement == ON_DEVICE) used[core] += size;
  allocations++;
  *out = view(storage, bytes, size);
  return OK;
}

int nrt_tensor_allocate_slice(const tensor_t *parent, size_t offset, size_t size, const char *name, tensor_t **out) {
  ENTER;
  REQUIRE(holds(parent, offset, size), INVALID);
  *out = view(parent->storage, parent->bytes + offset, size);
  return OK;
}

void nrt_tensor_free(tensor_t **handle) {
  LOCKED;
  tensor_t *t = *handle;
  if (!is(TENSOR, t) || t->sets > 0) {
    misuse(__func__, "a live tensor that is in no set", INVALID);
    return;
  }
  storage_t *storage = t->storage;
  if (--storage->tensors == 0) {
    if (storage->placement == ON_DEVICE) used[storage->core] -= storage->size;
    free(storage->bytes);
    free(storage);
  }
  destroy(t);
  *handle = NULL;
}

int nrt_tensor_read(const tensor_t *src, void *dst, size_t offset, size_t size) {
  ENTER;
  REQUIRE(holds(src, offset, size), INVALID);
  memcpy(dst, src->bytes + offset, size), reads++;
  return OK;
}

int nrt_tensor_write(tensor_t *dst, const void *src, size_t offset, size_t size) {
  ENTER;
  REQUIRE(holds(dst, offset, size), INVALID);
  memcpy(dst->bytes + offset, src, size), writes++;
  return OK;
}

int nrt_tensor_copy(const tensor_t *src, size_t from, tensor_t *dst, size_t to, size_t size) {
  ENTER;
  REQUIRE(holds(src, from, size) && holds(dst, to, size), INVALID);
  REQUIRE(reaches(src->storage->core, dst) || reaches(dst->storage->core, src), INVALID);
  REQUIRE(apart(src->bytes + from, size, dst->bytes + to, size), INVALID);
  memcpy(dst->bytes + to, src->bytes + from, size), copies++;
  return OK;
}

int nrt_tensor_memset(tensor_t *dst, uint64_t offset, int value, size_t size) {
  ENTER;
  REQUIRE(holds(dst, offset, size), INVALID);
  memset(dst->bytes + offset, value, size);
  return OK;
}

// Sets

typedef struct {
  kind_t kind;
  int count, executing;
  struct {
    char *name;
    tensor_t *tensor;
  } entries[MAX_PORTS + 1];  // the last stays empty
} set_t;

// Returns the index of a name's entry, or else of the first empty one.
static int lookup(const set_t *set, const char *name) {
  int i = 0;
  while (i < set->count && strcmp(set->entries[i].name, name) != 0) i++;
  return i;
}

int nrt_allocate_tensor_set(set_t **out) { ENTER; *out = create(SET, sizeof **out); return OK; }

int nrt_add_tensor_to_tensor_set(set_t *set, const char *name, tensor_t *tensor) {
  ENTER;
  REQUIRE(is(SET, set) && is(TENSOR, tensor), INVALID_HANDLE);
  int i = lookup(set, name);
  REQUIRE(!set->executing && i < MAX_PORTS, INVALID);
  if (i == set->count)
    set->entries[set->count++].name = strdup(name);
  else
    set->entries[i].tensor->sets--;
  set->entries[i].tensor = tensor;
  tensor->sets++;
  return OK;
}

void nrt_destroy_tensor_set(set_t **handle) {
  LOCKED;
  set_t *set = *handle;
  if (!is(SET, set) || set->executing) {
    misuse(__func__, "a live set that no execution uses", INVALID);
    return;
  }
  for (int i = 0; i < set->count; i++) {
    set->entries[i].tensor->sets--;
    free(set->entries[i].name);
  }
  destroy(set);
  *handle = NULL;
}

// Models

typedef struct {
  char name[NAME_SIZE];
  int is_output;
  size_t size;
  int type;
  uint32_t *shape, rank;
} info_t;

typedef struct {
  info_t info;
  uint32_t shape[MAX_RANK];
  char op;  // its first letter
  int a, b;
} port_t;

typedef struct {
  kind_t kind;
  int core, count, executing;
  port_t ports[MAX_PORTS];
} model_t;

static const struct {
  const char *name;
  size_t size;
} types[] = {  // by code
    {"unknown", 1}, {"uint64", 8}, {"int8", 1},    {"uint8", 1},    {"int16", 2}, {"uint16", 2},   {"bfloat16", 2}, {"float16", 2},
    {"int32", 4},   {"uint32", 4}, {"float32", 4}, {"float32r", 4}, {"int64", 8}, {"float8e3", 1}, {"float8e4", 1}, {"float8e5", 1}};

static int port_named(const model_t *m, const char *name) {
  for (int i = 0; name && i < m->count; i++)
    if (strcmp(m->ports[i].info.name, name) == 0) return i;
  return -1;
}

static bool parse_shape(port_t *p, char *text) {
  p->info.shape = p->shape, p->info.size = types[p->info.type].size;
  if (strcmp(text, "-") == 0) return true;
  for (char *word, *end; (word = strsep(&text, "x"));) {
    unsigned long n = strtoul(word, &end, 10);
    if (*end || n == 0 || n > (1u << 30) / p->info.size || p->info.rank == MAX_RANK) return false;
    p->shape[p->info.rank++] = n, p->info.size *= n;
  }
  return true;
}

static bool suits(const model_t *m, int operand, const port_t *p) {
  if (operand < 0) return false;
  const info_t *in = &m->ports[operand].info;
  return !in->is_output && in->size == p->info.size && (p->op == 'c' || (in->type == FLOAT32 && p->info.type == FLOAT32));
}

static bool parse_port(model_t *m, char *line) {
  char *word[7];  // side, name, type, shape, operation and two operands
  for (size_t i = 0; i < LENGTH(word); i++) word[i] = strsep(&line, " ");
  if (line || !word[3] || m->count == MAX_PORTS) return false;
  if (!word[1][0] || strlen(word[1]) >= NAME_SIZE || port_named(m, word[1]) >= 0) return false;

  port_t *p = &m->ports[m->count];
  strcpy(p->info.name, word[1]);
  while (strcmp(types[p->info.type].name, word[2]) != 0)
    if (++p->info.type == LENGTH(types)) return false;
  if (!parse_shape(p, word[3])) return false;
  if (strcmp(word[0], "output") == 0 && word[4]) {
    bool unary = strcmp(word[4], "copy") == 0;
    if (unary ? word[6] != NULL : strcmp(word[4], "add") != 0 && strcmp(word[4], "mul") != 0) return false;
    p->info.is_output = 1, p->op = word[4][0];
    p->a = port_named(m, word[5]), p->b = port_named(m, word[unary ? 5 : 6]);
    if (!suits(m, p->a, p) || !suits(m, p->b, p)) return false;
  } else if (strcmp(word[0], "input") != 0 || word[4]) {
    return false;
  }
  m->count++;
  return true;
}

int nrt_load(const char *neff, size_t size, int32_t core, int32_t core_count, model_t **out) {
  ENTER;
  REQUIRE(neff && core_count == -1, INVALID);
  REQUIRE(core >= 0 && core < (int)cores, NOT_ENOUGH_CORES);
  model_t *m = create(MODEL, sizeof *m);
  char *text = strndup(neff, size), *rest = text;
  bool good = strcmp(strsep(&rest, "\n"), "toy-neff") == 0;
  for (char *line; good && (line = strsep(&rest, "\n"));) good = !line[0] || parse_port(m, line);
  free(text);
  if (!good || m->count == 0) {
    destroy(m);
    return INVALID;
  }
  m->core = core, *out = m;
  return OK;
}

int nrt_unload(model_t *m) {
  ENTER;
  REQUIRE(is(MODEL, m) && !m->executing, INVALID_HANDLE);
  destroy(m);
  return OK;
}

typedef struct {
  uint64_t count;
  info_t infos[MAX_PORTS];
} infos_t;

int nrt_get_model_tensor_info(model_t *m, infos_t **out) {
  ENTER;
  REQUIRE(is(MODEL, m), INVALID_HANDLE);
  infos_t *all = calloc(1, sizeof *all);
  for (int i = 0; i < m->count; i++) all->infos[all->count++] = m->ports[i].info;
  *out = all, live++;
  return OK;
}

// It frees even when it fails, since a caller could do nothing about that.
int nrt_free_model_tensor_info(infos_t *infos) {
  LOCKED;
  free(infos), live--;
  return ++calls == fail_at ? (int)fail_with : OK;
}

static void compute(const port_t *p, char *out, const char *a, const char *b) {
  if (p->op == 'c') {
    memcpy(out, a, p->info.size);
    return;
  }
  for (size_t i = 0; i < p->info.size; i += sizeof(float)) {
    float x, y;
    memcpy(&x, a + i, sizeof x), memcpy(&y, b + i, sizeof y);
    x = p->op == 'a' ? x + y : x * y;
    memcpy(out + i, &x, sizeof x);
  }
}

int nrt_execute(model_t *m, set_t *inputs, set_t *outputs) {
  ENTER;
  REQUIRE(is(MODEL, m) && is(SET, inputs) && is(SET, outputs), INVALID_HANDLE);
  REQUIRE(inputs->count + outputs->count == m->count, INVALID);
  tensor_t *t[MAX_PORTS];
  for (int i = 0; i < m->count; i++) {
    const info_t *info = &m->ports[i].info;
    const set_t *set = info->is_output ? outputs : inputs;
    t[i] = set->entries[lookup(set, info->name)].tensor;
    REQUIRE(t[i] && t[i]->size == info->size && reaches(m->core, t[i]), INVALID);
    for (int j = 0; j < i; j++) {
      bool written = info->is_output || m->ports[j].info.is_output;
      REQUIRE(!written || apart(t[i]->bytes, t[i]->size, t[j]->bytes, t[j]->size), INVALID);
    }
  }

  // Executions overlap, as on a device.
  m->executing++, inputs->executing++, outputs->executing++;
  pthread_mutex_unlock(&lock);
  for (int i = 0; i < m->count; i++) {
    const port_t *p = &m->ports[i];
    if (p->info.is_output) compute(p, t[i]->bytes, t[p->a]->bytes, t[p->b]->bytes);
  }
  pthread_mutex_lock(&lock);
  m->executing--, inputs->executing--, outputs->executing--, executions++;
  return OK;
}
