package forwarder

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/sys/dl"
)

func TestLoaderFindsEachExport(t *testing.T) {
	for _, exports := range []map[string]uintptr{
		{"First": 0x1000, "Second": 0x7fff_0000_0010, "Third": 0x20},
		{"First": 0x3000},
	} {
		path, err := New(exports)
		require.NoError(t, err)
		image, err := dl.Open(path)
		require.NoError(t, err)
		for name, addr := range exports {
			require.Equal(t, addr, image.Symbol(name), name)
		}
		require.Zero(t, image.Symbol("Fourth"))
	}

	mappings, err := os.ReadFile("/proc/self/maps")
	require.NoError(t, err)
	require.Regexp(t, ` rw-p .*ortshim-forwarder`, string(mappings))
	require.NotRegexp(t, ` ..x. .*(ortshim-forwarder|\[stack\])`, string(mappings))
}
