package allocator

import (
	"debug/elf"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/tool/testenv"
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
