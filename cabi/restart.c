//go:build linux

// Lets Go start again in a forked child.
//
// A fork copies the Go runtime's memory but not its threads, so the copy is of no
// use. But all that the runtime knows is reached from this library's variables and
// from the thread's own storage. With those put back as they were loaded, Go starts
// as if for the first time, at the same addresses, so every function that ORT and
// the program hold still works. The old Go heap is never touched again, and so
// stays shared with the parent. Package fork says what is carried over.

#define _GNU_SOURCE
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "bridge.h"
#include "fork.h"

// A sanitiser would object to the gaps between variables, as would its memcpy.
__attribute__((no_sanitize("address", "undefined"))) static void copy(void *to, const void *from, size_t size) {
  for (size_t i = 0; i < size; i++) ((volatile char *)to)[i] = from ? ((const volatile char *)from)[i] : 0;
}

static void need(bool condition) {
  if (condition) return;
  fputs("ortshim: no memory to start in\n", stderr);
  abort();
}

void ortshim_reset_variables(void) {
  ORTSHIM_KEPT static void *as_loaded;
  size_t size = (char *)__bss_start - (char *)ortshim_data;
  if (!as_loaded) {
    need((as_loaded = malloc(size)));
    copy(as_loaded, ortshim_data, size);
    return;
  }
  copy(ortshim_data, as_loaded, size);
  // The variables that start as zero are many, and mostly untouched.
  char *zeros = (char *)__bss_start, *pages = zeros + -(uintptr_t)zeros % getpagesize();
  copy(zeros, NULL, pages - zeros);
  need(mmap(pages, (char *)_end - pages, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == pages);
}

// cgo's key has a destructor, which would hand the thread to the parent's runtime.
ORTSHIM_KEPT static pthread_key_t cgo_key;
ORTSHIM_KEPT static bool have_cgo_key;

int __real_pthread_key_create(pthread_key_t *key, void (*destructor)(void *)) __attribute__((weak));

int __wrap_pthread_key_create(pthread_key_t *key, void (*destructor)(void *)) {
  int failure = __real_pthread_key_create(key, destructor);
  if (!failure) cgo_key = *key, have_cgo_key = true;
  return failure;
}

// This is the library's only thread-local variable with a value, so it comes first.
static __thread volatile char thread_storage __attribute__((tls_model("initial-exec"))) = 1;

void ortshim_reset_thread(void) {
  if (have_cgo_key) pthread_key_delete(cgo_key);
  have_cgo_key = false;
  const ElfW(Ehdr) *header = (const void *)__ehdr_start;
  const ElfW(Phdr) *segments = (const void *)(__ehdr_start + header->e_phoff);
  for (int i = 0; i < header->e_phnum; i++) {
    if (segments[i].p_type == PT_TLS) copy((char *)&thread_storage + 1, NULL, segments[i].p_memsz - 1);
  }
}
