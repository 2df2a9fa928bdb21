//go:build models

package main

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/examples/models/internal/fixture"
)

func TestFindsSpeechInAnyFormat(t *testing.T) {
	model := fixture.Model(t, "silero_vad.onnx")
	spoken := filepath.Join(t.TempDir(), "spoken.wav")
	fixture.Run(t, "espeak-ng", "-z", "-w", spoken, "The ferry leaves the harbour at seven in the morning")
	length, err := strconv.ParseFloat(fixture.Run(t, "soxi", "-D", spoken), 64)
	require.NoError(t, err)

	for _, format := range []string{"-r 16000", "-r 8000", "-r 44100 -c 2", "-r 48000 -b 24"} {
		t.Run(format, func(t *testing.T) {
			// A second of silence, the sentence, another second; and all of that again.
			file := filepath.Join(t.TempDir(), "twice.wav")
			fixture.Run(t, "sox", append(append([]string{"-R", spoken}, strings.Fields(format)...), file, "pad", "1", "1", "repeat", "1")...)
			var out strings.Builder
			require.NoError(t, run(t.Context(), &out, model, file))

			require.Equal(t, 2, strings.Count(out.String(), "\n"), out.String())
			got := make([]float64, 4)
			_, err := fmt.Sscanf(out.String(), "%f %f speech\n%f %f speech\n", &got[0], &got[1], &got[2], &got[3])
			require.NoError(t, err)
			require.InDeltaSlice(t, []float64{1, 1 + length, 3 + length, 3 + 2*length}, got, 0.2)
		})
	}
}
