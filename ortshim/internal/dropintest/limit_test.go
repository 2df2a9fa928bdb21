package dropintest

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	ort "github.com/yalue/onnxruntime_go"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/tool/testenv"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/ortshim/ortshimtest"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/tensor"
)

const mib = 1 << 20

// limited installs a limit in a process of the test's own, so that peaks are the
// test's too. It returns nil in the parent.
func limited(t *testing.T, limit int64) *ortshim.Runtime {
	if !testenv.Subprocess(t) {
		return nil
	}
	rt := installWithYalue(t, ortshim.Config{Limit: limit})
	require.NoError(t, ort.SetEnvironmentLogLevel(ort.LoggingLevelFatal))
	ortshimtest.CheckLeaks(t)
	return rt
}

func loadUNet(t *testing.T, rt *ortshim.Runtime, options ...ortshim.Option) *ortshim.Session {
	s, err := rt.Load(testenv.Model(t, "unet.onnx"), append(options, ortshim.WithThreads(1))...)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

// segment runs the U-Net on a batch of 256×256 images, which need 16 MiB
// each, and returns the last element of the output.
func segment(ctx context.Context, s *ortshim.Session, batch int) (float32, error) {
	x, err := tensor.FromSlice(slices.Repeat([]float32{0.5}, batch*3*256*256), batch, 3, 256, 256)
	if err != nil {
		return 0, err
	}
	out, err := s.Run(ctx, ortshim.Inputs{"input": x})
	if err != nil {
		return 0, err
	}
	defer out.Close()
	data, err := tensor.Data[float32](out["output"])
	return data[len(data)-1], err
}

// Scenario 6.
func TestBatchesGrowUntilTheLimit(t *testing.T) {
	rt := limited(t, 64*mib)
	if rt == nil {
		return
	}
	s := loadUNet(t, rt, ortshim.WithName("segmenter"))
	want, err := segment(t.Context(), s, 1)
	batch, idle := 1, rt.Stats().InUse
	for ; err == nil; batch++ {
		_, err = segment(t.Context(), s, batch)
	}
	require.Greater(t, batch, 4)
	require.ErrorIs(t, err, ortshim.ErrOverLimit)
	require.Regexp(t, `"segmenter".*allocate \d+\.\d+ MiB on cpu.*limit of 64.0 MiB`, err.Error())

	stats := rt.Stats()
	require.Equal(t, idle, stats.InUse)
	require.LessOrEqual(t, stats.PeakCommitted, stats.Limit)
	require.Equal(t, ortshim.AdmissionStats{Refusals: 1}, stats.AdmissionStats)
	got, err := segment(t.Context(), s, 1)
	require.NoError(t, err)
	require.Equal(t, want, got)
}

// Scenario 7, and overload through each interface.
func TestRunsThatFitAloneAllSucceed(t *testing.T) {
	for name, tc := range map[string]struct{ device, session int64 }{
		"device limit": {80 * mib, 0}, "session limit": {0, 72 * mib}, "both": {80 * mib, 72 * mib},
	} {
		t.Run(name, func(t *testing.T) {
			rt := limited(t, tc.device)
			if rt == nil {
				return
			}
			s, yalue := loadUNet(t, rt, ortshim.WithLimit(tc.session)), openDropIn(t, rt, testenv.Model(t, "unet.onnx"), 1)
			guard, err := rt.NewGuard(ortshim.WithName("yalue"), ortshim.WithLimit(tc.session))
			require.NoError(t, err)
			defer guard.Close()
			guarded := func(inputs, outputs []ort.Value) error {
				return guard.Run(t.Context(), yalue.DynamicAdvancedSession, inputs, outputs)
			}
			want, err := segment(t.Context(), loadUNet(t, rt, ortshim.WithDefaultArena()), 1)
			require.NoError(t, err)
			wantBits := yalue.mustRun(image(3, 256, 256))

			var clients sync.WaitGroup
			for client := range 12 {
				clients.Go(func() {
					for i := range 3 {
						got, err := segment(t.Context(), s, 1+(client+i)%4)
						assert.NoError(t, err)
						assert.Equal(t, want, got)
						stats := rt.Stats()
						assert.LessOrEqual(t, stats.InUse, min(stats.Peak, stats.Committed))
					}
					bits, err := yalue.run(guarded, image(3, 256, 256))
					assert.NoError(t, err)
					assert.True(t, slices.Equal(wantBits, bits))
				})
			}
			clients.Go(func() {
				_, err := segment(t.Context(), s, 8)
				assert.ErrorIs(t, err, ortshim.ErrOverLimit)
			})
			clients.Wait()

			stats := rt.Stats()
			require.True(t, tc.device == 0 || stats.PeakCommitted <= uint64(tc.device))
			for _, session := range stats.Sessions[:2] {
				require.Positive(t, session.Allocs, session.Name)
				require.True(t, tc.session == 0 || session.Peak <= uint64(tc.session), session.Name)
			}
			require.Positive(t, stats.Sessions[0].Waits)
			require.Equal(t, [2]uint64{1, 0}, [2]uint64{stats.Sessions[0].Refusals, stats.Sessions[1].Refusals})
		})
	}
}

// hold starts work under the guard that expects to need size bytes, and returns
// a function that ends it.
func hold(t *testing.T, guard *ortshim.Guard, size int64) (end func()) {
	started, stop, ended := make(chan struct{}), make(chan struct{}), make(chan error)
	go func() {
		ended <- guard.Load(t.Context(), size, func() error { close(started); <-stop; return nil })
	}()
	<-started
	return func() { close(stop); require.NoError(t, <-ended) }
}

func TestAWaitingRunObeysItsContext(t *testing.T) {
	rt := limited(t, 64*mib)
	if rt == nil {
		return
	}
	s := loadUNet(t, rt)
	_, err := segment(t.Context(), s, 2) // so that its need is known
	require.NoError(t, err)
	guard, err := rt.NewGuard()
	require.NoError(t, err)
	defer guard.Close()
	end := hold(t, guard, 50*mib)

	ctx, cancel := context.WithCancel(t.Context())
	results := make(chan error)
	for waiting, ctx := range []context.Context{ctx, t.Context()} {
		go func() { _, err := segment(ctx, s, 2); results <- err }()
		require.Eventually(t, func() bool { return rt.Stats().Waiting > waiting }, time.Minute, time.Millisecond)
	}
	cancel()
	require.ErrorIs(t, <-results, context.Canceled)
	end()
	require.NoError(t, <-results)
}

func TestConcurrencyHoldsWithoutALimit(t *testing.T) {
	rt := limited(t, ortshim.NoLimit)
	if rt == nil {
		return
	}
	guard, err := rt.NewGuard(ortshim.WithConcurrency(2))
	require.NoError(t, err)
	defer guard.Close()
	first, second := hold(t, guard, 0), hold(t, guard, 0)
	third := make(chan error)
	go func() { third <- guard.Do(t.Context(), 0, func() error { return nil }) }()
	require.Eventually(t, func() bool { return rt.Stats().Sessions[0].Waiting == 1 }, time.Minute, time.Millisecond)
	first()
	require.NoError(t, <-third)
	second()
}

// overdraw holds work that takes far more than it said, until end is called.
func overdraw(t *testing.T, guard *ortshim.Guard) (end func()) {
	leave := hold(t, guard, 0)
	taken, err := tensor.CPU.Uninitialized(dtype.Uint8, 50*mib)
	require.NoError(t, err)
	return func() {
		require.NoError(t, taken.Close())
		leave()
	}
}

func TestARefusalBesideOthersIsRetriedAlone(t *testing.T) {
	rt := limited(t, 64*mib)
	if rt == nil {
		return
	}
	s := loadUNet(t, rt)
	guard, err := rt.NewGuard()
	require.NoError(t, err)
	defer guard.Close()
	end := overdraw(t, guard)

	result := make(chan error)
	go func() { _, err := segment(t.Context(), s, 2); result <- err }()
	require.Eventually(t, func() bool { return rt.Stats().Waiting > 0 }, time.Minute, time.Millisecond)
	end()
	require.NoError(t, <-result)
	require.Equal(t, ortshim.AdmissionStats{Waits: 1, Retries: 1}, rt.Stats().AdmissionStats)
}

func TestARunThatOverwritesItsInputIsNotRepeated(t *testing.T) {
	rt := limited(t, 64*mib)
	if rt == nil {
		return
	}
	yalue := openDropIn(t, rt, testenv.Model(t, "unet.onnx"), 1)
	guard, err := rt.NewGuard()
	require.NoError(t, err)
	defer guard.Close()
	pixels := make([]float32, 3*2*3*256*256)
	over := func(part []float32) []ort.Value {
		v, err := ort.NewTensor(ort.NewShape(2, 3, 256, 256), part)
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, v.Destroy()) })
		return []ort.Value{v}
	}
	third := len(pixels) / 3
	// The failure comes first: after a success, a run would wait instead of being refused.
	for _, tc := range []struct {
		start int
		want  error
	}{{third / 2, ortshim.ErrOverLimit}, {third, nil}} {
		end := overdraw(t, guard)
		inputs, outputs, result := over(pixels[:third]), over(pixels[tc.start:tc.start+third]), make(chan error)
		go func() { result <- guard.Run(t.Context(), yalue.DynamicAdvancedSession, inputs, outputs) }()
		if tc.want != nil {
			require.ErrorIs(t, <-result, tc.want)
		} else {
			require.Eventually(t, func() bool { return rt.Stats().Waiting > 0 }, time.Minute, time.Millisecond)
		}
		end()
		if tc.want == nil {
			require.NoError(t, <-result)
		}
	}
	require.Equal(t, ortshim.AdmissionStats{Waits: 1, Retries: 1, Refusals: 1}, rt.Stats().AdmissionStats, "each was refused at first")
}

func TestARunInsideAGuardDoesNotWaitForIt(t *testing.T) {
	rt := limited(t, 64*mib)
	if rt == nil {
		return
	}
	s := loadUNet(t, rt)
	guard, err := rt.NewGuard()
	require.NoError(t, err)
	defer guard.Close()
	require.NoError(t, guard.Load(t.Context(), 1<<30, func() error {
		_, err := segment(t.Context(), s, 1)
		return err
	}))
}

func TestGuardCancelsAYalueRun(t *testing.T) {
	rt := limited(t, 0)
	if rt == nil {
		return
	}
	slow := openDropIn(t, rt, testenv.Model(t, "slow.onnx"), 1)
	guard, err := rt.NewGuard()
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	run := func(inputs, outputs []ort.Value) error {
		return guard.Run(ctx, slow.DynamicAdvancedSession, inputs, outputs)
	}
	forever := func() (ort.Value, error) { return ort.NewScalar(int64(1) << 40) }
	_, err = slow.run(run, forever)
	require.ErrorIs(t, err, context.DeadlineExceeded)

	require.NoError(t, guard.Close())
	_, err = slow.run(run, forever)
	require.ErrorIs(t, err, tensor.ErrClosed)
}

func TestALoadThatCannotFitFails(t *testing.T) {
	rt := limited(t, 0)
	if rt == nil {
		return
	}
	_, err := rt.Load(testenv.Model(t, "encoder.onnx"), ortshim.WithLimit(50_000))
	require.ErrorIs(t, err, ortshim.ErrOverLimit)
	require.ErrorContains(t, err, "for the session")

	installWithYalue(t, ortshim.Config{Limit: mib})
	_, err = rt.Load(testenv.Model(t, "encoder.onnx"))
	require.ErrorIs(t, err, ortshim.ErrOverLimit)
	require.Empty(t, rt.Stats().Sessions)
}

func TestBadLimitsNameTheSetting(t *testing.T) {
	rt := installWithYalue(t, ortshim.Config{})
	defer installWithYalue(t, ortshim.Config{Limit: ortshim.NoLimit})
	for text, want := range map[string]uint64{"2GiB": 2 << 30, "2 gb \r\n": 2e9, "2e9": 2e9, "None": 0} {
		t.Setenv("ORTSHIM_LIMIT", text)
		require.Equal(t, want, installWithYalue(t, ortshim.Config{}).Stats().Limit)
	}
	install := func(config ortshim.Config) error { _, err := ortshim.Install(config); return err }
	for _, text := range []string{"-1", "0", "lots", "1,5 GB"} {
		t.Setenv("ORTSHIM_LIMIT", text)
		require.ErrorContains(t, install(ortshim.Config{}), "ORTSHIM_LIMIT")
	}
	t.Setenv("ORTSHIM_LIMIT", "")
	require.ErrorContains(t, install(ortshim.Config{Limit: -1}), "Config.Limit")
	require.ErrorContains(t, install(ortshim.Config{DeviceLimits: map[memoryinfo.Info]int64{memoryinfo.Host: 1}}), "Config.DeviceLimits")
	_, err := rt.NewGuard(ortshim.WithLimit(-1))
	require.ErrorContains(t, err, "WithLimit")
}

func TestTheIdleWindowComesFromTheEnvironment(t *testing.T) {
	if !testenv.Subprocess(t) {
		return
	}
	host, err := pool.Host()
	require.NoError(t, err)
	for text, want := range map[string]time.Duration{"30s": 30 * time.Second, "2 M \r\n": 2 * time.Minute, "": 0} {
		t.Setenv("ORTSHIM_IDLE_WINDOW", text)
		installWithYalue(t, ortshim.Config{})
		require.Equal(t, want, host.Settings().IdleWindow)
	}
	for _, text := range []string{"30", "0s", "-1s", "soon"} {
		t.Setenv("ORTSHIM_IDLE_WINDOW", text)
		_, err := ortshim.Install(ortshim.Config{})
		require.ErrorContains(t, err, "ORTSHIM_IDLE_WINDOW")
		installWithYalue(t, ortshim.Config{IdleWindow: time.Second})
	}
}

// TestSoak lasts two seconds, or ten minutes if $ORTSHIM_LONG is set.
func TestSoak(t *testing.T) {
	// Otherwise glibc's arenas for each thread slowly fill with ORT's freed graphs,
	// which malloc_trim cannot return from the top of one.
	t.Setenv("MALLOC_ARENA_MAX", "1")
	rt := limited(t, 96*mib)
	if rt == nil {
		return
	}
	period := 400 * time.Millisecond
	if long() {
		period = 2 * time.Minute
	}
	churn := func(seed uint64, end time.Time) {
		for random := rand.New(rand.NewPCG(seed, 0)); time.Now().Before(end); {
			s, err := rt.Load(testenv.Model(t, "unet.onnx"), ortshim.WithThreads(1+random.IntN(2)))
			if !assert.NoError(t, err) {
				return
			}
			closer := time.AfterFunc(time.Duration(random.IntN(200))*time.Millisecond, func() { _ = s.Close() })
			for !errors.Is(err, tensor.ErrClosed) {
				ctx, cancel := context.WithTimeout(t.Context(), time.Duration(random.IntN(100))*time.Millisecond)
				batch := 1 + random.IntN(10)
				_, err = segment(ctx, s, batch)
				expected := errors.Is(err, context.DeadlineExceeded) || errors.Is(err, tensor.ErrClosed) ||
					batch > 5 && errors.Is(err, ortshim.ErrOverLimit)
				assert.True(t, err == nil || expected, "%v", err)
				cancel()
			}
			closer.Stop()
		}
	}

	var levels []uint64
	for round := range uint64(5) {
		var workers sync.WaitGroup
		for worker := range uint64(4) {
			workers.Go(func() { churn(4*round+worker, time.Now().Add(period)) })
		}
		workers.Wait()
		require.Eventually(t, func() bool { return len(rt.Stats().Sessions) == 0 }, time.Minute, time.Millisecond)
		require.Zero(t, rt.Stats().InUse)
		rt.Trim()
		levels = append(levels, resident(t)>>10)
	}
	t.Logf("resident KiB after each round: %v; %+v", levels, rt.Stats().DeviceStats)
	if long() { // two seconds are all warm-up
		require.Less(t, levels[4], levels[0]+4<<10)
	}
	require.LessOrEqual(t, rt.Stats().PeakCommitted, uint64(96*mib))
}
