package main

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/tool/feed"
	"github.com/ortshim/go-ortshim/internal/tool/trial"
	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/tensor"
)

const compareWorker = "compare-worker"

// A compareJob is the argument of the processes that compare starts.
type compareJob struct {
	Library, Model string
	Threads        int
	Stock          bool
	Cases          []feed.Spec
}

func newCompareWorkerCommand() *cobra.Command {
	return &cobra.Command{
		Use: compareWorker + " JOB", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var job compareJob
			if err := json.Unmarshal([]byte(args[0]), &job); err != nil {
				return err
			}
			return trial.Serve(cmd.InOrStdin(), cmd.OutOrStdout(), job.load)
		},
	}
}

func (j compareJob) load() (loaded trial.Reply, _ trial.Pass, err error) {
	start := time.Now()
	rt, err := ortshim.Install(ortshim.Config{Library: j.Library})
	if err != nil {
		return loaded, nil, err
	}
	options := []ortshim.Option{ortshim.WithThreads(j.Threads)}
	if j.Stock {
		options = append(options, ortshim.WithDefaultArena())
	}
	s, err := rt.Load(j.Model, options...)
	if err != nil {
		return loaded, nil, err
	}
	loaded.Time = time.Since(start)

	// Inputs are made first, so that they count as loaded and not as working memory.
	cases := make([]ortshim.Inputs, len(j.Cases))
	for i, spec := range j.Cases {
		if cases[i], err = spec.Make(s.Inputs()); err != nil {
			return loaded, nil, err
		}
	}
	debug.FreeOSMemory()
	before := rt.Stats().Allocs

	return loaded, func(request trial.Request) (reply trial.Reply, err error) {
		digest := sha256.New()
		for _, in := range cases {
			for i := range request.Repeat {
				start := time.Now()
				out, err := s.Run(context.Background(), in)
				if err != nil {
					return reply, err
				}
				if reply.Add(time.Since(start)); request.Digest && i == 0 {
					for _, name := range out.Names() {
						err = errors.Join(err, writeValue(digest, out[name]))
					}
				}
				if err := errors.Join(err, out.Close()); err != nil {
					return reply, err
				}
			}
		}
		if request.Last {
			debug.FreeOSMemory()
		}
		stats := rt.Stats()
		reply.Digest = hex.EncodeToString(digest.Sum(nil))
		reply.Pool = &trial.Pool{Allocs: stats.Allocs - before, Peak: stats.Peak, PeakCommitted: stats.PeakCommitted}
		return reply, nil
	}, nil
}

// writeValue writes all of any value, for a digest.
func writeValue(w io.Writer, t *tensor.Tensor) error {
	if t == nil {
		_, err := io.WriteString(w, "none")
		return err
	}
	fmt.Fprint(w, t.Type(), t.Shape())
	switch t.Type() {
	case dtype.Sequence, dtype.Map:
		items, err := tensor.Items(t)
		for _, item := range items {
			err = errors.Join(err, writeValue(w, item))
		}
		return err
	case dtype.String:
		texts, err := tensor.Strings(t)
		fmt.Fprintf(w, "%q", texts)
		return err
	}
	bytes, err := t.Bytes()
	if err == nil {
		_, err = w.Write(bytes)
	}
	return err
}
