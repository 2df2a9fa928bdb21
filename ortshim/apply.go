package ortshim

import (
	"errors"
	"fmt"

	ort "github.com/yalue/onnxruntime_go"

	"github.com/ortshim/go-ortshim/internal/engine"
	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/memoryinfo"
)

// Apply puts every session later created with options on the pool, or says why it
// cannot. With [OnDevice], they also run on that device; no other Option applies.
//
// After [Install], a session on the CPU needs this only to displace an allocator of
// the program's own, or where Install has warned that it does not serve it.
func (rt *Runtime) Apply(options *ort.SessionOptions, device ...Option) error {
	if err := rt.apply(options, loadSettings{}.with(device)); err != nil {
		return fmt.Errorf("ortshim: apply to session options: %w", err)
	}
	return nil
}

func (rt *Runtime) apply(options *ort.SessionOptions, settings loadSettings) error {
	_, err := optionsPointer(options) // yalue would hand ORT a null pointer
	switch {
	case err != nil:
		return err
	case !ort.IsInitialized():
		return ort.NotInitializedError
	case settings != loadSettings{Settings: engine.Settings{Device: settings.Device}}:
		return errors.New("only OnDevice applies here; give a name or a limit to NewGuard")
	}
	if settings.Device != memoryinfo.Host {
		native, err := rt.nativeOptions(options)
		if err != nil {
			return err
		}
		if err := engine.Attach(capi.Options{Library: rt.lib, Pointer: native}, settings.Device); err != nil {
			return err
		}
	}
	// Through yalue, which may be running any of the copies of ORT.
	entries, err := rt.ConfigEntries()
	if err != nil {
		return err
	}
	for key, value := range entries {
		if err := options.AddSessionConfigEntry(key, value); err != nil {
			return err
		}
	}
	return options.SetMemPattern(false)
}

// ConfigEntries is [Runtime.Apply] for other bindings in the process, such as
// Microsoft's. Call it once the binding has loaded ORT, add the entries to the
// session's options, and turn their memory pattern off.
func (rt *Runtime) ConfigEntries() (map[string]string, error) {
	for _, lib := range engine.ServeAll() {
		if err := engine.Register(lib); err != nil {
			return nil, err
		}
	}
	return map[string]string{engine.UseEnvAllocators: "1"}, nil
}
