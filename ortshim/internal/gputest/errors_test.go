//go:build linux

package gputest

import (
	"bytes"
	"errors"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
	ort "github.com/yalue/onnxruntime_go"

	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/internal/tool/fakeprovider"
	"github.com/ortshim/go-ortshim/internal/tool/testenv"
	"github.com/ortshim/go-ortshim/internal/tool/testenv/cclient"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/provider/cuda/cudatest"
)

func TestAnORTWithoutCUDANeverRunsOnTheCPUInstead(t *testing.T) {
	cudatest.System(t)
	rt := must(ortshim.Install(ortshim.Config{Library: testenv.Library(t)}))
	_, err := rt.LoadBytes(fakeprovider.Repeat(), ortshim.OnDevice(cuda0))
	require.ErrorContains(t, err, "run on cuda:0")
	require.ErrorContains(t, err, "ortshim install --cuda")
}

func TestEachGPUHasItsOwnStreamAndPool(t *testing.T) {
	f := setUp(t, ortshim.Config{CUDAOptions: map[string]string{"use_tf32": "0"}})
	require.Contains(t, ortshim.Devices(), ortshim.DeviceStatus{Device: cuda0, Description: "Fake GPU 0"})
	f.load(fakeprovider.Repeat())
	first := fakeprovider.Settings()
	f.load(fakeprovider.Repeat())
	require.Equal(t, first, fakeprovider.Settings())
	require.Subset(t, first, map[string]string{"device_id": "0", "has_user_compute_stream": "1", "use_tf32": "0"})

	cuda1, before := must(memoryinfo.Parse("cuda:1")), f.gpu.Memory.Stats().Allocs
	s := f.load(fakeprovider.Repeat(), ortshim.OnDevice(cuda1))
	require.Equal(t, "1", fakeprovider.Settings()["device_id"])
	require.NotEqual(t, first["user_compute_stream"], fakeprovider.Settings()["user_compute_stream"])
	f.requireRun(s, []byte{7}, []byte{7, 7, 7, 7, 7})
	require.NotZero(t, must(f.rt.Device(cuda1)).Memory.Stats().Allocs)
	require.Equal(t, before, f.gpu.Memory.Stats().Allocs)

	_, err := f.rt.Device(must(memoryinfo.Parse("cuda:2")))
	require.EqualError(t, err, "ortshim: open cuda:2: cuDeviceGet: CUDA_ERROR_INVALID_DEVICE (the driver shows 2 devices)")
}

func TestOptionsThatWouldBreakThePoolAreRefused(t *testing.T) {
	for key, want := range map[string]string{
		"enable_cuda_graph":   "a CUDA graph replays",
		"user_compute_stream": "ortshim sets it",
		"gpu_external_alloc":  "the pool is the allocator",
		"gpu_mem_limit":       "Config.DeviceLimits",
	} {
		t.Run(key, func(t *testing.T) {
			f := setUp(t, ortshim.Config{CUDAOptions: map[string]string{key: "1"}})
			_, err := f.rt.LoadBytes(fakeprovider.Repeat(), ortshim.OnDevice(cuda0))
			require.ErrorIs(t, err, errors.ErrUnsupported)
			require.ErrorContains(t, err, want)
		})
	}
}

func TestAFailingDeviceFailsOnlyItsOwnRuns(t *testing.T) {
	for want, fault := range map[string]struct {
		variable string
		value    uint64
	}{
		"CUDA_ERROR_OUT_OF_MEMORY":   {"capacity", 9 * mib},
		"CUDA_ERROR_ILLEGAL_ADDRESS": {"sticky_error", 700},
	} {
		t.Run(want, func(t *testing.T) {
			f := setUp(t, ortshim.Config{})
			s, onHost := f.load(fakeprovider.Repeat()), f.load(fakeprovider.Repeat(), ortshim.OnDevice(memoryinfo.Host))
			x := noise(2*mib, 0)
			defer f.fake.Set(fault.variable, f.fake.Get(fault.variable))
			f.fake.Set(fault.variable, fault.value)
			for _, options := range [][]ortshim.RunOption{nil, {ortshim.KeepOnDevice()}} {
				_, err := f.run(s, x, options...)
				require.ErrorContains(t, err, want)
				require.Equal(t, fault.variable == "capacity", errors.Is(err, ortshim.ErrOutOfMemory), "%v", err)
			}
			f.requireRun(onHost, x, bytes.Repeat(x, 5))
		})
	}
}

func TestARunSelectsItsGPUOnItsThread(t *testing.T) {
	f := setUp(t, ortshim.Config{})
	cuda1 := must(memoryinfo.Parse("cuda:1"))
	sessions := []*ort.DynamicAdvancedSession{f.yalue(fakeprovider.Repeat(), f.applyTo(cuda0)), f.yalue(fakeprovider.Repeat(), f.applyTo(cuda1))}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	device := cclient.String("a word for C to write")
	for _, want := range []int32{1, 0, 1} {
		require.Equal(t, []byte{7, 7, 7, 7, 7}, must(runYalue(sessions[want], []byte{7}, 5)))
		f.fake.Call("cudaGetDevice", device)
		got := *(*int32)(vm.Pointer(device))
		require.Equal(t, want, got)
	}
}
