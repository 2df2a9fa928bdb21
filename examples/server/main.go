// Command server is an HTTP service for sentence embeddings that keeps to a
// memory limit. A request waits until it fits, and one that never can is refused.
//
//	go run . -limit 512MiB
//	curl localhost:8080/embed -d '{"texts": ["a cat", "a kitten"]}'
//	curl localhost:8080/metrics
package main

import (
	"context"
	"flag"
	"log"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/ortshim/go-ortshim/examples/models/minilm"
	"github.com/ortshim/go-ortshim/examples/server/internal/service"
	"github.com/ortshim/go-ortshim/ortshim"
)

func main() {
	var memory ortshim.Config
	var s service.Service
	address := flag.String("listen", "127.0.0.1:8080", "the `address` to serve on")
	model := flag.String("model", "", "a `folder` with tokenizer.json and onnx/model.onnx (default: download "+minilm.Repository+")")
	flag.Func("limit", "the most memory for weights and runs, a `size` such as 512MiB (default: $ORTSHIM_LIMIT, or what the container can spare)",
		func(text string) (err error) {
			memory.Limit, err = ortshim.ParseSize(text)
			return err
		})
	flag.IntVar(&s.Queue, "queue", 128, "the most requests to hold at once, running or waiting")
	flag.DurationVar(&s.Timeout, "timeout", 30*time.Second, "the most time for a request to wait and run")
	flag.Parse()
	if flag.NArg() != 0 || s.Queue < 1 || s.Timeout <= 0 {
		log.Fatal("server takes only flags, and -queue and -timeout must be above zero; see -help")
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if err := run(ctx, *address, *model, memory, s); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, address, dir string, memory ortshim.Config, s service.Service) error {
	rt, err := ortshim.Install(memory)
	if err != nil {
		return err
	}
	// Under load, a run on each core serves more requests than runs that share them.
	model, err := minilm.Load(ctx, rt, dir, ortshim.WithConcurrency(runtime.GOMAXPROCS(0)), ortshim.WithThreads(1))
	if err != nil {
		return err
	}
	defer model.Close()
	s.Runtime, s.Embed = rt, model.Embed

	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	slog.Info("listening", "address", listener.Addr())
	return s.Serve(ctx, listener)
}
