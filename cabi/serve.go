//go:build linux

package main

// #include "bridge.h"
import "C"

import (
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/pool"
)

// served is the ORT that we serve. Rt and lib are set once, before anything
// that reads them can be called.
var served struct {
	rt  *ortshim.Runtime
	lib *capi.Library

	sync.Mutex
	config ortshim.Config
}

//export ortshim_go_serve
func ortshim_go_serve(base unsafe.Pointer, options *C.char) C.ortshim_status {
	return export(func() error { return serve(base, C.GoString(options)) })
}

// serve leaves ORT's environment alone unless it has both been joined and there
// are options, so it may be called while ORT holds that environment's lock.
func serve(base unsafe.Pointer, options string) error {
	served.Lock()
	defer served.Unlock()
	config, err := withOptions(served.config, options)
	if err != nil {
		return badArgument(err)
	}
	lib, err := capi.Adopt(base)
	if err != nil {
		return statusError{C.ORTSHIM_ERROR_VERSION, err}
	}
	if served.rt != nil && options == "" {
		return nil
	}
	rt, err := ortshim.Install(config)
	if err != nil {
		return err
	}
	served.config = config
	publishLimit(rt.Stats().Limit)
	if served.rt == nil {
		served.rt, served.lib = rt, lib
		return publish(lib)
	}
	return nil
}

// ortshim_go_find serves the ORT that a Go program would use. If that fails, it
// returns any ORT there is, for the program to use as it would without us.
//
//export ortshim_go_find
func ortshim_go_find() (base unsafe.Pointer) {
	if base = atomic.LoadPointer(&C.ortshim_shared.base); base != nil {
		return base
	}
	status := export(func() error {
		if _, err := ortshim.Install(ortshim.Config{}); err != nil {
			return err
		}
		libs, err := capi.Loaded()
		if err != nil {
			return err
		}
		base = libs[0].Base()
		return serve(base, "")
	})
	if status != C.ORTSHIM_OK {
		return capi.AnyBase()
	}
	return base
}

// ortshim_go_join puts the host pool in place in ORT's environment.
//
//export ortshim_go_join
func ortshim_go_join() C.ortshim_status {
	return export(func() error {
		served.Lock()
		defer served.Unlock()
		if err := served.lib.Join(); err != nil {
			return err
		}
		entries, err := served.rt.ConfigEntries()
		if err != nil {
			return err
		}
		publishLimit(served.rt.Stats().Limit)
		if C.ortshim_shared.env == nil {
			C.ortshim_shared.entries = flatten(entries)
			atomic.StorePointer(&C.ortshim_shared.env, served.lib.Env())
		}
		return nil
	})
}

func flatten(entries map[string]string) **C.char {
	list := (**C.char)(C.calloc(C.size_t(2*len(entries)+1), C.size_t(unsafe.Sizeof(uintptr(0)))))
	texts := unsafe.Slice(list, 2*len(entries))[:0]
	for key, value := range entries {
		texts = append(texts, C.CString(key), C.CString(value))
	}
	return list
}

func publish(lib *capi.Library) error {
	host, err := pool.Host()
	if err != nil {
		return err
	}
	shared := &C.ortshim_shared
	if entry := host.CEntry(); host.Door() == pool.Direct {
		shared.call, shared.context = (*[0]byte)(entry.Call), entry.Context
		shared.alloc, shared.free = C.uintptr_t(entry.Alloc), C.uintptr_t(entry.Free)
		shared.trim, shared.stats = C.uintptr_t(entry.Trim), C.uintptr_t(entry.Stats)
	}
	for i, offset := range counterOffsets {
		shared.counter_words[i] = C.size_t(offset / 8)
	}
	shared.api = (*C.OrtApi)(lib.API())
	atomic.StorePointer(&shared.base, lib.Base())
	return nil
}

func publishLimit(limit uint64) { atomic.StoreUint64((*uint64)(&C.ortshim_shared.limit), limit) }
