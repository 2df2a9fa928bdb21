// Command peers compares ortshim with every other way of setting up ORT's
// memory, on a range of models. docs/benchmarks.md gives the method.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	ort "github.com/yalue/onnxruntime_go"

	"github.com/ortshim/go-ortshim/internal/hub"
	"github.com/ortshim/go-ortshim/internal/testenv/sandbox"
	"github.com/ortshim/go-ortshim/internal/trial"
	"github.com/ortshim/go-ortshim/ortshim"
)

var (
	only     = flag.String("run", "", "run only the workloads that match this `regexp`")
	via      = flag.String("via", "dropin", "the `interface` to time")
	models   = flag.String("models", "", "a `folder` with yunet_n_dynamic.onnx, ultraface_rfb320.onnx and silero_vad.onnx")
	testdata = flag.String("testdata", "../../testdata", "the repository's testdata `folder`")
	rounds   = flag.Int("rounds", 3, "timed passes of each peer")
	seed     = flag.Uint64("seed", 1, "chooses the shapes")
	idle     = flag.Duration("idle", 10*time.Second, "the wait before idle memory is read")
	workAs   = flag.String("worker", "", "be a worker for this `interface`")
)

// loaders are the interfaces that this program is itself the worker for.
var loaders = map[string]loader{"dropin": loadDropIn, "run": loadRun}

func main() {
	flag.BoolFunc("no-hugepages", "run without transparent huge pages", func(string) error { return sandbox.RefuseHugePages() })
	flag.BoolFunc("no-mremap", "run with mremap refused", func(string) error { return sandbox.RefuseMremap() })
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	switch client, foreign := clients[*workAs]; {
	case foreign:
		err = client.become(flag.Arg(0))
	case *workAs != "":
		err = work(loaders[*workAs], flag.Arg(0))
	default:
		err = compareAll(ctx)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "peers:", err)
		os.Exit(1)
	}
}

func compareAll(ctx context.Context) error {
	wanted, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	if err := clients[*via].build(ctx); err != nil {
		return err
	}
	rt, err := ortshim.Install(ortshim.Config{})
	if err != nil {
		return err
	}
	if err := ort.InitializeEnvironment(); err != nil {
		return err
	}
	fmt.Printf("ONNX Runtime %s, %s door, through %s\n", rt.Version(), rt.Door(), *via)

	var all []outcome
	for _, w := range workloads(*seed) {
		if !wanted.MatchString(w.name) {
			continue
		}
		if w.local != "" && *models == "" {
			fmt.Printf("\n%s: not run; give -models a folder with %s\n", w.name, w.local)
			continue
		}
		if _, foreign := clients[*via]; foreign && (w.Busy > 0 || w.Vtable) {
			fmt.Printf("\n%s: not run; it is for the Go interfaces\n", w.name)
			continue
		}
		w.Library = rt.Library()
		o, err := compare(ctx, w)
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		o.print(os.Stdout)
		all = append(all, o)
	}
	return summarize(os.Stdout, all)
}

func compare(ctx context.Context, w workload) (o outcome, err error) {
	dir, err := os.MkdirTemp("", "peers")
	if err != nil {
		return o, err
	}
	defer os.RemoveAll(dir)
	w.Threads, w.Sessions = cmp.Or(w.Threads, 1), cmp.Or(w.Sessions, 1)
	if err := errors.Join(w.findModel(ctx), w.writeInputs(dir)); err != nil {
		return o, err
	}
	worker, err := workerCommand(*via)
	if err != nil {
		return o, err
	}

	plan := trial.Plan{Rounds: *rounds, Repeat: cmp.Or(w.repeat, 1), Pause: w.pause, Idle: *idle}
	if plan.Subject, err = (peer{name: "ortshim", memory: "ortshim"}).setup(worker, w.job, dir); err != nil {
		return o, err
	}
	for _, p := range peersFor(w) {
		if slices.Contains(clients[*via].lacks, p.memory) {
			continue
		}
		setup, err := p.setup(worker, w.job, dir)
		if err != nil {
			return o, err
		}
		plan.Peers = append(plan.Peers, setup)
	}
	o.workload = w
	o.ours, o.peers, err = trial.Run(ctx, plan)
	return o, err
}

func workerCommand(via string) ([]string, error) {
	if known := append(slices.Sorted(maps.Keys(loaders)), slices.Sorted(maps.Keys(clients))...); !slices.Contains(known, via) {
		return nil, fmt.Errorf("-via is %q; want one of %q", via, known)
	}
	self, err := os.Executable()
	return []string{self, "-testdata", *testdata, "-worker", via}, err
}

// findModel sets the job's model and outputs.
func (w *workload) findModel(ctx context.Context) (err error) {
	switch {
	case w.testdata != "":
		w.Model = filepath.Join(*testdata, w.testdata)
	case w.local != "":
		w.Model = filepath.Join(*models, w.local)
	default:
		if w.Model, err = hub.Fetch(ctx, w.hub[0], w.hub[1]); err != nil {
			return err
		}
	}
	_, outputs, err := ort.GetInputOutputInfo(w.Model)
	for _, output := range outputs {
		w.Outputs = append(w.Outputs, output.Name)
	}
	return err
}
