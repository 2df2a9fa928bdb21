package capi

// #include "abi_core.h"
import "C"

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/ortshim/go-ortshim/memoryinfo"
)

// A MemoryInfo is an OrtMemoryInfo.
type MemoryInfo = *C.OrtMemoryInfo

// MemoryInfo returns ORT's form of info. The Library owns it.
func (l *Library) MemoryInfo(info memoryinfo.Info) (MemoryInfo, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if known := l.infos[info]; known != nil {
		return known, nil
	}
	var memory C.OrtDeviceMemoryType = C.OrtDeviceMemoryType_DEFAULT
	if info.MemType() == memoryinfo.MemCPUOutput {
		memory = C.OrtDeviceMemoryType_HOST_ACCESSIBLE
	}
	// Alignment is part of a device's identity: with any but zero, sessions
	// silently pass our allocator by.
	const alignment = 0
	name := C.CString(info.Name()) // kept, since ORT does not promise to copy it
	var created MemoryInfo
	err := l.check(C.ortshim_CreateMemoryInfo_V2(l.api, name, C.OrtMemoryInfoDeviceType(info.DeviceType()),
		C.uint32_t(info.Vendor()), C.int32_t(info.ID()), memory, alignment, C.OrtDeviceAllocator, &created))
	if err != nil {
		C.free(unsafe.Pointer(name))
		return nil, fmt.Errorf("describe %s to ONNX Runtime: %w", info, err)
	}
	l.infos[info] = created
	return created, nil
}

// Describe returns the memory that any OrtMemoryInfo stands for.
func (l *Library) Describe(info MemoryInfo) (memoryinfo.Info, error) {
	var (
		name    *C.char
		id      C.int
		memType C.OrtMemType
	)
	err := errors.Join(
		l.check(C.ortshim_MemoryInfoGetName(l.api, info, &name)),
		l.check(C.ortshim_MemoryInfoGetId(l.api, info, &id)),
		l.check(C.ortshim_MemoryInfoGetMemType(l.api, info, &memType)))
	if err != nil {
		return memoryinfo.Info{}, err
	}
	return memoryinfo.FromORT(C.GoString(name), int(id), memoryinfo.MemType(memType))
}
