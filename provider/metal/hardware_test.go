//go:build hardware

package metal

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/tensor/tensortest"
)

func TestHardware(t *testing.T) {
	p, err := Open()
	require.NoError(t, err)
	tensortest.Run(t, func(*testing.T) provider.Provider { return p })
	checkLocate(t, p)
}
