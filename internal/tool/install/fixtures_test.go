package install

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"debug/elf"
	"encoding/binary"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/sys/ortlib"
)

// An entry is a file of an archive or, if link is set, a link to contents.
type entry struct {
	name, contents string
	link           bool
}

func file(name, contents string) entry { return entry{name, contents, false} }
func link(name, target string) entry   { return entry{name, target, true} }

var (
	linuxLibrary = elfFor(elf.EM_X86_64)

	release = []entry{
		link("ort/lib/libonnxruntime.so", "libonnxruntime.so.1"),
		link("ort/lib/libonnxruntime.so.1", "libonnxruntime.so.1.31.1"),
		file("ort/lib/libonnxruntime.so.1.31.1", linuxLibrary),
		file("ort/lib/libonnxruntime_providers_shared.so", "shared"),
		file("ort/include/onnxruntime_c_api.h", "header"),
		file("ort/include/bundled/LICENSE", "another licence"),
		file("ort/LICENSE", "licence"),
		file("ort/ThirdPartyNotices.txt", "notices"),
	}
	wheelEntries = []entry{
		file("onnxruntime/LICENSE", "licence"),
		file("onnxruntime/ThirdPartyNotices.txt", "notices"),
		file("onnxruntime/capi/libonnxruntime.so.1.31.1", linuxLibrary),
		file("onnxruntime/capi/libonnxruntime_providers_shared.so", "shared"),
		file("onnxruntime/capi/onnxruntime_pybind11_state.so", "module"),
	}
	wholeBuild = map[string]string{
		"LICENSE":                            "licence",
		"ThirdPartyNotices.txt":              "notices",
		"libonnxruntime.so":                  linuxLibrary,
		"libonnxruntime_providers_shared.so": "shared",
	}
)

// header lays out fields as a binary's first bytes, and pads them with zeros.
func header(fields ...any) string {
	var data []byte
	for _, field := range fields {
		data, _ = binary.Append(data, binary.LittleEndian, field)
	}
	return string(data) + string(make([]byte, 128))
}

func elfFor(machine elf.Machine) string {
	return header([16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, elf.ET_DYN, machine, uint32(elf.EV_CURRENT))
}

func tgz(t testing.TB, entries ...entry) []byte {
	t.Helper()
	var data bytes.Buffer
	stream := gzip.NewWriter(&data)
	files := tar.NewWriter(stream)
	for _, e := range entries {
		if e.link {
			require.NoError(t, files.WriteHeader(&tar.Header{Name: e.name, Typeflag: tar.TypeSymlink, Linkname: e.contents}))
			continue
		}
		require.NoError(t, files.WriteHeader(&tar.Header{Name: e.name, Size: int64(len(e.contents))}))
		_, err := files.Write([]byte(e.contents))
		require.NoError(t, err)
	}
	require.NoError(t, files.Close())
	require.NoError(t, stream.Close())
	return data.Bytes()
}

// zipped does not compress, so that a test can find and damage the contents.
func zipped(t testing.TB, entries ...entry) []byte {
	t.Helper()
	var data bytes.Buffer
	files := zip.NewWriter(&data)
	for _, e := range entries {
		info := &zip.FileHeader{Name: e.name}
		if e.link {
			info.SetMode(fs.ModeSymlink)
		}
		contents, err := files.CreateHeader(info)
		require.NoError(t, err)
		_, err = contents.Write([]byte(e.contents))
		require.NoError(t, err)
	}
	require.NoError(t, files.Close())
	return data.Bytes()
}

func onDisk(t testing.TB, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "archive")
	require.NoError(t, os.WriteFile(path, data, 0o644))
	return path
}

func newInstaller(t testing.TB) Installer {
	t.Helper()
	return Installer{Cache: ortlib.Cache{Dir: filepath.Join(t.TempDir(), "cache"), OS: "linux", Arch: "amd64"}}
}

// tree returns the contents of every file under dir, by relative path.
func tree(t testing.TB, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, e fs.DirEntry, err error) error {
		if err != nil || e.IsDir() {
			return err
		}
		contents, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(contents)
		return err
	}))
	return files
}

func requireDefault(t testing.TB, in Installer, want string) {
	t.Helper()
	got, err := in.Cache.Default()
	require.NoError(t, err)
	require.Equal(t, want, got)
}
