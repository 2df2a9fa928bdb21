package ortshim

import (
	"fmt"
	"os"
	"slices"
	"strings"

	ort "github.com/yalue/onnxruntime_go"

	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/sys/ortlib"
)

// findLibrary starts or joins ORT as [Config.Library] describes, and points
// yalue at it.
func findLibrary(path string) (*capi.Library, error) {
	capi.DefaultTelemetryOff()
	loaded, err := capi.Loaded()
	if err != nil {
		return nil, err
	}
	var lib *capi.Library
	switch {
	case len(loaded) > 0 && path == "":
		lib = loaded[0]
	case len(loaded) > 0:
		i := slices.IndexFunc(loaded, func(l *capi.Library) bool { return sameFile(l.Path, path) })
		if i < 0 {
			return nil, fmt.Errorf("cannot use %q: the process already runs ONNX Runtime %s from %q; name that one, or leave Config.Library empty",
				path, loaded[0].Version, loaded[0].Path)
		}
		lib = loaded[i]
	case path != "":
		lib, err = capi.Open(path)
	default:
		lib, err = defaultLibrary()
	}
	if err == nil && !ort.IsInitialized() {
		ort.SetSharedLibraryPath(lib.Path)
	}
	return lib, err
}

func defaultLibrary() (*capi.Library, error) {
	// Yalue does not tell its path, except by loading it or in the error.
	err := ort.InitializeEnvironment()
	if err == nil {
		defer ort.DestroyEnvironment() //nolint:errcheck // our own references keep ORT loaded
		return findLibrary("")
	}
	if text := err.Error(); !strings.Contains(text, `"onnxruntime.so"`) && !strings.Contains(text, `"onnxruntime.dll"`) {
		return nil, fmt.Errorf("load the library given to SetSharedLibraryPath, which must be %s: %w", capi.Accepted, err)
	}

	if path := strings.TrimSpace(os.Getenv("ORTSHIM_LIBRARY")); path != "" {
		lib, err := capi.Open(path)
		if err != nil {
			return nil, fmt.Errorf("ORTSHIM_LIBRARY: %w", err)
		}
		return lib, nil
	}
	path, err := ortlib.Find()
	if err != nil {
		return nil, fmt.Errorf("%w, or give its path in ORTSHIM_LIBRARY or Config.Library", err)
	}
	return capi.Open(path)
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return a == b || errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
