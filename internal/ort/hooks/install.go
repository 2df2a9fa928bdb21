package hooks

/*
#include "abi_hooks.h"
#include "thunks.h"

static inline uintptr_t ortshim_table_from(uintptr_t getter) { return ((uintptr_t(*)(void))getter)(); }
*/
import "C"

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/sys/dl"
	"github.com/ortshim/go-ortshim/internal/sys/fork"
	"github.com/ortshim/go-ortshim/internal/sys/vm"
)

// ORT's main table has slots that return further tables. The C tests call each of
// these through ORT's own header.
const (
	mainTable    = 0
	editorTable  = 291
	packageTable = 427
)

// A slot is a place in one of those tables, and what we do there.
type slot struct {
	table, index int
	hook         hook
}

// Those that end an object's life come first. A call may pass through a table
// while it is being changed, and must not begin what nothing will end.
var slots = []slot{
	{mainTable, C.ORTSHIM_SLOT_ReleaseSession, releaseSession},
	{mainTable, C.ORTSHIM_SLOT_ReleaseIoBinding, releaseBinding},
	{mainTable, C.ORTSHIM_SLOT_ReleaseRunOptions, forgetFlag(true)},
	{mainTable, C.ORTSHIM_SLOT_RunOptionsUnsetTerminate, forgetFlag(false)},
	{mainTable, C.ORTSHIM_SLOT_RunOptionsSetTerminate, setTerminate},
	{mainTable, C.ORTSHIM_SLOT_ClearBoundInputs, clearInputs},
	{mainTable, C.ORTSHIM_SLOT_BindInput, bindInput},
	{mainTable, C.ORTSHIM_SLOT_CreateIoBinding, createBinding},
	{mainTable, C.ORTSHIM_SLOT_Run, run},
	{mainTable, C.ORTSHIM_SLOT_RunWithBinding, runBound},
	{mainTable, C.ORTSHIM_SLOT_RunAsync, runAsync},
	{mainTable, C.ORTSHIM_SLOT_AddRunConfigEntry, addRunEntry},
	{mainTable, C.ORTSHIM_SLOT_GetRunConfigEntry, getRunEntry},
	{mainTable, C.ORTSHIM_SLOT_CreateSession, loader{path: 1, options: 2, out: 3}.hook},
	{mainTable, C.ORTSHIM_SLOT_CreateSessionFromArray, loader{size: 2, options: 3, out: 4}.hook},
	{mainTable, C.ORTSHIM_SLOT_CreateSessionWithPrepackedWeightsContainer, loader{path: 1, options: 2, out: 4}.hook},
	{mainTable, C.ORTSHIM_SLOT_CreateSessionFromArrayWithPrepackedWeightsContainer, loader{size: 2, options: 3, out: 5}.hook},
	{editorTable, 14, loader{options: 2, out: 3, consumes: true}.hook}, // CreateSessionFromModel
	{editorTable, 15, loader{path: 1, options: 2, out: 3}.hook},        // CreateModelEditorSession
	{editorTable, 16, loader{size: 2, options: 3, out: 4}.hook},        // CreateModelEditorSessionFromArray
	{packageTable, 15, loader{options: 2, out: 3, needsOptions: true}.hook},
}

// A thunk says what one of the C functions stands for.
type thunk struct {
	lib      *capi.Library
	hook     hook
	original uintptr
}

// A patch is what a forked child needs to know of a thunk.
type patch struct {
	Base     capi.Base
	Slot     int // in slots
	Original uintptr
}

var (
	thunks  [C.ORTSHIM_THUNKS]atomic.Pointer[thunk]
	patches = fork.NewMap[int, patch]("hooks") // by thunk

	installing sync.Mutex
	used       int // thunks
	outcomes   = map[capi.Base]error{}
)

func init() {
	for number, p := range patches.All() {
		lib, _ := capi.At(p.Base) // the parent had it
		p.arm(lib, number)
		used, outcomes[p.Base] = max(used, number+1), nil
	}
}

// arm gives a thunk its meaning.
func (p patch) arm(lib *capi.Library, number int) {
	s := slots[p.Slot]
	thunks[number].Store(&thunk{lib, s.hook, p.Original})
	if s.table == mainTable && (s.index == C.ORTSHIM_SLOT_Run || s.index == C.ORTSHIM_SLOT_RunWithBinding) {
		C.ortshim_original_runs[number] = C.uintptr_t(p.Original)
	}
}

// Install hooks a copy of ORT, for the life of the process. If it fails, ORT is as
// it was. A second call gives the same result.
func Install(lib *capi.Library) error {
	installing.Lock()
	defer installing.Unlock()
	if _, tried := outcomes[lib.Base]; !tried {
		outcomes[lib.Base] = install(lib)
	}
	return outcomes[lib.Base]
}

func install(lib *capi.Library) error {
	if used+len(slots) > len(thunks) {
		return errors.New("the process has too many copies of it")
	}
	places := make([]*uintptr, len(slots))
	for i, s := range slots {
		table := tableOf(lib, s.table)
		if table == 0 {
			continue
		}
		places[i] = at(table, s.index)
		if owner := dl.PathOf(*places[i]); owner != lib.Path {
			return fmt.Errorf("its table of functions has been changed by %q", owner)
		}
		restore, err := vm.Unprotect(uintptr(unsafe.Pointer(places[i])), unsafe.Sizeof(table))
		if err != nil {
			return fmt.Errorf("its table of functions cannot be changed: %w", err)
		}
		defer restore()
	}
	for i, place := range places {
		if place != nil {
			p := patch{lib.Base, i, *place}
			p.arm(lib, used)
			patches.Store(used, p)
			atomic.StoreUintptr(place, uintptr(C.ortshim_thunk(C.int(used))))
			used++
		}
	}
	return nil
}

func at(table uintptr, index int) *uintptr {
	return (*uintptr)(vm.Pointer(table + uintptr(index)*unsafe.Sizeof(table)))
}

// tableOf returns zero for a table that this release or build lacks.
func tableOf(lib *capi.Library, getter int) uintptr {
	main := lib.Base.Table(1)
	switch {
	case getter == mainTable:
		return main
	case getter == packageTable && !lib.AtLeast(31):
		return 0
	}
	return uintptr(C.ortshim_table_from(C.uintptr_t(*at(main, getter))))
}
