package main

import (
	"image"
	"image/color"
	"io"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/tensor"
)

func TestPlanesAreBGRAndPadded(t *testing.T) {
	picture := image.NewNRGBA(image.Rect(0, 0, 33, 2))
	picture.SetNRGBA(32, 1, color.NRGBA{R: 10, G: 20, B: 30, A: 255})
	input, err := planes(picture)
	require.NoError(t, err)
	require.Equal(t, []int{1, 3, 32, 64}, input.Shape())
	data, err := tensor.Data[float32](input)
	require.NoError(t, err)
	const at, plane = 64 + 32, 32 * 64
	require.Equal(t, []float32{30, 20, 10}, []float32{data[at], data[at+plane], data[at+2*plane]})
}

func TestPlace(t *testing.T) {
	require.Equal(t, image.Rect(16, 12, 24, 28), place([]float32{0.5, -0.5, 0, math.Ln2}, 2, 3, 8))
}

func TestDistinctKeepsTheBestOfEachGroup(t *testing.T) {
	best, neighbour := face{image.Rect(0, 0, 10, 10), 0.9}, face{image.Rect(8, 0, 18, 10), 0.7}
	require.Equal(t, []face{best, neighbour}, distinct([]face{neighbour, {image.Rect(1, 1, 11, 11), 0.8}, best}))
}

func TestBadFilesAreNamed(t *testing.T) {
	require.ErrorContains(t, run(t.Context(), io.Discard, "", "main.go", "out.png", 64), "read main.go")
	require.ErrorContains(t, run(t.Context(), io.Discard, "", "main.go", "out.svg", 64), "out.svg")
}
