// Living in someone else's process: signals and forks.

#include "shim.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <time.h>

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
  const int awaited[] = {SIGTERM, SIGCHLD, SIGPROF, SIGURG, SIGRTMIN};
  for (size_t i = 0; i < COUNT(awaited); i++) sigaddset(&blocked, awaited[i]);
  sigprocmask(SIG_BLOCK, &blocked, NULL);
  signal(SIGPIPE, SIG_IGN);
  read_state(&before);
  before.files.rlim_cur = 200;
  CHECK(setrlimit(RLIMIT_NOFILE, &before.files) == 0);

  start(NULL);
  read_state(&after);
  CHECK(memcmp(&before, &after, sizeof before) == 0);
  for (size_t i = 0; i < COUNT(awaited); i++) {
    kill(getpid(), awaited[i]);  // fatal, or lost, if a thread of Go's takes it
    usleep(10000);
    CHECK(sigtimedwait(&blocked, NULL, &(struct timespec){5}) == awaited[i]);
  }
}

static volatile sig_atomic_t handled;

static void greedy_handler(int signal) {
  volatile char stack[64 << 10];
  for (size_t i = 0; i < sizeof stack; i += 64) stack[i] = 1;
  handled++;
}

// Each of these comes into Go by another path.
static void a_handler_never_runs_on_a_goroutine_stack(void) {
  start("limit=16MiB");
  OrtSession *session = load_on_pool(UNET);
  OrtMemoryInfo *host;
  OrtAllocator *allocator;
  ORT(CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &host));
  OK(ortshim_get_allocator(shim, host, &allocator));
  signal(SIGUSR1, greedy_handler);
  timer_t timer;
  CHECK(timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1}, &timer) == 0);
  CHECK(timer_settime(timer, 0, &(struct itimerspec){{0, 1000000}, {0, 1000000}}, NULL) == 0);
  while (handled < 1500) {
    check_refused(session, 512, "over the limit");
    for (int i = 0; i < 100; i++) {
      OrtKeyValuePairs *pairs;
      ORT(AllocatorGetStats(allocator, &pairs));
      api->ReleaseKeyValuePairs(pairs);
      allocator->Free(allocator, allocator->Alloc(allocator, 64));
      CHECK(stats().failures > 0);
    }
  }
  timer_delete(timer);
  api->ReleaseMemoryInfo(host);
  api->ReleaseSession(session);
}

static void nor_does_it_behind_the_ordinary_door(void) {
  setenv("ORTSHIM_DOOR", "ordinary", 1);
  a_handler_never_runs_on_a_goroutine_stack();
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
  check_refused(own, 1024, "over the limit of 64");

  char *block;
  OK(ortshim_alloc(shim, "cpu", 16 * MiB, (void **)&block));
  OK(ortshim_copy(shim, "cpu", block, "cpu", "word", 5));
  CHECK(strcmp(block, "word") == 0);
  OK(ortshim_free(shim, "cpu", block));
  FAILS(ortshim_free(shim, "cpu", block), ARGUMENT, "not a live block");
  while (stats().committed > 8 * MiB) usleep(1000);  // idle memory goes back by itself
  OK(ortshim_trim(shim, NULL));

  OK(ortshim_open(OrtGetApiBase(), "limit=1GiB", &shim));
  run_unet(own, 1024);
  api->ReleaseSession(inherited);
  FAILS(ortshim_alloc(shim, "cuda:0", 1, (void **)&block), FORKED, "does not survive a fork");
  OK(ortshim_alloc(shim, "neuron:0", 1, (void **)&block));  // which the parent had not started
}

static void fork_again(void) {
  CHECK(run_unet(inherited, 32) == answer);
  usleep(200000);
  in_child(be_a_worker, _exit);
}

static void a_forked_child_has_what_its_parent_has(void) {
  start("limit=64MiB,idle_window=20ms");
  inherited = load_on_pool(UNET);
  answer = run_unet(inherited, 32);
  CHECK(stats_of("cuda:0").in_use == 0);
  while (stats().committed > 8 * MiB) usleep(1000);
  usleep(100000);  // the sanitiser's own locks are not safe across a fork, so let threads settle
  in_child(be_a_worker, _exit);
  in_child(fork_again, _exit);
  CHECK(run_unet(inherited, 32) == answer && stats().limit == 64 * MiB);
  api->ReleaseSession(inherited);
}

static void so_has_one_behind_the_ordinary_door(void) {
  setenv("ORTSHIM_DOOR", "ordinary", 1);
  a_forked_child_has_what_its_parent_has();
}

static pthread_t forker;
static pthread_barrier_t restarted;

static void *use_go(void *unused) {
  for (int i = 0; i < 20000; i++) FAILS(ortshim_open(OrtGetApiBase(), "limit=lots", &shim), ARGUMENT, "lots");
  return NULL;
}

static void *outlive_the_forker(void *unused) {
  pthread_t next;
  CHECK(stats().allocs == 0);
  pthread_barrier_wait(&restarted);
  CHECK(pthread_join(forker, NULL) == 0);
  CHECK(pthread_create(&next, NULL, use_go, NULL) == 0 && pthread_join(next, NULL) == 0);
  _exit(0);
}

static void *fork_and_end(void *unused) {
  CHECK(stats().allocs == 0);
  usleep(100000);
  pid_t child = fork();
  if (child == 0) {
    pthread_t other;
    alarm(30);
    forker = pthread_self();
    pthread_barrier_init(&restarted, NULL, 2);
    CHECK(pthread_create(&other, NULL, outlive_the_forker, NULL) == 0);
    pthread_barrier_wait(&restarted);
    return NULL;  // which must not hand the parent's idea of this thread to the new runtime
  }
  int status;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
  return NULL;
}

static void the_thread_that_forked_may_end(void) {
  start(NULL);
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, fork_and_end, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

// The library is linked, so it has taken the place of these two.
static void dlsym_and_getenv_work_as_before(void) {
  CHECK(dlsym(RTLD_NEXT, "ortshim_open") == ortshim_open);  // it follows the program, but not itself
  CHECK(dlsym(RTLD_DEFAULT, "no_such_symbol") == NULL && dlerror());
  setenv("AB", "=1", 1);
  CHECK(strcmp(getenv("AB"), "=1") == 0 && !getenv("A") && !getenv("ABC") && !getenv(""));
  clearenv();
  CHECK(!getenv("AB") && process_status("Threads:") == 1);
}

int main(int argc, char **argv) {
  // Nothing starts until it is used, so each test, though a forked child, has it all.
  CHECK(process_status("Threads:") == 1);
  const test tests[] = {
      TEST(the_process_is_left_as_it_was),
      TEST(a_handler_never_runs_on_a_goroutine_stack),
      TEST(nor_does_it_behind_the_ordinary_door),
      TEST(a_forked_child_has_what_its_parent_has),
      TEST(so_has_one_behind_the_ordinary_door),
      TEST(the_thread_that_forked_may_end),
      TEST(dlsym_and_getenv_work_as_before),
  };
  return run_tests(tests, COUNT(tests), argv[1]);
}
