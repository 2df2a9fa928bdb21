//go:build linux

// What `ortshim exec` has to say when the program ends. The command has replaced
// itself with the program by then, so it leaves word in the environment:
//
//   ORTSHIM_EXEC     "PID:PATH": the program, and a file that exists until it or
//                    one of its descendants reaches ortshim. PATH may be empty.
//   ORTSHIM_SUMMARY  "text" or "json"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "_cgo_export.h"

static bool reached;

// Returns false if the file had already gone.
static bool remove_marker(void) {
  const char *word = getenv("ORTSHIM_EXEC"), *colon = word ? strchr(word, ':') : NULL;
  return colon && (!colon[1] || unlink(colon + 1) == 0);
}

void ortshim_reached(void) {
  if (!__atomic_exchange_n(&reached, true, __ATOMIC_RELAXED)) remove_marker();
}

static bool is_program(void) {
  const char *word = getenv("ORTSHIM_EXEC");
  return word && atol(word) == getpid();
}

__attribute__((destructor)) static void report(void) {
  char *format = getenv("ORTSHIM_SUMMARY");
  if (format && ORTSHIM_SHARED(base) && !ortshim_forked()) ORTSHIM_IN_GO(ortshim_go_summarize(format));
  if (!reached && is_program() && remove_marker()) {
    fputs("ortshim: the program never reached ortshim. If it opens ONNX Runtime by path, give it the path of "
          "libortshim.so instead. If ONNX Runtime is linked statically, as in Python, use the ortshim package.\n",
          stderr);
  }
}
