package tensor

import "errors"

// Errors that the package's own wrap. Allocation adds provider.ErrOutOfMemory
// and provider.ErrUnsupported.
var (
	// ErrClosed reports the use of a closed or nil tensor or buffer.
	ErrClosed = errors.New("closed")
	// ErrType reports an element type that does not suit the operation.
	ErrType = errors.New("wrong element type")
	// ErrShape reports a shape that is invalid, or does not match another.
	ErrShape = errors.New("bad shape")
	// ErrRange reports a size, offset, index or axis that does not fit.
	ErrRange = errors.New("out of range")
	// ErrAlignment reports an offset or length that would split an element.
	ErrAlignment = errors.New("not aligned to the element")
	// ErrOverlap reports strides that could write one element twice.
	ErrOverlap = errors.New("destination overlaps itself")
	// ErrNotContiguous reports a view whose elements are not in row-major order.
	ErrNotContiguous = errors.New("not contiguous")
	// ErrNotHostAccessible reports direct access to memory that the CPU cannot
	// reach.
	ErrNotHostAccessible = errors.New("the host cannot reach the memory")
)
