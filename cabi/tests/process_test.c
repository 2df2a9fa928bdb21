// Living in someone else's process: signals and forks.

#include <signal.h>
#include <sys/resource.h>
#include <sys/time.h>

#include "shim.h"

typedef struct {
  struct {
    void (*handler)(int);
    int flags, blocked;
  } signals[32];
  struct rlimit files;
} process_state;

static void read_state(process_state *state) {
  sigset_t mask;
  sigprocmask(SIG_SETMASK, NULL, &mask);
  for (int signal = 1; signal < 32; signal++) {
    struct sigaction action;
    sigaction(signal, NULL, &action);
    state->signals[signal].handler = action.sa_handler;
    state->signals[signal].flags = action.sa_flags;
    state->signals[signal].blocked = sigismember(&mask, signal);
  }
  getrlimit(RLIMIT_NOFILE, &state->files);
}

static void the_process_is_left_as_it_was(void) {
  static process_state before, after;
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGCHLD);
  sigaddset(&blocked, SIGTERM);
  sigprocmask(SIG_BLOCK, &blocked, NULL);
  signal(SIGPIPE, SIG_IGN);
  read_state(&before);
  before.files.rlim_cur = 200;
  CHECK(setrlimit(RLIMIT_NOFILE, &before.files) == 0);

  start(NULL);
  read_state(&after);
  CHECK(memcmp(&before, &after, sizeof before) == 0);
  int signal;
  kill(getpid(), SIGTERM);  // fatal if a thread of Go's takes it
  CHECK(sigwait(&blocked, &signal) == 0 && signal == SIGTERM);
}

static volatile sig_atomic_t handled;

static void greedy_handler(int signal) {
  volatile char stack[64 << 10];
  for (size_t i = 0; i < sizeof stack; i += 64) stack[i] = 1;
  handled++;
}

static void a_handler_never_runs_on_a_goroutine_stack(void) {
  start(NULL);
  signal(SIGVTALRM, greedy_handler);
  setitimer(ITIMER_VIRTUAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
  while (handled < 50) CHECK(stats().allocs == 0);
}

static OrtSession *inherited;
static uint64_t answer;

static void be_a_worker(void) {
  uint64_t allocs = stats().allocs;
  OK(ortshim_open(OrtGetApiBase(), NULL, &shim));
  OK(ortshim_register(shim, env));
  OrtSession *own = load_on_pool(UNET);
  for (int i = 0; i < 100; i++) CHECK(run_unet(i % 2 ? own : inherited, 32) == answer);
  CHECK(stats().allocs > allocs && stats().limit == 64 * MiB);
  check_refused(own, 1024, "over the limit");

  char *block;
  OK(ortshim_alloc(shim, "cpu", 16 * MiB, (void **)&block));
  OK(ortshim_copy(shim, "cpu", block, "cpu", "word", 5));
  CHECK(strcmp(block, "word") == 0);
  OK(ortshim_free(shim, "cpu", block));
  FAILS(ortshim_free(shim, "cpu", block), ARGUMENT, "not live");
  while (stats().committed > 8 * MiB) usleep(1000);  // idle memory goes back by itself
  OK(ortshim_trim(shim, NULL));

  FAILS(ortshim_open(OrtGetApiBase(), "limit=1GiB", &shim), FORKED, "before the fork");
  FAILS(ortshim_alloc(shim, "cuda:0", 1, (void **)&block), FORKED, "only the host pool");
}

static void a_forked_child_has_the_host_pool(void) {
  start("limit=64MiB,idle_window=20ms");
  inherited = load_on_pool(UNET);
  answer = run_unet(inherited, 32);
  while (stats().committed > 8 * MiB) usleep(1000);
  usleep(100000);  // the sanitiser's own locks are not safe across a fork, so let threads settle
  in_child(be_a_worker, _exit);
  CHECK(run_unet(inherited, 32) == answer);
  api->ReleaseSession(inherited);
}

static void be_refused(void) { FAILS(ortshim_trim(shim, NULL), FORKED, "ordinary door"); }

static void a_child_behind_the_ordinary_door_is_refused(void) {
  setenv("ORTSHIM_DOOR", "ordinary", 1);
  start(NULL);
  in_child(be_refused, _exit);
}

int main(int argc, char **argv) {
  // Nothing starts until it is used, so each test, though a forked child, has it all.
  CHECK(process_status("Threads:") == 1);
  const test tests[] = {
      TEST(the_process_is_left_as_it_was),
      TEST(a_handler_never_runs_on_a_goroutine_stack),
      TEST(a_forked_child_has_the_host_pool),
      TEST(a_child_behind_the_ordinary_door_is_refused),
  };
  return run_tests(tests, COUNT(tests), argv[1]);
}
