// Package minilm turns sentences into vectors with all-MiniLM-L6-v2. Sentences
// of like meaning get vectors with a large dot product.
package minilm

import (
	"context"
	"math"
	"path/filepath"

	"github.com/ortshim/go-ortshim/internal/tool/hub"
	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/tensor"
)

// Repository is the model's name on Hugging Face.
const Repository = "Xenova/all-MiniLM-L6-v2"

// A Model is safe for concurrent use.
type Model struct {
	words   *vocabulary
	session *ortshim.Session
}

// Load reads tokenizer.json and onnx/model.onnx from a folder. If dir is empty,
// it downloads them from [Repository], once.
func Load(ctx context.Context, rt *ortshim.Runtime, dir string, options ...ortshim.Option) (*Model, error) {
	path, err := locate(ctx, dir, "tokenizer.json")
	if err != nil {
		return nil, err
	}
	words, err := readVocabulary(path)
	if err != nil {
		return nil, err
	}
	if path, err = locate(ctx, dir, "onnx/model.onnx"); err != nil {
		return nil, err
	}
	session, err := rt.Load(path, append([]ortshim.Option{ortshim.WithName("minilm")}, options...)...)
	if err != nil {
		return nil, err
	}
	return &Model{words, session}, nil
}

func locate(ctx context.Context, dir, file string) (string, error) {
	if dir == "" {
		return hub.Fetch(ctx, Repository, file)
	}
	return filepath.Join(dir, file), nil
}

// Close frees the model.
func (m *Model) Close() error { return m.session.Close() }

// Embed returns a vector of length one for each text, of which it reads the
// first 256 tokens. The texts run as one batch, padded to the longest.
func (m *Model) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	if len(texts) == 0 {
		return nil, nil
	}
	rows, longest := make([][]int64, len(texts)), 0
	for i, text := range texts {
		var err error
		if rows[i], err = m.words.encode(text); err != nil {
			return nil, err
		}
		longest = max(longest, len(rows[i]))
	}
	in, err := batch(rows, longest)
	if err != nil {
		return nil, err
	}

	out, err := m.session.Run(ctx, in)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	hidden, err := tensor.Data[float32](out["last_hidden_state"]) // [text, token, width], read in place
	if err != nil {
		return nil, err
	}

	width := out["last_hidden_state"].Dim(2)
	vectors := make([][]float32, len(rows))
	for i, row := range rows {
		vectors[i] = direction(hidden[i*longest*width:][:len(row)*width], width)
	}
	return vectors, nil
}

// batch pads rows of token ids to one length, and masks the padding out.
func batch(rows [][]int64, length int) (_ ortshim.Inputs, err error) {
	size := len(rows) * length
	ids, mask := make([]int64, size), make([]int64, size)
	for i, row := range rows {
		for j, id := range row {
			ids[i*length+j], mask[i*length+j] = id, 1
		}
	}
	in := ortshim.Inputs{}
	for name, data := range map[string][]int64{"input_ids": ids, "attention_mask": mask, "token_type_ids": make([]int64, size)} {
		if in[name], err = tensor.FromSlice(data, len(rows), length); err != nil {
			return nil, err
		}
	}
	return in, nil
}

// direction returns the mean of some vectors that lie end to end, scaled to length one.
func direction(vectors []float32, width int) []float32 {
	sum := make([]float32, width)
	for i, x := range vectors {
		sum[i%width] += x
	}
	length := float32(math.Sqrt(float64(Dot(sum, sum))))
	for i := range sum {
		sum[i] /= length
	}
	return sum
}

// Dot returns the similarity of two embeddings, from -1 to 1.
func Dot(a, b []float32) (sum float32) {
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}
