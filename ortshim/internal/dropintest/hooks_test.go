package dropintest

import (
	"bytes"
	"errors"
	"log/slog"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	ort "github.com/yalue/onnxruntime_go"

	"github.com/ortshim/go-ortshim/internal/tool/testenv"
	"github.com/ortshim/go-ortshim/internal/tool/testenv/cclient"
	"github.com/ortshim/go-ortshim/ortshim"
)

type warningLog struct{ bytes.Buffer }

// watchWarnings keeps what is logged for the rest of the process.
func watchWarnings() *warningLog {
	w := &warningLog{}
	slog.SetDefault(slog.New(slog.NewTextHandler(w, nil)))
	return w
}

// requireOnly takes an empty pattern for no warning at all.
func (w *warningLog) requireOnly(t *testing.T, pattern string) {
	t.Helper()
	if pattern == "" {
		require.Empty(t, w.String())
		return
	}
	require.Equal(t, 1, strings.Count(w.String(), "\n"), "want one warning, got: %s", w)
	require.Regexp(t, "level=WARN .*"+pattern, w.String())
}

// openPlain loads the U-Net as a package that has never heard of ortshim does.
func openPlain(t *testing.T, options *ort.SessionOptions) dropIn {
	session, err := ort.NewDynamicAdvancedSession(testenv.Model(t, "unet.onnx"), []string{"input"}, []string{"output"}, options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, session.Destroy()) })
	return dropIn{session, t, 1}
}

func onPool(rt *ortshim.Runtime, unet dropIn) bool {
	before := rt.Stats().Allocs
	unet.mustRun(image(1, 32, 32))
	return rt.Stats().Allocs > before
}

func sessionNames(rt *ortshim.Runtime) (names []string) {
	for _, s := range rt.Stats().Sessions {
		names = append(names, s.Name)
	}
	return names
}

func startYalue(t *testing.T, library string) {
	ort.SetSharedLibraryPath(library)
	require.NoError(t, ort.InitializeEnvironment())
}

// startProgram has program.c make an environment in a copy of ORT.
func startProgram(t *testing.T, library string) cclient.Client {
	program, err := cclient.Load(programSource, "-ldl")
	require.NoError(t, err)
	program.Call("join", cclient.String(library))
	require.Empty(t, program.Text("start"))
	return program
}

func TestALoadLeavesTheProgramsOptionsAlone(t *testing.T) {
	if !testenv.Subprocess(t) {
		return
	}
	startYalue(t, testenv.Library(t))
	options, err := ort.NewSessionOptions()
	require.NoError(t, err)
	defer options.Destroy()
	want := openPlain(t, options).mustRun(image(1, 32, 32))

	rt := installWithYalue(t, ortshim.Config{Limit: 64 * mib})
	for _, options := range []*ort.SessionOptions{options, options, nil} {
		served := openPlain(t, options)
		require.True(t, onPool(rt, served))
		require.Equal(t, want, served.mustRun(image(1, 32, 32)))
	}
	set, err := options.HasSessionConfigEntry("session.use_env_allocators")
	require.NoError(t, err)
	require.False(t, set)
}

func TestASessionOlderThanInstallKeepsWorking(t *testing.T) {
	if !testenv.Subprocess(t) {
		return
	}
	startYalue(t, testenv.Library(t))
	older := openPlain(t, nil)
	want := older.mustRun(image(1, 256, 256))

	rt := installWithYalue(t, ortshim.Config{Limit: 8 * mib}) // less than that run needs
	served := openPlain(t, nil)
	require.Equal(t, want, older.mustRun(image(1, 256, 256)))
	require.False(t, onPool(rt, older))
	require.NoError(t, older.Destroy())
	require.Equal(t, []string{"unet.onnx"}, sessionNames(rt))
	require.True(t, onPool(rt, served))
}

func TestStatsListHookedSessions(t *testing.T) {
	rt := limited(t, 0)
	if rt == nil {
		return
	}
	unet, encoder := openPlain(t, nil), openDropIn(t, rt, testenv.Model(t, "encoder.onnx"), 1)
	openDropIn(t, nil, testenv.Model(t, "add.onnx"), 1)
	model, err := os.ReadFile(testenv.Model(t, "unet.onnx"))
	require.NoError(t, err)
	nameless, err := ort.NewDynamicAdvancedSessionWithONNXData(model, nil, nil, nil)
	require.NoError(t, err)
	_, err = ort.NewDynamicAdvancedSessionWithONNXData(model[:len(model)/2], nil, nil, nil)
	require.Error(t, err)
	require.Equal(t, []string{"unet.onnx", "encoder.onnx", "model"}, sessionNames(rt))

	before := rt.Stats()
	unet.mustRun(image(1, 32, 32))
	after := rt.Stats()
	require.Greater(t, after.Sessions[0].Allocs, before.Sessions[0].Allocs)
	require.Equal(t, after.Allocs-before.Allocs, after.Sessions[0].Allocs-before.Sessions[0].Allocs)
	require.Equal(t, before.Sessions[1:], after.Sessions[1:])
	require.Positive(t, after.Sessions[1].Weights)

	require.NoError(t, errors.Join(encoder.Destroy(), nameless.Destroy()))
	require.Equal(t, []string{"unet.onnx"}, sessionNames(rt))
}

func TestAGuardedSessionIsListedOnce(t *testing.T) {
	rt := limited(t, 64*mib)
	if rt == nil {
		return
	}
	guard, err := rt.NewGuard(ortshim.WithName("guarded"))
	require.NoError(t, err)
	defer guard.Close()
	var unet dropIn
	require.NoError(t, guard.Load(t.Context(), mib, func() error { unet = openPlain(t, nil); return nil }))
	_, err = unet.run(func(inputs, outputs []ort.Value) error {
		return guard.Run(t.Context(), unet.DynamicAdvancedSession, inputs, outputs)
	}, image(1, 32, 32))
	require.NoError(t, err)
	require.Equal(t, []string{"guarded"}, sessionNames(rt))
	require.Equal(t, rt.Stats().Allocs, rt.Stats().Sessions[0].Allocs)

	unet.mustRun(image(1, 32, 32))
	require.Equal(t, []string{"guarded", "unet.onnx"}, sessionNames(rt), "a run outside the guard is the session's own")
}

// The hooks measure every input, and ORT gives a sequence no size.
func TestAHookedRunTakesASequence(t *testing.T) {
	rt := limited(t, 64*mib)
	if rt == nil {
		return
	}
	item, err := ort.NewTensor(ort.NewShape(2), []float32{1, 2})
	require.NoError(t, err)
	items, err := ort.NewSequence([]ort.Value{item})
	require.NoError(t, err)
	session, err := ort.NewDynamicAdvancedSession(testenv.Model(t, "sequence.onnx"), []string{"items", "item"}, []string{"appended"}, nil)
	require.NoError(t, err)
	outputs := []ort.Value{nil}
	require.NoError(t, session.Run([]ort.Value{items, item}, outputs))
	appended, err := outputs[0].(*ort.Sequence).GetValues()
	require.NoError(t, err)
	require.Len(t, appended, 2)
	require.Equal(t, []float32{1, 2}, appended[1].(*ort.Tensor[float32]).GetData())
	require.NoError(t, errors.Join(outputs[0].Destroy(), items.Destroy(), item.Destroy(), session.Destroy()))
}

func TestASecondInstallSaysNothing(t *testing.T) {
	if !testenv.Subprocess(t) {
		return
	}
	warnings, rt := watchWarnings(), installWithYalue(t, ortshim.Config{})
	first := openPlain(t, nil)
	require.Same(t, rt, installWithYalue(t, ortshim.Config{}))
	require.True(t, onPool(rt, first))
	require.True(t, onPool(rt, openPlain(t, nil)))
	require.Len(t, rt.Stats().Sessions, 2)
	warnings.requireOnly(t, "")
}

func TestAnOldORTBesideAGoodOne(t *testing.T) {
	for name, open := range map[string]func(t *testing.T, old string){
		"loaded before Install": func(t *testing.T, old string) {
			_, err := cclient.Open(old)
			require.NoError(t, err)
		},
		"opened by yalue after Install": func(t *testing.T, old string) {
			_, err := ortshim.Install(ortshim.Config{Library: testenv.Library(t)})
			require.NoError(t, err)
			ort.SetSharedLibraryPath(old)
			require.Error(t, ort.InitializeEnvironment())
		},
	} {
		t.Run(name, func(t *testing.T) {
			if !testenv.Subprocess(t) {
				return
			}
			warnings, old := watchWarnings(), filepath.Join(t.TempDir(), "old.so")
			require.NoError(t, cclient.Compile(old, oldORT))
			open(t, old)
			rt := installWithYalue(t, ortshim.Config{})
			require.True(t, onPool(rt, openPlain(t, nil)))
			require.True(t, onPool(rt, openDropIn(t, rt, testenv.Model(t, "unet.onnx"), 1)))
			warnings.requireOnly(t, `not served: it is version .*1\.22\.1.*1\.23 or newer.*old\.so`)
		})
	}
}

func TestTwoCopiesOfORTAreBothServed(t *testing.T) {
	for name, yalueFirst := range map[string]bool{"both before Install": true, "yalue's after Install": false} {
		t.Run(name, func(t *testing.T) {
			if !testenv.Subprocess(t) {
				return
			}
			warnings, library := watchWarnings(), testenv.Library(t)
			program, second := startProgram(t, library), copyFile(t, library, 1<<30)
			if yalueFirst {
				startYalue(t, second)
			}
			rt, err := ortshim.Install(ortshim.Config{})
			require.NoError(t, err)
			if !yalueFirst {
				startYalue(t, second)
			}

			require.True(t, onPool(rt, openPlain(t, nil)))
			require.Empty(t, program.Text("load", cclient.String(testenv.Model(t, "unet.onnx"))))
			before := rt.Stats().Allocs
			require.NotContains(t, program.Text("run", cclient.String("32")), "error")
			require.Greater(t, rt.Stats().Allocs, before)
			require.Len(t, rt.Stats().Sessions, 2)
			warnings.requireOnly(t, "")
		})
	}
}

func TestApplyServesWhatInstallCannot(t *testing.T) {
	for step, warning := range map[string]string{
		"replace_a_slot": `on the pool only if their options ask for it, and do not queue: its table of functions has been changed by .*client\.so`,
		"register_own":   `a session is not served: the program has registered its own allocator, from .*client\.so`,
	} {
		t.Run(step, func(t *testing.T) {
			if !testenv.Subprocess(t) {
				return
			}
			warnings, program := watchWarnings(), startProgram(t, testenv.Library(t))
			require.Empty(t, program.Text(step))
			for range 2 {
				require.False(t, onPool(installWithYalue(t, ortshim.Config{}), openPlain(t, nil)))
			}
			rt := installWithYalue(t, ortshim.Config{})
			require.Empty(t, rt.Stats().Sessions)
			require.True(t, onPool(rt, openDropIn(t, rt, testenv.Model(t, "unet.onnx"), 1)))
			require.Zero(t, program.Call("own_allocs"))
			warnings.requireOnly(t, warning)
		})
	}
}

func TestAHookedRunIsRepeatedUnlessInPlace(t *testing.T) {
	const size = 2 * 3 * 256 * 256
	for name, tc := range map[string]struct {
		bound  bool
		output int // where it starts, in the slice that begins with the input
	}{
		"in place": {false, 0}, "overlapping": {false, size - 1}, "adjacent": {false, size},
		"bound in place": {true, 0}, "bound overlapping": {true, size - 1}, "bound adjacent": {true, size},
	} {
		t.Run(name, func(t *testing.T) {
			rt := limited(t, 64*mib)
			if rt == nil {
				return
			}
			unet, pixels := openPlain(t, nil), slices.Repeat([]float32{0.5}, 2*size)
			at := func(start int) ort.Value {
				v, err := ort.NewTensor(ort.NewShape(2, 3, 256, 256), pixels[start:start+size])
				require.NoError(t, err)
				t.Cleanup(func() { require.NoError(t, v.Destroy()) })
				return v
			}
			input, output := at(0), at(tc.output)
			run := func() error { return unet.Run([]ort.Value{input}, []ort.Value{output}) }
			if tc.bound {
				binding, err := unet.CreateIoBinding()
				require.NoError(t, err)
				defer binding.Destroy() //nolint:errcheck // it cannot fail
				require.NoError(t, errors.Join(binding.BindInput("input", input), binding.BindOutput("output", output)))
				run = func() error { return unet.RunWithBinding(binding) }
			}

			guard, err := rt.NewGuard()
			require.NoError(t, err)
			defer guard.Close()
			end := overdraw(t, guard)
			result := make(chan error, 1)
			go func() { result <- run() }()
			require.Eventually(t, func() bool { return len(result)+rt.Stats().Waiting > 0 }, time.Minute, time.Millisecond)
			end()

			if tc.output < size {
				require.ErrorContains(t, <-result, "over the limit")
				require.Equal(t, ortshim.AdmissionStats{Refusals: 1}, rt.Stats().AdmissionStats)
				return
			}
			require.NoError(t, <-result)
			require.Equal(t, ortshim.AdmissionStats{Waits: 1, Retries: 1}, rt.Stats().AdmissionStats)
			want := unet.mustRun(generated(func(*rand.Rand) float32 { return 0.5 }, 2, 3, 256, 256))
			require.True(t, slices.EqualFunc(want, pixels[size:], func(bits uint32, f float32) bool { return bits == math.Float32bits(f) }))
		})
	}
}
