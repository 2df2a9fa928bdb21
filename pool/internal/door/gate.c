#include "gate.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <time.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "_cgo_export.h"
#include "foreign.h"
#include "fork.h"

typedef ortshim_reply (*door)(uintptr_t heap, uintptr_t op, uintptr_t arg, uintptr_t meter);

struct ortshim_gate {
  atomic_bool locked;
  bool ticking;  // a ticker thread exists; guarded by locked
  bool uses_runtime;
  atomic_bool inherited;  // from the parent, and not yet known to this process's Go runtime
  door enter;
  uintptr_t heap;
  ortshim_gate *next;
};

static void sleep_us(uintptr_t us) {
  struct timespec left = {us / 1000000, us % 1000000 * 1000};
  while (nanosleep(&left, &left) != 0) {
  }
}

// The lock is held for nanoseconds, except while pages change hands. Waiters
// back off and then poll, so unlocking is a plain store and never a system call.

static void lock_slowly(ortshim_gate *gate) {
  for (int spins = 32;;) {
    if (spins > 2048) {
      sleep_us(50);
    } else {
      for (int i = 0; i < spins; i++) {
#if defined(__x86_64__)
        __builtin_ia32_pause();
#elif defined(__aarch64__)
        __asm__ volatile("isb");
#endif
      }
      spins *= 2;
    }
    if (!atomic_load_explicit(&gate->locked, memory_order_relaxed) &&
        !atomic_exchange_explicit(&gate->locked, true, memory_order_acquire)) {
      return;
    }
  }
}

static inline void lock(ortshim_gate *gate) {
  if (atomic_exchange_explicit(&gate->locked, true, memory_order_acquire)) lock_slowly(gate);
}

static inline void unlock(ortshim_gate *gate) {
  atomic_store_explicit(&gate->locked, false, memory_order_release);
}

void ortshim_gate_lock(ortshim_gate *gate) { lock(gate); }
void ortshim_gate_unlock(ortshim_gate *gate) { unlock(gate); }

static bool stranded;  // in the forked child of a Go program, where a call into Go may hang

static ortshim_reply ordinary_door(uintptr_t heap, uintptr_t op, uintptr_t arg, uintptr_t meter) {
  if (stranded) return (ortshim_reply){0, ORTSHIM_FORKED};
  struct ortshim_door_enter_return r = ortshim_door_enter(heap, op, arg, meter);
  return (ortshim_reply){r.r0, r.r1};
}

// enter needs the lock.
static inline ortshim_reply enter(ortshim_gate *gate, uintptr_t op, uintptr_t arg, uintptr_t meter) {
  ortshim_reply reply = gate->enter(gate->heap, op, arg, meter);
  return reply.status == ORTSHIM_DEFERRED ? ordinary_door(gate->heap, op, arg, meter) : reply;
}

void ortshim_trim_malloc(void) {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

// The ticker is a C thread, not a goroutine, so that busy goroutines cannot delay it.
static void *ticker(void *arg) {
  ortshim_gate *gate = arg;
  // Go keeps a foreign thread out until every init function has returned. One of
  // those may be using the pool, so that wait must not be made under the lock.
  if (gate->uses_runtime && !stranded) ortshim_door_knock(gate);
  for (;;) {
    lock(gate);
    ortshim_reply reply = enter(gate, ORTSHIM_OP_TICK, 0, 0);
    gate->ticking = reply.value != 0;
    unlock(gate);
    if (reply.status & ORTSHIM_TRIM_MALLOC) ortshim_trim_malloc();
    if (reply.value == 0) return NULL;
    sleep_us(reply.value);
  }
}

static void start_ticker(ortshim_gate *gate) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, ticker, gate) == 0) {
    pthread_detach(thread);
    return;
  }
  lock(gate);
  gate->ticking = false;  // the next free tries again
  unlock(gate);
}

// Foreign says that the thread may be one of ORT's own.
static inline ortshim_reply call(ortshim_gate *gate, uintptr_t op, uintptr_t arg, uintptr_t meter, bool foreign) {
  lock(gate);
  ortshim_reply reply;
  while ((reply = enter(gate, op, arg, meter)).status == ORTSHIM_SHORT && !(op & ORTSHIM_DENIED)) {
    if (foreign && !ortshim_foreign_may_enter()) {
      enter(gate, ORTSHIM_OP_CREDIT, reply.value, 0);
      continue;
    }
    unlock(gate);
    if (stranded || !ortshim_door_ask(gate, reply.value)) op |= ORTSHIM_DENIED;
    lock(gate);
  }
  bool start = !gate->ticking && (reply.status & ORTSHIM_START_TICKS);
  if (start) gate->ticking = true;
  unlock(gate);
  if (start) start_ticker(gate);
  if (reply.status & ORTSHIM_TRIM_MALLOC) ortshim_trim_malloc();
  reply.status &= ORTSHIM_OUTCOME;
  return reply;
}

ortshim_reply ortshim_gate_call(ortshim_gate *gate, uintptr_t op, uintptr_t arg, uintptr_t meter) {
  return call(gate, op, arg, meter, false);
}

// Go must start before the lock is taken, since it uses the pool as it does.
ortshim_reply ortshim_gate_call_from_c(ortshim_gate *gate, uintptr_t op, uintptr_t arg, uintptr_t meter) {
  if (gate->inherited && (gate->inherited = !ortshim_door_knock(gate))) return (ortshim_reply){0, ORTSHIM_FORKED};
  return call(gate, op, arg, meter, !meter);
}

uintptr_t ortshim_thread(void) { return (uintptr_t)pthread_self(); }

// A fork must not copy a heap halfway through a request.

ORTSHIM_KEPT static pthread_mutex_t gates_mutex = PTHREAD_MUTEX_INITIALIZER;
ORTSHIM_KEPT static ortshim_gate *gates;

#ifndef _WIN32
static void before_fork(void) {
  pthread_mutex_lock(&gates_mutex);
  for (ortshim_gate *gate = gates; gate; gate = gate->next) lock(gate);
}

static void after_fork(void) {
  for (ortshim_gate *gate = gates; gate; gate = gate->next) unlock(gate);
  pthread_mutex_unlock(&gates_mutex);
}

static void after_fork_in_child(void) {
  for (ortshim_gate *gate = gates; gate; gate = gate->next) {
    gate->ticking = false;
    gate->inherited = ortshim_go_restarts;
    if (gate->uses_runtime) continue;
    gate->enter(gate->heap, ORTSHIM_OP_FORKED, ortshim_thread(), 0);
    if (!ortshim_go_restarts) gate->enter(gate->heap, ORTSHIM_OP_UNBACKED, 0, 0);
  }
  stranded = gates && !ortshim_go_restarts;
  after_fork();
}

__attribute__((constructor(101))) static void watch_forks(void) {
  pthread_atfork(before_fork, after_fork, after_fork_in_child);
}
#endif

ortshim_gate *ortshim_gate_new(uintptr_t heap, uintptr_t trampoline, bool deferring) {
  ortshim_gate *gate = calloc(1, sizeof *gate);
  if (!gate) return NULL;
  gate->heap = heap;
  gate->uses_runtime = deferring || !trampoline;
  gate->enter = trampoline ? (door)trampoline : ordinary_door;
  pthread_mutex_lock(&gates_mutex);
  gate->next = gates;
  gates = gate;
  pthread_mutex_unlock(&gates_mutex);
  return gate;
}
