//go:build linux

// Starts the Go runtime on first use, and keeps it out of the program's way.
//
// Go would start as the library loads. But under `ortshim exec` every shell and
// tool that the program spawns loads it too, and a server that forks after
// loading would leave its workers with no runtime. So lazy.ld hides Go's
// constructor from the loader, and it is called from here.
//
// Invariant: the process's signal handlers, signal masks and limits are those
// that it would have without us.

#define _GNU_SOURCE
#include <pthread.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "_cgo_export.h"

// Absent from a build without lazy.ld, in which Go has started by itself.
extern void (*const ortshim_go_constructor[])(int argc, char **argv) __attribute__((weak, visibility("hidden")));

// Go's calls of sigaction are linked to this, so it installs no handler. It needs
// none: it does not preempt by signal here, and a fault in it is a crash like any
// other.
int __wrap_sigaction(int signal, const struct sigaction *action, struct sigaction *old) {
  if (old) memset(old, 0, sizeof *old);
  return 0;
}

static bool forked;
static void note_fork(void) { forked = true; }
bool ortshim_forked(void) { return forked; }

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

// Go's threads inherit the mask, in which every signal is blocked by now.
static void start(void) {
  pthread_atfork(NULL, NULL, note_fork);
  struct rlimit files;  // which Go raises
  bool known = getrlimit(RLIMIT_NOFILE, &files) == 0;
  if (ortshim_go_constructor) ortshim_go_constructor[0](1, start_vector());
  ortshim_go_ready();
  if (known) setrlimit(RLIMIT_NOFILE, &files);
}

// A program's leak checker cannot see Go's memory, and would report all that only
// Go points to.
void __lsan_disable(void) __attribute__((weak));
void __lsan_enable(void) __attribute__((weak));

// A handler that is not marked SA_ONSTACK would overrun a goroutine's small
// stack, so signals wait while a thread of the program's runs Go.
void ortshim_enter_go(sigset_t *mask) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, mask);
  if (__lsan_disable) __lsan_disable();
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start);
}

void ortshim_leave_go(const sigset_t *mask) {
  if (__lsan_enable) __lsan_enable();
  pthread_sigmask(SIG_SETMASK, mask, NULL);
}
