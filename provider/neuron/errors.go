package neuron

import (
	"errors"
	"fmt"

	"github.com/ortshim/go-ortshim/provider"
)

var (
	// ErrUnavailable reports that libnrt is missing or too old, or that a core is
	// missing or taken.
	ErrUnavailable = errors.New("unavailable")
	// ErrClosed reports the use of a closed tensor or model.
	ErrClosed = errors.New("closed")
	// ErrRange reports a size, offset or address that does not fit.
	ErrRange = errors.New("out of range")
	// ErrMismatch reports a tensor of the wrong name, type, size or core.
	ErrMismatch = errors.New("wrong tensor")
)

// An Error is a failed call into libnrt. It wraps its Status, so
// errors.Is(err, neuron.StatusTimeout) works.
type Error struct {
	Call   string // such as "nrt_load"
	Status Status
}

func (e *Error) Error() string { return e.Call + ": " + e.Status.Error() }

func (e *Error) Unwrap() error { return e.Status }

// A Status is an NRT_STATUS other than success.
type Status uint32 //nolint:errname // libnrt's word for it, as with syscall.Errno

// The statuses.
//
//nolint:errname // codes to compare with, as syscall's are
const (
	StatusFailure           Status = 1
	StatusInvalid           Status = 2
	StatusInvalidHandle     Status = 3
	StatusResource          Status = 4
	StatusTimeout           Status = 5
	StatusHardware          Status = 6
	StatusQueueFull         Status = 7
	StatusNotEnoughCores    Status = 9
	StatusNEFFVersion       Status = 10
	StatusHostMemory        Status = 11
	StatusUninitialized     Status = 13
	StatusClosed            Status = 14
	StatusQueueEmpty        Status = 15
	StatusUnrecoverable     Status = 101
	StatusBadInput          Status = 1002
	StatusNumerical         Status = 1003
	StatusCompletedBadly    Status = 1004
	StatusCoreBusy          Status = 1005
	StatusOutOfBounds       Status = 1006
	StatusCollectivePending Status = 1100
	StatusCollectiveFault   Status = 1200
	StatusMemoryFault       Status = 1201
	StatusCoreFault         Status = 1202
	StatusDMAAbort          Status = 1203
	StatusQueueOverflow     Status = 1204
	StatusRepairableMemory  Status = 1205
	StatusNetworkProxy      Status = 1206
)

var statuses = map[Status]struct{ name, meaning string }{
	StatusFailure:           {"NRT_FAILURE", "libnrt's log has the cause"},
	StatusInvalid:           {"NRT_INVALID", "a bad argument or file"},
	StatusInvalidHandle:     {"NRT_INVALID_HANDLE", "libnrt does not know the object"},
	StatusResource:          {"NRT_RESOURCE", "out of memory"},
	StatusTimeout:           {"NRT_TIMEOUT", "the device took too long"},
	StatusHardware:          {"NRT_HW_ERROR", "a hardware fault"},
	StatusQueueFull:         {"NRT_QUEUE_FULL", "too many executions are waiting"},
	StatusNotEnoughCores:    {"NRT_LOAD_NOT_ENOUGH_NC", "the model needs more cores than the process has"},
	StatusNEFFVersion:       {"NRT_UNSUPPORTED_NEFF_VERSION", "compile the model with the SDK release of this libnrt"},
	StatusHostMemory:        {"NRT_FAIL_HOST_MEM_ALLOC", "out of host memory"},
	StatusUninitialized:     {"NRT_UNINITIALIZED", "libnrt has not started"},
	StatusClosed:            {"NRT_CLOSED", "other code in the process has closed libnrt"},
	StatusQueueEmpty:        {"NRT_QUEUE_EMPTY", "no execution is waiting"},
	StatusUnrecoverable:     {"NRT_EXEC_UNIT_UNRECOVERABLE", "the core can take no more work"},
	StatusBadInput:          {"NRT_EXEC_BAD_INPUT", "the tensors do not suit the model"},
	StatusNumerical:         {"NRT_EXEC_COMPLETED_WITH_NUM_ERR", "the model produced a NaN"},
	StatusCompletedBadly:    {"NRT_EXEC_COMPLETED_WITH_ERR", "the outputs are not to be trusted"},
	StatusCoreBusy:          {"NRT_EXEC_NC_BUSY", "the core is busy with other work"},
	StatusOutOfBounds:       {"NRT_EXEC_OOB", "the model indexed outside a tensor"},
	StatusCollectivePending: {"NRT_COLL_PENDING", "a collective operation has not finished"},
	StatusCollectiveFault:   {"NRT_EXEC_HW_ERR_COLLECTIVES", "a collective operation hung"},
	StatusMemoryFault:       {"NRT_EXEC_HW_ERR_HBM_UE", "an uncorrectable fault in device memory"},
	StatusCoreFault:         {"NRT_EXEC_HW_ERR_NC_UE", "an uncorrectable fault in the core"},
	StatusDMAAbort:          {"NRT_EXEC_HW_ERR_DMA_ABORT", "a transfer was aborted"},
	StatusQueueOverflow:     {"NRT_EXEC_SW_NQ_OVERFLOW", "the notification queue overflowed"},
	StatusRepairableMemory:  {"NRT_EXEC_HW_ERR_REPAIRABLE_HBM_UE", "a repairable fault in device memory"},
	StatusNetworkProxy:      {"NRT_NETWORK_PROXY_FAILURE", "the network proxy failed"},
}

// Error returns libnrt's name for the status, and what it means.
func (s Status) Error() string {
	if known, ok := statuses[s]; ok {
		return known.name + " (" + known.meaning + ")"
	}
	return fmt.Sprintf("unknown status %d", uint32(s))
}

// Is makes exhaustion match [provider.ErrOutOfMemory].
func (s Status) Is(target error) bool {
	return target == provider.ErrOutOfMemory && (s == StatusResource || s == StatusHostMemory)
}
