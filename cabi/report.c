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

// Returns false if the file had already gone.
static bool remove_marker(void) {
  const char *word = getenv("ORTSHIM_EXEC"), *colon = word ? strchr(word, ':') : NULL;
  return colon && (!colon[1] || unlink(colon + 1) == 0);
}

void ortshim_reached(void) { remove_marker(); }

static bool is_program(void) {
  const char *word = getenv("ORTSHIM_EXEC");
  return word && atol(word) == getpid();
}

__attribute__((destructor)) static void report(void) {
  char *format = getenv("ORTSHIM_SUMMARY");
  if (format && ortshim_started()) ortshim_go_summarize(format);
  if (is_program() && !ortshim_started() && remove_marker()) {
    fputs("ortshim: neither the program nor its descendants used an ONNX Runtime that exec can see. "
          "If it clears its children's environment, put `ortshim exec --` before their commands.\n",
          stderr);
  }
}
