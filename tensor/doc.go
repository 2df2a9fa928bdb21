// Package tensor holds and moves data on any device.
//
// A [Buffer] is a range of bytes. A [Tensor] gives such a range an element type
// and a shape, and its views share it. A [Device] says where new ones go. All
// checks and all copy logic are here; a provider only moves bytes.
//
// # Ownership
//
// Each Buffer, Tensor, view and [Lease] holds one reference to its memory, as
// does each call while it runs. Invariant: the memory is released exactly once,
// when the last reference goes, and nothing gains a reference after that. So
// Close may be called in any order, more than once and from any goroutine, and
// use after it gives [ErrClosed]. The one thing that cannot be guarded is a
// slice from [Data] or [Tensor.Bytes], which holds no reference.
//
// The garbage collector never releases memory, since such a slice may still be
// in use. It logs a warning through log/slog for memory that was never closed.
//
// # Copies
//
// A copy checks all its arguments before it writes a byte, works between any
// two devices, and reads the whole source first if the two sides overlap. A copy
// within one device may still be queued when the call returns, but later calls
// see its result. As with slices, callers order a write against other uses of
// the same elements; a packed tensor counts as one element.
package tensor
