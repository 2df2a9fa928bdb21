package ortshim_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/tensor"
)

// A ledger is an allocator that records its calls, and fails the test unless
// each buffer comes back once, under its name.
type ledger struct {
	ortshim.OutputAllocator
	supply          func(ortshim.OutputRequest) (*tensor.Buffer, error)
	queries, allocs []ortshim.OutputRequest
	out             map[*tensor.Buffer]string
}

func newLedger(t *testing.T) *ledger {
	l := &ledger{supply: from(tensor.CPU, 0), out: map[*tensor.Buffer]string{}}
	l.Query = func(r ortshim.OutputRequest) (memoryinfo.Info, error) {
		l.queries = append(l.queries, r)
		return r.Memory, nil
	}
	l.Alloc = func(r ortshim.OutputRequest) (*tensor.Buffer, error) {
		l.allocs = append(l.allocs, r)
		b, err := l.supply(r)
		if b != nil {
			l.out[b] = r.Name
		}
		return b, err
	}
	l.Release = func(name string, b *tensor.Buffer) error {
		assert.Equal(t, l.out[b], name)
		delete(l.out, b)
		return b.Close()
	}
	t.Cleanup(func() {
		taken, returned := l.Counts()
		assert.Equal(t, taken, returned)
		assert.Empty(t, l.out)
	})
	return l
}

func (l *ledger) option() ortshim.RunOption { return ortshim.WithAllocator(&l.OutputAllocator) }

// from supplies buffers with extra more bytes than were asked for.
func from(d tensor.Device, extra int) func(ortshim.OutputRequest) (*tensor.Buffer, error) {
	return func(r ortshim.OutputRequest) (*tensor.Buffer, error) {
		return d.Alloc(tensor.Request{Size: r.Size + extra, Kinds: []tensor.Kind{tensor.DevicePool}})
	}
}

func step() ortshim.Inputs {
	return ortshim.Inputs{"x": zeros(2, 16), "state": zeros(2, 16), "decay": scalar[float32](0.5)}
}

func TestORTWritesAKnownShapeStraightIntoTheBuffer(t *testing.T) {
	rt, s, l := checkedRuntime(t), openModel(t, "add"), newLedger(t)
	mine := make([]float32, 3)
	l.supply = func(ortshim.OutputRequest) (*tensor.Buffer, error) { return tensor.BorrowSlice(mine), nil }
	before := rt.Stats().Allocs
	out := mustRun(t, s, addends(), l.option())

	assert.Equal(t, before, rt.Stats().Allocs)
	assert.Equal(t, []float32{11, 22, 0}, mine)
	want := []ortshim.OutputRequest{{Name: "sum", Type: dtype.Float32, Shape: []int{2}, Size: 8, Memory: memoryinfo.Host}}
	assert.Equal(t, want, l.queries)
	assert.Equal(t, want, l.allocs)

	view := must(out["sum"].Slice(0, 0, 1))
	require.NoError(t, out.Close())
	taken, returned := l.Counts()
	assert.Equal(t, [2]int{1, 0}, [2]int{taken, returned}, "a view keeps the buffer out")
	require.NoError(t, view.Close())
}

func TestDataDependentShapeIsPlacedAfterTheRun(t *testing.T) {
	s, l := openModel(t, "nonzero"), newLedger(t)
	out := mustRun(t, s, ortshim.Inputs{"x": vector[float32](0, 7, 0, 7)}, l.option())
	assert.Equal(t, []int64{1, 3}, must(tensor.Data[int64](out["indices"])))
	assert.Equal(t, []ortshim.OutputRequest{{Name: "indices", Type: dtype.Int64, Size: -1}}, l.queries)
	assert.Equal(t, []ortshim.OutputRequest{{Name: "indices", Type: dtype.Int64, Shape: []int{1, 2}, Size: 16}}, l.allocs)
	assert.Equal(t, []int{1, 0}, mustRun(t, s, ortshim.Inputs{"x": zeros(2)}, l.option())["indices"].Shape())
}

func TestMisdeclaredShapeCostsOneExtraRun(t *testing.T) {
	s, l := openModel(t, "misdeclared"), newLedger(t)
	for range 2 {
		assert.Equal(t, []float32{7, 7}, floats(mustRun(t, s, ortshim.Inputs{"x": vector[float32](7)}, l.option())["twice"]))
	}
	require.Len(t, l.allocs, 3)
	assert.Equal(t, []int{4, 8, 8}, []int{l.allocs[0].Size, l.allocs[1].Size, l.allocs[2].Size})
}

func TestAllocatorServesEveryTensorAndNothingElse(t *testing.T) {
	s, l := openModel(t, "aliases"), newLedger(t)
	out := mustRun(t, s, ortshim.Inputs{"x": vector[float32](5)}, l.option())
	assert.Len(t, out, 5)
	assert.Len(t, l.allocs, 4)
	assert.Equal(t, []float32{5}, floats(out["x"]))
	assert.Equal(t, []float32{1, 2}, floats(out["weight"]))
}

func TestQueryChoosesTheMemory(t *testing.T) {
	device, s, l := remoteDevice(t), openModel(t, "add"), newLedger(t)
	l.Query = func(ortshim.OutputRequest) (memoryinfo.Info, error) { return device.Info(), nil }
	l.supply = from(device, 0)
	sum := mustRun(t, s, addends(), l.option())["sum"]
	assert.Equal(t, device.Info(), l.allocs[0].Memory)
	assert.Equal(t, device.Info(), sum.Info())
	assert.Equal(t, []float32{11, 22}, must(tensor.ToSlice[float32](sum)))
}

func TestABadHookFailsOnlyItsRun(t *testing.T) {
	type supply = func(ortshim.OutputRequest) (*tensor.Buffer, error)
	fixed := func(b *tensor.Buffer, err error) supply {
		return func(ortshim.OutputRequest) (*tensor.Buffer, error) { return b, err }
	}
	device, s, full := remoteDevice(t), openModel(t, "recurrent"), errors.New("full")
	for says, bad := range map[string]supply{
		"want a buffer of 128 bytes from the allocator, got 127": from(tensor.CPU, -1),
		"wrong device: want a buffer on cpu":                     from(device, 0),

		"Alloc: full":        fixed(nil, full),
		"returned no buffer": fixed(nil, nil),
		"not aligned":        fixed(tensor.BorrowSlice(make([]byte, 256)[1:]), nil),
		"Alloc: panic: oops": func(ortshim.OutputRequest) (*tensor.Buffer, error) { panic("oops") },
		"closed": func(r ortshim.OutputRequest) (*tensor.Buffer, error) {
			b := must(from(tensor.CPU, 0)(r))
			return b, b.Close()
		},
	} {
		l := newLedger(t)
		l.supply = func(r ortshim.OutputRequest) (*tensor.Buffer, error) {
			if r.Name == "y" { // the first output's buffer must come back too
				return from(tensor.CPU, 0)(r)
			}
			return bad(r)
		}
		_, err := s.Run(t.Context(), step(), l.option())
		assert.ErrorContains(t, err, `output "next_state"`)
		assert.ErrorContains(t, err, says)
		assert.Len(t, l.allocs, 2)
		assert.Empty(t, l.out, says)
		mustRun(t, s, step())
	}

	_, err := s.Run(t.Context(), step(), ortshim.WithAllocator(&ortshim.OutputAllocator{}))
	assert.ErrorContains(t, err, "Alloc: it is not set")
	_, err = s.Run(t.Context(), step(), ortshim.WithAllocator(&ortshim.OutputAllocator{
		Query: func(ortshim.OutputRequest) (memoryinfo.Info, error) { return memoryinfo.Host, full },
	}))
	assert.ErrorIs(t, err, full)
}

func TestFailureAfterTheRunLeaksNoOutput(t *testing.T) {
	s, l := openModel(t, "sequence"), newLedger(t)
	l.supply = from(tensor.CPU, -1)
	items := must(tensor.NewSequence(zeros(3)))
	defer items.Close()
	_, err := s.Run(t.Context(), ortshim.Inputs{"items": items, "item": zeros(2)}, l.option())
	assert.ErrorIs(t, err, tensor.ErrRange)
}

func TestCancelledRunReturnsItsBuffers(t *testing.T) {
	s, l := openModel(t, "slow"), newLedger(t)
	ctx, cancel := context.WithCancel(t.Context())
	l.supply = func(r ortshim.OutputRequest) (*tensor.Buffer, error) {
		cancel()
		return from(tensor.CPU, 0)(r)
	}
	_, err := s.Run(ctx, ortshim.Inputs{"trips": scalar[int64](1 << 60)}, l.option())
	assert.ErrorIs(t, err, context.Canceled)
	assert.Len(t, l.allocs, 1)
	assert.Empty(t, l.out)
}

func TestPanicInReleaseIsClosesError(t *testing.T) {
	out, err := openModel(t, "add").Run(t.Context(), addends(), ortshim.WithAllocator(&ortshim.OutputAllocator{
		Alloc: func(ortshim.OutputRequest) (*tensor.Buffer, error) {
			return tensor.BorrowSlice(make([]float32, 2)), nil
		},
		Release: func(string, *tensor.Buffer) error { panic("oops") },
	}))
	require.NoError(t, err)
	assert.ErrorContains(t, out.Close(), "Release: panic: oops")
}
