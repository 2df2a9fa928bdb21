//go:build models

package dropintest

import (
	"path/filepath"
	"testing"
)

func TestTrainedHeapSweep(t *testing.T) {
	for path, inputs := range map[string][]yalueInput{
		trainedModel(t, "silero_vad.onnx"):       voice(1),
		trainedModel(t, "ultraface_rfb320.onnx"): {image(1, 240, 320)},
		miniLM(t):                                sentences(1, 9),
	} {
		t.Run(filepath.Base(path), func(t *testing.T) { sweepHeap(t, true, func() string { return path }, inputs...) })
	}
}
