package allocator

import (
	"errors"
	"strings"

	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider"
)

// refusalMark starts the text that the allocator throws. Text is all that
// survives the trip through ORT, and through any binding.
const refusalMark = "ortshim: bad_alloc: "

// refusalText marks a pool's error only if more memory would have helped.
func refusalText(err error) string {
	if errors.Is(err, provider.ErrOutOfMemory) {
		return refusalMark + err.Error()
	}
	return "ortshim: " + err.Error()
}

// Classify makes an error from ORT that a refused allocation caused match
// [provider.ErrOutOfMemory], and [pool.ErrOverLimit] if a limit refused it. It
// returns any other error unchanged.
func Classify(err error) error {
	if err == nil || errors.Is(err, provider.ErrOutOfMemory) {
		return err
	}
	_, cause, refused := strings.Cut(err.Error(), refusalMark)
	if !refused {
		return err
	}
	return &refusalError{err, strings.Contains(cause, pool.ErrOverLimit.Error())}
}

type refusalError struct {
	error
	overLimit bool
}

func (e *refusalError) Unwrap() error { return e.error }

func (e *refusalError) Is(target error) bool {
	return target == provider.ErrOutOfMemory || e.overLimit && target == pool.ErrOverLimit
}
