//go:build linux

// Stands in for ORT: a program that calls our OrtGetApiBase gets a copy of the
// real ORT's table, with a few slots hooked.

#define _GNU_SOURCE
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "_cgo_export.h"

// The program may be built for a newer ORT than we know, and the table does not
// give its length. So we copy several times as many slots as there are today, or
// up to the end of the table's segment.
static void *table[4096];

static int copy_table(struct dl_phdr_info *image, size_t size, void *api) {
  for (int i = 0; i < image->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &image->dlpi_phdr[i];
    uintptr_t offset = (uintptr_t)api - (image->dlpi_addr + segment->p_vaddr);
    if (segment->p_type == PT_LOAD && offset < segment->p_memsz) {
      size_t left = segment->p_memsz - offset;
      memcpy(table, api, left < sizeof table ? left : sizeof table);
      return 1;
    }
  }
  return 0;
}

static const OrtApiBase *real;  // NULL if there is no ORT
static const OrtApi *copied;    // NULL if we cannot serve it

static void find_real(void) {
  if (!ortshim_forked()) {
    real = ORTSHIM_IN_GO(ortshim_go_find());
  } else if (!(real = ortshim_shared.base)) {
    ortshim_child_refuse();
  }
  if (!real || real != ORTSHIM_SHARED(base)) {
    fprintf(stderr, "%s%s\n", ortshim_last_error(), real ? "; the program runs without ortshim" : "");
  } else if (dl_iterate_phdr(copy_table, (void *)ortshim_shared.api)) {
    ortshim_hook(table);
    copied = ortshim_shared.api;
  }
}

// ORT has one table for all the versions that it supports.
static const OrtApi *GetApi(uint32_t version) {
  const OrtApi *api = real ? real->GetApi(version) : NULL;
  return api && api == copied ? (const OrtApi *)table : api;
}

static const char *GetVersionString(void) { return real ? real->GetVersionString() : "none"; }

static const OrtApiBase stand_in = {GetApi, GetVersionString};

const OrtApiBase *OrtGetApiBase(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, find_real);
  ortshim_reached();
  return &stand_in;
}

const OrtApiBase *ortshim_unwrap(const OrtApiBase *base) { return base == &stand_in ? real : base; }
