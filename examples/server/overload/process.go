package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/ortshim/go-ortshim/examples/models/minilm"
	"github.com/ortshim/go-ortshim/examples/server/internal/service"
	"github.com/ortshim/go-ortshim/ortshim"
)

// A setup is one way to run the server.
type setup struct {
	name, model string
	limit       int64 // zero for stock
	workers     int   // the most runs at once; zero for any number
}

func parseSetups(model string, names []string) (setups []setup, err error) {
	for _, name := range names {
		s := setup{name: name, model: model}
		memory, workers, capped := strings.Cut(name, "/")
		if memory != "stock" {
			if s.limit, err = ortshim.ParseSize(memory); err != nil || s.limit == 0 {
				return nil, fmt.Errorf("set-up %q: want stock, or a limit such as 256MiB", name)
			}
		}
		if capped {
			if s.workers, err = strconv.Atoi(workers); err != nil || s.workers < 1 {
				return nil, fmt.Errorf("set-up %q: want a number of runs after the slash", name)
			}
		}
		setups = append(setups, s)
	}
	return setups, nil
}

// serve is the child process. It prints its address, and serves until its input ends.
func serve(s setup) error {
	rt, err := ortshim.Install(ortshim.Config{Limit: cmp.Or(s.limit, ortshim.NoLimit)})
	if err != nil {
		return err
	}
	options := []ortshim.Option{ortshim.WithConcurrency(s.workers)}
	if s.workers > 1 {
		options = append(options, ortshim.WithThreads(max(1, runtime.NumCPU()/s.workers)))
	}
	if s.limit == 0 {
		options = append(options, ortshim.WithDefaultArena())
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	model, err := minilm.Load(ctx, rt, s.model, options...)
	if err != nil {
		return err
	}
	defer model.Close()

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Println(listener.Addr())
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // an error ends the input too
		stop()
	}()
	return service.Service{Runtime: rt, Embed: model.Embed, Queue: 2 * clients, Timeout: time.Hour}.Serve(ctx, listener)
}

// withServer calls use while a child process serves a set-up.
func withServer(ctx context.Context, s setup, use func(url string, process procfs.Proc) error) error {
	self, err1 := os.Executable()
	child := exec.CommandContext(ctx, self, "-serve", "-model", s.model, s.name)
	child.Stderr = os.Stderr
	stdin, err2 := child.StdinPipe()
	stdout, err3 := child.StdoutPipe()
	if err := cmp.Or(err1, err2, err3); err != nil {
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
