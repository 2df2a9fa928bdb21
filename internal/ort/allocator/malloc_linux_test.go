package allocator

import (
	"debug/elf"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/tool/testenv"
	"github.com/ortshim/go-ortshim/internal/tool/testenv/cclient"
)

// A function that is missed would take memory unseen, or be given a spilled block.
func TestEveryHeapFunctionThatORTImportsIsWatched(t *testing.T) {
	file, err := elf.Open(testenv.Library(t))
	require.NoError(t, err)
	defer file.Close()
	symbols, err := file.ImportedSymbols()
	require.NoError(t, err)
	heapFunction, callsAnother := regexp.MustCompile(`^(_Z(nw|na|dl|da)|[a-z_]*(alloc|memalign|allocarray|usable_size)$|free)`), regexp.MustCompile(`^_Zn[wa]mRKSt9nothrow_t$`)
	found := 0
	for _, s := range symbols {
		if heapFunction.MatchString(s.Name) && !callsAnother.MatchString(s.Name) && s.Name != "freelocale" && s.Name != "freeaddrinfo" && s.Name != "freeifaddrs" {
			require.NotZero(t, allocs[s.Name]|frees[s.Name]|deletes[s.Name], s.Name)
			found++
		}
	}
	require.Greater(t, found, 5)
}

// These replace the C++ runtime's operators, and note which of them a pair of hooks reaches.
const operators = `
#include <stdio.h>
#include <stdlib.h>

static __thread const char *made, *dropped;
#define OPERATORS(make, drop) \
  void *make(size_t size) { made = __func__; return malloc(size); } \
  void *make##St11align_val_t(size_t size, size_t alignment) { made = __func__; return aligned_alloc(alignment, size); } \
  void drop(void *block) { dropped = __func__; free(block); } \
  void drop##St11align_val_t(void *block, size_t alignment) { dropped = __func__; free(block); }
OPERATORS(_Znwm, _ZdlPv)
OPERATORS(_Znam, _ZdaPv)

// Each form ignores the arguments that it lacks.
const char *reached(void *(*make)(size_t, size_t), void (*drop)(void *, size_t, size_t)) {
  static char names[99];
  made = dropped = "nothing";
  drop(make(64, 64), 64, 64);
  snprintf(names, sizeof names, "%s %s", made, dropped);
  return names;
}`

// A sanitiser aborts if a block from new[] is given to delete, or the reverse.
func TestEachOperatorReachesItsOwnKind(t *testing.T) {
	path := os.Getenv("ORTSHIM_TEST_OPERATORS")
	if path == "" {
		path = filepath.Join(t.TempDir(), "operators.so")
		require.NoError(t, cclient.Compile(path, operators))
	}
	if !testenv.Subprocess(t, "ORTSHIM_TEST_OPERATORS="+path, "LD_PRELOAD="+path) {
		return
	}
	lib, err := capi.Open(testenv.Library(t))
	require.NoError(t, err)
	require.NoError(t, WatchMalloc(lib))
	client, err := cclient.Open(path)
	require.NoError(t, err)
	for create, drop := range map[string]string{"_Znwm": "_ZdlPv", "_Znam": "_ZdaPv"} {
		for _, aligned := range []string{"", "St11align_val_t"} {
			for _, sized := range []string{"", "m"} {
				got := client.Text("reached", allocs[create+aligned], deletes[drop+sized+aligned])
				require.Equal(t, create+aligned+" "+drop+aligned, got, drop+sized+aligned)
			}
		}
	}
}
