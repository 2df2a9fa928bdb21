// An interpreter for the little PTX that ortshim's kernel uses, so that tests run
// the text that a GPU is given. It checks meaning; only ptxas checks syntax.
//
// Each thread runs alone until it returns or reaches a barrier. So a missing
// barrier shows, as poison read from shared memory.

#include "fake.h"

#include <stdio.h>

enum { MAX_SLOTS = 96, MAX_CODE = 160, MAX_OPERANDS = 6, NAME_SIZE = 32 };

typedef enum { MOV, ADD, SUB, MUL, MULHI, MAD, EQ, NE, LT, GE, LT_AND, BRA, BAR, RET, LOAD, STORE } opcode;
typedef enum { PARAM, GLOBAL, SHARED } space;

static const struct {
  const char *name;
  opcode opcode;
  space space;
} opcodes[] = {
    {"mov.u32", MOV}, {"mov.u64", MOV}, {"cvt.u64.u32", MOV}, {"cvta.to.global.u64", MOV},
    {"add.u64", ADD}, {"sub.u64", SUB}, {"mul.lo.u64", MUL}, {"mul.hi.u64", MULHI}, {"mad.lo.u64", MAD},
    {"setp.eq.u64", EQ}, {"setp.ne.u64", NE}, {"setp.lt.u64", LT}, {"setp.ge.u64", GE}, {"setp.lt.and.u64", LT_AND},
    {"bra", BRA}, {"bar.sync", BAR}, {"ret", RET},
    // These are followed by a type.
    {"ld.param.", LOAD, PARAM}, {"ld.global.nc.", LOAD, GLOBAL}, {"ld.global.", LOAD, GLOBAL},
    {"ld.shared.", LOAD, SHARED}, {"st.global.", STORE, GLOBAL}, {"st.shared.", STORE, SHARED},
};

// Registers, numbers, labels and variables all get a slot in a thread's state.
// The first few are these.
static const char *const builtins[] = {"%tid.x", "%tid.y", "%tid.z", "%ctaid.x", "%ctaid.y", "%ctaid.z", "1"};
enum { TID = 0, CTAID = 3, TRUE = 6 };

typedef struct {
  opcode opcode;
  space space;
  int guard, width, lanes;  // a load or store moves lanes values of width bytes
  bool negated;
  uint64_t offset;             // added to the address
  int operands[MAX_OPERANDS];  // slots, as written
} instruction;

struct program {
  char entry[NAME_SIZE], names[MAX_SLOTS][NAME_SIZE];
  uint64_t initial[MAX_SLOTS];
  size_t parameter_size;
  int slots, length;
  instruction code[MAX_CODE];
};

const char *ptx_entry(const program *p) { return p->entry; }
size_t ptx_parameter_size(const program *p) { return p->parameter_size; }

// A register starts as poison, and a variable is at address zero of its space.
static int slot(program *p, const char *name) {
  for (int i = 0; i < p->slots; i++) {
    if (strcmp(p->names[i], name) == 0) return i;
  }
  if (p->slots == MAX_SLOTS) abort();
  snprintf(p->names[p->slots], NAME_SIZE, "%s", name);
  p->initial[p->slots] = name[0] == '%' ? POISON * 0x0101010101010101ull : strtoull(name, NULL, 0);
  return p->slots++;
}

static bool parse_opcode(const char *word, instruction *in) {
  for (size_t i = 0; i < sizeof opcodes / sizeof *opcodes; i++) {
    size_t length = strlen(opcodes[i].name);
    if (strncmp(word, opcodes[i].name, length) != 0) continue;
    in->opcode = opcodes[i].opcode;
    in->space = opcodes[i].space;
    in->lanes = 1;
    if (in->opcode < LOAD) return word[length] == 0;
    bool typed = sscanf(word + length, "u%d", &in->width) == 1 || sscanf(word + length, "v%d.u%d", &in->lanes, &in->width) == 2;
    in->width /= 8;
    return typed;
  }
  return false;
}

// A line holds at most one statement.
static bool parse_line(program *p, char *line) {
  char *comment = strstr(line, "//"), *rest;
  if (comment) *comment = 0;
  if (sscanf(line, ".visible .entry %31[^(](.param .align 8 .b8 %*[^[][%zu])", p->entry, &p->parameter_size) == 2) return true;
  const char *separators = " \t,;[]{}";
  char *word = strtok_r(line, separators, &rest);
  if (!word || word[0] == '.') return true;
  if (strchr(word, ':')) {
    *strchr(word, ':') = 0;
    p->initial[slot(p, word)] = p->length;
    return true;
  }
  if (p->length == MAX_CODE) return false;
  instruction *in = &p->code[p->length++];
  in->guard = TRUE;
  if (word[0] == '@') {
    in->negated = word[1] == '!';
    in->guard = slot(p, word + 1 + in->negated);
    word = strtok_r(NULL, separators, &rest);
  }
  if (!word || !parse_opcode(word, in)) return false;
  for (int i = 0; (word = strtok_r(NULL, separators, &rest)); i++) {
    if (i == MAX_OPERANDS) return false;
    char *plus = strchr(word, '+');
    if (plus) *plus = 0, in->offset = strtoull(plus + 1, NULL, 0);
    in->operands[i] = slot(p, word);
  }
  return true;
}

program *ptx_parse(const char *text) {
  program *p = calloc(1, sizeof *p);
  for (size_t i = 0; i < sizeof builtins / sizeof *builtins; i++) slot(p, builtins[i]);
  char *copy = strdup(text), *rest;
  bool ok = true;
  for (char *line = strtok_r(copy, "\n", &rest); line && ok; line = strtok_r(NULL, "\n", &rest)) ok = parse_line(p, line);
  free(copy);
  if (ok && p->entry[0] && p->length > 0 && p->code[p->length - 1].opcode == RET) return p;
  free(p);
  return NULL;
}

typedef struct {
  uint64_t slots[MAX_SLOTS];
  int next;  // instruction, or -1 once returned
} thread;

typedef struct {
  const program *program;
  uint64_t queued_at;
  window spaces[3][2];  // for each space, the last one loaded from and stored to
} machine;

static CUresult access_memory(machine *m, const instruction *in, uint64_t *slots) {
  bool store = in->opcode == STORE;
  const int *values = in->operands + store;
  uint64_t addr = slots[in->operands[store ? 0 : in->lanes]] + in->offset, size = in->width * in->lanes;
  if (addr & (size - 1)) return breach(CUDA_ERROR_MISALIGNED_ADDRESS, "a kernel made a misaligned access");
  window *w = &m->spaces[in->space][store];
  bool found = (addr >= w->start && addr < w->end) || (in->space == GLOBAL && find_window(addr, m->queued_at, w));
  if (!found || size > w->end - addr) return breach(CUDA_ERROR_ILLEGAL_ADDRESS, "a kernel used memory that is not there");
  unsigned char *bytes = w->bytes + (addr - w->start);
  if (in->width == 8 && in->lanes == 1 && !store) return memcpy(&slots[values[0]], bytes, 8), CUDA_SUCCESS;  // for speed
  for (int i = 0; i < in->lanes; i++, bytes += in->width) {
    if (store) {
      memcpy(bytes, &slots[values[i]], in->width);
    } else {
      slots[values[i]] = 0;
      memcpy(&slots[values[i]], bytes, in->width);
    }
  }
  return CUDA_SUCCESS;
}

// Runs a thread to its next barrier, or its end.
static CUresult resume(machine *m, thread *t) {
  uint64_t *slots = t->slots;
  for (int next = t->next;;) {
    const instruction *in = &m->program->code[next++];
    if (!slots[in->guard] != in->negated) continue;
    uint64_t *d = &slots[in->operands[0]], a = slots[in->operands[1]], b = slots[in->operands[2]], c = slots[in->operands[3]];
    switch (in->opcode) {
      case MOV: *d = a; break;
      case ADD: *d = a + b; break;
      case SUB: *d = a - b; break;
      case MUL: *d = a * b; break;
      case MULHI: *d = (unsigned __int128)a * b >> 64; break;
      case MAD: *d = a * b + c; break;
      case EQ: *d = a == b; break;
      case NE: *d = a != b; break;
      case LT: *d = a < b; break;
      case GE: *d = a >= b; break;
      case LT_AND: *d = a < b && c; break;
      case BRA: next = *d; break;
      case BAR: t->next = next; return CUDA_SUCCESS;
      case RET: t->next = -1; return CUDA_SUCCESS;
      case LOAD:
      case STORE: {
        CUresult fault = access_memory(m, in, slots);
        if (fault) return fault;
      }
    }
  }
}

static void place(uint64_t *xyz, uint64_t index, const unsigned *shape) {
  for (int i = 0; i < 3; index /= shape[i++]) xyz[i] = index % shape[i];
}

static CUresult run_block(machine *m, thread *threads, int count) {
  for (int waiting = count; waiting > 0;) {
    waiting = 0;
    for (thread *t = threads; t < threads + count; t++) {
      CUresult fault = resume(m, t);
      if (fault) return fault;
      waiting += t->next >= 0;
    }
    if (waiting % count != 0) return breach(CUDA_ERROR_UNKNOWN, "only some threads of a block reached a barrier");
  }
  return CUDA_SUCCESS;
}

CUresult ptx_run(const launch *l, uint64_t queued_at) {
  static thread threads[1024];
  static unsigned char shared[48 << 10];
  const program *p = l->program;
  machine m = {p, queued_at};
  m.spaces[PARAM][0] = (window){0, p->parameter_size, l->parameter};
  m.spaces[SHARED][0] = m.spaces[SHARED][1] = (window){0, l->shared, shared};

  int count = l->block[0] * l->block[1] * l->block[2];
  CUresult fault = CUDA_SUCCESS;
  for (uint64_t block = 0; !fault && block < (uint64_t)l->grid[0] * l->grid[1] * l->grid[2]; block++) {
    memset(shared, POISON, l->shared);
    for (int i = 0; i < count; i++) {
      threads[i].next = 0;
      memcpy(threads[i].slots, p->initial, p->slots * sizeof(uint64_t));
      place(threads[i].slots + TID, i, l->block);
      place(threads[i].slots + CTAID, block, l->grid);
    }
    fault = run_block(&m, threads, count);
  }
  return fault;
}
