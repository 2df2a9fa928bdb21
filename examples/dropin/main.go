// Command dropin is an ordinary yalue/onnxruntime_go program with one call
// added. It runs a model on one large image and some small ones, and shows the
// pool's memory following the work.
//
//	go run ./examples/dropin testdata/unet.onnx
package main

import (
	"fmt"
	"io"
	"log"
	"os"

	ort "github.com/yalue/onnxruntime_go"

	"github.com/ortshim/go-ortshim/ortshim"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: dropin MODEL, where the model maps an image named input to output")
	}
	if err := run(os.Stdout, os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(w io.Writer, model string) error {
	rt, err := ortshim.Install(ortshim.Config{}) // once, before the sessions are made
	if err != nil {
		return err
	}
	if err := ort.InitializeEnvironment(); err != nil {
		return err
	}
	session, err := ort.NewDynamicAdvancedSession(model, []string{"input"}, []string{"output"}, nil)
	if err != nil {
		return err
	}
	defer session.Destroy()

	for _, side := range []int64{256, 1536, 256} {
		if err := infer(session, side); err != nil {
			return err
		}
		stats := rt.Stats()
		fmt.Fprintf(w, "%4d×%-4d  %3d allocations so far, %3d MiB held\n", side, side, stats.Allocs, stats.Committed>>20)
	}
	rt.Trim() // or wait a few seconds
	fmt.Fprintf(w, "trimmed: %d MiB held\n", rt.Stats().Committed>>20)
	return nil
}

func infer(session *ort.DynamicAdvancedSession, side int64) error {
	image, err := ort.NewEmptyTensor[float32](ort.NewShape(1, 3, side, side))
	if err != nil {
		return err
	}
	defer image.Destroy()
	outputs := []ort.Value{nil}
	if err := session.Run([]ort.Value{image}, outputs); err != nil {
		return err
	}
	return outputs[0].Destroy()
}
