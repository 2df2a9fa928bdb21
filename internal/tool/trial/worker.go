package trial

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/prometheus/procfs"
)

// A Setup is one way of running the model.
type Setup struct {
	Name    string
	Command []string
	Env     []string // added to ours
	Seeded  bool     // for a peer: go straight to the final
}

type worker struct {
	Result
	seeded  bool
	cmd     *exec.Cmd
	proc    procfs.Proc
	input   io.WriteCloser
	replies *json.Decoder
}

// start returns once the worker has loaded the model.
func start(ctx context.Context, setup Setup) (w *worker, err error) {
	w = &worker{Result: Result{Name: setup.Name}, seeded: setup.Seeded, cmd: exec.CommandContext(ctx, setup.Command[0], setup.Command[1:]...)}
	w.cmd.Env, w.cmd.Stderr = append(os.Environ(), setup.Env...), os.Stderr
	if w.input, err = w.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	output, err := w.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	w.replies = json.NewDecoder(output)
	if err := w.cmd.Start(); err != nil {
		return nil, err
	}
	if err := w.awaitLoad(); err != nil {
		_ = w.stop()
		return nil, err
	}
	return w, nil
}

func (w *worker) awaitLoad() error {
	reply, err := w.receive()
	if err != nil {
		return err
	}
	w.LoadTime = reply.Time
	if w.proc, err = procfs.NewProc(w.cmd.Process.Pid); err != nil {
		return fmt.Errorf("measuring memory needs Linux's /proc: %w", err)
	}
	const resetPeak = "5"
	if err := os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", w.proc.PID), []byte(resetPeak), 0); err != nil {
		return fmt.Errorf("reset the peak of resident memory: %w", err)
	}
	status, err := w.proc.NewStatus()
	w.Loaded = status.VmRSS
	return err
}

func (w *worker) pass(request Request) (Reply, error) {
	_ = json.NewEncoder(w.input).Encode(request) // if the worker has died, receive says how
	defer w.settle()
	return w.receive()
}

// settle waits a moment for the worker's threads to stop. ORT's spin for a while
// after a run, and would slow the next worker.
func (w *worker) settle() {
	running := func(thread procfs.Proc) bool {
		stat, err := thread.Stat()
		return err == nil && stat.State == "R"
	}
	for range 200 {
		if threads, _ := procfs.AllThreads(w.proc.PID); !slices.ContainsFunc(threads, running) {
			return
		}
		time.Sleep(time.Millisecond)
	}
}

func (w *worker) receive() (reply Reply, err error) {
	if err := w.replies.Decode(&reply); err != nil {
		return reply, fmt.Errorf("%s: the process gave no answer: %w", w.Name, errors.Join(w.stop(), err))
	}
	if reply.Error != "" {
		return reply, fmt.Errorf("%s: %s", w.Name, reply.Error)
	}
	w.Pool = reply.Pool
	return reply, nil
}

func (w *worker) stop() error {
	_ = w.input.Close()
	return w.cmd.Wait()
}
