//go:build linux

package cuda_test

import (
	"bytes"
	"errors"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/internal/tool/testenv/cclient"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/provider/cuda"
	"github.com/ortshim/go-ortshim/provider/cuda/cudatest"
	"github.com/ortshim/go-ortshim/provider/providertest"
	"github.com/ortshim/go-ortshim/tensor"
)

const (
	outOfMemory    = 2
	illegalAddress = 700
	unknown        = 999
)

func TestOpenSaysWhyAGPUIsUnusable(t *testing.T) {
	for want, tc := range map[string]struct {
		variable string
		value    uint64
		ordinal  int
	}{
		"open cuda:0: cuInit: CUDA_ERROR_STUB_LIBRARY":           {"init_error", 34, 0},
		"open cuda:0: cuInit: CUDA_ERROR_NO_DEVICE":              {"devices", 0, 0},
		"open cuda:0: cuInit: CUDA error 12345":                  {"init_error", 12345, 0},
		"CUDA_ERROR_INVALID_DEVICE (the driver shows 2 devices)": {"devices", 2, 2},
		"device number -1 is outside":                            {"devices", 2, -1},
		"device number 4294967296 is outside":                    {"devices", 2, 1 << 32},
		"cuMemGetAllocationGranularity: CUDA_ERROR_ILLEGAL_ADDR": {"sticky_error", illegalAddress, 0},
	} {
		fake, config := newFake(t)
		fake.Set(tc.variable, tc.value)
		_, err := cuda.Open(tc.ordinal, config)
		assert.ErrorContains(t, err, want)
	}

	library := filepath.Join(t.TempDir(), "libcuda.so.1")
	_, err := cuda.List(cuda.Config{Library: library})
	require.ErrorContains(t, err, "is NVIDIA's driver installed?")
	require.NoError(t, cclient.Compile(library, "int cuInit(unsigned flags) { return 0; }"))
	_, err = cuda.List(cuda.Config{Library: library})
	require.ErrorContains(t, err, "lacks cuGetErrorName")
}

func TestListTakesNoContext(t *testing.T) {
	_, config := newFake(t)
	names, err := cuda.List(config)
	require.NoError(t, err)
	require.Equal(t, []string{"Fake GPU 0", "Fake GPU 1"}, names)
}

func TestPagingNeedsAGranularityThatDividesThePage(t *testing.T) {
	for granularity, want := range map[uint64]bool{0: false, 64 << 10: true, page: true, 2 * page: false} {
		fake, config := newFake(t)
		fake.Set("granularity", granularity)
		gpu := open(t, 0, config)
		_, paged := gpu.Memory().(provider.Pager)
		require.Equal(t, want, paged, "granularity %d", granularity)
		memory := newDevice(t, gpu).Memory
		require.NoError(t, memory.Free(alloc(t, memory, 3*mib)))
	}
}

func TestExhaustionNamesTheDriversErrorAndPasses(t *testing.T) {
	fake, config := newFake(t)
	fake.Set("capacity", 16*mib)
	d := newDevice(t, open(t, 0, config))
	for _, p := range []*pool.Pool{d.Memory, d.Pinned} {
		held := alloc(t, p, 9*mib)
		for _, size := range []uint64{9 * mib, 1 << 40} {
			_, err := p.Alloc(size)
			require.ErrorIs(t, err, provider.ErrOutOfMemory)
			require.ErrorContains(t, err, "CUDA_ERROR_OUT_OF_MEMORY")
		}
		require.NoError(t, p.Free(held))
		require.NoError(t, p.Free(alloc(t, p, 13*mib)))
	}
}

func TestAStickyErrorSparesTheHost(t *testing.T) {
	fake := cudatest.New(t)
	gpu, err := cuda.Open(0, cuda.Config{Library: fake.Library})
	require.NoError(t, err)
	memory, err := pool.New(gpu.Memory())
	require.NoError(t, err)
	addr := alloc(t, memory, mib)

	fake.Set("sticky_error", illegalAddress)
	_, grow := memory.Alloc(8 * mib)
	for _, err := range []error{grow, gpu.Memory().Read(make([]byte, 1), addr), gpu.Memory().Synchronize()} {
		require.ErrorContains(t, err, "CUDA_ERROR_ILLEGAL_ADDRESS")
		require.NotErrorIs(t, err, provider.ErrOutOfMemory)
	}
	require.NoError(t, memory.Free(addr))
	require.NoError(t, memory.Close())
	require.ErrorContains(t, gpu.Close(), "CUDA_ERROR_ILLEGAL_ADDRESS")

	x, err := tensor.FromSlice([]int32{1, 2}, 2)
	require.NoError(t, err)
	y, err := x.To(tensor.CPU)
	require.NoError(t, err)
	require.NoError(t, errors.Join(x.Close(), y.Close()))
}

func TestCallsLeaveTheThreadsContextAlone(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	fake, config := newFake(t)
	gpu := open(t, 0, config)

	out := (*uintptr)(vm.Pointer(cclient.String("a word for C to write")))
	require.Zero(t, fake.Call("cuDevicePrimaryCtxRetain", uintptr(unsafe.Pointer(out)), 1))
	theirs := *out
	require.Zero(t, fake.Call("cuCtxPushCurrent_v2", theirs))
	require.NoError(t, gpu.Memory().Synchronize())
	for call := range uint64(2) { // the push, and the call itself
		fake.FailCall(1+call, unknown)
		require.Error(t, gpu.Memory().Synchronize())
	}
	require.EqualValues(t, 1, fake.Call("fake_cuda_depth"))
	require.Zero(t, fake.Call("cuCtxPopCurrent_v2", uintptr(unsafe.Pointer(out))))
	require.Equal(t, theirs, *out)
	require.Zero(t, fake.Call("cuDevicePrimaryCtxRelease_v2", 1))
}

func TestTheHostCannotTouchTheFakesDeviceMemory(t *testing.T) {
	_, config := newFake(t)
	memory := newDevice(t, open(t, 0, config)).Memory
	addr := alloc(t, memory, 1)
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	require.Panics(t, func() { vm.Bytes(uintptr(addr), 1)[0] = 1 })
	require.NoError(t, memory.Free(addr))
}

// One call fails in each round, a later one each time. The step that it belongs
// to must report it and change nothing, so that trying again gives the right
// result and leaks nothing.
func TestAFailureAtEveryCall(t *testing.T) {
	for name, code := range map[string]uint64{"CUDA_ERROR_OUT_OF_MEMORY": outOfMemory, "CUDA_ERROR_UNKNOWN": unknown} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fake, config := newFake(t)
			for n := uint64(1); ; n++ {
				fake.FailCall(n, code)
				gpu := useEveryCall(t, config, func(step func() error) {
					if err := step(); err != nil {
						require.ErrorContains(t, err, name, "call %d", n)
						require.NoError(t, step(), "call %d", n)
					}
				})
				reached := fake.Get("calls") >= fake.Get("fail_at")
				fake.Set("fail_at", 0)
				require.NoError(t, gpu.Close())
				require.Zero(t, fake.Get("objects"), "call %d", n)
				if !reached {
					require.Greater(t, n, uint64(100))
					return
				}
			}
		})
	}
}

func useEveryCall(t *testing.T, config cuda.Config, try func(step func() error)) (gpu *cuda.GPU) {
	try(func() (err error) { gpu, err = cuda.Open(0, config); return err })
	device, pinned := gpu.Memory(), gpu.Pinned()
	pager := device.(provider.Pager)
	var base, block, host provider.Addr
	try(func() (err error) { base, err = pager.Reserve(4 * page); return err })
	try(func() (err error) { block, err = device.Alloc(64); return err })
	try(func() (err error) { host, err = pinned.Alloc(64); return err })
	try(func() error { return pager.Commit(base, 3*page, false) })

	// These bytes straddle two pages, so they also show pages put back in order.
	want, at := providertest.Noise(64, 0), base+2*page-32
	holds := func() error {
		got := make([]byte, len(want))
		err := device.Read(got, at)
		require.True(t, err != nil || bytes.Equal(want, got))
		return err
	}
	for range 5 { // round the staging ring
		try(func() error { return device.Write(block, want) })
	}
	try(func() error { return device.Read(vm.Bytes(uintptr(host), 64), block) })
	try(func() error { return device.Write(at, vm.Bytes(uintptr(host), 64)) })
	try(func() error { return device.Fill(block, 64, 0) })
	try(func() error {
		return device.(provider.StridedCopier).CopyStrided(provider.StridedCopy{
			Dst: block, Src: at + 48, Width: 16, Rank: 1, Axes: [provider.MaxRank]provider.Axis{{N: 4, Dst: 16, Src: -16}},
		})
	})
	try(func() error { return pager.Move(base+3*page, base) })
	try(holds)
	try(func() error {
		err := pager.Decommit(base+page, 3*page)
		if err != nil {
			require.NoError(t, holds())
		}
		return err
	})
	try(func() error { return pager.Unreserve(base, 4*page) })
	try(func() error { return device.Free(block, 64) })
	try(func() error { return pinned.Free(host, 64) })
	return gpu
}

// Close has no second try, so it must do all the rest in spite of a failure.
func TestAFailureAtEveryCallOfClose(t *testing.T) {
	fake := cudatest.New(t)
	for n := uint64(1); ; n++ {
		before := fake.Get("objects")
		gpu := useEveryCall(t, cuda.Config{Library: fake.Library}, func(step func() error) { require.NoError(t, step()) })
		fake.FailCall(n, unknown)
		err := gpu.Close()
		if fake.Get("calls") < fake.Get("fail_at") {
			require.NoError(t, err)
			return
		}
		require.ErrorContains(t, err, "CUDA_ERROR_UNKNOWN")
		require.LessOrEqual(t, fake.Get("objects"), before+1)
	}
}

// A download that has no event after it must not land on a later upload's slot.
func TestASlotWithNoEventIsNotRefilledEarly(t *testing.T) {
	fake, config := newFake(t)
	gpu := open(t, 0, config)
	device, memory, want := gpu.Memory(), newDevice(t, gpu).Memory, providertest.Noise(8*mib, 0)
	addr := alloc(t, memory, 8*mib)
	require.NoError(t, device.Read(make([]byte, 8*mib), addr)) // makes every slot

	fake.FailCall(6, unknown)
	require.ErrorContains(t, device.Read(make([]byte, 100), addr), "cuEventRecord")
	require.NoError(t, device.Write(addr, want))
	requireHolds(t, device, addr, want)
	require.NoError(t, memory.Free(addr))
}
