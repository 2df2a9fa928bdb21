package main

import (
	"context"
	"math/rand/v2"
	"path/filepath"
	"time"

	"github.com/ortshim/go-ortshim/internal/tool/hub"
)

// A workload is a model with a way of using it.
type workload struct {
	name string
	model
	job
	repeat int
	pause  time.Duration
	only   []string // the peers to face; nil for all, and the floor
	// everywhere says that a full comparison takes it through every interface, and
	// not only the drop-in.
	everywhere bool
}

// A model has one of its fields set.
type model struct {
	made  string    // a file that the repository has, or that its Makefile makes
	local string    // a file in the -models folder
	hub   [2]string // a repository and a file on Hugging Face
}

// find returns the path of the model.
func (m model) find(ctx context.Context) (string, error) {
	switch {
	case m.made != "":
		return inRepository(m.made), build(ctx, m.made)
	case m.local != "":
		return filepath.Join(*models, m.local), nil
	}
	return hub.Fetch(ctx, m.hub[0], m.hub[1])
}

func pixels(name string) input {
	return input{Name: name, Type: "float32", value: func(r *rand.Rand, _ int) float64 { return r.Float64() }}
}

func tokens(name string, vocabulary int) input {
	return input{Name: name, Type: "int64", value: func(r *rand.Rand, _ int) float64 { return float64(r.IntN(vocabulary)) }}
}

func constant(name, typ string, values ...float64) input {
	return input{Name: name, Type: typ, value: func(_ *rand.Rand, i int) float64 { return values[i%len(values)] }}
}

// varying returns count cases, the same each time for one seed.
func varying(seed uint64, count int, shapes func(between func(low, high, step int64) int64) [][]int64) (cases [][][]int64) {
	random := rand.New(rand.NewPCG(seed, uint64(count)))
	for range count {
		cases = append(cases, shapes(func(low, high, step int64) int64 { return low + step*random.Int64N((high-low)/step+1) }))
	}
	return cases
}

func fixed(shapes ...[]int64) [][][]int64 { return [][][]int64{shapes} }

func workloads(seed uint64) []workload {
	type between = func(low, high, step int64) int64
	images := func(count int, low, high int64) job {
		return job{Inputs: []input{pixels("input")}, Cases: varying(seed, count, func(n between) [][]int64 {
			return [][]int64{{1, 3, n(low, high, 32), n(low, high, 32)}}
		})}
	}
	image := func(height, width int64) job {
		return job{Inputs: []input{pixels("input")}, Cases: fixed([]int64{1, 3, height, width})}
	}
	sentences := func(count int) job {
		return job{
			Inputs: []input{tokens("input_ids", 30000), constant("attention_mask", "int64", 1), constant("token_type_ids", "int64", 0)},
			Cases: varying(seed, count, func(n between) [][]int64 {
				shape := []int64{n(1, 8, 1), n(8, 384, 1)}
				return [][]int64{shape, shape, shape}
			}),
		}
	}
	speech := job{
		// With no noise, the voice is repeatable. Its length is that of the longest case.
		Inputs: []input{tokens("input", 100), constant("input_lengths", "int64", 120), constant("scales", "float32", 0, 1, 0)},
		Cases:  varying(seed, 4, func(n between) [][]int64 { return [][]int64{{1, n(20, 120, 1)}, {1}, {3}} }),
	}
	spectrogram := job{Inputs: []input{pixels("input_features")}, Outputs: []string{"last_hidden_state"}, Cases: fixed([]int64{1, 80, 3000})}
	samples := job{
		Inputs: []input{pixels("input"), constant("state", "float32", 0), constant("sr", "int64", 16000)},
		Cases:  fixed([]int64{1, 576}, []int64{2, 1, 128}, []int64{}),
	}
	addends := job{Inputs: []input{pixels("x"), pixels("y")}, Cases: fixed([]int64{16}, []int64{16})}
	with := func(j job, threads, sessions, busy int) job {
		j.Threads, j.Sessions, j.Busy = threads, sessions, busy
		return j
	}

	var (
		unet, add  = model{made: "testdata/unet.onnx"}, model{made: "testdata/add.onnx"}
		resnet     = model{made: "build/resnet-50.onnx"}
		yunet      = model{local: "yunet_n_dynamic.onnx"}
		miniLM     = model{hub: [2]string{"Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"}}
		miniLMInt8 = model{hub: [2]string{"Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"}}
		piper      = model{hub: [2]string{"rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"}}
		whisper    = model{hub: [2]string{"Xenova/whisper-tiny", "onnx/encoder_model.onnx"}}

		stock = []string{"default"}
		// Busy passes are slow. With more peers, ortshim would go idle between its own.
		arenas = []string{"default", "shared+hugetlb"}
	)
	return []workload{
		{name: "yunet", model: yunet, job: images(8, 320, 2048), everywhere: true},
		{name: "resnet-50", model: resnet, job: image(224, 224), repeat: 4, everywhere: true},
		{name: "whisper-2-threads", model: whisper, job: with(spectrogram, 2, 1, 0), repeat: 2, everywhere: true},
		{name: "minilm-int8-8-sessions", model: miniLMInt8, job: with(sentences(8), 1, 8, 0), everywhere: true},
		{name: "piper", model: piper, job: speech, everywhere: true},
		{name: "silero", model: model{local: "silero_vad.onnx"}, job: samples, repeat: 1000, everywhere: true},
		{name: "unet-busy", model: unet, job: with(images(2, 768, 1280), 1, 1, 32), only: arenas, everywhere: true},

		{name: "unet", model: unet, job: images(6, 256, 1280)},
		{name: "unet-2-threads", model: unet, job: with(images(6, 256, 1280), 2, 1, 0)},
		{name: "unet-8-sessions", model: unet, job: with(images(8, 256, 1024), 1, 8, 0)},
		{name: "unet-640", model: unet, job: image(640, 640), repeat: 3},
		{name: "unet-2048", model: unet, job: image(2048, 2048)},
		{name: "unet-sparse", model: unet, job: image(1024, 1024), pause: 7 * time.Second, only: append(arenas, "shrink+hugetlb")},
		{name: "yunet-large", model: yunet, job: images(3, 1536, 2048)},
		{name: "minilm", model: miniLM, job: sentences(4)},
		{name: "ultraface", model: model{local: "ultraface_rfb320.onnx"}, job: image(240, 320), repeat: 25},
		{name: "add", model: add, job: addends, repeat: 20000},

		{name: "vtable", model: add, job: job{Live: 8}, repeat: 1_000_000, only: stock},
		{name: "vtable-2-threads", model: add, job: job{Live: 8, Threads: 2}, repeat: 500_000, only: stock},
		{name: "vtable-1000", model: add, job: job{Live: 1000}, repeat: 300_000, only: stock},
		{name: "vtable-10000", model: add, job: job{Live: 10_000}, repeat: 300_000, only: stock},
		{name: "vtable-100000", model: add, job: job{Live: 100_000}, repeat: 300_000, only: stock},
	}
}
