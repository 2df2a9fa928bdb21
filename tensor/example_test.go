package tensor_test

import (
	"fmt"
	"log"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/tensor"
)

// An image decoder gives interleaved pixels, and most models want planes.
func ExampleTensor_Transpose() {
	rgb := []int16{10, 20, 30, 11, 21, 31}
	nhwc, err := tensor.FromSlice(rgb, 1, 1, 2, 3)
	if err != nil {
		log.Fatal(err)
	}
	nchw, err := nhwc.Transpose(0, 3, 1, 2)
	if err != nil {
		log.Fatal(err)
	}
	planes, err := tensor.ToSlice[int16](nchw)
	fmt.Println(nchw, planes, err)
	// Output: int16[1 3 1 2] on cpu [10 11 20 21 30 31] <nil>
}

// Each step of a decoder adds one token to every head of its cache.
func ExampleAssign() {
	const heads, tokens = 2, 3
	cache, err := tensor.CPU.Zeros(dtype.Float32, heads, tokens)
	if err != nil {
		log.Fatal(err)
	}
	defer cache.Close()

	step, err := tensor.FromSlice([]float32{7, 8}, heads, 1)
	if err == nil {
		err = tensor.Assign(cache, 1, 1, step)
	}
	fmt.Println(err)
	fmt.Println(tensor.Data[float32](cache))
	// Output:
	// <nil>
	// [0 7 0 0 8 0] <nil>
}

// The CPU has no pinned memory, so the second kind serves.
func ExampleDevice_Alloc() {
	device := tensor.CPU
	b, err := device.Alloc(tensor.Request{
		Name:  "logits",
		Size:  64 << 20,
		Kinds: []tensor.Kind{tensor.PinnedPool, tensor.DevicePool, tensor.HostSystem},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer b.Close()
	fmt.Println(b.Kind(), b.Info())
	// Output: device pool cpu
}
