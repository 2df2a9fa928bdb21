package dropintest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	ort "github.com/yalue/onnxruntime_go"

	"github.com/ortshim/go-ortshim/internal/sys/ortlib"
	"github.com/ortshim/go-ortshim/internal/tool/testenv"
	"github.com/ortshim/go-ortshim/internal/tool/testenv/cclient"
	"github.com/ortshim/go-ortshim/ortshim"
)

// freshProcess reports whether the caller is in a process where nothing has
// loaded ORT, and where Install has no default to fall back on. It also returns
// the path of ORT.
func freshProcess(t *testing.T) (library string, ok bool) {
	library = testenv.Library(t)
	if !testenv.Subprocess(t, "ORTSHIM_LIBRARY="+library) {
		return "", false
	}
	t.Setenv("ORTSHIM_LIBRARY", "")
	return library, true
}

func copyFile(t *testing.T, from string, size int) string {
	data, err := os.ReadFile(from)
	require.NoError(t, err)
	to := filepath.Join(t.TempDir(), "renamed.so")
	require.NoError(t, os.WriteFile(to, data[:min(size, len(data))], 0o600))
	return to
}

func TestInstallInAnyOrder(t *testing.T) {
	install := func(t *testing.T, config ortshim.Config) {
		_, err := ortshim.Install(config)
		require.NoError(t, err)
	}
	initialize := func(t *testing.T) { require.NoError(t, ort.InitializeEnvironment()) }

	for name, setUp := range map[string]func(t *testing.T, library string){
		"before yalue": func(t *testing.T, library string) {
			install(t, ortshim.Config{Library: library})
			initialize(t)
		},
		"after yalue": func(t *testing.T, library string) {
			ort.SetSharedLibraryPath(library)
			initialize(t)
			install(t, ortshim.Config{})
		},
		"between yalue's two calls": func(t *testing.T, library string) {
			ort.SetSharedLibraryPath(library)
			install(t, ortshim.Config{})
			initialize(t)
		},
		"from the environment": func(t *testing.T, library string) {
			t.Setenv("ORTSHIM_LIBRARY", library+"\r")
			install(t, ortshim.Config{})
			initialize(t)
		},
		"through a link, after yalue": func(t *testing.T, library string) {
			ort.SetSharedLibraryPath(library)
			initialize(t)
			link := filepath.Join(t.TempDir(), "link.so")
			require.NoError(t, os.Symlink(library, link))
			install(t, ortshim.Config{Library: link})
		},
		"yalue starts again": func(t *testing.T, library string) {
			install(t, ortshim.Config{Library: library})
			initialize(t)
			require.NoError(t, ort.DestroyEnvironment())
			initialize(t)
		},
		"yalue then loads another copy": func(t *testing.T, library string) {
			install(t, ortshim.Config{Library: library})
			ort.SetSharedLibraryPath(copyFile(t, library, 1<<30))
			initialize(t)
		},
	} {
		t.Run(name, func(t *testing.T) {
			library, ok := freshProcess(t)
			if !ok {
				return
			}
			testenv.EmptyCache(t)
			setUp(t, library)
			rt, err := ortshim.Install(ortshim.Config{}) // only to get the Runtime
			require.NoError(t, err)
			before := rt.Stats().Allocs
			openDropIn(t, rt, testenv.Model(t, "unet.onnx"), 1).mustRun(image(1, 32, 32))
			require.Greater(t, rt.Stats().Allocs, before)
		})
	}
}

const oldORT = `#include "onnxruntime_c_api.h"
	static const OrtApi *api(uint32_t version) { return NULL; }
	static const char *version(void) { return "1.22.1"; }
	const OrtApiBase *OrtGetApiBase(void) { static OrtApiBase base = {api, version}; return &base; }`

// Scenario 13.
func TestInstallExplainsABadLibrary(t *testing.T) {
	library, ok := freshProcess(t)
	if !ok {
		return
	}
	compile := func(source string) string {
		path := filepath.Join(t.TempDir(), "lib.so")
		require.NoError(t, cclient.Compile(path, source))
		return path
	}
	old := compile(oldORT)

	for path, cause := range map[string]string{
		"/no/such/libonnxruntime.so":  "no such file",
		"libnosuchruntime.so":         "No such file",
		t.TempDir():                   "is a directory",
		testenv.Model(t, "add.onnx"):  "not a whole shared library",
		copyFile(t, library, 100_000): "not a whole shared library",
		compile("int unrelated;"):     "no OrtGetApiBase",
		old:                           `version "1.22.1"`,
	} {
		_, err := ortshim.Install(ortshim.Config{Library: path})
		for _, want := range []string{path, cause, "1.23 or newer"} {
			require.ErrorContains(t, err, want)
		}
	}

	testenv.EmptyCache(t)
	_, err := ortshim.Install(ortshim.Config{})
	require.ErrorIs(t, err, ortlib.ErrNotInstalled)
	require.ErrorContains(t, err, "ortshim install")

	t.Setenv("ORTSHIM_LIBRARY", old)
	_, err = ortshim.Install(ortshim.Config{})
	require.ErrorContains(t, err, "ORTSHIM_LIBRARY")

	t.Setenv("ORTSHIM_LIBRARY", library)
	ort.SetSharedLibraryPath("/mistyped.so")
	_, err = ortshim.Install(ortshim.Config{})
	require.ErrorContains(t, err, "/mistyped.so", "the program's own choice is not passed over")

	rt, err := ortshim.Install(ortshim.Config{Library: library})
	require.NoError(t, err)
	require.Regexp(t, `^1\.\d+\.\d+$`, rt.Version())
	_, err = ortshim.Install(ortshim.Config{Library: old})
	require.ErrorContains(t, err, "already runs ONNX Runtime "+rt.Version())
}

func TestInstallTurnsTelemetryOffUnlessAsked(t *testing.T) {
	library, ok := freshProcess(t)
	if !ok {
		return
	}
	t.Setenv("ORT_DISABLE_TELEMETRY", "")
	_, err := ortshim.Install(ortshim.Config{Library: library})
	require.NoError(t, err)
	require.Equal(t, "1", os.Getenv("ORT_DISABLE_TELEMETRY"))

	t.Setenv("ORT_DISABLE_TELEMETRY", "0") // ORT has read the setting by now
	_, err = ortshim.Install(ortshim.Config{})
	require.NoError(t, err)
	require.Equal(t, "0", os.Getenv("ORT_DISABLE_TELEMETRY"))
}

func TestApplyRefusesUnusableOptions(t *testing.T) {
	rt := installWithYalue(t, ortshim.Config{})
	destroyed, err := ort.NewSessionOptions()
	require.NoError(t, err)
	require.NoError(t, destroyed.Destroy())
	require.ErrorContains(t, rt.Apply(destroyed), "nil or destroyed")
	require.ErrorContains(t, rt.Apply(nil), "nil or destroyed")
}
