package main

import (
	"math/rand/v2"
	"time"
)

// A workload is a model with a way of using it.
type workload struct {
	name string
	// The model is in testdata, in the -models folder, or on Hugging Face.
	testdata, local string
	hub             [2]string

	job
	repeat int
	pause  time.Duration
	// arenasOnly leaves out the peers that are there for their memory.
	arenasOnly bool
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
	sentences := job{
		Inputs: []input{tokens("input_ids", 30000), constant("attention_mask", "int64", 1), constant("token_type_ids", "int64", 0)},
		Cases: varying(seed, 8, func(n between) [][]int64 {
			shape := []int64{n(1, 8, 1), n(8, 384, 1)}
			return [][]int64{shape, shape, shape}
		}),
	}
	with := func(j job, threads, sessions, busy int) job {
		j.Threads, j.Sessions, j.Busy = threads, sessions, busy
		return j
	}
	const yunet = "yunet_n_dynamic.onnx"
	miniLM := [2]string{"Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"}

	return []workload{
		{name: "unet", testdata: "unet.onnx", job: images(12, 256, 1280)},
		{name: "unet-large", testdata: "unet.onnx", job: images(3, 1536, 2048)},
		{name: "unet-2-threads", testdata: "unet.onnx", job: with(images(12, 256, 1280), 2, 1, 0)},
		{name: "unet-8-sessions", testdata: "unet.onnx", job: with(images(16, 256, 1024), 1, 8, 0)},
		{name: "unet-busy", testdata: "unet.onnx", job: with(images(3, 768, 1280), 1, 1, 32), arenasOnly: true},
		{name: "unet-sparse", testdata: "unet.onnx", job: images(1, 1024, 1024), pause: 7 * time.Second, arenasOnly: true},
		{name: "yunet", local: yunet, job: images(16, 320, 2048)},
		{name: "yunet-large", local: yunet, job: images(4, 1536, 2048)},
		{name: "minilm", hub: miniLM, job: sentences},
		{name: "minilm-2-threads", hub: miniLM, job: with(sentences, 2, 1, 0)},
		{name: "minilm-int8", hub: [2]string{miniLM[0], "onnx/model_quantized.onnx"}, job: sentences},
		{name: "piper", hub: [2]string{"rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"}, job: job{
			// With no noise, the voice is repeatable. Its length is that of the longest case.
			Inputs: []input{tokens("input", 100), constant("input_lengths", "int64", 120), constant("scales", "float32", 0, 1, 0)},
			Cases:  varying(seed, 4, func(n between) [][]int64 { return [][]int64{{1, n(20, 120, 1)}, {1}, {3}} }),
		}},
		{name: "whisper-encoder", hub: [2]string{"Xenova/whisper-tiny", "onnx/encoder_model.onnx"}, job: job{
			Inputs: []input{pixels("input_features")}, Cases: fixed([]int64{1, 80, 3000}),
		}},
		{name: "ultraface", local: "ultraface_rfb320.onnx", repeat: 50, job: job{
			Inputs: []input{pixels("input")}, Cases: fixed([]int64{1, 3, 240, 320}),
		}},
		{name: "silero", local: "silero_vad.onnx", repeat: 1000, job: job{
			Inputs: []input{pixels("input"), constant("state", "float32", 0), constant("sr", "int64", 16000)},
			Cases:  fixed([]int64{1, 576}, []int64{2, 1, 128}, []int64{}),
		}},
		{name: "add", testdata: "add.onnx", repeat: 20000, job: job{
			Inputs: []input{pixels("x"), pixels("y")}, Cases: fixed([]int64{16}, []int64{16}),
		}},
		{name: "vtable", testdata: "add.onnx", repeat: 1_000_000, job: job{Vtable: true, Threads: 1}},
		{name: "vtable-2-threads", testdata: "add.onnx", repeat: 1_000_000, job: job{Vtable: true, Threads: 2}},
	}
}
