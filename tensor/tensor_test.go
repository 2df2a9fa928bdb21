package tensor_test

import (
	"errors"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/provider/providertest"
	"github.com/ortshim/go-ortshim/tensor"
)

func TestFromSliceSharesTheSlice(t *testing.T) {
	pixels, shape := make([]float32, 6, 10), []int{1, 2, 3}
	x := own[*tensor.Tensor](t)(tensor.FromSlice(pixels, shape...))
	shape[0], x.Shape()[1], x.Strides()[0] = 9, 9, 9
	assert.Equal(t, []any{[]int{1, 2, 3}, []int{6, 3, 1}, 3, 2, 6, 24},
		[]any{x.Shape(), x.Strides(), x.Rank(), x.Dim(1), x.Len(), x.Size()})

	data, err := tensor.Data[float32](x)
	require.NoError(t, err)
	assert.Same(t, &pixels[0], &data[0])
	assert.Equal(t, 6, cap(data), "append must not write past the tensor")
	assert.ErrorIs(t, failure(tensor.Data[int32](x)), tensor.ErrType)
	assert.ErrorIs(t, failure(tensor.ToSlice[int32](x)), tensor.ErrType)
}

func TestScalarsAndEmptyTensors(t *testing.T) {
	must := own[*tensor.Tensor](t)
	scalar := must(tensor.FromSlice([]int32{7}))
	assert.Empty(t, scalar.Shape())
	assert.Equal(t, []int32{7}, values(t, must(scalar.Transpose())))

	end := must(must(ramp(t, tensor.CPU, 2, 3).Slice(1, 3, 3)).Slice(0, 2, 2))
	for _, empty := range []*tensor.Tensor{must(tensor.FromSlice([]int32(nil), 4, 0)), end, must(end.Reshape(0, 9))} {
		data, err := tensor.Data[int32](empty)
		require.NoError(t, err)
		assert.Empty(t, data)
	}
}

func TestBadShapes(t *testing.T) {
	for name, shape := range map[string][]int{
		"negative":            {2, -1},
		"two negatives":       {-2, -3},
		"count wraps to zero": {1 << 32, 1 << 32},
		"bytes overflow":      {math.MaxInt / 2},
		"empty but absurd":    {0, 1 << 40, 1 << 40},
		"rank past the limit": make([]int, tensor.MaxRank+1),
	} {
		assert.ErrorIs(t, failure(tensor.CPU.Zeros(dtype.Float32, shape...)), tensor.ErrShape, name)
		assert.ErrorIs(t, failure(tensor.FromSlice([]float32{}, shape...)), tensor.ErrShape, name)
		assert.ErrorIs(t, failure(ramp(t, tensor.CPU, 0).Reshape(shape...)), tensor.ErrShape, name)
	}
	own[*tensor.Tensor](t)(tensor.CPU.Zeros(dtype.Float32, make([]int, tensor.MaxRank)...))
	assert.ErrorContains(t, failure(tensor.FromSlice([]bool{true, false}, 3)), "slice of 2 elements: bad shape: [3] has 3")
	assert.ErrorIs(t, failure(tensor.CPU.Zeros(dtype.Uint8, 1<<50)), provider.ErrOutOfMemory)
	for _, typ := range []dtype.Type{dtype.Undefined, dtype.String, 99} {
		assert.ErrorIs(t, failure(tensor.CPU.Zeros(typ, 1)), tensor.ErrType)
	}
}

func TestFromBuffer(t *testing.T) {
	b := tensor.BorrowSlice([]int32{0, 1, 2, 3, 4})
	assert.Equal(t, []int32{1, 2, 3, 4}, values(t, own[*tensor.Tensor](t)(tensor.FromBuffer(b, 4, dtype.Int32, 2, 2))))
	assert.ErrorIs(t, failure(tensor.FromBuffer(b, 8, dtype.Int32, 2, 2)), tensor.ErrRange)
	assert.ErrorIs(t, failure(tensor.FromBuffer(b, -4, dtype.Int32, 1)), tensor.ErrRange)
	assert.ErrorIs(t, failure(tensor.FromBuffer(b, 2, dtype.Int32, 1)), tensor.ErrAlignment)
}

func TestViews(t *testing.T) {
	must, x := own[*tensor.Tensor](t), ramp(t, tensor.CPU, 2, 3, 2)
	for name, tc := range map[string]struct {
		view       *tensor.Tensor
		want       []int32
		contiguous bool
	}{
		"outer slice":      {must(x.Slice(0, 1, 2)), []int32{6, 7, 8, 9, 10, 11}, true},
		"inner slice":      {must(x.Slice(1, 1, 2)), []int32{2, 3, 8, 9}, false},
		"slice of a slice": {must(must(x.Slice(1, 1, 3)).Slice(0, 1, 2)), []int32{8, 9, 10, 11}, true},
		"reshaped slice":   {must(must(x.Slice(0, 1, 2)).Reshape(6)), []int32{6, 7, 8, 9, 10, 11}, true},
		"reversed axes":    {must(x.Transpose()), []int32{0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11}, false},
		"rotated axes":     {must(x.Transpose(2, 0, 1)), []int32{0, 2, 4, 6, 8, 10, 1, 3, 5, 7, 9, 11}, false},
		"shared view":      {must(must(x.Slice(2, 1, 2)).Share()), []int32{1, 3, 5, 7, 9, 11}, false},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, tc.want, values(t, tc.view))
			assert.Equal(t, tc.contiguous, tc.view.Contiguous())
			data, err := tensor.Data[int32](tc.view)
			if !tc.contiguous {
				require.ErrorIs(t, err, tensor.ErrNotContiguous)
				require.ErrorIs(t, failure(tc.view.Reshape(len(tc.want))), tensor.ErrNotContiguous)
				data, err = tensor.Data[int32](must(tc.view.Clone()))
			}
			require.NoError(t, err)
			assert.Equal(t, tc.want, data)
		})
	}

	for name, err := range map[string]error{
		"negative axis":  failure(x.Slice(-1, 0, 1)),
		"no such axis":   failure(x.Slice(3, 0, 1)),
		"negative start": failure(x.Slice(0, -1, 1)),
		"backwards":      failure(x.Slice(1, 2, 1)),
		"past the end":   failure(x.Slice(1, 0, 4)),
		"too few axes":   failure(x.Transpose(1, 0)),
		"too many axes":  failure(x.Transpose(0, 1, 2, 3)),
		"repeated axis":  failure(x.Transpose(0, 1, 1)),
		"unknown axis":   failure(x.Transpose(0, 1, 3)),
	} {
		assert.ErrorIs(t, err, tensor.ErrRange, name)
	}
	assert.ErrorIs(t, failure(x.Reshape(5)), tensor.ErrShape)
}

func TestPackedViewInsideAByte(t *testing.T) {
	must := own[*tensor.Tensor](t)
	x := must(tensor.FromBuffer(tensor.BorrowSlice([]byte{0x21, 0x43}), 0, dtype.Uint4, 4))
	tail := must(x.Slice(0, 1, 4))
	assert.ErrorIs(t, failure(tail.Bytes()), tensor.ErrNotContiguous)
	bytes, err := must(tail.Clone()).Bytes()
	require.NoError(t, err)
	assert.Equal(t, []byte{0x32, 0x04}, bytes)
}

func TestOpaqueKeepsItsDescriptor(t *testing.T) {
	type q4 struct{ block int }
	must := own[*tensor.Tensor](t)
	d, _ := newDevice(t, providertest.Config{})
	x := must(tensor.CPU.Opaque(18, q4{32}))
	bytes, err := x.Bytes()
	require.NoError(t, err)
	bytes[17] = 5

	back := must(must(must(x.To(d)).Share()).To(tensor.CPU))
	got, err := back.Bytes()
	require.NoError(t, err)
	assert.Equal(t, []any{q4{32}, dtype.Opaque, bytes}, []any{back.Descriptor(), back.Type(), got})
	assert.ErrorIs(t, failure(x.Slice(0, 0, 9)), tensor.ErrType)
	assert.ErrorIs(t, failure(d.Opaque(-1, nil)), tensor.ErrShape)
}

func TestSynchronizeReachesTheDevice(t *testing.T) {
	d, fake := newDevice(t, providertest.Config{})
	x, lost := ramp(t, d, 3), errors.New("lost")
	fake.Fail(1, lost)
	assert.ErrorIs(t, x.Synchronize(), lost)
	assert.NoError(t, tensor.CPU.Synchronize())
}

func TestSet(t *testing.T) {
	d, _ := newDevice(t, providertest.Config{Capacity: 2 << 20})
	set := tensor.Set{"mask": ramp(t, tensor.CPU, 2), "ids": ramp(t, tensor.CPU, 3)}
	assert.EqualError(t, failure(set.Get("id")), `no such tensor: "id" is not among ["ids" "mask"]`)

	there, err := set.To(d)
	require.NoError(t, err)
	ids, err := there.Get("ids")
	require.NoError(t, err)
	assert.Equal(t, d.Info(), ids.Info())
	assert.Equal(t, []int32{0, 1, 2}, values(t, ids))
	require.NoError(t, there.Close())

	set["pixels"] = ramp(t, tensor.CPU, 1<<20)
	_, err = set.To(d)
	assert.ErrorIs(t, err, provider.ErrOutOfMemory)
	assert.ErrorContains(t, err, `"pixels"`)
	assert.Zero(t, d.Memory.Stats().InUse)
}
