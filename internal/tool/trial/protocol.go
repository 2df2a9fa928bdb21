// Package trial compares ways of running a model, each in its own process.
//
// A worker loads the model and prints a [Reply], then answers each [Request] on
// its standard input with another, one JSON value to a line. It exits when the
// input ends. So it can be written in any language. Memory is read from
// outside, through /proc, which makes trials Linux-only.
package trial

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"time"
)

// A Request asks for one pass: each case in turn, Repeat times over.
type Request struct {
	Repeat int `json:"repeat"`
	// Digest asks for a digest of the outputs.
	Digest bool `json:"digest"`
	// Last says that the worker will now be left idle, and comes with no Repeat.
	// It should drop the garbage of its own language, which is no part of the
	// comparison.
	Last bool `json:"last"`
}

// A Reply reports a load or a pass.
type Reply struct {
	// Time counts only the load or the runs, and First only the first run.
	Time   time.Duration `json:"ns"`
	First  time.Duration `json:"first_ns"`
	Digest string        `json:"digest,omitempty"`
	Pool   *Pool         `json:"pool,omitempty"`
	Error  string        `json:"error,omitempty"`
}

// Add counts a run.
func (r *Reply) Add(took time.Duration) { r.Time, r.First = r.Time+took, cmp.Or(r.First, took) }

// Pool is what a worker that uses ortshim reports of its host pool.
type Pool struct {
	Allocs        uint64 `json:"allocs"`
	Peak          uint64 `json:"peak"`
	PeakCommitted uint64 `json:"peak_committed"`
}

// A Pass serves a request.
type Pass func(Request) (Reply, error)

// Serve makes a Go program a worker. Load returns its own reply, and the
// function that makes passes.
func Serve(in io.Reader, out io.Writer, load func() (Reply, Pass, error)) error {
	requests, replies := json.NewDecoder(in), json.NewEncoder(out)
	reply, pass, err := load()
	for err == nil {
		if err := replies.Encode(reply); err != nil {
			return err
		}
		var request Request
		if err := requests.Decode(&request); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		reply, err = pass(request)
	}
	return replies.Encode(Reply{Error: err.Error()})
}
