package allocator

// #include "refusal.h"
import "C"

import (
	"errors"
	"strings"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/sys/dl"
	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider"
)

// ORT uses a NULL block as if it were real, so a refusal must be thrown. ORT turns the
// exception into a clean error, but only from some places: see stack.go. Anywhere else
// the request is served from a file (spill.go), and the work is stopped, so that its
// next request from a safe place is refused.

// Work is the load or run that a thread is doing.
type Work interface {
	// Refused is told of a block that the work cannot have.
	Refused(p *pool.Pool, size int64, err error)
	// Refusal returns the last of those errors, and whether a retry is likely.
	Refusal() (hopeful bool, err error)
	// Stop makes the work's further requests to the pools fail.
	Stop()
}

// A Policy is asked on the thread that allocates.
type Policy interface {
	// Work returns that thread's, or nil.
	Work() Work
	// Malloc is asked before a large block is taken from the C heap, after [WatchMalloc].
	// If it agrees, Place is told where the block is, or zero if there is none.
	Malloc(size int64) error
	Place(addr uintptr, size int64)
}

var policy Policy

// Follow sets the policy, once, before any other call.
func Follow(p Policy) { policy = p }

func currentWork() Work {
	if policy == nil {
		return nil
	}
	return policy.Work()
}

// throw prepares to throw a refusal.
//
// ORT logs an error for each std::exception from an operator, which would be a false
// alarm if the run is then retried. Any other exception ends the run in silence. That
// also skips each provider's OnRunEnd, so it is only for ORT's own CPU provider, which
// has none.
func throw(r *C.ortshim_refusal, lib *capi.Library, at place, hopeful bool, err error) {
	if hopeful && at.inOwnKernel && lib.OnlyCPU() {
		image := dl.Holding(uintptr(lib.Base))
		defer image.Close()
		allocate, throw, typeOfInt := image.Symbol("__cxa_allocate_exception"), image.Symbol("__cxa_throw"), image.Symbol("_ZTIi")
		if allocate != 0 && throw != 0 && typeOfInt != 0 {
			r.quiet.allocate_exception, r.quiet.throw_exception = (*[0]byte)(vm.Pointer(allocate)), (*[0]byte)(vm.Pointer(throw))
			r.quiet.type_of_int = vm.Pointer(typeOfInt)
			return
		}
	}
	r.loud.throw_error = (*[0]byte)(vm.Pointer(lib.Thrower))
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&r.loud.message)), len(r.loud.message)-1), refusalText(err))
}

const (
	// refusalMark starts the text that the allocator throws. Text is all that
	// survives the trip through ORT, and through any binding.
	refusalMark = "ortshim: bad_alloc: "
	// quietText is what ORT makes of an exception that it does not know.
	quietText = "Encountered unknown exception in Run()"
)

// refusalText marks a pool's error only if more memory would have helped.
func refusalText(err error) string {
	if errors.Is(err, provider.ErrOutOfMemory) {
		return refusalMark + err.Error()
	}
	return "ortshim: " + err.Error()
}

// Explain adds the text of a refusal to the error that it caused, unless that has it.
// It returns err if either is nil.
func Explain(err, refusal error) error {
	if err == nil || refusal == nil || strings.Contains(err.Error(), refusalMark) {
		return err
	}
	if text := err.Error(); strings.Contains(text, quietText) {
		return &refusalError{err, strings.Replace(text, quietText, refusalText(refusal), 1), refusal}
	}
	return &refusalError{err, err.Error() + ": " + refusalText(refusal), refusal}
}

// Classify makes an error from ORT that a refused allocation caused match
// [provider.ErrOutOfMemory], and [pool.ErrOverLimit] if a limit refused it. It
// returns any other error unchanged.
func Classify(err error) error {
	if err == nil || errors.Is(err, provider.ErrOutOfMemory) {
		return err
	}
	_, cause, refused := strings.Cut(err.Error(), refusalMark)
	switch {
	case !refused:
		return err
	case strings.Contains(cause, pool.ErrOverLimit.Error()):
		return &refusalError{err, err.Error(), errors.Join(provider.ErrOutOfMemory, pool.ErrOverLimit)}
	}
	return &refusalError{err, err.Error(), provider.ErrOutOfMemory}
}

// A refusalError is ORT's error, and matches the refusal behind it too.
type refusalError struct {
	reported error
	text     string
	refusal  error
}

func (e *refusalError) Error() string { return e.text }

func (e *refusalError) Unwrap() []error { return []error{e.reported, e.refusal} }
