//go:build unix

package install

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const testVersion = "0.0.1"

// pinWheel pins a small wheel as testVersion, and returns its path and digest.
func pinWheel(t *testing.T) (path, digest string) {
	t.Helper()
	path = onDisk(t, zipped(t, wheelEntries...))
	digest, err := digestOf(path)
	require.NoError(t, err)
	pins[testVersion] = map[string]string{"linux/amd64": digest}
	t.Cleanup(func() { delete(pins, testVersion) })
	t.Setenv("WHEEL", path)
	return path, digest
}

// fakePip puts a pip first on PATH that prints what it is asked for, and then
// runs script with $dest set.
func fakePip(t *testing.T, script string) {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "pip3"), []byte(`#!/bin/sh
[ "$1" = --version ] && exit
echo "$@"
for arg; do
	case $arg in
	--requirement=*) cat "${arg#*=}" ;;
	--dest=*) dest=${arg#*=} ;;
	esac
done
`+script), 0o755))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
}

func TestVersionAsksPipOnce(t *testing.T) {
	_, digest := pinWheel(t)
	fakePip(t, `cp "$WHEEL" "$dest/onnxruntime.whl"`)
	var progress strings.Builder
	in := newInstaller(t)
	in.Progress = &progress

	library, err := in.Version(t.Context(), testVersion)
	require.NoError(t, err)
	requireDefault(t, in, library)
	require.Equal(t, wholeBuild, tree(t, filepath.Dir(library)))
	require.Subset(t, strings.Fields(progress.String()), []string{
		"download", "--require-hashes", "--no-deps", "--only-binary=:all:",
		"--platform=manylinux_2_28_x86_64", "--python-version=3.11",
		"onnxruntime==" + testVersion, "--hash=sha256:" + digest,
	})

	t.Setenv("PATH", t.TempDir())
	again, err := in.Version(t.Context(), testVersion)
	require.NoError(t, err)
	require.Equal(t, library, again)
}

func TestTheCUDABuildKeepsItsProviderAndItsOwnName(t *testing.T) {
	wheel := onDisk(t, zipped(t, append(slices.Clone(wheelEntries),
		file("onnxruntime/capi/libonnxruntime_providers_cuda.so", "cuda"),
		file("onnxruntime/capi/libonnxruntime_providers_tensorrt.so", "tensorrt"))...))
	digest, err := digestOf(wheel)
	require.NoError(t, err)
	cudaPins[testVersion] = map[string]string{"linux/amd64": digest}
	t.Cleanup(func() { delete(cudaPins, testVersion) })
	t.Setenv("WHEEL", wheel)
	fakePip(t, `cp "$WHEEL" "$dest/onnxruntime_gpu.whl"`)
	var progress strings.Builder
	in := newInstaller(t)
	in.Progress, in.CUDA = &progress, true

	library, err := in.Version(t.Context(), testVersion)
	require.NoError(t, err)
	require.Equal(t, in.Cache.Library(testVersion+"-cuda"), library)
	require.Contains(t, progress.String(), "onnxruntime-gpu=="+testVersion+" --hash=sha256:"+digest)
	want := maps.Clone(wholeBuild)
	want["libonnxruntime_providers_cuda.so"] = "cuda"
	require.Equal(t, want, tree(t, filepath.Dir(library)))

	fromDisk, err := in.Archive(t.Context(), wheel)
	require.NoError(t, err)
	require.Equal(t, library, fromDisk)

	in.Cache.OS, in.Cache.Arch = "darwin", "arm64"
	_, err = in.Version(t.Context(), DefaultVersion)
	require.ErrorContains(t, err, "-cuda has no pinned wheel for darwin/arm64")
}

func TestAPinnedWheelOnDiskCountsAsItsVersion(t *testing.T) {
	wheel, _ := pinWheel(t)
	in := newInstaller(t)
	library, err := in.Archive(t.Context(), wheel)
	require.NoError(t, err)
	require.Equal(t, in.Cache.Library(testVersion), library)
}

func TestPipGoesWrong(t *testing.T) {
	for name, tc := range map[string]struct{ script, want string }{
		"fails":            {"exit 1", "pip could not download ONNX Runtime 0.0.1"},
		"saves nothing":    {"exit 0", "saved no wheel"},
		"saves some other": {`echo other >"$dest/onnxruntime.whl"`, "not the pinned"},
	} {
		t.Run(name, func(t *testing.T) {
			pinWheel(t)
			fakePip(t, tc.script)
			in := newInstaller(t)
			_, err := in.Version(t.Context(), testVersion)
			require.ErrorContains(t, err, tc.want)
			require.Empty(t, tree(t, in.Cache.Dir))
		})
	}
}

func TestWithoutPip(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := newInstaller(t).Version(t.Context(), DefaultVersion)
	require.ErrorContains(t, err, "no working pip on PATH")
}
