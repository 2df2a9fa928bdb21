package main

/*
#include <signal.h>

static sigset_t ignored, blocked;

// This runs before the Go runtime, which takes over nearly every signal.
__attribute__((constructor)) static void save_signals(void) {
	sigprocmask(SIG_SETMASK, 0, &blocked);
	for (int s = 1; s < NSIG; s++) {
		struct sigaction action;
		if (sigaction(s, 0, &action) == 0 && action.sa_handler == SIG_IGN) sigaddset(&ignored, s);
	}
}

static void restore_signals(void) {
	for (int s = 1; s < NSIG; s++) {
		if (sigismember(&ignored, s) == 1) signal(s, SIG_IGN);
	}
	sigprocmask(SIG_SETMASK, &blocked, 0);
}
*/
import "C"

import (
	"io/fs"
	"os"
	"runtime"
	"syscall"
)

// become replaces the process with a program, which starts with the signals
// ignored and blocked that the command started with.
func become(program string, args []string) error {
	runtime.LockOSThread() // the mask is the thread's
	C.restore_signals()
	return syscall.Exec(program, args, os.Environ())
}

// ownsProcess reports whether running a file would leave the process's identity as
// it is, which a set-user-ID or set-group-ID file may not.
func ownsProcess(file fs.FileInfo) bool {
	owner := file.Sys().(*syscall.Stat_t)
	return (file.Mode()&fs.ModeSetuid == 0 || int(owner.Uid) == os.Getuid()) && (file.Mode()&fs.ModeSetgid == 0 || int(owner.Gid) == os.Getgid())
}
