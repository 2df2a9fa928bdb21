package main

import (
	"math/rand/v2"
	"time"

	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/provider/cuda"
	"github.com/ortshim/go-ortshim/tensor"
)

// A step puts a block of the given size in a slot, or with size zero frees it.
type step [2]int

// unetTrace returns the requests of a U-Net with four levels, run on images of
// random sizes. Slots 0 to 3 are the skip connections.
func unetTrace(runs, maxSide int) (trace []step) {
	const levels, scratch, current = 4, 4, 5
	random := rand.New(rand.NewPCG(1, 2))
	for range runs {
		side := func() int { return 32 * (1 + random.IntN(maxSide/32)) }
		size := side() * side() * 32 * 4 // 32 channels of float32; a level down has half the bytes
		for level := range levels {
			trace = append(trace, step{scratch, size >> level}, step{level, size >> level}, step{scratch, 0})
		}
		trace = append(trace, step{current, size >> levels})
		for level := levels - 1; level >= 0; level-- {
			trace = append(trace, step{scratch, 2 * size >> level}, step{current, 0}, step{level, 0},
				step{current, size >> level}, step{scratch, 0})
		}
		trace = append(trace, step{current, 0})
	}
	return trace
}

// trace compares peaks with PyTorch's, and shows what moving pages would change.
func (b *bench) trace() error {
	trace := unetTrace(b.scale(200, 5), b.scale(2048, 256))
	var peaks, times [2]float64
	for i, move := range []bool{false, true} {
		err := withDevice(cuda.Config{MovePages: move}, func(_ *cuda.GPU, d tensor.Device) error {
			start := time.Now()
			err := replay(d, trace)
			peaks[i], times[i] = float64(d.Memory.Stats().PeakCommitted)/mib, time.Since(start).Seconds()*1e3
			return err
		})
		if err != nil {
			return err
		}
	}
	b.report("peak on the trace, MiB", peaks[0], "moving pages", peaks[1], 0)
	b.report("time on the trace, ms", times[0], "moving pages", times[1], 0)
	return b.againstTorch("peak on the trace, MiB", peaks[0], map[string]any{"trace": trace})
}

// replay fills each block, so that a wait for the device costs something.
func replay(d tensor.Device, trace []step) (err error) {
	slots := map[int]provider.Addr{}
	for _, s := range trace {
		if slot, size := s[0], uint64(s[1]); size == 0 {
			err = d.Memory.Free(slots[slot])
		} else if slots[slot], err = d.Memory.Alloc(size); err == nil {
			err = d.Memory.Provider().Fill(slots[slot], size, 1)
		}
		if err != nil {
			return err
		}
	}
	return d.Synchronize()
}
