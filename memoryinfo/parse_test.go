package memoryinfo_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/memoryinfo"
)

var spellings = map[string]string{
	"CPU":            "cpu",
	"cpu:0":          "cpu",
	"cuda":           "cuda:0",
	"Cuda:1\r\n":     "cuda:1",
	"cuda:010":       "cuda:10",
	"CudaPinned":     "cudapinned:0",
	"cuda_pinned:2":  "cudapinned:2",
	"cuda-pinned":    "cudapinned:0",
	"CUDA pinned":    "cudapinned:0",
	"metal":          "metal:0",
	" Neuron : 3 \t": "neuron:3",
}

var mistakes = map[string]string{
	"":           "the known ones are Cpu, ",
	"tpu:0":      `"tpu" is not implemented`,
	"cuda0":      `"cuda0" is not implemented`,
	"cuda:":      "want a device number",
	"cuda:one":   "want a device number",
	"cuda:0:1":   "want a device number",
	"cuda:-1":    "outside 0 to 32767",
	"cuda:32768": "outside 0 to 32767",
	"cpu:1":      "only device number 0",
}

func TestParse(t *testing.T) {
	for text, want := range spellings {
		got, err := memoryinfo.Parse(text)
		require.NoError(t, err)
		assert.Equal(t, want, got.String(), "%q", text)
	}
}

func TestParseSaysWhyNot(t *testing.T) {
	for text, why := range mistakes {
		_, err := memoryinfo.Parse(text)
		assert.ErrorContains(t, err, why, "%q", text)
	}
}

func TestJSON(t *testing.T) {
	gpu := info(t, memoryinfo.CUDA, 1)
	data, err := json.Marshal(map[memoryinfo.Info]int{memoryinfo.Host: 1, gpu: 2})
	require.NoError(t, err)
	require.JSONEq(t, `{"cpu": 1, "cuda:1": 2}`, string(data))

	var got memoryinfo.Info
	require.NoError(t, json.Unmarshal([]byte(`"CUDA:1"`), &got))
	require.Equal(t, gpu, got)
	require.ErrorIs(t, json.Unmarshal([]byte(`"tpu"`), &got), memoryinfo.ErrNotImplemented)
	require.Equal(t, gpu, got, "a failure changes nothing")
}

func FuzzParse(f *testing.F) {
	for text := range spellings {
		f.Add(text)
	}
	for text := range mistakes {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := memoryinfo.Parse(text)
		if err != nil {
			require.Zero(t, got)
			return
		}
		again, err := memoryinfo.Parse(got.String())
		require.NoError(t, err)
		require.Equal(t, got, again)
	})
}
