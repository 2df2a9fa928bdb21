package install

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ortshim/go-ortshim/internal/sys/ortlib"
)

// DefaultVersion is the version of ONNX Runtime to install when none is named.
const DefaultVersion = "1.31.1"

// wheelPython is the CPython release whose wheels are pinned. It only selects a
// file: the C library inside needs no Python.
const wheelPython = "3.11"

// platformTags gives the tag that selects each platform's wheel. pip also
// accepts wheels for older releases of macOS than the one named.
var platformTags = map[string]string{
	"darwin/arm64":  "macosx_14_0_arm64",
	"linux/amd64":   "manylinux_2_28_x86_64",
	"linux/arm64":   "manylinux_2_28_aarch64",
	"windows/amd64": "win_amd64",
}

// pins holds the SHA-256 of each wheel, by version and platform. Pin only
// wheels that hold the C library beside the Python module.
var pins = map[string]map[string]string{
	"1.23.2": {
		"darwin/arm64":  "6f91d2c9b0965e86827a5ba01531d5b669770b01775b23199565d6c1f136616c",
		"linux/amd64":   "da44b99206e77734c5819aa2142c69e64f3b46edc3bd314f6a45a932defc0b3e",
		"linux/arm64":   "bbfd2fca76c855317568c1b36a885ddea2272c13cb0e395002c402f2360429a6",
		"windows/amd64": "902c756d8b633ce0dedd889b7c08459433fbcf35e9c38d1c03ddc020f0648c6e",
	},
	"1.31.1": {
		"darwin/arm64":  "60b6b69bfe580eab576cacc5d132a0e9cf2a37fcfd18d46dd191042b1d1ed0d7",
		"linux/amd64":   "5752bd508126ae7c49894d3b9d2e83f0c3d487319246d04c444b393308d7ad7f",
		"linux/arm64":   "da05378364c44d4407e463982d2bf8d5e4cfea873283757e48beeb41df97b7f3",
		"windows/amd64": "c3d91b5de31e2fc82d71bd65b2b22bddee8b49057a3a36338e9a868e0ea90c05",
	},
	"1.32.0": {
		"darwin/arm64":  "366b9e53d07812cc5c92822cecf7563b76a8a0f32ba3bb8dd232a206ac3bcb6c",
		"linux/amd64":   "5a34fc4dfeb5a7b4a74c95dcba1e773d722abda720b474edf1b0c419dc6d163d",
		"linux/arm64":   "2303372a85299b6757b0e11e1cbf13e410ddf7e10c37f4b37e99d1c90e7daf7c",
		"windows/amd64": "d7e0c45cc5f456ad7805e6dd256a7662736cda9c2fd17becae194eb3c2f6df72",
	},
}

// cudaPins is pins for the builds with the CUDA execution provider. 1.23.2 needs
// the libraries of CUDA 12, and the rest those of CUDA 13.
var cudaPins = map[string]map[string]string{
	"1.23.2": {
		"linux/amd64":   "d76d1ac7a479ecc3ac54482eea4ba3b10d68e888a0f8b5f420f0bdf82c5eec59",
		"windows/amd64": "054282614c2fc9a4a27d74242afbae706a410f1f63cc35bc72f99709029a5ba4",
	},
	"1.31.1": {
		"linux/amd64":   "e26c475fe361b2015f45b4b824bd13f0bb20204e59b62814e6f0acd5f3d491a6",
		"windows/amd64": "fd98341ba71c093153f0dcfc53eb69d57f706866fb45e94e5b0cde5d97a50dbf",
	},
	"1.32.0": {
		"linux/amd64":   "04d62a0c3df806ece84aa0021b5a5fa7f0ec4a677e96703fb6d7b64c49f12580",
		"windows/amd64": "eb141a4b6f49f76af1d0a7bcbc3ef7d55b63a8bcdb6ed0816765e1c20449a5f5",
	},
}

// Versions returns the versions that [Installer.Version] accepts, oldest first.
func Versions() []string { return slices.Sorted(maps.Keys(pins)) }

// A flavour is a package of wheels.
type flavour struct {
	pkg    string
	suffix string // of a build's name, after its version
	pins   map[string]map[string]string
}

var (
	cpuFlavour  = flavour{"onnxruntime", "", pins}
	cudaFlavour = flavour{"onnxruntime-gpu", "-cuda", cudaPins}
)

func (f flavour) wheel(version string, cache ortlib.Cache) (wheel, error) {
	digests, ok := f.pins[version]
	if !ok {
		return wheel{}, fmt.Errorf("ONNX Runtime %q has no pinned wheel; choose one of %s, or %s",
			version, strings.Join(Versions(), ", "), useArchive)
	}
	digest, ok := digests[platformOf(cache)]
	if !ok {
		return wheel{}, fmt.Errorf("ONNX Runtime %s has no pinned wheel for %s; %s", version+f.suffix, platformOf(cache), useArchive)
	}
	return wheel{pkg: f.pkg, version: version, tag: platformTags[platformOf(cache)], digest: digest}, nil
}

// pinnedBuild returns the name of the build whose wheel has this digest, or "".
func pinnedBuild(digest string, cache ortlib.Cache) string {
	for _, f := range []flavour{cpuFlavour, cudaFlavour} {
		for version, digests := range f.pins {
			if digests[platformOf(cache)] == digest {
				return version + f.suffix
			}
		}
	}
	return ""
}

func platformOf(cache ortlib.Cache) string { return cache.OS + "/" + cache.Arch }
