package ortshim_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/tensor"
)

func TestStateStreamsInFlatMemory(t *testing.T) {
	rt, s := checkedRuntime(t), openModel(t, "recurrent")
	initial := must(zeros(1, 16).Clone())
	st, err := s.NewState(ortshim.Carry{Output: "next_state", Input: "state", Initial: initial})
	require.NoError(t, err)
	require.NoError(t, initial.Close())

	in := ortshim.Inputs{"x": zeros(1, 16), "decay": scalar[float32](1)}
	floats(in["x"])[0] = 1
	next := func(options ...ortshim.RunOption) float32 {
		out := must(st.Run(t.Context(), in, options...))
		defer out.Close()
		require.Equal(t, []string{"y"}, out.Names())
		return floats(out["y"])[0]
	}
	require.Equal(t, float32(1), next())
	live := rt.Stats().InUse
	for want := float32(2); want <= 500; want++ {
		require.Equal(t, want, next())
		require.Equal(t, live, rt.Stats().InUse)
	}

	_, err = st.Run(t.Context(), nil)
	assert.ErrorIs(t, err, ortshim.ErrName)
	_, err = st.Run(t.Context(), step())
	assert.ErrorContains(t, err, `"state" is carried from "next_state"`)
	assert.Equal(t, float32(501), next(ortshim.Only("y")), "failures leave the state alone")

	branch := must(st.Get("state"))
	defer branch.Close()
	st.Reset()
	assert.Equal(t, float32(1), next())
	assert.NoError(t, st.Close())
	assert.NoError(t, st.Close())
	assert.Equal(t, float32(501), floats(branch)[0])
	_, err = st.Run(t.Context(), in)
	assert.ErrorIs(t, err, tensor.ErrClosed)
	_, err = st.Get("state")
	assert.ErrorIs(t, err, tensor.ErrClosed)
}

func TestStateGrowsACacheAsFeedingBackDoes(t *testing.T) {
	s, empty := openModel(t, "decoder"), zeros(1, 16, 0, 128)
	st, err := s.NewState(
		ortshim.Carry{Output: "present_key", Input: "past_key", Initial: empty},
		ortshim.Carry{Output: "present_value", Input: "past_value", Initial: empty})
	require.NoError(t, err)
	defer st.Close()
	want := ortshim.Outputs{"present_key": empty, "present_value": empty}
	for token := range int64(5) {
		ids := must(tensor.FromSlice([]int64{token}, 1, 1))
		want = mustRun(t, s, ortshim.Inputs{"input_ids": ids, "past_key": want["present_key"], "past_value": want["present_value"]})
		got := must(st.Run(t.Context(), ortshim.Inputs{"input_ids": ids}))
		assert.Equal(t, floats(want["logits"]), floats(got["logits"]))
		require.NoError(t, got.Close())
	}
	assert.Equal(t, []int{1, 16, 5, 128}, want["present_key"].Shape())
}

func TestNewStateRefusesBadCarries(t *testing.T) {
	s := openModel(t, "recurrent")
	initial := must(zeros(1, 16).Clone())
	defer initial.Close()
	for says, bad := range map[string]ortshim.Carry{
		`no output "z"`:          {Output: "z", Input: "x", Initial: initial},
		`no input "z"`:           {Output: "y", Input: "z", Initial: initial},
		"already carried":        {Output: "y", Input: "state", Initial: initial},
		"nil tensor":             {Output: "y", Input: "x"},
		"want float32[batch 16]": {Output: "y", Input: "x", Initial: zeros(3)},
	} {
		_, err := s.NewState(ortshim.Carry{Output: "next_state", Input: "state", Initial: initial}, bad)
		assert.ErrorContains(t, err, says)
	}
}
