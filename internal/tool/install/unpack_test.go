package install

import (
	"archive/zip"
	"bytes"
	"debug/elf"
	"debug/macho"
	"debug/pe"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestArchiveLayouts(t *testing.T) {
	macLibrary := header(macho.Magic64, macho.CpuArm64)
	windowsLibrary := header([0x3c]byte{'M', 'Z'}, uint32(0x40), []byte("PE\x00\x00"), uint16(pe.IMAGE_FILE_MACHINE_AMD64))
	libraryAlone := map[string]string{"libonnxruntime.so": linuxLibrary}

	for name, tc := range map[string]struct {
		platform string
		archive  []byte
		want     map[string]string
	}{
		"release":        {"linux/amd64", tgz(t, release...), wholeBuild},
		"zipped release": {"linux/amd64", zipped(t, release...), wholeBuild},
		"wheel":          {"linux/amd64", zipped(t, wheelEntries...), wholeBuild},
		"links repacked as files": {"linux/amd64", zipped(t,
			file("lib/libonnxruntime.so", linuxLibrary),
			file("lib/libonnxruntime.so.1", linuxLibrary),
		), libraryAlone},
		"names that climb out": {"linux/amd64", tgz(t,
			file("../escaped", "x"),
			link("ort/LICENSE", "../../escaped"),
			file("../../lib/libonnxruntime.so", linuxLibrary),
		), libraryAlone},
		"macOS with debug symbols": {"darwin/arm64", tgz(t,
			file("./ort/lib/libonnxruntime.1.31.1.dylib.dSYM/Contents/Resources/DWARF/libonnxruntime.1.31.1.dylib", "symbols"),
			file("./ort/lib/libonnxruntime.1.31.1.dylib", macLibrary),
			file("./ort/LICENSE", "licence"),
		), map[string]string{"libonnxruntime.dylib": macLibrary, "LICENSE": "licence"}},
		"Windows": {"windows/amd64", zipped(t,
			file("ort/lib/onnxruntime.dll", windowsLibrary),
			file("ort/lib/onnxruntime.pdb", "symbols"),
		), map[string]string{"onnxruntime.dll": windowsLibrary}},
	} {
		t.Run(name, func(t *testing.T) {
			in := newInstaller(t)
			in.Cache.OS, in.Cache.Arch, _ = strings.Cut(tc.platform, "/")
			library, err := in.Archive(t.Context(), onDisk(t, tc.archive))
			require.NoError(t, err)
			requireDefault(t, in, library)
			require.Equal(t, tc.want, tree(t, filepath.Dir(library)))
			require.Len(t, tree(t, filepath.Dir(in.Cache.Dir)), len(tc.want)+1, "only the build and the default file")
		})
	}
}

func TestBadArchiveLeavesTheCacheAsItWas(t *testing.T) {
	const library = "ort/lib/libonnxruntime.so"
	goodTgz, goodZip := tgz(t, release...), zipped(t, release...)

	var bomb bytes.Buffer
	files := zip.NewWriter(&bomb)
	_, err := files.CreateRaw(&zip.FileHeader{Name: library, Method: zip.Deflate, UncompressedSize64: maxFileSize + 1})
	require.NoError(t, err)
	require.NoError(t, files.Close())

	in := newInstaller(t)
	_, err = in.Archive(t.Context(), onDisk(t, goodTgz))
	require.NoError(t, err)
	before := tree(t, in.Cache.Dir)

	for name, tc := range map[string]struct {
		path, want string
	}{
		"folder":            {t.TempDir(), "not a regular file"},
		"empty":             {onDisk(t, nil), "unknown format"},
		"error page":        {onDisk(t, []byte("<html>")), "unknown format"},
		"half a tgz":        {onDisk(t, goodTgz[:len(goodTgz)/2]), "truncated or corrupt"},
		"tgz one byte shy":  {onDisk(t, goodTgz[:len(goodTgz)-1]), "truncated or corrupt"},
		"half a zip":        {onDisk(t, goodZip[:len(goodZip)/2]), "truncated or corrupt"},
		"changed byte":      {onDisk(t, bytes.Replace(goodZip, []byte("notices"), []byte("noticed"), 1)), "truncated or corrupt"},
		"huge library":      {onDisk(t, bomb.Bytes()), "too large"},
		"Python module":     {onDisk(t, zipped(t, file("onnxruntime/capi/state.so", "module"))), "holds no libonnxruntime.so"},
		"only a link":       {onDisk(t, tgz(t, link(library, "elsewhere"))), "holds no libonnxruntime.so"},
		"not a library":     {onDisk(t, tgz(t, file(library, "text"))), "not a library for linux/amd64"},
		"another processor": {onDisk(t, tgz(t, file(library, elfFor(elf.EM_AARCH64)))), "not a library for linux/amd64"},
		"two libraries":     {onDisk(t, tgz(t, file(library, linuxLibrary), file(library+".2", "other"))), "more than one"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := in.Archive(t.Context(), tc.path)
			require.ErrorContains(t, err, tc.want)
			require.ErrorContains(t, err, filepath.Base(tc.path))
			require.Equal(t, before, tree(t, in.Cache.Dir))
		})
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add(tgz(f, release...))
	f.Add(zipped(f, release...))
	f.Add(zipped(f, file("../../lib/libonnxruntime.so", linuxLibrary)))
	cache := newInstaller(f).Cache

	f.Fuzz(func(t *testing.T, data []byte) {
		archive := onDisk(t, data)
		stage := filepath.Join(filepath.Dir(archive), "stage")
		require.NoError(t, os.Mkdir(stage, 0o755))
		err := unpack(t.Context(), archive, stage, cache)

		written := tree(t, stage)
		require.Subset(t, buildFiles(cache), slices.Collect(maps.Keys(written)))
		require.Len(t, tree(t, filepath.Dir(archive)), len(written)+1, "nothing beside the stage but the archive")
		if err == nil {
			require.Contains(t, written["libonnxruntime.so"], elf.ELFMAG)
		}
	})
}
