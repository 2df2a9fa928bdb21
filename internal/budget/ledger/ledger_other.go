//go:build !linux

package ledger

import (
	"errors"
	"time"
)

var start = time.Now()

// Now returns the time by a clock that never jumps.
func Now() int64 { return int64(time.Since(start)) + 1 }

// Folder returns nothing of use.
func Folder() string { return "" }

// A Ledger needs Linux, so none of its methods is ever called.
type Ledger struct{}

// Open always fails.
func Open(_, _ string, _ func()) (*Ledger, error) { return nil, errors.New("that needs Linux") }

func (*Ledger) Write(Entry) error { return errors.ErrUnsupported }
func (*Ledger) Read() []Neighbour { return nil }
func (*Ledger) Intact() bool      { return false }
func (*Ledger) Ring(int)          {}
func (*Ledger) Close()            {}
