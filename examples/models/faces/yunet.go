package main

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"math"
	"slices"

	"github.com/disintegration/imaging"

	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/tensor"
)

const (
	minScore   = 0.7
	maxOverlap = 0.3 // two boxes that share more of their area are one face
)

type face struct {
	box   image.Rectangle
	score float64
}

// detect returns the faces in a photo, likeliest first.
func detect(ctx context.Context, session *ortshim.Session, photo image.Image, side int) ([]face, error) {
	small := imaging.Fit(photo, side, side, imaging.Linear)
	input, err := planes(small)
	if err != nil {
		return nil, err
	}
	out, err := session.Run(ctx, ortshim.Inputs{"input": input})
	if err != nil {
		return nil, err
	}
	defer out.Close()

	// The model lays three grids over the picture, and each cell proposes a box.
	zoom := float64(photo.Bounds().Dx()) / float64(small.Bounds().Dx())
	var faces []face
	for _, stride := range []int{8, 16, 32} {
		class, err1 := tensor.Data[float32](out[fmt.Sprint("cls_", stride)])
		object, err2 := tensor.Data[float32](out[fmt.Sprint("obj_", stride)])
		boxes, err3 := tensor.Data[float32](out[fmt.Sprint("bbox_", stride)])
		if err := cmp.Or(err1, err2, err3); err != nil {
			return nil, fmt.Errorf("%s lacks YuNet's outputs: %w", session.Name(), err)
		}
		columns := input.Dim(3) / stride
		for i := range class {
			if score := math.Sqrt(float64(class[i] * object[i])); score >= minScore {
				faces = append(faces, face{place(boxes[4*i:], i%columns, i/columns, float64(stride)*zoom), score})
			}
		}
	}
	return distinct(faces), nil
}

// planes returns a picture as blue, green and red planes of 0 to 255, padded
// with black to sides that are multiples of 32.
func planes(picture *image.NRGBA) (*tensor.Tensor, error) {
	size := picture.Bounds().Size()
	width, height := (size.X+31)&^31, (size.Y+31)&^31
	data := make([]float32, 3*height*width)
	for y := range size.Y {
		for x := range size.X {
			c := picture.NRGBAAt(x, y)
			for plane, value := range [3]uint8{c.B, c.G, c.R} {
				data[(plane*height+y)*width+x] = float32(value)
			}
		}
	}
	return tensor.FromSlice(data, 1, 3, height, width)
}

// place turns a cell's proposal into pixels. A proposal is the offset of the
// box's centre and the logarithms of its sides, all measured in cells.
func place(proposal []float32, column, row int, cell float64) image.Rectangle {
	x, y := float64(column)+float64(proposal[0]), float64(row)+float64(proposal[1])
	w, h := math.Exp(float64(proposal[2])), math.Exp(float64(proposal[3]))
	pixel := func(cells float64) int { return int(math.Round(cells * cell)) }
	return image.Rect(pixel(x-w/2), pixel(y-h/2), pixel(x+w/2), pixel(y+h/2))
}

// distinct keeps the best of each group of overlapping boxes.
func distinct(faces []face) (kept []face) {
	area := func(r image.Rectangle) float64 { return float64(r.Dx() * r.Dy()) }
	slices.SortStableFunc(faces, func(a, b face) int { return cmp.Compare(b.score, a.score) })
	for _, f := range faces {
		if !slices.ContainsFunc(kept, func(k face) bool {
			shared := area(f.box.Intersect(k.box))
			return shared > maxOverlap*(area(f.box)+area(k.box)-shared)
		}) {
			kept = append(kept, f)
		}
	}
	return kept
}
