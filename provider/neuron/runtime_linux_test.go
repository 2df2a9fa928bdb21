package neuron_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/tool/testenv/cclient"
	"github.com/ortshim/go-ortshim/provider/neuron"
	"github.com/ortshim/go-ortshim/provider/neuron/neurontest"
)

func TestOpenFindsCoresWithoutClaimingThem(t *testing.T) {
	fake := neurontest.New(t)
	runtime, err := neuron.Open(fake.Path)
	require.NoError(t, err)
	require.Equal(t, "2.34.7", runtime.Version().String())
	require.Len(t, runtime.Cores(), 2)
	require.Equal(t, "neuron:1", runtime.Cores()[1].String())
	require.Zero(t, fake.Get(neurontest.Inits))

	again, err := neuron.Open(fake.Path)
	require.NoError(t, err)
	require.Same(t, runtime, again)

	for _, id := range []int{-1, 2} {
		_, err = runtime.Core(id)
		require.ErrorIs(t, err, neuron.ErrUnavailable)
		require.ErrorContains(t, err, "sees 2 of the machine's 8 cores")
	}
}

func TestOpenByName(t *testing.T) {
	fake := neurontest.Shared(t)
	_, err := fake.Core(t, 0).Stats()
	require.NoError(t, err)
	require.Equal(t, 1, fake.Get(neurontest.Inits))
}

func TestOpenRefuses(t *testing.T) {
	compiled := func(source string) string {
		path := filepath.Join(t.TempDir(), "libnrt.so.1")
		require.NoError(t, cclient.Compile(path, source))
		return path
	}
	old, noDriver := neurontest.New(t), neurontest.New(t)
	old.Set(neurontest.Minor, 29)
	noDriver.Fail(2, neuron.StatusInvalid)

	for name, tc := range map[string]struct{ path, want string }{
		"no library":      {filepath.Join(t.TempDir(), "libnrt.so.1"), "install aws-neuronx-runtime-lib 2.30 or newer"},
		"another library": {compiled("int other;"), "it has no nrt_get_version"},
		"old":             {old.Path, "it is version 2.29.7; want 2.30 or a later 2.x"},
		"incomplete":      {compiled("int nrt_get_version(long *v) { v[0] = 2, v[1] = 30; return 0; }"), "it has no nrt_execute"},
		"no driver":       {noDriver.Path, "nrt_get_total_vnc_count: NRT_INVALID"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := neuron.Open(tc.path)
			require.ErrorIs(t, err, neuron.ErrUnavailable)
			require.ErrorContains(t, err, tc.want)
		})
	}
}

func TestBusyCoresCanBeClaimedLater(t *testing.T) {
	fake := neurontest.New(t)
	core := fake.Core(t, 0)
	fake.Set(neurontest.Busy, 1)
	_, err := core.NewTensor("x", neuron.Device, dtype.Int8, 1)
	require.ErrorIs(t, err, neuron.ErrUnavailable)
	require.ErrorContains(t, err, "nrt_init: NRT_FAILURE")
	require.ErrorContains(t, err, "NEURON_RT_VISIBLE_CORES")

	fake.Set(neurontest.Busy, 0)
	tensorOf(t, core, "x", make([]float32, 25))
	stats, err := core.Stats()
	require.NoError(t, err)
	require.Equal(t, neuron.Stats{Used: 100, Limit: 1 << 30}, stats)
	require.Equal(t, 1, fake.Get(neurontest.Inits))
}

func TestClaimRefusesExecutionsThatDoNotWait(t *testing.T) {
	const variable = "NEURON_RT_ASYNC_EXEC_MAX_INFLIGHT_REQUESTS"
	t.Setenv(variable, "3")
	require.NoError(t, neurontest.New(t).Core(t, 0).Runtime().Claim(), "libnrt 2.34 ignores it")

	old := neurontest.New(t)
	old.Set(neurontest.Minor, 33)
	runtime := old.Core(t, 0).Runtime()
	require.ErrorContains(t, runtime.Claim(), variable+"=3")
	t.Setenv(variable, "0")
	require.NoError(t, runtime.Claim())
}
