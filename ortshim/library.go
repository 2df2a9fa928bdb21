package ortshim

import (
	"errors"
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
	var (
		lib    *capi.Library
		err    error
		loaded = libraries()
	)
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
	case ort.IsInitialized():
		return nil, fmt.Errorf("the process already runs ONNX Runtime %s; want %s", ort.GetVersion(), capi.Accepted)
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

// libraries returns the copies of ORT in the process that are new enough.
func libraries() (libs []*capi.Library) {
	for base := range capi.Loaded() {
		if lib, err := capi.At(base); err == nil && !slices.Contains(libs, lib) {
			libs = append(libs, lib)
		}
	}
	return libs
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

	lib, err := capi.OpenDefault()
	if errors.Is(err, ortlib.ErrNotInstalled) {
		err = fmt.Errorf("%w or Config.Library", err)
	}
	return lib, err
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return a == b || errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
