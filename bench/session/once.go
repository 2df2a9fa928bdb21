package main

// #include <stdint.h>
// static void run_once(uintptr_t run) { ((uintptr_t(*)(uintptr_t))run)(1); }
import "C"

// runOnce is the least that any Go binding can pay for a run: one bare crossing.
func runOnce(run uintptr) { C.run_once(C.uintptr_t(run)) }
