package capi

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/tool/testenv/cclient"
)

// This covers what TestDeclarationsMatchHeader does not: the second table.
func TestEpDeclarationsMatchHeader(t *testing.T) {
	text, err := os.ReadFile("abi_ep.h")
	require.NoError(t, err)
	found := regexp.MustCompile(`(?ms)^enum \{.*?\};$|^EP_SLOT\(.*?\)\)$`).FindAllString(string(text), -1)
	require.Len(t, found, 1+strings.Count(string(text), "\nEP_SLOT("), "a slot is laid out oddly")
	ours := strings.Join(found, "\n")
	compare := func(declarations string) error {
		return cclient.Compile(filepath.Join(t.TempDir(), "check.so"), comparison("")+`
#define EP_SLOT(index, result, name, parameters, arguments) _Static_assert( \
	offsetof(OrtEpApi, name) == index * sizeof(void *) && SAME(((OrtEpApi *)0)->name, result(*) parameters), #name);
`+declarations+`
SLOT(ORTSHIM_GetEpApi, const OrtEpApi *, GetEpApi, (void), ())
`)
	}
	require.NoError(t, compare(ours))
	for _, edit := range [][2]string{{"= 317", "= 316"}, {"EP_SLOT(5,", "EP_SLOT(4,"}, {"size_t count", "int count"}} {
		require.Error(t, compare(strings.ReplaceAll(ours, edit[0], edit[1])), "%q must be caught", edit[1])
	}
}
