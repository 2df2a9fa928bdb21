//go:build cudatoolkit

package cuda

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/tool/testenv/cclient"
)

// These tests need NVIDIA's toolkit at $CUDA_HOME, but no GPU.

// inToolkit finds a file in the layout of either NVIDIA's installer or conda.
func inToolkit(t *testing.T, name string) string {
	home := os.Getenv("CUDA_HOME")
	require.NotEmpty(t, home, "set CUDA_HOME")
	top, _ := filepath.Glob(filepath.Join(home, name))
	nested, _ := filepath.Glob(filepath.Join(home, "targets", "*", name))
	require.NotEmpty(t, append(top, nested...), "no %s under %s", name, home)
	return append(top, nested...)[0]
}

func TestPTXAssembles(t *testing.T) {
	ptx := filepath.Join(t.TempDir(), "copy.ptx")
	for shift := range elements {
		require.NoError(t, os.WriteFile(ptx, []byte(copyPTX(shift)), 0o644))
		for _, arch := range []string{"sm_75", "sm_90", "sm_120"} {
			ptxas := exec.Command(inToolkit(t, "bin/ptxas"), "--warning-as-error", "--warn-on-spills", "--warn-on-local-memory-usage",
				"-arch", arch, "-o", ptx+".cubin", ptx)
			output, err := ptxas.CombinedOutput()
			require.NoError(t, err, "%d-byte elements on %s: %s", 1<<shift, arch, output)
		}
	}
}

func TestNVIDIAsStubIsNamed(t *testing.T) {
	_, err := Open(0, Config{Library: inToolkit(t, "lib*/stubs/libcuda.so")})
	require.EqualError(t, err, "open cuda:0: cuInit: CUDA_ERROR_STUB_LIBRARY")
}

// The C compiler compares our declarations with the real header.
func TestDeclarationsMatchHeader(t *testing.T) {
	ours, err := os.ReadFile("internal/driver/abi.h")
	require.NoError(t, err)
	compare := func(declarations string) error {
		return cclient.Compile(filepath.Join(t.TempDir(), "check.so"), comparison(declarations), "-include", inToolkit(t, "include/cuda.h"))
	}
	require.NoError(t, compare(string(ours)))

	for name, edit := range map[string][2]string{
		"signature":    {"(CUdeviceptr addr, size_t size), (addr, size)", "(CUdeviceptr addr, int size), (addr, size)"},
		"symbol":       {"cuMemAlloc_v2", "cuMemAlloc"},
		"enum value":   {"SUPPORTED = 102", "SUPPORTED = 103"},
		"constant":     {"PORTABLE 1", "PORTABLE 2"},
		"field offset": {"  int id;", "  long id;"},
		"struct size":  {"allocFlags[8]", "allocFlags[16]"},
		"typedef":      {"typedef int CUdevice;", "typedef long CUdevice;"},
	} {
		require.Error(t, compare(strings.ReplaceAll(string(ours), edit[0], edit[1])), "a wrong %s must be caught", name)
	}
}

// comparison returns C that compiles after cuda.h only if the declarations are right.
func comparison(declarations string) string {
	var c strings.Builder
	each := func(pattern, text string, f func(match []string)) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			f(match)
		}
	}
	assert := func(format string, args ...any) { fmt.Fprintf(&c, "_Static_assert("+format+", \"\");\n", args...) }

	c.WriteString("#include <stddef.h>\n")
	each(`(?m)^typedef [^{\n]*;$`, declarations, func(m []string) { c.WriteString(m[0] + "\n") }) // may be repeated only exactly
	each(`(?m)^#define (CU\w+) (\d+)$`, declarations, func(m []string) { assert("%s == %s", m[1], m[2]) })
	each(`(?s)typedef enum \{(.*?)\} (\w+);`, declarations, func(enum []string) {
		assert("sizeof(%s) == sizeof(int)", enum[2])
		each(`(\w+) = (\d+)`, enum[1], func(m []string) { assert("%s == %s", m[1], m[2]) })
	})
	each(`(?s)typedef struct \{(.*?)\} (\w+);`, declarations, func(s []string) {
		fmt.Fprintf(&c, "struct Our%s {%s};\n", s[2], s[1])
		assert("sizeof(%[1]s) == sizeof(struct Our%[1]s)", s[2])
		each(`(\w+)(?:\[\d+\])?;`, s[1], func(m []string) { assert("offsetof(%[1]s, %[2]s) == offsetof(struct Our%[1]s, %[2]s)", s[2], m[1]) })
	})
	// A name that cuda.h turns into another is an older symbol than the one it declares.
	each(`(?m)^  F\((\w+),`, declarations, func(m []string) { fmt.Fprintf(&c, "#ifdef %[1]s\n#error %[1]s\n#endif\n", m[1]) })
	c.WriteString(declarations[strings.Index(declarations, "#define ORTSHIM_CUDA_FUNCTIONS"):strings.LastIndex(declarations, "#endif")])
	c.WriteString(`#define CHECK(name, parameters, arguments) \
	_Static_assert(__builtin_types_compatible_p(__typeof__(name), CUresult parameters), #name);
ORTSHIM_CUDA_FUNCTIONS(CHECK)
`)
	return c.String()
}
