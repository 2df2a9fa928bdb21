package capi

// #include "abi_hooks.h"
import "C"

import (
	"slices"
	"unsafe"
)

// HostPlugin names ortshim's own provider for the host, which only supplies memory.
const HostPlugin = "OrtshimExecutionProvider"

// OnlyCPU reports whether sessions can be using no provider but ORT's own for the CPU:
// the build has no other that runs operators here, and no plugin that does is registered.
func (l *Library) OnlyCPU() bool {
	other := func(name *C.char) bool {
		return !slices.Contains([]string{"CPUExecutionProvider", "AzureExecutionProvider", HostPlugin}, C.GoString(name))
	}
	var (
		names **C.char
		count C.int
	)
	if l.check(C.ortshim_GetAvailableProviders(l.api, &names, &count)) != nil {
		return false
	}
	builtIn := slices.ContainsFunc(unsafe.Slice(names, count), other)
	if l.check(C.ortshim_ReleaseAvailableProviders(l.api, names, count)) != nil || builtIn {
		return false
	}

	env, err := l.borrowEnv()
	if err != nil {
		return false
	}
	defer C.ortshim_ReleaseEnv(l.api, env)
	var (
		devices **C.OrtEpDevice
		found   C.size_t
	)
	return l.check(C.ortshim_GetEpDevices(l.api, env, &devices, &found)) == nil &&
		!slices.ContainsFunc(unsafe.Slice(devices, found), func(d *C.OrtEpDevice) bool { return other(C.ortshim_EpDevice_EpName(l.api, d)) })
}
