package tensor_test

import (
	"errors"
	"log"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/ortshim/go-ortshim/dtype"
	_ "github.com/ortshim/go-ortshim/internal/tool/testenv/seeded"
	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/provider/host"
	"github.com/ortshim/go-ortshim/provider/providertest"
	"github.com/ortshim/go-ortshim/tensor"
)

// mapped describes 4 KiB that are unmapped on release, so that any later touch
// is a crash.
func mapped(t require.TestingT, releases *atomic.Int32) tensor.Foreign {
	const size = 4096
	p := host.New()
	addr, err := p.Alloc(size)
	require.NoError(t, err)
	return tensor.Foreign{Addr: addr, Size: size, Release: func() error {
		releases.Add(1)
		return p.Free(addr, size)
	}}
}

func TestReleaseRunsOnceWithTheLastReference(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var releases atomic.Int32
		b, err := tensor.Borrow(mapped(t, &releases))
		require.NoError(t, err)
		x, err := tensor.FromBuffer(b, 0, dtype.Int32, 4, 4)
		require.NoError(t, err)
		view, err := x.Slice(0, 1, 2)
		require.NoError(t, err)
		lease, err := view.Lease()
		require.NoError(t, err)
		require.Error(t, failure(x.Slice(0, 9, 9))) // failures keep no reference
		require.Error(t, failure(tensor.FromBuffer(b, 0, dtype.Int32, 1<<20)))
		require.Error(t, tensor.Copy(x, view))
		closed, err := x.Share()
		require.NoError(t, errors.Join(err, tensor.Copy(closed, x), closed.Close()))
		require.Error(t, tensor.Copy(closed, x))

		closers := []func() error{b.Close, x.Close, view.Close, func() error { lease.Release(); return nil }}
		for _, closer := range rapid.Permutation(closers).Draw(t, "order") {
			require.Zero(t, releases.Load())
			require.NoError(t, closer())
			require.NoError(t, closer())
		}
		require.EqualValues(t, 1, releases.Load())
	})
}

func TestFromForeign(t *testing.T) {
	var releases atomic.Int32
	f := mapped(t, &releases)
	require.ErrorIs(t, failure(tensor.FromForeign(f, dtype.Int32, 1025)), tensor.ErrRange)
	require.Zero(t, releases.Load(), "the caller still owns it")

	lost, unmap := errors.New("lost"), f.Release
	f.Release = func() error { return errors.Join(unmap(), lost) }
	x, err := tensor.FromForeign(f, dtype.Int32, 1024)
	require.NoError(t, err)
	assert.ErrorIs(t, x.Close(), lost)
	assert.NoError(t, x.Close())
	assert.EqualValues(t, 1, releases.Load())
}

func TestAnOutputTakesOneAllocation(t *testing.T) {
	f := tensor.Foreign{Addr: 64, Size: 96, Release: func() error { return nil }}
	assert.EqualValues(t, 1, testing.AllocsPerRun(1000, func() {
		x, _ := tensor.FromForeign(f, dtype.Float32, 1, 2, 3, 4)
		_ = x.Close()
	}))
}

func TestUseAfterCloseIsAnError(t *testing.T) {
	open, closed := ramp(t, tensor.CPU, 4), ramp(t, tensor.CPU, 4)
	own[*tensor.Tensor](t)(closed.Share()) // the memory lives on, but not this handle
	borrowed := own[*tensor.Tensor](t)(tensor.FromSlice(make([]int32, 4), 4))
	for name, x := range map[string]*tensor.Tensor{"closed": closed, "borrowed": borrowed, "nil": nil, "zero": {}} {
		require.NoError(t, x.Close())
		for i, err := range []error{
			failure(tensor.Data[int32](x)), failure(tensor.ToSlice[int32](x)), failure(x.Bytes()), failure(x.Lease()),
			failure(x.Share()), failure(x.Slice(0, 0, 1)), failure(x.Reshape(4)), failure(x.Transpose()),
			failure(x.To(tensor.CPU)), failure(x.Clone()), x.Synchronize(),
			tensor.Copy(x, open), tensor.Copy(open, x), tensor.Assign(open, 0, 0, x), tensor.CopyBytes(open, 0, x, 0, 0),
			tensor.CopyZone(open, nil, x, nil, nil), tensor.CopyStrided(open, tensor.Window{}, x, tensor.Window{}, nil),
		} {
			assert.ErrorIs(t, err, tensor.ErrClosed, "call %d on a %s tensor", i, name)
		}
	}
	assert.Equal(t, "int32[4] on cpu", closed.String())

	live := tensor.BorrowSlice([]byte{1})
	for name, b := range map[string]*tensor.Buffer{"closed": tensor.BorrowSlice([]byte{1}), "nil": nil, "zero": {}} {
		require.NoError(t, b.Close())
		for i, err := range []error{
			tensor.Read(b, 0, []byte{0}), tensor.Write(b, 0, []byte{0}), tensor.Fill(b, 0, 1, true), failure(tensor.ReadAll[byte](b)),
			b.CopyFrom(0, live, 0, 1), live.CopyFrom(0, b, 0, 1), failure(b.Lease()), failure(tensor.FromBuffer(b, 0, dtype.Bool)),
		} {
			assert.ErrorIs(t, err, tensor.ErrClosed, "call %d on a %s buffer", i, name)
		}
	}
}

func TestCloseRacesWithUse(t *testing.T) {
	for range 200 {
		var releases atomic.Int32
		x, err := tensor.FromForeign(mapped(t, &releases), dtype.Int32, 32, 32)
		require.NoError(t, err)
		var running, all sync.WaitGroup
		running.Add(3)
		for range 3 {
			all.Go(func() {
				running.Done()
				var err error
				for ; err == nil; runtime.Gosched() {
					var view *tensor.Tensor
					if view, err = x.Transpose(); err == nil {
						assert.NoError(t, errors.Join(failure(tensor.ToSlice[int32](view)), view.Close()))
						err = failure(tensor.ToSlice[int32](x))
					}
				}
				assert.ErrorIs(t, err, tensor.ErrClosed)
			})
		}
		running.Wait()
		all.Go(func() { assert.NoError(t, x.Close()) })
		assert.NoError(t, x.Close())
		all.Wait()
		require.EqualValues(t, 1, releases.Load())
	}
}

func TestTensorsOutliveTheirPool(t *testing.T) {
	d, _ := newDevice(t, providertest.Config{Pager: true, Strided: true})
	column := own[*tensor.Tensor](t)(ramp(t, d, 3, 10000).Slice(1, 1, 2))
	require.NoError(t, d.Memory.Close())
	assert.Equal(t, []int32{1, 10001, 20001}, values(t, column))
}

func TestLease(t *testing.T) {
	data := make([]int32, 6)
	must := own[*tensor.Tensor](t)
	row := must(must(tensor.FromSlice(data, 2, 3)).Slice(0, 1, 2))
	lease, err := row.Lease()
	require.NoError(t, err)
	assert.Equal(t, provider.Addr(uintptr(unsafe.Pointer(&data[3]))), lease.Addr())
	lease.Release()
	assert.Zero(t, lease.Addr())

	var releases atomic.Int32
	f := mapped(t, &releases)
	lease, err = own[*tensor.Buffer](t)(tensor.Borrow(f)).Lease()
	require.NoError(t, err)
	defer lease.Release()
	assert.Equal(t, f.Addr, lease.Addr())

	var pinner runtime.Pinner
	lease.Pin(&pinner) // foreign memory is left alone
	for _, x := range []*tensor.Tensor{row, ramp(t, tensor.CPU, 3)} {
		assert.Zero(t, testing.AllocsPerRun(100, func() {
			lease, _ := x.Lease()
			lease.Pin(&pinner)
			pinner.Unpin()
			lease.Release()
		}))
	}
}

// lines sends each line that is logged.
type lines chan string

func (l lines) Write(p []byte) (int, error) {
	l <- string(p)
	return len(p), nil
}

func TestLeakIsReportedNotFreed(t *testing.T) {
	logged := make(lines, 100)
	defer log.SetOutput(log.Writer())
	log.SetOutput(logged) // slog's default handler writes here

	var releases atomic.Int32
	var closed *tensor.Tensor // still reachable, which must not hide the leak after it
	for _, name := range []string{"tidy", "leaky"} {
		f := mapped(t, &releases)
		f.Name = name
		x, err := tensor.FromForeign(f, dtype.Uint8, 1)
		require.NoError(t, err)
		if name == "tidy" {
			require.NoError(t, x.Close())
			closed = x
		}
	}
	defer runtime.KeepAlive(closed)
	require.Eventually(t, func() bool { runtime.GC(); return len(logged) > 0 }, time.Minute, time.Millisecond)
	assert.Contains(t, <-logged, `name=leaky bytes=4096 device=cpu made="unknown; set ORTSHIM_DEBUG=1"`)
	assert.Empty(t, logged)
	assert.EqualValues(t, 1, releases.Load())
}
