package engine

import (
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/ortshim/go-ortshim/internal/device"
	"github.com/ortshim/go-ortshim/internal/ort/allocator"
	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/ort/hooks"
	"github.com/ortshim/go-ortshim/internal/sys/fork"
	"github.com/ortshim/go-ortshim/memoryinfo"
)

// These are config entries of a session's options.
const (
	// UseEnvAllocators is ORT's. A session that sets it to anything but 1 opts out.
	UseEnvAllocators = "session.use_env_allocators"
	// deviceEntry names the device that Attach has put the session on.
	deviceEntry = "ortshim.device"
)

func init() { hooks.Handle(hooked{}) }

// Serve reaches every session that is made from now on through a copy of ORT. If
// that cannot be hooked, it says so, and [Apply] still works. If it fails, the
// program can go on using that copy as it would without ortshim.
func Serve(base capi.Base) (*capi.Library, error) {
	met.Store(base.Path(), true)
	if err := start(); err != nil {
		return nil, err
	}
	lib, err := capi.At(base)
	if err != nil {
		return nil, err
	}
	served.Store(base, true)
	watchMalloc()
	if err := hooks.Install(lib); err != nil {
		WarnOnce(lib.Path, "sessions of this ONNX Runtime are on the pool only if their options ask for it, and do not queue", err)
	}
	return lib, nil
}

// Offer is Serve for a copy of ORT that the program did not ask about.
func Offer(base capi.Base) (*capi.Library, error) {
	lib, err := Serve(base)
	if err != nil {
		WarnOnce(base.Path(), "sessions of this ONNX Runtime are not served", err)
	}
	return lib, err
}

// met has the path of each ORT that Serve has been given.
var met = fork.NewMap[string, bool]("libraries met")

// HasMet reports whether the ORT in a file is served, or has been refused.
func HasMet(path string) bool {
	_, found := met.Load(path)
	return found
}

// ServeAll offers to serve every copy of ORT in the process, and any that Go code
// opens later. There is no telling which of them a binding will use. It returns
// those that it serves, perhaps more than once.
func ServeAll() (libraries []*capi.Library) {
	hooks.Watch()
	for base := range capi.Loaded() {
		if lib, err := Offer(base); err == nil {
			libraries = append(libraries, lib)
		}
	}
	return libraries
}

func optsOut(choice string) bool { return choice != "" && choice != "1" }

// Accepts reports whether to serve a session whose options give UseEnvAllocators
// this value, or "" for none. The default must break no working program.
func Accepts(lib *capi.Library, choice string) bool {
	if optsOut(choice) {
		return false
	}
	err := allocator.CheckVacant(lib, Host)
	if err == nil && choice == "" {
		err = allocator.CheckNoGPU(lib)
	}
	if capi.DropsOptions() {
		err = errors.New("with " + capi.OptionsFromModel + "=1, ONNX Runtime drops the options that would put it on the pool")
	}
	if err != nil {
		WarnOnce(lib.Path, "a session is not served", err)
	}
	return err == nil
}

// Register puts the host's pool in place as the allocator of ORT's environment,
// even over one of the program's own.
func Register(lib *capi.Library) error { return allocator.Register(lib, Host) }

// Apply makes sessions with these options allocate from the pool, unless they opt
// out. It turns off ORT's memory pattern, which asks for one block large enough
// for a whole run and so defeats reuse within it.
func Apply(options capi.Options) error {
	if choice, _ := options.Entry(UseEnvAllocators); optsOut(choice) {
		return nil
	}
	if err := Register(options.Library); err != nil {
		return err
	}
	if err := options.SetEntry(UseEnvAllocators, "1"); err != nil {
		return err
	}
	if err := options.DisableMemPattern(); err != nil {
		return err
	}
	// In its parallel mode, ORT hands each device's operators, in order, to another thread,
	// where they could not be charged to their run. With one device that gains nothing.
	if _, partitioned := options.Entry("session.node_partition_config_file"); !partitioned && (hostBudget.Limited() || options.Library.OnlyCPU()) {
		return options.SetSequential()
	}
	return nil
}

// Confine is for a session with a limit of its own. It keeps the session's work on the
// thread that asks for it, since only what that allocates is charged to the session.
func Confine(options capi.Options) error {
	const parallelPrepacking = "session.prepack.enable_parallel"
	if _, set := options.Entry(parallelPrepacking); set {
		if err := options.SetEntry(parallelPrepacking, "0"); err != nil {
			return err
		}
	}
	return options.SetSequential()
}

// Attach makes sessions with these options run on a device.
func Attach(options capi.Options, info memoryinfo.Info) error {
	d, err := Device(info)
	if err != nil || info == memoryinfo.Host {
		return err
	}
	mu.Lock()
	settings := config.CUDAOptions
	mu.Unlock()
	if err := device.Attach(options, d, settings); err != nil {
		return err
	}
	return options.SetEntry(deviceEntry, info.String())
}

var (
	warning sync.Mutex
	warned  = fork.NewMap[[2]string, bool]("warnings")
)

// WarnOnce says what is not served in a library, and why, unless it has already.
func WarnOnce(library, what string, why error) {
	warning.Lock()
	defer warning.Unlock()
	message := fmt.Sprintf("ortshim: %s: %s", what, why)
	if _, said := warned.Load([2]string{library, message}); !said {
		warned.Store([2]string{library, message}, true)
		slog.Warn(message, "library", library)
	}
}
