//go:build linux

// The one way into Go.
//
// Every function that Go exports, from whichever package, waits for the runtime and
// then crosses into it through the same two functions of cgo's. The linker sends
// both here (see build.sh), so no entry can be missed.
//
// Go would start as the library loads. But under `ortshim exec` every shell and
// tool that the program spawns loads it too. So lazy.ld hides Go's constructor from
// the loader, and the first entry calls it. In a forked child, which has none of
// Go's threads, the first entry calls it again: see restart.c.
//
// Invariant: the process's signal handlers, signal masks and limits are those
// that it would have without us.

#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "_cgo_export.h"
#include "fork.h"

// These are weak for the sake of cgo's own trial link, which has no flags of ours.
extern void (*const ortshim_go_constructor[])(int argc, char **argv) __attribute__((weak, visibility("hidden")));
uintptr_t __real__cgo_wait_runtime_init_done(void) __attribute__((weak));
void __real_crosscall2(void (*function)(void *), void *frame, int size, size_t context) __attribute__((weak));

// A program's leak checker cannot see Go's memory, and would report all that only
// Go points to.
void __lsan_disable(void) __attribute__((weak));
void __lsan_enable(void) __attribute__((weak));

// A handler that is not marked SA_ONSTACK would overrun a goroutine's small stack,
// so signals wait while a thread of the program's is in Go.
static inline void enter(sigset_t *mask) {
  static const sigset_t all = {{-1UL}};  // Linux has 64 signals
  pthread_sigmask(SIG_SETMASK, &all, mask);
  if (__lsan_disable) __lsan_disable();
}

static inline void leave(const sigset_t *mask) {
  if (__lsan_enable) __lsan_enable();
  pthread_sigmask(SIG_SETMASK, mask, NULL);
}

void __wrap_crosscall2(void (*function)(void *), void *frame, int size, size_t context) {
  sigset_t mask;
  enter(&mask);
  __real_crosscall2(function, frame, size, context);
  leave(&mask);
}

// Go's calls of sigaction are linked to this, so it installs no handler. It needs
// none: it does not preempt by signal here, and a fault in it is a crash like any
// other.
int __wrap_sigaction(int signal, const struct sigaction *action, struct sigaction *old) {
  if (old) memset(old, 0, sizeof *old);
  return 0;
}

// Go unblocks a few ordinary signals on its own threads, where the program's handlers
// must not run and its sigwait would miss them. It goes by a flag in a table that has
// no symbol, so that is found by an entry's name. The C tests fail if it is not.
__attribute__((no_sanitize("address", "undefined"))) static void keep_signals_blocked(void) {
  typedef struct {
    int32_t flags;
    const char *name;
    size_t length;
  } go_signal;
  enum { UNBLOCK = 1 << 7 };
  static const char child[] = "SIGCHLD: child status has changed";
  for (uintptr_t *word = ortshim_data; word + 3 < __bss_start; word++) {
    go_signal *entry = (go_signal *)word, *table = entry - SIGCHLD;
    bool named = entry->length == sizeof child - 1 && entry->name > __ehdr_start && entry->name < (char *)ortshim_data;
    if (named && strncmp(entry->name, child, entry->length) == 0) {
      table[SIGCHLD].flags &= ~UNBLOCK, table[SIGPROF].flags &= ~UNBLOCK, table[SIGRTMIN].flags &= ~UNBLOCK;
      return;
    }
  }
}

// Returns what Go expects the kernel to have left on the stack, with the
// environment as it is now. Go reads an empty auxiliary vector from /proc.
static char **start_vector(void) {
  size_t count = 0;
  while (environ && environ[count]) count++;
  char **vector = calloc(count + 6, sizeof *vector), **next = vector;
  *next++ = "ortshim";
  next++;
  *next++ = "GODEBUG=asyncpreemptoff=1";
  for (size_t i = 0; i < count; i++) *next++ = environ[i];
  return vector;
}

ORTSHIM_KEPT static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;
ORTSHIM_KEPT static atomic_bool started;

bool ortshim_started(void) { return started; }

// Go's threads inherit the mask, in which every signal is blocked by now.
static void start(void) {
  struct rlimit files;  // which Go raises
  bool known = getrlimit(RLIMIT_NOFILE, &files) == 0;
  ortshim_reached();
  ortshim_reset_variables();
  keep_signals_blocked();
  ortshim_go_restarts = true;
  started = true;  // already, since Go's own initialisation may come back through here
  ortshim_go_constructor[0](1, start_vector());
  ortshim_go_ready();
  if (known) setrlimit(RLIMIT_NOFILE, &files);
}

uintptr_t __wrap__cgo_wait_runtime_init_done(void) {
  if (!started) {
    sigset_t mask;
    enter(&mask);
    pthread_mutex_lock(&starting);
    if (!started) start();
    pthread_mutex_unlock(&starting);
    leave(&mask);
  }
  return __real__cgo_wait_runtime_init_done();
}

static void before_fork(void) { pthread_mutex_lock(&starting); }
static void after_fork(void) { pthread_mutex_unlock(&starting); }

static void after_fork_in_child(void) {
  if (started) ortshim_reset_thread();
  started = false;
  after_fork();
}

// Starting uses the pools, so this lock must be taken before theirs. Handlers run
// in the reverse of this order, and the pools' constructor has priority.
__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(before_fork, after_fork, after_fork_in_child); }
