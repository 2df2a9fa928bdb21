package ortshim_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/tool/testenv"
	"github.com/ortshim/go-ortshim/ortshim"
)

func TestLoadDescribesTheModel(t *testing.T) {
	s := openModel(t, "recurrent")
	assert.Equal(t, "recurrent.onnx", s.Name())
	want := ortshim.Port{Name: "state", Type: dtype.Float32, Shape: []int{-1, 16}, Symbols: []string{"batch", ""}}
	s.Inputs()[1].Shape[1] = 99 // a copy
	assert.Equal(t, want, s.Inputs()[1])

	for model, want := range map[string]string{
		"unet":     "float32[batch 3 height width]",
		"scalar":   "float32[]",
		"strings":  "string[n]",
		"sequence": "sequence of float32[?]",
		"optional": "optional float32[n]",
		"zipmap":   "sequence of map from int64 to float32",
	} {
		assert.Equal(t, want, openModel(t, model).Outputs()[0].String())
	}

	assert.Equal(t, ortshim.Metadata{
		Producer: "oddities", Graph: "counts", Domain: "test", Description: "An odd model.", Version: 7,
		Custom: map[string]string{"colour": "red", "empty": ""},
	}, openModel(t, "counts").Metadata())
}

func TestLoadFindsExternalData(t *testing.T) {
	x := zeros(1, 32)
	floats(x)[5] = 3
	assert.Equal(t, float32(6), floats(mustRun(t, openModel(t, "external"), ortshim.Inputs{"x": x})["y"])[5])
}

func TestLoadBytesKeepsNothing(t *testing.T) {
	model := must(os.ReadFile(testenv.Model(t, "add.onnx")))
	s, err := checkedRuntime(t).LoadBytes(model)
	require.NoError(t, err)
	defer s.Close()
	clear(model)
	assert.Equal(t, "add", s.Name())
	assert.Equal(t, []float32{11, 22}, floats(mustRun(t, s, addends())["sum"]))
}

func TestLoadTakesAnyFileName(t *testing.T) {
	path := filepath.Join(t.TempDir(), "modèle 模型.onnx")
	require.NoError(t, os.WriteFile(path, must(os.ReadFile(testenv.Model(t, "add.onnx"))), 0o600))
	s, err := checkedRuntime(t).Load(path, ortshim.WithName("mine"))
	require.NoError(t, err)
	assert.Equal(t, "mine", s.Name())
	assert.NoError(t, s.Close())
}

func TestLoadRefusesBadInput(t *testing.T) {
	rt, add := checkedRuntime(t), testenv.Model(t, "add.onnx")
	failure := func(s *ortshim.Session, err error) error {
		assert.Nil(t, s)
		return err
	}
	assert.ErrorIs(t, failure(rt.Load("absent.onnx")), fs.ErrNotExist)
	assert.ErrorContains(t, failure(rt.Load(add+"\x00")), `add.onnx\x00"`)
	assert.ErrorContains(t, failure(rt.Load("testdata")), "is a folder")
	assert.ErrorContains(t, failure(rt.LoadBytes(nil)), "no bytes")
	assert.ErrorContains(t, failure(rt.Load(add, ortshim.WithThreads(-1))), "-1 threads")
	var reported *ortshim.Error
	assert.ErrorAs(t, failure(rt.Load("doc.go")), &reported)
	assert.ErrorAs(t, failure(rt.LoadBytes(must(os.ReadFile(add))[:40])), &reported)
}

func TestDefaultArenaBypassesThePoolAndAgreesWithIt(t *testing.T) {
	rt, x := checkedRuntime(t), zeros(1, 3, 32, 64)
	for i := range floats(x) {
		floats(x)[i] = float32(i%17) / 17
	}
	before := rt.Stats().Allocs
	stock := openModel(t, "unet", ortshim.WithDefaultArena())
	want := mustRun(t, stock, ortshim.Inputs{"input": x})["output"]
	require.NoError(t, stock.Close())
	assert.Equal(t, before, rt.Stats().Allocs)

	got := mustRun(t, openModel(t, "unet"), ortshim.Inputs{"input": x})["output"]
	assert.Greater(t, rt.Stats().Allocs, before)
	assert.Equal(t, floats(want), floats(got))
}
