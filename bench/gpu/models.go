package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"time"

	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/tensor"
)

// models needs ORT's GPU build.
func (b *bench) models() error {
	e, err := newEngine()
	if err != nil {
		return err
	}
	defer e.close()
	random := rand.New(rand.NewPCG(1, 2))
	var images, texts []ortshim.Inputs
	for range b.scale(40, 2) {
		side := func() int { return 32 * (1 + random.IntN(b.scale(48, 2))) }
		images = append(images, input("input", random.Float32, 1, 3, side(), side()))
		texts = append(texts, input("input_ids", func() int64 { return random.Int64N(256) }, b.scale(8, 1), 1+random.IntN(b.scale(2048, 16))))
	}
	return errors.Join(b.model(e, "unet.onnx", images), b.model(e, "encoder.onnx", texts), b.arena(e), b.resume(e))
}

func input[T float32 | int64](name string, next func() T, shape ...int) ortshim.Inputs {
	count := 1
	for _, n := range shape {
		count *= n
	}
	values := make([]T, count)
	for i := range values {
		values[i] = next()
	}
	t, _ := tensor.FromSlice(values, shape...) // the count is right
	return ortshim.Inputs{name: t}
}

// A tour is one session's two passes over some inputs.
type tour struct {
	outputs [][]float32
	peakMiB float64 // as the driver sees it
	seconds float64 // of the second pass, when the kernels have been chosen
}

func (b *bench) model(e *engine, name string, inputs []ortshim.Inputs) error {
	// The first tour only loads CUDA's libraries, which count as device memory.
	var tours [3]tour
	for i, options := range [][]ortshim.Option{e.stock, e.stock, e.ours} {
		if err := tours[i].take(e, filepath.Join(b.modelDir, name), options, inputs); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	stock, ours := tours[1], tours[2]
	var worst, largest float64
	for i, want := range stock.outputs {
		for j, v := range want {
			worst, largest = max(worst, math.Abs(float64(v-ours.outputs[i][j]))), max(largest, math.Abs(float64(v)))
		}
	}
	if !(worst <= 1e-3*largest) { // cuDNN may choose other kernels
		return fmt.Errorf("%s: outputs differ from stock by %g", name, worst)
	}
	b.report(name+" worst difference from stock", worst, "largest value", largest, 0)
	b.report(name+" peak, MiB", ours.peakMiB, "stock", stock.peakMiB, 0.5)
	b.report(name+" run, ms", ours.seconds*1e3/float64(len(inputs)), "stock", stock.seconds*1e3/float64(len(inputs)), 1)
	return nil
}

func (t *tour) take(e *engine, path string, options []ortshim.Option, inputs []ortshim.Inputs) error {
	e.rt.Trim()
	before, _, err := e.gauge.Available()
	if err != nil {
		return err
	}
	s, err := e.rt.Load(path, options...)
	if err != nil {
		return err
	}
	defer s.Close()
	for range 2 {
		t.outputs, t.seconds = nil, 0
		for _, in := range inputs {
			start := time.Now()
			out, err := s.Run(context.Background(), in)
			if err != nil {
				return err
			}
			t.seconds += time.Since(start).Seconds()
			values, readErr := tensor.ToSlice[float32](out[s.Outputs()[0].Name])
			// Both allocators hold a run's memory for a while after it.
			free, _, gaugeErr := e.gauge.Available()
			if err := errors.Join(readErr, gaugeErr, out.Close()); err != nil {
				return err
			}
			t.outputs, t.peakMiB = append(t.outputs, values), max(t.peakMiB, (float64(before)-float64(free))/mib)
		}
	}
	return nil
}
