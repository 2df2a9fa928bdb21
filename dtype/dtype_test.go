package dtype

import (
	"encoding/json"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCodesAreORTs(t *testing.T) {
	for typ, code := range map[Type]int{
		Float32: 1, Uint8: 2, Int8: 3, Uint16: 4, Int16: 5, Int32: 6, Int64: 7, String: 8, Bool: 9,
		Float16: 10, Float64: 11, Uint32: 12, Uint64: 13, Complex64: 14, Complex128: 15, BFloat16: 16,
		Float8E4M3FN: 17, Float8E4M3FNUZ: 18, Float8E5M2: 19, Float8E5M2FNUZ: 20,
		Uint4: 21, Int4: 22, Float4E2M1: 23, Uint2: 24, Int2: 25, Float8E8M0: 26,
	} {
		assert.Equal(t, code, int(typ), typ)
		assert.True(t, typ.ONNX(), typ)
	}
	for _, typ := range []Type{Undefined, Opaque, Float8E3, Float8E4, Float8E5, Float32R, 27} {
		assert.False(t, typ.ONNX(), typ)
	}
}

func TestNamesRoundTrip(t *testing.T) {
	text, err := json.Marshal(Types())
	require.NoError(t, err)
	var back []Type
	require.NoError(t, json.Unmarshal(text, &back))
	assert.Equal(t, Types(), back)
	assert.Len(t, back, 30)

	typ, err := Parse("BFloat16")
	require.NoError(t, err)
	assert.Equal(t, BFloat16, typ)
	for _, name := range []string{"", "float", "Type(99)"} {
		_, err := Parse(name)
		require.ErrorContains(t, err, "float32", "the error for %q lists the names", name)
	}
	assert.Equal(t, "Type(99)", Type(99).String())
}

func TestPackedSizesRoundUp(t *testing.T) {
	assert.Equal(t, []int{0, 1, 2, 1, 2}, []int{Int4.Bytes(0), Int4.Bytes(2), Int4.Bytes(3), Int2.Bytes(4), Int2.Bytes(5)})
	assert.Equal(t, 1, Int4.Align())
}

func assertStandsFor[T Element](t *testing.T, want Type) {
	t.Helper()
	var v T
	assert.Equal(t, want, Of[T]())
	assert.EqualValues(t, unsafe.Sizeof(v), want.Bytes(1), want)
	assert.EqualValues(t, unsafe.Alignof(v), want.Align(), want)
}

func TestOf(t *testing.T) {
	assertStandsFor[bool](t, Bool)
	assertStandsFor[int8](t, Int8)
	assertStandsFor[int16](t, Int16)
	assertStandsFor[int32](t, Int32)
	assertStandsFor[int64](t, Int64)
	assertStandsFor[uint8](t, Uint8)
	assertStandsFor[uint16](t, Uint16)
	assertStandsFor[uint32](t, Uint32)
	assertStandsFor[uint64](t, Uint64)
	assertStandsFor[F16](t, Float16)
	assertStandsFor[BF16](t, BFloat16)
	assertStandsFor[float32](t, Float32)
	assertStandsFor[float64](t, Float64)
	assertStandsFor[complex64](t, Complex64)
	assertStandsFor[complex128](t, Complex128)
}
