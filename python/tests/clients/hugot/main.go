// Command hugot is an ordinary hugot program with one call added. It serves six
// requests on three goroutines, and prints a digest of each one's embeddings.
package main

import (
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/knights-analytics/hugot"
	"github.com/knights-analytics/hugot/options"

	"github.com/ortshim/go-ortshim/ortshim"
)

func main() {
	model := flag.String("model", "", "the model's folder")
	library := flag.String("ort", "", "the folder in which hugot finds ONNX Runtime")
	install := flag.Bool("install", false, "install ortshim, and print its statistics at the end")
	flag.Parse()
	if *install {
		rt := must(ortshim.Install(ortshim.Config{}))
		defer func() { fmt.Fprintf(os.Stderr, "%s\n", must(json.Marshal(rt.Stats()))) }()
	}

	session := must(hugot.NewORTSession(options.WithOnnxLibraryPath(*library)))
	pipeline := must(hugot.NewPipeline(session, hugot.FeatureExtractionConfig{Name: "embed", ModelPath: *model}))
	var digests [6][sha256.Size]byte
	var clients sync.WaitGroup
	for client := range 3 {
		clients.Go(func() {
			for request := client; request < len(digests); request += 3 {
				text := strings.Repeat(fmt.Sprintf("Request %d gives idle memory back. ", request), 20)
				output := must(pipeline.RunPipeline(slices.Repeat([]string{text}, 24)))
				digests[request] = sha256.Sum256(fmt.Appendf(nil, "%x", output.Embeddings))
			}
		})
	}
	clients.Wait()
	for _, digest := range digests {
		fmt.Printf("%x\n", digest)
	}
	must(session, session.Destroy())
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
