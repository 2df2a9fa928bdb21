// The Go worker, a yalue program that calls Install. guest.py describes the steps,
// of which this knows load, run and exit.
package main

import (
	"bufio"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"

	ort "github.com/yalue/onnxruntime_go"

	"github.com/ortshim/go-ortshim/ortshim"
)

var sessions = map[string]*ort.DynamicAdvancedSession{}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func answer(value any, err error) {
	if err != nil {
		fmt.Println(os.Args[1], "error", strings.ReplaceAll(err.Error(), "\n", " "))
		return
	}
	fmt.Println(os.Args[1], "ok", value)
}

func load(model string) (err error) {
	options := must(ort.NewSessionOptions())
	defer options.Destroy()
	check(options.SetIntraOpNumThreads(1))
	sessions[model], err = ort.NewDynamicAdvancedSession("/models/"+model+".onnx", []string{"size"}, []string{"sum"}, options)
	return err
}

func run(model string, size int64) (float32, error) {
	input := must(ort.NewTensor(ort.NewShape(1), []int64{size}))
	defer func() { check(input.Destroy()) }()
	output := must(ort.NewEmptyTensor[float32](ort.NewShape(1)))
	defer output.Destroy()
	err := sessions[model].Run([]ort.Value{input}, []ort.Value{output})
	return output.GetData()[0], err
}

func main() {
	must(ortshim.Install(ortshim.Config{}))
	if !ort.IsInitialized() {
		check(ort.InitializeEnvironment())
	}
	answer(os.Getpid(), nil)
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		switch words := strings.Fields(lines.Text()); words[0] {
		case "load":
			answer(0, load(words[1]))
		case "run":
			answer(run(words[1], must(strconv.ParseInt(words[2], 10, 64))))
		case "exit":
			return
		default:
			log.Panicf("unknown step %s", words[0])
		}
	}
}
