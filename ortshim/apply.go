package ortshim

import (
	"errors"
	"fmt"
	"reflect"

	ort "github.com/yalue/onnxruntime_go"
)

// Apply makes every session later created with options allocate from the pool.
//
// It also turns off ORT's memory pattern, which asks for one block large
// enough for a whole run and so defeats reuse within it.
func (rt *Runtime) Apply(options *ort.SessionOptions) error {
	if err := rt.apply(options); err != nil {
		return fmt.Errorf("ortshim: apply to session options: %w", err)
	}
	return nil
}

func (rt *Runtime) apply(options *ort.SessionOptions) error {
	// Yalue would pass the null pointer inside such options on to ORT.
	if options == nil || reflect.ValueOf(*options).IsZero() {
		return errors.New("they are nil or destroyed; use NewSessionOptions")
	}
	if !ort.IsInitialized() {
		return ort.NotInitializedError
	}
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
	// Since Install, another ORT may have been loaded or our allocator displaced.
	if err := rt.share(); err != nil {
		return nil, err
	}
	return map[string]string{"session.use_env_allocators": "1"}, nil
}
