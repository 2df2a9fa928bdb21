package cudatest

import (
	"debug/elf"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/tool/testenv/cclient"
)

// Underlie loads a fake of each of NVIDIA's libraries that the shared
// library at path needs, so that it can be loaded over the fake. A function that
// fake/runtime.c lacks is a breach to call. Only the first call does anything.
func (f *Fake) Underlie(t testing.TB, path string) {
	t.Helper()
	if f.underlies {
		return
	}
	f.underlies = true

	fake := write(t) // f.Library went with the test that made it
	defined := map[string]bool{}
	for _, symbol := range read(t, fake, (*elf.File).DynamicSymbols) {
		defined[symbol.Name] = true
	}
	source := "int fake_cuda_missing(const char *function);\n"
	for _, symbol := range read(t, path, (*elf.File).ImportedSymbols) {
		if strings.HasPrefix(strings.TrimLeft(symbol.Name, "_"), "cu") && !defined[symbol.Name] {
			source += fmt.Sprintf("int %[1]s(void) { return fake_cuda_missing(%[1]q); }\n", symbol.Name)
		}
	}
	load := func(name, source string, flags ...string) string {
		library := filepath.Join(t.TempDir(), name)
		flags = append([]string{"-Wl,-soname," + name, "-Wl,--no-as-needed", "-x", "none"}, flags...)
		require.NoError(t, cclient.Compile(library, source, flags...))
		_, err := cclient.Open(library)
		require.NoError(t, err)
		return library
	}

	// Each fake only lends its name and version to these two. Some releases of
	// ORT open cuDNN by name, and so do not list it.
	missing := load("libmissing.so", source, fake)
	for _, name := range append(read(t, path, (*elf.File).ImportedLibraries), "libcudnn.so.9") {
		if strings.HasPrefix(name, "libcu") && name != "libcuda.so.1" {
			load(name, "", "-Wl,--default-symver", fake, missing)
		}
	}
}

func read[T any](t testing.TB, path string, list func(*elf.File) ([]T, error)) []T {
	t.Helper()
	file, err := elf.Open(path)
	require.NoError(t, err)
	defer file.Close()
	all, err := list(file)
	require.NoError(t, err)
	return all
}
