package main

import (
	"context"
	_ "embed"
	"fmt"
	"log"
	"slices"

	ort "github.com/yalue/onnxruntime_go"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/tool/testenv/cclient"
	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/tensor"
)

//go:embed testdata/raw.c
var rawSource string

// ctx can be cancelled, as a server's can, so that the runs pay for watching it.
var ctx, _ = context.WithCancel(context.Background())

// yalueOptions returns options for the pool, or else for ORT's default arena.
func yalueOptions(served bool) *ort.SessionOptions {
	options := must(ort.NewSessionOptions())
	check(options.SetIntraOpNumThreads(1))
	if !served {
		check(options.AddSessionConfigEntry("session.use_env_allocators", "0"))
	}
	return options
}

func tiny(rt *ortshim.Runtime, raw cclient.Client) contest {
	const model = "testdata/add.onnx"
	must(rt.ConfigEntries())
	raw.Call("raw_load", cclient.String(model))
	inC := entry{"raw C API, looping in C", func(steps int) {
		if got := raw.Call("raw_run", uintptr(steps)); got != 8 {
			log.Fatalf("the raw C API made 4 + 4 = %d", got)
		}
	}}
	run := raw.Call("raw_run_address")
	fromGo := entry{"raw C API, one cgo call a run", repeat(func() error { runOnce(run); return nil })}
	return contest{
		title: "A tiny model (add.onnx, 4 elements), outputs reused", steps: 10000,
		target:  "RunInto within 1.05 of the raw C API and no slower than yalue, with no Go allocation",
		entries: append([]entry{inC, fromGo}, reusing(rt, model, []string{"x", "y"}, "sum", 4)...),
	}
}

func preallocated(rt *ortshim.Runtime) contest {
	return contest{
		title: "A small network (unet.onnx, 64×64), outputs reused", steps: 10,
		target:  "RunInto no slower than yalue",
		entries: reusing(rt, "testdata/unet.onnx", []string{"input"}, "output", 1, 3, 64, 64),
	}
}

// reusing returns the ways to run a model whose inputs and output have one shape.
func reusing(rt *ortshim.Runtime, model string, inputs []string, output string, shape ...int) []entry {
	var (
		in    = ortshim.Inputs{}
		feeds []ort.Value
		dims  ort.Shape
	)
	for _, n := range shape {
		dims = append(dims, int64(n))
	}
	pair := func() (ort.Value, *tensor.Tensor) {
		v := must(ort.NewTensor(dims, slices.Repeat([]float32{0.5}, int(dims.FlattenedSize()))))
		return v, must(ortshim.FromValue(v))
	}
	for _, name := range inputs {
		v, t := pair()
		feeds, in[name] = append(feeds, v), t
	}
	v, t := pair()
	fetches, out := []ort.Value{v}, ortshim.Outputs{output: t}
	pooledIn, pooledOut := must(in.To(tensor.CPU)), must(out.To(tensor.CPU))

	s := must(rt.Load(model, ortshim.WithThreads(1)))
	fixed := must(ort.NewAdvancedSession(model, inputs, []string{output}, feeds, fetches, yalueOptions(false)))
	served := must(ort.NewAdvancedSession(model, inputs, []string{output}, feeds, fetches, yalueOptions(true)))
	dynamic := must(ort.NewDynamicAdvancedSession(model, inputs, []string{output}, yalueOptions(false)))
	return []entry{
		{"yalue AdvancedSession", repeat(fixed.Run)},
		{"yalue AdvancedSession, served", repeat(served.Run)},
		{"yalue DynamicAdvancedSession", repeat(func() error { return dynamic.Run(feeds, fetches) })},
		{"ortshim RunInto, pool tensors", repeat(func() error { return s.RunInto(ctx, pooledIn, pooledOut) })},
		{"ortshim RunInto, Go slices", repeat(func() error { return s.RunInto(ctx, in, out) })},
		{"ortshim Run, new outputs", repeat(func() error {
			out, err := s.Run(ctx, pooledIn)
			if err != nil {
				return err
			}
			return out.Close()
		})},
	}
}

// decoding picks each token greedily, and checks that both sides pick the same.
func decoding(rt *ortshim.Runtime, tokens int) contest {
	const model = "testdata/decoder.onnx"
	var want []int64
	decode := func(steps int, step func(token int64) (next int64)) {
		got := []int64{1}
		for i := range steps {
			got = append(got, step(got[i]))
		}
		if want == nil {
			want = got
		} else if !slices.Equal(want, got) {
			log.Fatal("the two sides decoded different tokens")
		}
	}
	best := func(logits []float32) int64 { return int64(slices.Index(logits, slices.Max(logits))) }

	theirs := must(ort.NewDynamicAdvancedSession(model,
		[]string{"input_ids", "past_key", "past_value"}, []string{"logits", "present_key", "present_value"}, yalueOptions(false)))
	yalue := func(steps int) {
		ids := must(ort.NewTensor(ort.NewShape(1, 1), []int64{0}))
		empty := func() ort.Value { return must(rt.Value(must(tensor.FromSlice([]float32{}, 1, 16, 0, 128)))) }
		in := []ort.Value{ids, empty(), empty()}
		decode(steps, func(token int64) int64 {
			ids.GetData()[0] = token
			out := make([]ort.Value, 3)
			check(theirs.Run(in, out))
			next := best(out[0].(*ort.Tensor[float32]).GetData())
			destroy(out[0], in[1], in[2])
			copy(in[1:], out[1:])
			return next
		})
		destroy(in...)
	}

	s, empty := must(rt.Load(model, ortshim.WithThreads(1))), must(tensor.CPU.Zeros(dtype.Float32, 1, 16, 0, 128))
	state := must(s.NewState(
		ortshim.Carry{Output: "present_key", Input: "past_key", Initial: empty},
		ortshim.Carry{Output: "present_value", Input: "past_value", Initial: empty}))
	ours := func(steps int) {
		defer state.Reset()
		id := []int64{0}
		in := ortshim.Inputs{"input_ids": must(tensor.FromSlice(id, 1, 1))}
		decode(steps, func(token int64) int64 {
			id[0] = token
			out := must(state.Run(ctx, in))
			defer out.Close()
			return best(must(tensor.Data[float32](out["logits"])))
		})
	}
	return contest{
		title: fmt.Sprintf("Decoding %d tokens with a growing cache (decoder.onnx)", tokens), steps: tokens,
		target:  "at most 0.5 of yalue",
		entries: []entry{{"yalue, runtime-allocated outputs", yalue}, {"ortshim State.Run", ours}},
	}
}

func destroy(values ...ort.Value) {
	for _, v := range values {
		check(v.Destroy())
	}
}
