//go:build models

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/examples/models/internal/fixture"
	"github.com/ortshim/go-ortshim/internal/tool/hub"
	"github.com/ortshim/go-ortshim/internal/tool/testenv"
)

func TestMatchesPython(t *testing.T) {
	testenv.Library(t)
	const repository, tokens = "distilbert/distilgpt2", 24
	model := filepath.Join(t.TempDir(), "distilgpt2.onnx")
	fixture.Python(t, "export.py", repository, model)
	tokenizer, err := hub.Fetch(t.Context(), repository, "tokenizer.json")
	require.NoError(t, err)

	prompts := []string{"The best thing about the sea is", "A café in 東京 🎉 isn't\n\n  far from the"}
	want := fixture.Reference[[]string](t, model, tokenizer, map[string]any{"prompts": prompts, "tokens": tokens})
	for i, prompt := range prompts {
		var out strings.Builder
		require.NoError(t, run(t.Context(), &out, model, prompt, tokens, 0))
		require.Greater(t, len(want[i]), len(prompt))
		require.Equal(t, want[i]+"\n", out.String())
	}
}

func TestExportRefusesWhatWouldWriteNonsense(t *testing.T) {
	for config, want := range map[string]string{
		`{"model_type": "llama"}`:                               "llama model",
		`{"model_type": "gpt2", "activation_function": "relu"}`: "activation_function is relu",
		`{"model_type": "gpt2"}`:                                "vocabulary of its own",
	} {
		folder := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(folder, "config.json"), []byte(config), 0o600))
		require.NoError(t, os.WriteFile(filepath.Join(folder, "vocab.json"), []byte(`{"the": 5}`), 0o600))
		output, err := exec.Command(fixture.Interpreter(), "export.py", folder, filepath.Join(folder, "model.onnx")).CombinedOutput()
		require.Error(t, err)
		require.Contains(t, string(output), want)
	}
}
