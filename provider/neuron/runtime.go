package neuron

import (
	"fmt"
	"os"
	"sync"

	"github.com/ortshim/go-ortshim/internal/sys/dl"
	"github.com/ortshim/go-ortshim/memoryinfo"
)

const (
	soname    = "libnrt.so.1"
	installed = "/opt/aws/neuron/lib/" + soname

	// Older releases number the element types differently, and mishandle tensors
	// of 4 GB and more.
	major, oldestMinor = 2, 30

	// Before this release, the variable makes nrt_execute return before its work
	// is done. The pool would reuse memory under it, and its failure would be lost.
	alwaysWaitsMinor = 34
	asyncVariable    = "NEURON_RT_ASYNC_EXEC_MAX_INFLIGHT_REQUESTS"
)

// A Version is a release of libnrt. The Neuron SDK's numbers are different.
type Version struct{ Major, Minor, Patch int }

func (v Version) String() string { return fmt.Sprintf("%d.%d.%d", v.Major, v.Minor, v.Patch) }

// A Runtime is a loaded libnrt. It is safe for concurrent use.
type Runtime struct {
	calls
	version Version
	cores   []*Core
	onHost  int // cores, visible or not

	mu      sync.Mutex
	claimed bool
}

var runtimes = struct {
	sync.Mutex
	byEntry map[uintptr]*Runtime
}{byEntry: map[uintptr]*Runtime{}}

// Open loads the libnrt at path, and finds the cores without claiming them. An
// empty path means the one on the loader's search path, or else the one that
// AWS's package installs. Opening one file twice gives the same Runtime.
func Open(path string) (*Runtime, error) {
	image, err := openImage(path)
	if err != nil {
		return nil, fmt.Errorf("neuron is %w: %w; install aws-neuronx-runtime-lib %d.%d or newer", ErrUnavailable, err, major, oldestMinor)
	}
	entry := image.Symbol("nrt_init")
	runtimes.Lock()
	defer runtimes.Unlock()
	if r := runtimes.byEntry[entry]; r != nil {
		image.Close()
		return r, nil
	}
	// Even a rejected library stays loaded: it may have started threads.
	r, err := newRuntime(image)
	if err != nil {
		return nil, fmt.Errorf("neuron is %w: %q: %w", ErrUnavailable, image.Path, err)
	}
	runtimes.byEntry[entry] = r
	return r, nil
}

func openImage(path string) (dl.Image, error) {
	if path != "" {
		return dl.Open(path)
	}
	image, err := dl.Open(soname)
	if _, missing := os.Stat(installed); err != nil && missing == nil {
		return dl.Open(installed)
	}
	return image, err
}

func newRuntime(image dl.Image) (*Runtime, error) {
	version, err := versionOf(image)
	if err != nil {
		return nil, err
	}
	if version.Major != major || version.Minor < oldestMinor {
		return nil, fmt.Errorf("it is version %s; want %d.%d or a later %[2]d.x", version, major, oldestMinor)
	}
	r := &Runtime{version: version}
	if err := r.bind(image); err != nil {
		return nil, err
	}
	var visible int
	if visible, r.onHost, err = r.countCores(); err != nil {
		return nil, fmt.Errorf("%w; check that the machine has a Neuron device and its driver", err)
	}
	for id := range visible {
		info, err := memoryinfo.New(memoryinfo.Neuron, id)
		if err != nil {
			return nil, err
		}
		core := &Core{runtime: r, info: info}
		core.memory.core = core
		r.cores = append(r.cores, core)
	}
	return r, nil
}

// Version returns libnrt's version.
func (r *Runtime) Version() Version { return r.version }

// Cores returns the cores that the process may use, which
// $NEURON_RT_VISIBLE_CORES or $NEURON_RT_NUM_CORES can restrict.
func (r *Runtime) Cores() []*Core { return append([]*Core(nil), r.cores...) }

// Core returns one of [Runtime.Cores]. They are numbered from zero, whichever of
// the machine's they are.
func (r *Runtime) Core(id int) (*Core, error) {
	if id < 0 || id >= len(r.cores) {
		return nil, fmt.Errorf("neuron:%d is %w: this process sees %d of the machine's %d cores", id, ErrUnavailable, len(r.cores), r.onHost)
	}
	return r.cores[id], nil
}

// Claim takes all of [Runtime.Cores] for this process alone, until it exits. The
// first use of any core does so too. After a failure, it may be tried again.
func (r *Runtime) Claim() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.claimed {
		return nil
	}
	if depth := os.Getenv(asyncVariable); depth != "" && depth != "0" && r.version.Minor < alwaysWaitsMinor {
		return fmt.Errorf("the Neuron cores are %w: with %s=%s, libnrt %s would not wait for a model to finish; unset it",
			ErrUnavailable, asyncVariable, depth, r.version)
	}
	if err := r.initialize(); err != nil {
		return fmt.Errorf("the Neuron cores are %w: %w; if another process holds some, choose free ones with NEURON_RT_VISIBLE_CORES", ErrUnavailable, err)
	}
	r.claimed = true
	return nil
}

// A Core is a NeuronCore. It is safe for concurrent use.
type Core struct {
	runtime *Runtime
	info    memoryinfo.Info
	memory  Memory
}

// String returns a name such as "neuron:0".
func (c *Core) String() string { return c.info.String() }

// Runtime returns the library that drives the core.
func (c *Core) Runtime() *Runtime { return c.runtime }

// Memory returns the core's memory, as a provider.
func (c *Core) Memory() *Memory { return &c.memory }

// Stats is libnrt's account of a core's memory, models included, in bytes.
type Stats struct{ Used, Limit uint64 }

// Stats returns the core's memory statistics.
func (c *Core) Stats() (Stats, error) {
	if err := c.runtime.Claim(); err != nil {
		return Stats{}, err
	}
	stats, err := c.runtime.memoryStats(c.info.ID())
	if err != nil {
		return Stats{}, fmt.Errorf("measure %s: %w", c, err)
	}
	return stats, nil
}
