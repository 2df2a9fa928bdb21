// Package memoryinfo names the places where a tensor can live, in the
// vocabulary of ONNX Runtime's OrtMemoryInfo.
//
// Invariant: every way of spelling one place gives the same Info, so == is
// equality and an Info can key a map.
package memoryinfo

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// ErrNotImplemented reports a kind of memory that ortshim does not know.
var ErrNotImplemented = errors.New("not implemented")

// A Kind is a family of memory.
type Kind uint8

// The kinds of memory.
const (
	CPU        Kind = iota // pageable host memory
	CUDAPinned             // page-locked host memory that NVIDIA GPUs can reach
	CUDA                   // an NVIDIA GPU's own memory
	Metal                  // shared-storage buffers of an Apple GPU
	Neuron                 // an AWS NeuronCore's own memory
)

// A DeviceType is an OrtMemoryInfoDeviceType.
type DeviceType int

// The device types in use, with ORT's values.
const (
	DeviceCPU DeviceType = 0
	DeviceGPU DeviceType = 1
	DeviceNPU DeviceType = 3
)

// A MemType is an OrtMemType: the side on which a device's kernel wants a
// tensor.
type MemType int

// The memory types, with ORT's values.
const (
	MemDefault   MemType = 0  // the device's own memory
	MemCPUOutput MemType = -1 // host memory that the device writes
	MemCPUInput  MemType = -2 // host memory that the device's kernel reads on the CPU
)

// PCI vendor identifiers. ORT tells devices of one type apart by these.
const (
	vendorNVIDIA = 0x10DE
	vendorApple  = 0x106B
	vendorAmazon = 0x1D0F
)

var kinds = [...]struct {
	name           string
	device         DeviceType
	vendor         uint32
	memType        MemType
	hostAccessible bool
}{
	CPU:        {"Cpu", DeviceCPU, 0, MemDefault, true},
	CUDAPinned: {"CudaPinned", DeviceGPU, vendorNVIDIA, MemCPUOutput, true},
	CUDA:       {"Cuda", DeviceGPU, vendorNVIDIA, MemDefault, false},
	Metal:      {"Metal", DeviceGPU, vendorApple, MemDefault, true},
	Neuron:     {"Neuron", DeviceNPU, vendorAmazon, MemDefault, false},
}

// Kinds returns every kind of memory.
func Kinds() []Kind { return []Kind{CPU, CUDAPinned, CUDA, Metal, Neuron} }

// String returns ORT's name for the kind.
func (k Kind) String() string {
	if int(k) >= len(kinds) {
		return "Kind(" + strconv.Itoa(int(k)) + ")"
	}
	return kinds[k].name
}

// An Info is one kind of memory on one device. The zero Info is [Host].
type Info struct {
	kind Kind
	id   int32
}

// Host is ordinary host memory.
var Host = Info{}

// New returns the memory of the given kind on device number id.
func New(kind Kind, id int) (Info, error) {
	switch {
	case int(kind) >= len(kinds):
		return Info{}, unknown(kind.String())
	case id < 0 || id > math.MaxInt16: // OrtDevice holds 16 bits
		return Info{}, fmt.Errorf("%s device number %d is outside 0 to %d", kind, id, math.MaxInt16)
	case kind == CPU && id != 0:
		return Info{}, fmt.Errorf("%s has only device number 0, not %d", kind, id)
	}
	return Info{kind, int32(id)}, nil
}

// FromORT returns the memory that an OrtMemoryInfo with these fields stands
// for.
//
// A device's name with a CPU memory type means host memory, as it does to the
// CUDA execution provider: "Cuda" is CudaPinned with MemCPUOutput and Cpu with
// MemCPUInput.
func FromORT(name string, id int, memType MemType) (Info, error) {
	kind, err := kindNamed(name)
	switch {
	case err != nil:
		return Info{}, err
	case memType < MemCPUInput || memType > MemDefault:
		return Info{}, fmt.Errorf("%s has unknown memory type %d", kind, memType)
	case kind == CUDA && memType == MemCPUOutput:
		kind = CUDAPinned
	case kind == CPU, kind != CUDAPinned && memType != MemDefault:
		return Host, nil
	}
	return New(kind, id)
}

// Kind returns the family of the memory.
func (i Info) Kind() Kind { return i.kind }

// Name returns ORT's name for the memory, such as "CudaPinned".
func (i Info) Name() string { return kinds[i.kind].name }

// ID returns the device's number among those of its kind.
func (i Info) ID() int { return int(i.id) }

// DeviceType returns the type of device that owns the memory. It says nothing
// of access: CudaPinned belongs to a GPU. See [Info.HostAccessible].
func (i Info) DeviceType() DeviceType { return kinds[i.kind].device }

// Vendor returns the device's PCI vendor identifier, or 0 for the host.
func (i Info) Vendor() uint32 { return kinds[i.kind].vendor }

// MemType returns the memory type that ORT reports for the memory.
func (i Info) MemType() MemType { return kinds[i.kind].memType }

// HostAccessible reports whether the CPU may dereference the memory.
func (i Info) HostAccessible() bool { return kinds[i.kind].hostAccessible }

// String returns the form that [Parse] reads, such as "cpu" or "cuda:1".
func (i Info) String() string {
	name := strings.ToLower(i.Name())
	if i.kind == CPU {
		return name
	}
	return name + ":" + strconv.Itoa(i.ID())
}
