package ortshim_test

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	ort "github.com/yalue/onnxruntime_go"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/tool/testenv"
	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/tensor"
)

func TestYalueOptionsConfigureOurSession(t *testing.T) {
	if !testenv.Subprocess(t) {
		return
	}
	rt := checkedRuntime(t)
	require.NoError(t, ort.InitializeEnvironment())
	options := must(ort.NewSessionOptions())
	require.NoError(t, options.AddSessionConfigEntry("session.load_model_format", "ORT"))
	_, err := rt.Load(testenv.Model(t, "add.onnx"), ortshim.WithSessionOptions(options))
	assert.ErrorContains(t, err, "ORT model", "the entry reached the session")

	options = must(ort.NewSessionOptions())
	s := openModel(t, "add", ortshim.WithSessionOptions(options))
	assert.False(t, must(options.HasSessionConfigEntry("session.use_env_allocators")), "they are unchanged")
	require.NoError(t, options.Destroy())
	before := rt.Stats().Allocs
	assert.Equal(t, []float32{11, 22}, floats(mustRun(t, s, addends())["sum"]))
	assert.Greater(t, rt.Stats().Allocs, before)

	_, err = rt.Load(testenv.Model(t, "add.onnx"), ortshim.WithSessionOptions(options))
	assert.ErrorContains(t, err, "destroyed")
}

func TestOurTensorsAreYalueValues(t *testing.T) {
	if !testenv.Subprocess(t) {
		return
	}
	rt, x, sum := checkedRuntime(t), pooled(1, 2), scalar[float32](0)
	_, err := rt.Value(x)
	assert.ErrorIs(t, err, ort.NotInitializedError)
	require.NoError(t, ort.InitializeEnvironment())

	in, out := must(rt.Value(x)), must(rt.Value(sum))
	require.NoError(t, x.Close())
	session := must(ort.NewDynamicAdvancedSession(testenv.Model(t, "scalar.onnx"), []string{"x"}, []string{"sum"}, nil))
	defer session.Destroy()
	require.NoError(t, session.Run([]ort.Value{in}, []ort.Value{out}))
	assert.Equal(t, []float32{3}, floats(sum))
	assert.Equal(t, ort.NewShape(2), in.GetShape())
	assert.EqualValues(t, ort.TensorElementDataTypeFloat, in.DataType())
	assert.EqualValues(t, ort.ONNXTypeTensor, in.GetONNXType())
	out.ZeroContents()
	assert.Equal(t, []float32{0}, floats(must(ortshim.FromValue(out))))
	for _, v := range []ort.Value{in, in, out} {
		assert.NoError(t, v.Destroy())
	}

	_, err = rt.Value(x)
	assert.ErrorIs(t, err, tensor.ErrClosed)
	_, err = rt.Value(must(tensor.FromStrings([]string{"a"})))
	assert.ErrorIs(t, err, tensor.ErrType)
}

func TestYalueTensorsAreOurInputs(t *testing.T) {
	if !testenv.Subprocess(t) {
		return
	}
	s := openModel(t, "add")
	require.NoError(t, ort.InitializeEnvironment())
	theirs := must(ort.NewTensor(ort.NewShape(2), []float32{1, 2}))
	x := must(ortshim.FromValue(theirs))
	theirs.GetData()[0] = 5
	sequence := must(ort.NewSequence([]ort.Value{theirs}))
	require.NoError(t, theirs.Destroy())
	runtime.GC()
	assert.Equal(t, []float32{10, 4}, floats(mustRun(t, s, ortshim.Inputs{"x": x, "y": x})["sum"]))

	rate := must(ortshim.FromValue(must(ort.NewScalar[int64](16000))))
	assert.Empty(t, rate.Shape())
	assert.Equal(t, []int64{16000}, must(tensor.Data[int64](rate)))
	half := must(ort.NewCustomDataTensor(ort.NewShape(1), make([]byte, 8), ort.TensorElementDataTypeFloat16))
	assert.Equal(t, []dtype.F16{0}, must(tensor.Data[dtype.F16](must(ortshim.FromValue(half)))))
	texts := must(ort.NewStringTensor(ort.NewShape(1)))
	require.NoError(t, texts.SetContents([]string{"ant"}))
	assert.Equal(t, []string{"ant"}, must(tensor.Strings(must(ortshim.FromValue(texts)))))

	for _, gone := range []ort.Value{nil, (*ort.Tensor[float32])(nil), theirs} {
		_, err := ortshim.FromValue(gone)
		assert.ErrorIs(t, err, tensor.ErrClosed)
	}
	_, err := ortshim.FromValue(sequence)
	assert.ErrorIs(t, err, tensor.ErrType)
}

func TestNothingCrossesBetweenTwoCopiesOfORT(t *testing.T) {
	if !testenv.Subprocess(t) {
		return
	}
	rt, second := checkedRuntime(t), filepath.Join(t.TempDir(), filepath.Base(testenv.Library(t)))
	require.NoError(t, os.WriteFile(second, must(os.ReadFile(rt.Library())), 0o600))
	ort.SetSharedLibraryPath(second)
	require.NoError(t, ort.InitializeEnvironment())

	_, err := rt.Load(testenv.Model(t, "add.onnx"), ortshim.WithSessionOptions(must(ort.NewSessionOptions())))
	assert.ErrorContains(t, err, "give both the same path")
	_, err = rt.Value(zeros(1))
	assert.ErrorContains(t, err, "give both the same path")
}
