package neuron

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/provider"
)

func TestCodesGoBothWays(t *testing.T) {
	require.Len(t, Types(), 15)
	for _, typ := range Types() {
		code, ok := CodeOf(typ)
		require.True(t, ok)
		back, ok := TypeOf(code)
		require.True(t, ok)
		require.Equal(t, typ, back)
	}
	for _, typ := range []dtype.Type{dtype.Undefined, dtype.Float64, dtype.Bool} {
		_, ok := CodeOf(typ)
		require.False(t, ok, typ)
	}
	for _, code := range []int{-1, 0, 16} {
		_, ok := TypeOf(code)
		require.False(t, ok, code)
	}
}

func TestErrorsNameTheCall(t *testing.T) {
	err := error(&Error{"nrt_load", StatusResource})
	require.EqualError(t, err, "nrt_load: NRT_RESOURCE (out of memory)")
	require.ErrorIs(t, err, StatusResource)
	require.ErrorIs(t, err, provider.ErrOutOfMemory)

	err = &Error{"nrt_execute", 4242}
	require.EqualError(t, err, "nrt_execute: unknown status 4242")
	require.NotErrorIs(t, err, provider.ErrOutOfMemory)
}
