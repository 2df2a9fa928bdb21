package engine

import (
	"sync"

	"github.com/ortshim/go-ortshim/internal/budget"
	"github.com/ortshim/go-ortshim/internal/budget/ledger"
	"github.com/ortshim/go-ortshim/internal/bytesize"
	"github.com/ortshim/go-ortshim/internal/ort/allocator"
	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/ort/hooks"
	"github.com/ortshim/go-ortshim/internal/sys/cgroup"
	"github.com/ortshim/go-ortshim/internal/sys/fork"
)

var (
	hostBudget *budget.Budget
	// shared is the process's part in the limits of its cgroups and its tree.
	shared *budget.Shared
	// sharing says that there is such a limit, or may be one later. It is guarded by mu.
	sharing bool

	savedID = fork.NewMap[struct{}, int64]("identity")
	// served has each ORT that sessions are served on.
	served = fork.NewMap[capi.Base, bool]("libraries served")

	following sync.Mutex
)

func openHostBudget() {
	parent, _ := savedID.Load(struct{}{})
	shared = budget.NewShared(Host, parent, follow)
	savedID.Store(struct{}{}, shared.ID)
	hostBudget = budget.New(Host, shared)
}

// share puts the shared limits in force. It needs mu.
func share() {
	t := currentTree()
	settings := budget.Sharing{Tree: t.Name, TreeLimit: t.Limit, Folder: ledger.Folder()}
	if config.Limit != bytesize.None {
		settings.Cgroups = &cgroup.Finder{Root: CgroupRoot}
	}
	sharing = shared.Configure(settings)
}

// CgroupRoot is where to look for /proc and the cgroups. Tests change it.
var CgroupRoot string

// follow adapts to the limits that the host has now.
func follow() {
	following.Lock()
	defer following.Unlock()
	// In libortshim.so, a thread that comes back from a long run must wake Go's
	// scheduler, which on a virtual machine can take 40 µs. With no limit, that would
	// buy only the run's place in its session's statistics.
	hooks.SkipRuns(fork.Restarts() && !hostBudget.Limited())
	watchMalloc()
}

// watchMalloc leaves the C heap alone until a cgroup counts it.
func watchMalloc() {
	if !shared.InCgroup() {
		return
	}
	for base := range served.All() {
		lib, _ := capi.At(base) // it has been opened
		if err := allocator.WatchMalloc(lib); err != nil {
			WarnOnce(lib.Path, "loads and scratch in the C heap are not held to the cgroup's limit", err)
		}
	}
}

// policy takes the allocator's questions to the budget.
type policy struct{}

func init() { allocator.Follow(policy{}) }

func (policy) Work() allocator.Work {
	if run := currentRun(); run != nil {
		return run
	}
	return nil
}

func (policy) Malloc(size int64) error { return shared.Malloc(currentRun(), size) }

func (policy) Place(addr uintptr, size int64) { shared.Place(currentRun(), addr, size) }
