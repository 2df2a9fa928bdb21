package ortshim_test

import (
	"context"
	"fmt"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/tensor"
)

func ExampleRuntime_Load() {
	ctx := context.Background()
	rt, err := ortshim.Install(ortshim.Config{})
	if err != nil {
		panic(err)
	}
	s, err := rt.Load("../testdata/add.onnx")
	if err != nil {
		panic(err)
	}
	defer s.Close()

	x, _ := tensor.FromSlice([]float32{1, 2, 3}, 3)
	out, err := s.Run(ctx, ortshim.Inputs{"x": x, "y": x})
	if err != nil {
		panic(err)
	}
	defer out.Close()
	fmt.Println(tensor.Data[float32](out["sum"]))
	// Output: [2 4 6] <nil>
}

// exampleSession loads one of the repository's test models.
func exampleSession(model string) (context.Context, *ortshim.Session) {
	return context.Background(), must(must(ortshim.Install(ortshim.Config{})).Load("../testdata/" + model))
}

func ExampleSession_RunInto() {
	ctx, s := exampleSession("add.onnx")
	defer s.Close()
	in := addends()

	sums := make([]float32, 2)
	sum, _ := tensor.FromSlice(sums, 2)
	err := s.RunInto(ctx, in, ortshim.Outputs{"sum": sum})
	fmt.Println(sums, err)
	// Output: [11 22] <nil>
}

func ExampleOutputAllocator() {
	ctx, s := exampleSession("add.onnx")
	defer s.Close()
	in := addends()

	allocator := &ortshim.OutputAllocator{
		Alloc: func(r ortshim.OutputRequest) (*tensor.Buffer, error) {
			fmt.Println("wants", r.Size, "bytes on", r.Memory, "for", r.Name)
			return tensor.BorrowSlice(make([]byte, r.Size)), nil
		},
		Release: func(name string, b *tensor.Buffer) error {
			fmt.Println("returns", name)
			return b.Close()
		},
	}
	out, err := s.Run(ctx, in, ortshim.WithAllocator(allocator))
	if err != nil {
		panic(err)
	}
	out.Close()
	fmt.Println(allocator.Counts())
	// Output:
	// wants 8 bytes on cpu for sum
	// returns sum
	// 1 1
}

func ExampleSession_NewState() {
	ctx, s := exampleSession("decoder.onnx")
	defer s.Close()

	empty, _ := tensor.CPU.Zeros(dtype.Float32, 1, 16, 0, 128)
	defer empty.Close()
	state, err := s.NewState(
		ortshim.Carry{Output: "present_key", Input: "past_key", Initial: empty},
		ortshim.Carry{Output: "present_value", Input: "past_value", Initial: empty})
	if err != nil {
		panic(err)
	}
	defer state.Close()
	for _, token := range []int64{7, 8} {
		ids, _ := tensor.FromSlice([]int64{token}, 1, 1)
		out, err := state.Run(ctx, ortshim.Inputs{"input_ids": ids})
		if err != nil {
			panic(err)
		}
		fmt.Println(out["logits"].Shape())
		out.Close()
	}
	// Output:
	// [1 1 256]
	// [1 1 256]
}
