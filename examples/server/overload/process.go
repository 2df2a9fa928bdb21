package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"time"

	"github.com/prometheus/procfs"

	"github.com/ortshim/go-ortshim/examples/models/minilm"
	"github.com/ortshim/go-ortshim/examples/server/internal/service"
	"github.com/ortshim/go-ortshim/internal/bytesize"
	"github.com/ortshim/go-ortshim/ortshim"
)

// A setup is one way to run the server.
type setup struct {
	Model   string
	Limit   int64 // zero for stock
	Workers int   // the most runs at once; zero for any number
	Threads int   // for each run; zero leaves it to ORT
}

func (s setup) String() string {
	switch {
	case s.Limit != 0:
		return "ortshim, limit " + bytesize.Format(uint64(s.Limit))
	case s.Workers != 0:
		return fmt.Sprintf("stock, %d at once", s.Workers)
	}
	return "stock, unbounded"
}

// serve is the child process. It prints its address, and serves until its input ends.
func serve(encoded string) error {
	var s setup
	if err := json.Unmarshal([]byte(encoded), &s); err != nil {
		return err
	}
	rt, err := ortshim.Install(ortshim.Config{Limit: cmp.Or(s.Limit, ortshim.NoLimit)})
	if err != nil {
		return err
	}
	options := []ortshim.Option{ortshim.WithThreads(s.Threads)}
	if s.Limit == 0 {
		options = append(options, ortshim.WithDefaultArena())
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	model, err := minilm.Load(ctx, rt, s.Model, options...)
	if err != nil {
		return err
	}
	defer model.Close()

	workers := make(chan struct{}, cmp.Or(s.Workers, clients))
	embed := func(ctx context.Context, texts []string) ([][]float32, error) {
		workers <- struct{}{}
		defer func() { <-workers }()
		return model.Embed(ctx, texts)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Println(listener.Addr())
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // an error ends the input too
		stop()
	}()
	return service.Service{Runtime: rt, Embed: embed, Queue: 2 * clients, Timeout: time.Hour}.Serve(ctx, listener)
}

// withServer calls use while a child process serves a set-up.
func withServer(ctx context.Context, s setup, use func(url string, process procfs.Proc) error) error {
	self, err1 := os.Executable()
	encoded, err2 := json.Marshal(s)
	child := exec.CommandContext(ctx, self, "serve", string(encoded))
	child.Stderr = os.Stderr
	stdin, err3 := child.StdinPipe()
	stdout, err4 := child.StdoutPipe()
	if err := cmp.Or(err1, err2, err3, err4); err != nil {
		return err
	}
	if err := child.Start(); err != nil {
		return err
	}

	var address string
	_, unheard := fmt.Fscanln(stdout, &address)
	process, err := procfs.NewProc(child.Process.Pid)
	if err = cmp.Or(unheard, err); err == nil {
		err = use("http://"+address+"/embed", process)
	}
	stdin.Close()
	return cmp.Or(ctx.Err(), child.Wait(), err)
}
