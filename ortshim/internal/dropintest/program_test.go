package dropintest

import (
	_ "embed"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/onnx"
	"github.com/ortshim/go-ortshim/internal/tool/testenv"
	"github.com/ortshim/go-ortshim/internal/tool/testenv/cclient"
	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/provider"
)

//go:embed testdata/program.c
var programSource string

// A script is what a program does with ORT's C API. Its steps are separated by
// commas, and each is a function of program.c with its arguments, or "install".
//
// A step may end with its outcome once ortshim is installed: "> error", or whose
// memory it takes, which is "> pool", "> ort" or the program's "> own". "> shrunk"
// is the pool's, of which little may be left afterwards, and "> either" leaves it
// to ORT's release whether the step fails.
type script struct {
	steps   string
	warning string // a pattern for the only one, if there is any
}

// requireScriptsLikeStock plays each script in a process of its own, first with
// ORT alone and then with ortshim. The program must see the same both times.
func requireScriptsLikeStock(t *testing.T, scripts map[string]script) {
	const compiled = "ORTSHIM_TEST_PROGRAM"
	if os.Getenv(compiled) == "" {
		t.Setenv(compiled, filepath.Join(t.TempDir(), "program.so"))
		require.NoError(t, cclient.Compile(os.Getenv(compiled), programSource, "-ldl"))
	}
	for name, s := range scripts {
		t.Run(name, func(t *testing.T) {
			// Glibc overwrites what is freed, so that a later use shows.
			if !testenv.Subprocess(t, "GLIBC_TUNABLES=glibc.malloc.perturb=165:glibc.malloc.tcache_count=0") {
				return
			}
			t.Chdir(t.TempDir()) // some options write files, there or beside the model
			require.NoError(t, os.Symlink(testenv.Model(t, "unet.onnx"), "unet"))
			warnings := watchWarnings()
			program, err := cclient.Open(os.Getenv(compiled))
			require.NoError(t, err)
			program.Call("join", cclient.String(testenv.Library(t)))
			stock := s.play(t, program, false)
			require.Equal(t, stock, s.play(t, program, true))
			warnings.requireOnly(t, s.warning)
		})
	}
}

func (s script) play(t *testing.T, program cclient.Client, install bool) (seen []string) {
	var rt *ortshim.Runtime
	allocs := func() (pool uint64, own uintptr) {
		if rt != nil {
			pool = rt.Stats().Allocs
		}
		return pool, program.Call("own_allocs")
	}
	for step := range strings.SplitSeq(s.steps+", stop", ",") {
		call, want, _ := strings.Cut(strings.TrimSpace(step), " > ")
		words := append(strings.Fields(call), "", "")
		if words[0] == "install" {
			if install {
				var err error
				rt, err = ortshim.Install(ortshim.Config{Library: testenv.Library(t), Limit: 1 << 30, IdleWindow: time.Hour})
				require.NoError(t, err)
			}
			continue
		}
		poolBefore, ownBefore := allocs()
		text := program.Text(words[0], cclient.String(words[1]), cclient.String(words[2]))
		seen = append(seen, call+": "+text)
		if want == "either" {
			continue
		}
		require.Equal(t, want == "error", strings.HasPrefix(text, "error"), "installed: %t; steps so far: %q", rt != nil, seen)
		if rt == nil || want == "" || want == "error" {
			continue
		}
		pool, own := allocs()
		require.Equal(t, [2]bool{want == "pool" || want == "shrunk", want == "own"}, [2]bool{pool > poolBefore, own > ownBefore},
			"whether the pool and the program's allocator were used; steps so far: %q", seen)
		if want == "shrunk" { // the weights and the output were live then
			require.LessOrEqual(t, rt.Stats().Committed, uint64(2*provider.PageSize), "steps so far: %q", seen)
		}
	}
	if rt != nil {
		require.Empty(t, rt.Stats().Sessions)
	}
	return seen
}

func TestORTsErrorsComeBackUnchanged(t *testing.T) {
	requireScriptsLikeStock(t, map[string]script{
		"loads": {steps: `install, start, load /no/such.onnx > error, load / > error, load_text nonsense > error,
			load_text > error, cancel_load, load unet > error, use_env 0, load_text nonsense > error, load unet, run > pool`},
		"runs": {steps: "install, start, load unet, run 33 > error, run_without_input > error, run > pool"},
	})
}

func TestProgramsThatManageAllocators(t *testing.T) {
	const kept = `a session is not served: the program has registered its own allocator, from .*program\.so`
	requireScriptsLikeStock(t, map[string]script{
		"its own, before Install": {"start, register_own, install, use_env 1, load unet, run > own, load unet, run > ort", kept},
		"its own, between loads":  {"install, start, load unet, register_own, run > pool, use_env 1, load unet, run > own", kept},
		"its own, unregistered":   {"install, start, register_own, use_env 1, load unet, unregister device, run > own, load unet, run > pool", kept},

		"an arena, before Install": {steps: "start, register_arena, install, use_env 1, load unet, run > pool"},
		"an arena, after Install":  {steps: "install, start, register_arena_v2, use_env 1, load unet, shrink cpu:0, run > shrunk"},
		"an arena, between loads":  {steps: "install, start, load unet, register_arena, run > pool, use_env 1, load unet, run > pool"},
		"an arena, unregistered":   {steps: "install, start, register_arena, use_env 1, load unet, unregister arena, run > pool, load unet, run > pool"},
		"an arena, held":           {steps: "install, start, register_arena, get_shared, use_env 1, load unet, allocate, run > pool"},

		"ORT's shared one, held": {steps: "install, start, get_shared, load unet, allocate > ort, run > pool"},

		"a session's, as an arena": {steps: "install, start, load unet, create_allocator arena, allocate > pool, statistics"},
		"a session's, as a device": {steps: "install, start, load unet, create_allocator device, allocate > pool, statistics"},
		"a session's, for outputs": {steps: "install, start, shrink, load unet, run_bound arena > pool, run_bound device > pool"},
	})
}

func TestProgramsThatManageTheEnvironment(t *testing.T) {
	const threaded = "start_with_threads, global_threads, load unet, run > pool"
	requireScriptsLikeStock(t, map[string]script{
		"global threads":          {steps: "install, " + threaded},
		"a second, just the same": {steps: "install, start, load unet, stop, start, load unet, run > pool"},
		"a second, with threads":  {steps: "install, start, load unet, stop, " + threaded},
		"a second, after its own": {"install, start, register_own, use_env 1, load unet, stop, start, use_env 1, load unet, run > pool", "its own allocator"},
	})
}

func TestOptionsThatConcernMemory(t *testing.T) {
	scripts := map[string]script{
		"shared prepacked weights": {steps: "install, start, load_prepacked unet, run > pool"},
		// ORT then drops all the options that it is given, ours among them.
		"options from the model": {"set_variable ORT_LOAD_CONFIG_FROM_MODEL 1, install, start, load unet, run > ort", "not served.*ORT_LOAD_CONFIG_FROM_MODEL"},
	}
	for _, option := range []string{
		"no_arena", "parallel", "profile",
		"entry session.use_device_allocator_for_initializers 1",
		"entry session.disable_prepacking 1",
		"entry session.collect_node_memory_stats_to_file nodes.csv",
		"entry session.enable_mem_pattern 1",
		"entry session.enable_cpu_mem_arena 1",
		"entry session.prepack.enable_parallel 1",
		"entry session.strict_workspace_verification 1",
	} {
		scripts[option] = script{steps: "install, start, " + option + ", load unet, run > pool, run > pool"}
	}
	requireScriptsLikeStock(t, scripts)
}

// A served session is loaded with a copy of the program's options.
func TestAProgramsOwnOperatorsAreKept(t *testing.T) {
	model := filepath.Join(t.TempDir(), "own.onnx")
	require.NoError(t, os.WriteFile(model, onnx.Graph{
		Name:    "own",
		Nodes:   []onnx.Node{{Domain: "program", Operator: "Own", Outputs: []string{"y"}}},
		Outputs: []onnx.Value{{Name: "y", Type: dtype.Float32}},
	}.Model(), 0o600))
	load := "load " + model
	requireScriptsLikeStock(t, map[string]script{"load": {steps: "install, start, " + load + " > error, add_operator, " + load}})
}

func TestTheRunOptionThatShrinks(t *testing.T) {
	const served = "install, start, two_threads, load unet, "
	requireScriptsLikeStock(t, map[string]script{
		"cpu:0": {steps: served + "shrink cpu:0, read_shrink, run > shrunk, read_shrink, run > shrunk"},
		"cpu":   {steps: served + "shrink cpu, run > shrunk, read_shrink"},
		// Before 1.32, ORT passes over a missing arena once it has found another.
		"with no such GPU":    {steps: served + "shrink cpu:0;gpu:0, run > either, read_shrink, shrink cpu:0, run > shrunk"},
		"with that GPU first": {steps: served + "shrink gpu:0;cpu:0, run > error, read_shrink"},
		"malformed":           {steps: served + "shrink tpu:0, run > error, shrink cpu:x, run > error"},
		"turned off":          {steps: served + "shrink gpu:0, run > error, shrink, read_shrink, run > pool, read_shrink"},
		"with a binding":      {steps: served + "shrink cpu:0, run_bound arena > shrunk"},
		"with RunAsync":       {steps: served + "shrink cpu:0, run_async > pool, read_shrink, run_async > shrunk"},
		"before Install":      {steps: "start, shrink cpu:0, install, read_shrink, load unet, run > shrunk, read_shrink"},
		"opted out":           {steps: "install, start, use_env 0, no_arena, load unet, shrink cpu:0, run > error"},

		"for both kinds of session": {steps: served + "use_env 0, load unet, shrink cpu:0, run > ort, choose 0, run > shrunk, choose 1, run > ort, read_shrink"},
	})
}

// The queue holds the served run between ortshim's look at the options and ORT's.
func TestOptionsThatShrinkServeBothKindsOfSessionAtOnce(t *testing.T) {
	rt := limited(t, 64*mib)
	if rt == nil {
		return
	}
	program, unet := startProgram(t, rt.Library()), testenv.Model(t, "unet.onnx")
	step := func(name, argument string) string { return program.Text(name, cclient.String(argument)) }
	require.Empty(t, step("use_env", "0")+step("load", unet)+step("load", unet)+step("shrink", "cpu:0"))
	defer step("stop", "")
	want := step("run", "") // so that its need is known
	require.NotContains(t, want, "error")
	guard, err := rt.NewGuard()
	require.NoError(t, err)
	defer guard.Close()
	end := hold(t, guard, 60*mib)

	served := make(chan string)
	go func() { served <- step("run", "") }()
	require.Eventually(t, func() bool { return rt.Stats().Waiting > 0 }, time.Minute, time.Millisecond)
	optedOut := step("choose", "0") + step("run", "")
	end()
	require.Equal(t, [2]string{want, want}, [2]string{<-served, optedOut})
}
