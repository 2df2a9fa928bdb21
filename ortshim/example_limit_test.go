package ortshim_test

import (
	"context"
	"errors"
	"fmt"

	ort "github.com/yalue/onnxruntime_go"

	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/tensor"
)

func ExampleWithLimit() {
	ctx := context.Background()
	rt, err := ortshim.Install(ortshim.Config{Limit: 2 << 30})
	if err != nil {
		panic(err)
	}
	s, err := rt.Load("../testdata/unet.onnx", ortshim.WithName("segmenter"), ortshim.WithLimit(32<<20))
	if err != nil {
		panic(err)
	}
	defer s.Close()

	for _, side := range []int{1024, 256} {
		image, _ := tensor.FromSlice(make([]float32, 3*side*side), 1, 3, side, side)
		out, err := s.Run(ctx, ortshim.Inputs{"input": image})
		if errors.Is(err, ortshim.ErrOverLimit) {
			fmt.Println(side, "is too large")
			continue
		}
		fmt.Println(out["output"].Shape())
		out.Close()
	}
	// Output:
	// 1024 is too large
	// [1 3 256 256]
}

func ExampleGuard() {
	ctx := context.Background()
	rt := must(ortshim.Install(ortshim.Config{}))
	if !ort.IsInitialized() {
		must(0, ort.InitializeEnvironment())
	}
	options := must(ort.NewSessionOptions())
	defer options.Destroy()
	must(0, rt.Apply(options))
	session := must(ort.NewDynamicAdvancedSession("../testdata/add.onnx", []string{"x", "y"}, []string{"sum"}, options))
	defer session.Destroy()

	guard, err := rt.NewGuard(ortshim.WithName("adder"))
	if err != nil {
		panic(err)
	}
	defer guard.Close()

	x := must(ort.NewTensor(ort.NewShape(2), []float32{1, 2}))
	defer x.Destroy()
	inputs, outputs := []ort.Value{x, x}, []ort.Value{nil}
	err = guard.Run(ctx, session, inputs, outputs)
	if err != nil {
		panic(err)
	}
	sum := outputs[0].(*ort.Tensor[float32])
	defer sum.Destroy()
	fmt.Println(sum.GetData())
	// Output: [2 4]
}
