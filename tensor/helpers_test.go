package tensor_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/provider/providertest"
	"github.com/ortshim/go-ortshim/tensor"
	"github.com/ortshim/go-ortshim/tensor/tensortest"
)

// own returns a function that takes a constructor's results, and closes the
// value when the test ends.
func own[T interface{ Close() error }](t testing.TB) func(T, error) T {
	return func(value T, err error) T {
		t.Helper()
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, value.Close()) })
		return value
	}
}

func newDevice(t *testing.T, config providertest.Config) (tensor.Device, *providertest.Device) {
	t.Helper()
	fake := providertest.NewDevice(t, config)
	return tensortest.NewDevice(t, fake.Provider()), fake
}

// ramp returns an int32 tensor that counts up from zero.
func ramp(t *testing.T, d tensor.Device, shape ...int) *tensor.Tensor {
	t.Helper()
	n := 1
	for _, length := range shape {
		n *= length
	}
	values := make([]int32, n)
	for i := range values {
		values[i] = int32(i)
	}
	must := own[*tensor.Tensor](t)
	return must(must(tensor.FromSlice(values, shape...)).To(d))
}

func values(t *testing.T, x *tensor.Tensor) []int32 {
	t.Helper()
	all, err := tensor.ToSlice[int32](x)
	require.NoError(t, err)
	return all
}

// failure drops the value of a call that should fail.
func failure[T any](_ T, err error) error { return err }
