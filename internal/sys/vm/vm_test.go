package vm

import (
	"testing"

	"github.com/stretchr/testify/require"
)

var zero uintptr // a variable, so that the comparison is compiled

func TestAddressZeroIsNil(t *testing.T) { require.True(t, Pointer(zero) == nil) } //nolint:testifylint // the comparison is what is tested
