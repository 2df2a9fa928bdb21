// Cuda chains two models on a GPU. The first one's output feeds the second
// without leaving the device.
//
//	go run ./cmd/ortshim install --cuda
//	go run ./examples/cuda testdata/unet.onnx testdata/unet.onnx
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/tensor"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: cuda FIRST.onnx SECOND.onnx, each of which maps an image to an image")
	}
	if err := run(context.Background(), os.Stdout, os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, w io.Writer, models ...string) error {
	rt, err := ortshim.Install(ortshim.Config{})
	if err != nil {
		return err
	}
	gpu, err := memoryinfo.Parse("cuda:0")
	if err != nil {
		return err
	}
	pixels := make([]float32, 3*64*64)
	for i := range pixels {
		pixels[i] = float32(i%64) / 64
	}
	image, err := tensor.FromSlice(pixels, 1, 3, 64, 64)
	if err != nil {
		return err
	}

	for _, model := range models {
		s, err := rt.Load(model, ortshim.OnDevice(gpu))
		if err != nil {
			return err
		}
		defer s.Close()
		out, err := s.Run(ctx, ortshim.Inputs{s.Inputs()[0].Name: image}, ortshim.KeepOnDevice())
		if err != nil {
			return err
		}
		defer out.Close()
		image = out[s.Outputs()[0].Name]
		fmt.Fprintf(w, "%s gave %v on %s\n", s.Name(), image.Shape(), image.Info())
	}

	result, err := tensor.ToSlice[float32](image) // the only copy to the host
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "%d values, starting %.3f\n", len(result), result[:min(3, len(result))])
	return nil
}
