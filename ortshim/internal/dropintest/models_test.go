//go:build models

package dropintest

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	ort "github.com/yalue/onnxruntime_go"

	"github.com/ortshim/go-ortshim/internal/tool/hub"
	"github.com/ortshim/go-ortshim/internal/tool/testenv"
	"github.com/ortshim/go-ortshim/ortshim"
)

// These tests need trained models: MiniLM, which they download, and others from
// the folder $ORTSHIM_MODELS. `make test-models` runs them.

func trainedModel(t *testing.T, name string) string {
	path := filepath.Join(os.Getenv("ORTSHIM_MODELS"), name)
	require.FileExists(t, path, "ORTSHIM_MODELS must name a folder with this model")
	return path
}

func miniLM(t *testing.T) string {
	path, err := hub.Fetch(t.Context(), "Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
	require.NoError(t, err)
	return path
}

func sentences(batch, length int64) []yalueInput {
	ones := generated(func(*rand.Rand) int64 { return 1 }, batch, length)
	return []yalueInput{below(30000, batch, length), ones, below(1, batch, length)}
}

func voice(batch int64) []yalueInput {
	rate := func() (ort.Value, error) { return ort.NewScalar(int64(16000)) }
	return []yalueInput{noise(batch, 576), noise(2, batch, 128), rate}
}

func TestTrainedModelsMatchStock(t *testing.T) {
	rt := installWithYalue(t, ortshim.Config{Debug: true})
	defer installWithYalue(t, ortshim.Config{})
	for model, cases := range map[string][][]yalueInput{
		trainedModel(t, "silero_vad.onnx"):       {voice(1), voice(5)},
		trainedModel(t, "ultraface_rfb320.onnx"): {{image(1, 240, 320)}},
		trainedModel(t, "yunet_n_dynamic.onnx"):  {{image(1, 320, 320)}, {image(2, 1024, 768)}},
		miniLM(t):                                {sentences(1, 9), sentences(3, 200)},
	} {
		t.Run(filepath.Base(model), func(t *testing.T) { requireLikeStock(t, rt, model, 2, append(cases, cases...)...) })
	}
}

func TestTrainedMemoryLevelsOffOnRandomShapes(t *testing.T) {
	if testenv.Subprocess(t) {
		requireMemoryLevelsOff(t, trainedModel(t, "yunet_n_dynamic.onnx"), 2000, 384)
	}
}

func TestTrainedSweep(t *testing.T) {
	for model, inputs := range map[string]func(int64) []yalueInput{
		trainedModel(t, "silero_vad.onnx"):      voice,
		trainedModel(t, "yunet_n_dynamic.onnx"): func(n int64) []yalueInput { return []yalueInput{image(1, 96, 32*n)} },
		miniLM(t):                               func(n int64) []yalueInput { return sentences(1, 3*n) },
	} {
		t.Run(filepath.Base(model), func(t *testing.T) {
			if testenv.Subprocess(t) {
				sweep(t, model, sweepSizes(inputs)...)
			}
		})
	}
}
