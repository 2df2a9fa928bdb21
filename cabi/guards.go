//go:build linux

package main

// #include "bridge.h"
import "C"

import (
	"context"
	"errors"
	"os"
	"sync"

	"github.com/ortshim/go-ortshim/ortshim"
)

// guards has an *ortshim.Guard for each *C.OrtSession that the stand-in created.
var guards sync.Map

// attempt adapts a piece of work for a guard. It runs on the caller's thread.
func attempt(work *C.ortshim_work) func() error {
	return func() error {
		if message := C.ortshim_attempt(work); message != nil {
			return errors.New(C.GoString(message))
		}
		return nil
	}
}

// ortshim_go_load does work that loads the file at path, or else size bytes, and
// leaves a session in out.
//
//export ortshim_go_load
func ortshim_go_load(work *C.ortshim_work, path *C.char, size C.size_t, out **C.OrtSession) C.ortshim_status {
	return export(func() error {
		name, need := "model", int64(size)
		if info, err := os.Stat(C.GoString(path)); err == nil { // a bad path is ORT's to report
			name, need = info.Name(), info.Size()
		}
		guard, err := served.rt.NewGuard(ortshim.WithName(name))
		if err != nil {
			return err
		}
		if err := guard.Load(context.Background(), need, attempt(work)); err != nil {
			return errors.Join(err, guard.Close())
		}
		guards.Store(*out, guard)
		return nil
	})
}

//export ortshim_go_run
func ortshim_go_run(work *C.ortshim_work, session *C.OrtSession, size C.size_t) C.ortshim_status {
	return export(func() error {
		guard, ok := guards.Load(session)
		if !ok { // it was made some other way, such as by the model editor
			return attempt(work)()
		}
		return guard.(*ortshim.Guard).Do(context.Background(), int64(size), attempt(work))
	})
}

//export ortshim_go_forget
func ortshim_go_forget(session *C.OrtSession) C.ortshim_status {
	return export(func() error {
		if guard, ok := guards.LoadAndDelete(session); ok {
			return guard.(*ortshim.Guard).Close()
		}
		return nil
	})
}
