// The gate serialises entry to one heap and does the chores that it asks for.

#ifndef ORTSHIM_GATE_H
#define ORTSHIM_GATE_H

#include <stdbool.h>
#include <stdint.h>

// These mirror package heap; door.go fails to compile if they differ.
enum {
  ORTSHIM_OP_TICK = 4,
  ORTSHIM_OP_CREDIT = 10,
  ORTSHIM_OP_FORKED = 12,
  ORTSHIM_OP_UNBACKED = 13,
  ORTSHIM_DENIED = 0x100,
  ORTSHIM_DEFERRED = 9,
  ORTSHIM_SHORT = 10,
  ORTSHIM_FORKED = 11,
  ORTSHIM_OUTCOME = 0xFF,
  ORTSHIM_START_TICKS = 0x100,
  ORTSHIM_TRIM_MALLOC = 0x200,
};

typedef struct {
  uintptr_t value, status;
} ortshim_reply;

typedef struct ortshim_gate ortshim_gate;

// Returns a gate that lives as long as the process, or NULL. It enters through
// trampoline, or through the Go runtime if that is zero. Deferring says that the
// heap may send a request on to the runtime all the same.
ortshim_gate *ortshim_gate_new(uintptr_t heap, uintptr_t trampoline, bool deferring);

// Sends one request. The reply's status has no chores left in it.
ortshim_reply ortshim_gate_call(ortshim_gate *gate, uintptr_t op, uintptr_t arg, uintptr_t meter);

// The same for C callers. In a forked child it first sees to it that Go has started.
ortshim_reply ortshim_gate_call_from_c(ortshim_gate *gate, uintptr_t op, uintptr_t arg, uintptr_t meter);

// Returns the C heap's free memory to the system.
void ortshim_trim_malloc(void);

uintptr_t ortshim_thread(void);

// Take and drop the lock, for work that is not a request.
void ortshim_gate_lock(ortshim_gate *gate);
void ortshim_gate_unlock(ortshim_gate *gate);

// ortshim_gate_call, for an argument that cgo must know to be a pointer.
static inline void ortshim_gate_exchange(ortshim_gate *gate, uintptr_t op, void *arg) {
  ortshim_gate_call(gate, op, (uintptr_t)arg, 0);
}

#endif
