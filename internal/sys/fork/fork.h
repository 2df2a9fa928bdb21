// What C code needs to know of forks: see fork.go.

#ifndef ORTSHIM_FORK_H
#define ORTSHIM_FORK_H

#include <stdbool.h>

// Marks a variable that keeps its value when Go starts again in a forked child.
// Every other one goes back to the value that it was loaded with.
#ifdef __linux__
#define ORTSHIM_KEPT __attribute__((section(".ortshim_kept")))
#else
#define ORTSHIM_KEPT
#endif

// Whether Go does start again. It does in libortshim.so. A Go program's own
// runtime cannot, so its forked child must never enter Go.
extern bool ortshim_go_restarts;

typedef struct ortshim_record {
  struct ortshim_record *next;
  char *map, *entry;  // a Map's name, and a key and value as JSON
} ortshim_record;

// The entries of every Map, newest first.
extern ortshim_record *ortshim_records;

#endif
