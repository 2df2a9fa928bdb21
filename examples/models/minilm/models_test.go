//go:build models

package minilm

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/examples/models/internal/fixture"
	"github.com/ortshim/go-ortshim/internal/tool/testenv"
	"github.com/ortshim/go-ortshim/ortshim"
)

func TestMatchesPython(t *testing.T) {
	texts := []string{
		"Hello, world!", "", "don't pay $3.50 for e-mail a_b^c",
		"Café déjà vu, naïve Ångström İstanbul cafe\u0301", "Привет, мир ΟΔΟΣ straße", "مرحبا नमस्ते",
		"東京は日本の首都です。 한국어 㐀x\U00020000y 人々", "I ❤️ Go 🎉👍🏽 👩‍💻ok",
		"a\x00b\u200bc\ufeffd\ufffde\ue000f\vg\u0085h \u00a0a\u2028b\u3000c\r\n",
		strings.Repeat("x", 300), strings.Repeat("unbelievably tokenized ", 200),
	}
	rt, err := ortshim.Install(ortshim.Config{Library: testenv.Library(t), Debug: true})
	require.NoError(t, err)
	model, err := Load(t.Context(), rt, "")
	require.NoError(t, err)
	vectors, err := model.Embed(t.Context(), texts)
	require.NoError(t, err)
	require.NoError(t, model.Close())
	require.Zero(t, rt.Stats().InUse)

	weights, err := locate(t.Context(), "", "onnx/model.onnx")
	require.NoError(t, err)
	tokenizer, err := locate(t.Context(), "", "tokenizer.json")
	require.NoError(t, err)
	want := fixture.Reference[struct {
		IDs     [][]int64
		Vectors [][]float32
	}](t, weights, tokenizer, texts)
	for i, text := range texts {
		ids, err := model.words.encode(text)
		require.NoError(t, err)
		require.Equal(t, want.IDs[i], ids, "%q", text)
		require.Len(t, vectors[i], 384)
		require.InDeltaSlice(t, want.Vectors[i], vectors[i], 1e-6, "%q", text) // Python pools in float64
	}
}
