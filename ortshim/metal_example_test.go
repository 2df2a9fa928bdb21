package ortshim_test

import (
	"context"
	"fmt"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/ortshim"
)

func ExampleMetalBuffer() {
	ctx, rt := context.Background(), must(ortshim.Install(ortshim.Config{}))
	s := must(rt.Load("model.onnx"))
	defer s.Close()

	gpu := must(rt.Device(must(memoryinfo.Parse("metal:0"))))
	x := must(gpu.Zeros(dtype.Float32, 1, 3, 224, 224))
	defer x.Close()
	y := must(gpu.Zeros(dtype.Float32, 1, 1000))
	defer y.Close()

	buffer, offset, err := ortshim.MetalBuffer(x) // for setBuffer:offset:atIndex:
	if err == nil {
		// Your command buffer fills x. Once it has completed:
		err = s.RunInto(ctx, ortshim.Inputs{"input": x}, ortshim.Outputs{"scores": y})
	}
	fmt.Println(buffer, offset, err)
}
