package memoryinfo_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/memoryinfo"
)

func info(t *testing.T, kind memoryinfo.Kind, id int) memoryinfo.Info {
	t.Helper()
	i, err := memoryinfo.New(kind, id)
	require.NoError(t, err)
	return i
}

// The numbers are ORT's and the PCI registry's, so they are spelt out.
func TestKinds(t *testing.T) {
	type traits struct {
		name, text     string
		device         memoryinfo.DeviceType
		vendor         uint32
		memType        memoryinfo.MemType
		hostAccessible bool
	}
	got := map[memoryinfo.Kind]traits{}
	for _, kind := range memoryinfo.Kinds() {
		i := info(t, kind, 0)
		got[i.Kind()] = traits{i.Name(), i.String(), i.DeviceType(), i.Vendor(), i.MemType(), i.HostAccessible()}
	}
	require.Equal(t, map[memoryinfo.Kind]traits{
		memoryinfo.CPU:        {"Cpu", "cpu", 0, 0, 0, true},
		memoryinfo.CUDAPinned: {"CudaPinned", "cudapinned:0", 1, 0x10DE, -1, true},
		memoryinfo.CUDA:       {"Cuda", "cuda:0", 1, 0x10DE, 0, false},
		memoryinfo.Metal:      {"Metal", "metal:0", 1, 0x106B, 0, true},
		memoryinfo.Neuron:     {"Neuron", "neuron:0", 3, 0x1D0F, 0, false},
	}, got)
}

func TestEquality(t *testing.T) {
	assert.Equal(t, memoryinfo.Host, info(t, memoryinfo.CPU, 0))
	assert.Zero(t, memoryinfo.Host)
	assert.NotEqual(t, info(t, memoryinfo.CUDA, 0), info(t, memoryinfo.CUDA, 1))
	assert.NotEqual(t, info(t, memoryinfo.CUDA, 0), info(t, memoryinfo.CUDAPinned, 0))
}

func TestNewRefuses(t *testing.T) {
	for name, tc := range map[string]struct {
		kind memoryinfo.Kind
		id   int
		want string
	}{
		"unknown kind":    {99, 0, `"Kind(99)" is not implemented`},
		"negative number": {memoryinfo.CUDA, -1, "outside 0 to 32767"},
		"huge number":     {memoryinfo.CUDA, math.MaxInt16 + 1, "outside 0 to 32767"},
		"second host":     {memoryinfo.CPU, 1, "only device number 0"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := memoryinfo.New(tc.kind, tc.id)
			require.ErrorContains(t, err, tc.want)
		})
	}
}

func TestFromORT(t *testing.T) {
	for name, tc := range map[string]struct {
		name    string
		memType memoryinfo.MemType
		want    string
	}{
		"the host ignores its number":  {"Cpu", memoryinfo.MemDefault, "cpu"},
		"the host ignores its type":    {"Cpu", memoryinfo.MemCPUOutput, "cpu"},
		"device memory":                {"Cuda", memoryinfo.MemDefault, "cuda:1"},
		"CUDA's CPU input is pageable": {"Cuda", memoryinfo.MemCPUInput, "cpu"},
		"CUDA's CPU output is pinned":  {"Cuda", memoryinfo.MemCPUOutput, "cudapinned:1"},
		"pinned with the default type": {"CudaPinned", memoryinfo.MemDefault, "cudapinned:1"},
		"pinned as a CPU input":        {"CudaPinned", memoryinfo.MemCPUInput, "cudapinned:1"},
		"another device's CPU output":  {"Neuron", memoryinfo.MemCPUOutput, "cpu"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := memoryinfo.FromORT(tc.name, 1, tc.memType)
			require.NoError(t, err)
			require.Equal(t, tc.want, got.String())
		})
	}
}

func TestFromORTReadsWhatAnInfoReports(t *testing.T) {
	for _, kind := range memoryinfo.Kinds() {
		want := memoryinfo.Host
		if kind != memoryinfo.CPU {
			want = info(t, kind, math.MaxInt16)
		}
		got, err := memoryinfo.FromORT(want.Name(), want.ID(), want.MemType())
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}

func TestFromORTRefuses(t *testing.T) {
	_, err := memoryinfo.FromORT("Hip", 0, memoryinfo.MemDefault)
	require.ErrorIs(t, err, memoryinfo.ErrNotImplemented)
	require.ErrorContains(t, err, "Cpu, CudaPinned, Cuda, Metal, Neuron")

	for _, memType := range []memoryinfo.MemType{-3, 1} {
		_, err = memoryinfo.FromORT("Cuda", 0, memType)
		require.ErrorContains(t, err, "unknown memory type")
	}
}
