// Command peers compares ortshim with every other way of setting up ORT's
// memory, on a range of models. docs/benchmarks.md gives the method.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"time"

	ort "github.com/yalue/onnxruntime_go"

	"github.com/ortshim/go-ortshim/internal/tool/testenv/sandbox"
	"github.com/ortshim/go-ortshim/internal/tool/trial"
	"github.com/ortshim/go-ortshim/ortshim"
)

var (
	only   = flag.String("run", "", "run only the workloads that match this `regexp`")
	via    = flag.String("via", "", "take every workload through this `interface` alone")
	models = flag.String("models", "", "a `folder` with yunet_n_dynamic.onnx, ultraface_rfb320.onnx and silero_vad.onnx")
	root   = flag.String("root", "../..", "the repository's `folder`")
	starts = flag.Int("starts", 5, "times to start ortshim and the default, for their load and first run")
	heats  = flag.Int("heats", 3, "timed passes of each peer")
	rounds = flag.Int("rounds", 15, "further passes of the fastest peers")
	seed   = flag.Uint64("seed", 1, "chooses the shapes")
	idle   = flag.Duration("idle", 10*time.Second, "the wait before idle memory is read")
	workAs = flag.String("worker", "", "be a worker for this `interface`")
)

var interfaces = []string{"dropin", "run", "c", "python", "exec"}

// loaders are the interfaces that this program is itself the worker for.
var loaders = map[string]loader{"dropin": loadDropIn, "run": loadRun}

func main() {
	flag.BoolFunc("no-hugepages", "run without transparent huge pages", func(string) error { return sandbox.RefuseHugePages() })
	flag.BoolFunc("no-mremap", "run with mremap refused", func(string) error { return sandbox.RefuseMremap() })
	flag.BoolFunc("mimalloc", "give ortshim's process mimalloc too", func(string) error { subject.preload = mimalloc; return nil })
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
	chosen := interfaces
	if *via != "" {
		chosen = []string{*via}
	}
	if !slices.Contains(interfaces, chosen[0]) || *heats < 1 || *rounds < 1 {
		return fmt.Errorf("want -via among %q, and -heats and -rounds of 1 or more", interfaces)
	}
	rt, err := ortshim.Install(ortshim.Config{})
	if err != nil {
		return err
	}
	if err := ort.InitializeEnvironment(); err != nil {
		return err
	}
	for name, c := range clients {
		if name == "c" || slices.Contains(chosen, name) { // the floor is in C
			if err := build(ctx, c.target); err != nil {
				return err
			}
		}
	}
	fmt.Printf("ONNX Runtime %s, %s door\n", rt.Version(), rt.Door())

	var all []outcome
	for _, via := range chosen {
		for _, w := range workloads(*seed) {
			_, foreign := clients[via]
			switch {
			case !wanted.MatchString(w.name) || via != chosen[0] && !w.everywhere || foreign && (w.Busy > 0 || w.Live > 0):
			case w.local != "" && *models == "":
				fmt.Printf("\n%s: not run; give -models a folder with %s\n", w.name, w.local)
			default:
				w.Library = rt.Library()
				o, err := compare(ctx, w, via)
				if err != nil {
					return fmt.Errorf("%s through %s: %w", w.name, via, err)
				}
				o.print(os.Stdout)
				all = append(all, o)
			}
		}
	}
	summarize(os.Stdout, all)
	return nil
}

func compare(ctx context.Context, w workload, via string) (o outcome, err error) {
	dir, err := os.MkdirTemp("", "peers")
	if err != nil {
		return o, err
	}
	defer os.RemoveAll(dir)
	if err := w.prepare(ctx, dir); err != nil {
		return o, err
	}
	var setups []trial.Setup
	for _, p := range append([]peer{subject}, peersFor(w, via)...) {
		setup, err := p.setup(via, w.job, dir)
		if err != nil {
			return o, err
		}
		setups = append(setups, setup)
	}
	plan := trial.Plan{
		Subject: setups[0], Peers: setups[1:],
		Starts: *starts, Heats: *heats, Rounds: *rounds, Repeat: w.repeat, Pause: w.pause, Idle: *idle,
	}
	if w.Live > 0 {
		plan.Starts, plan.Idle = 0, 0 // only its steady time counts
	}
	ours, others, err := trial.Run(ctx, plan)
	if err != nil {
		return o, err
	}
	return newOutcome(w, via, ours, others)
}

// prepare completes the workload's job, with its input files in dir.
func (w *workload) prepare(ctx context.Context, dir string) (err error) {
	w.Threads, w.Sessions, w.repeat = cmp.Or(w.Threads, 1), cmp.Or(w.Sessions, 1), cmp.Or(w.repeat, 1)
	if w.Model, err = w.find(ctx); err != nil {
		return err
	}
	if w.Outputs == nil {
		_, outputs, err := ort.GetInputOutputInfo(w.Model)
		if err != nil {
			return err
		}
		for _, output := range outputs {
			w.Outputs = append(w.Outputs, output.Name)
		}
	}
	return w.writeInputs(dir)
}
