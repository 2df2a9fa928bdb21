package dropintest

import (
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	ort "github.com/yalue/onnxruntime_go"

	"github.com/ortshim/go-ortshim/internal/tool/testenv"
	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/provider"
)

// requireLikeStock runs each set of inputs on the pool and on ORT's arena.
func requireLikeStock(t *testing.T, rt *ortshim.Runtime, model string, threads int, cases ...[]yalueInput) {
	ours, stock := openDropIn(t, rt, model, threads), openDropIn(t, nil, model, threads)
	for i, inputs := range cases {
		before := rt.Stats().Allocs
		want := stock.mustRun(inputs...)
		require.Equal(t, before, rt.Stats().Allocs, "stock used the pool")
		require.True(t, slices.Equal(want, ours.mustRun(inputs...)), "case %d differs from stock", i)
		require.Greater(t, rt.Stats().Allocs, before)
	}
}

func TestDropInMatchesStock(t *testing.T) {
	rt := installWithYalue(t, ortshim.Config{Debug: true})
	defer installWithYalue(t, ortshim.Config{})
	for threads := 1; threads <= 2; threads++ {
		requireLikeStock(t, rt, testenv.Model(t, "unet.onnx"), threads, []yalueInput{image(1, 64, 96)}, []yalueInput{image(2, 512, 320)})
		requireLikeStock(t, rt, testenv.Model(t, "encoder.onnx"), threads, []yalueInput{below(256, 3, 77)}, []yalueInput{below(256, 1, 700)})
		requireLikeStock(t, rt, testenv.Model(t, "matmul_conv.onnx"), threads, []yalueInput{noise(7, 13), noise(13, 5), image(1, 9, 11)})
	}
	require.Zero(t, rt.Stats().Overruns)
}

// Scenario 1.
func TestMemoryFallsAfterAHugeInput(t *testing.T) {
	if !testenv.Subprocess(t) {
		return
	}
	rt := installWithYalue(t, ortshim.Config{IdleWindow: 100 * time.Millisecond})
	unet := openDropIn(t, rt, testenv.Model(t, "unet.onnx"), 1)
	unet.mustRun(image(1, 128, 128))
	small := rt.Stats().PeakCommitted

	unet.mustRun(image(1, 1024, 1024))
	peak := rt.Stats().PeakCommitted
	require.Greater(t, peak, 10*small)
	for deadline := time.Now().Add(time.Minute); rt.Stats().Committed > small; {
		unet.mustRun(image(1, 128, 128)) // the traffic never stops
		require.True(t, time.Now().Before(deadline))
	}

	installWithYalue(t, ortshim.Config{IdleWindow: time.Hour})
	time.Sleep(200 * time.Millisecond) // for the last short window to end
	unet.mustRun(image(1, 1024, 1024))
	high := resident(t)
	require.Greater(t, rt.Trim(), peak-small)
	require.Less(t, resident(t), high-peak*3/4)
}

// requireMemoryLevelsOff is scenario 3.
func requireMemoryLevelsOff(t *testing.T, model string, runs int, side int64) {
	rt := installWithYalue(t, ortshim.Config{})
	openDropIn(t, rt, model, 1).mustRun(image(2, side, side))
	largest := rt.Stats().PeakCommitted

	random, cases := rand.New(rand.NewPCG(3, 3)), make([][]yalueInput, runs)
	for i := range cases {
		cases[i] = []yalueInput{image(1+random.Int64N(2), 32+32*random.Int64N(side/32), 32+32*random.Int64N(side/32))}
	}
	requireLikeStock(t, rt, model, 1, cases...)
	require.LessOrEqual(t, rt.Stats().PeakCommitted, largest+2*provider.PageSize)
}

func TestMemoryLevelsOffOnRandomShapes(t *testing.T) {
	if testenv.Subprocess(t) {
		requireMemoryLevelsOff(t, testenv.Model(t, "unet.onnx"), 60, 384)
	}
}

// Scenario 4.
func TestSessionsShareOneWorkingSet(t *testing.T) {
	if !testenv.Subprocess(t) {
		return
	}
	rt := installWithYalue(t, ortshim.Config{})
	var one ortshim.Stats
	for i := range 8 {
		openDropIn(t, rt, testenv.Model(t, "encoder.onnx"), 1).mustRun(below(256, 2, 1024))
		if i == 0 {
			one = rt.Stats()
		}
	}
	all := rt.Stats()
	require.Positive(t, one.Weights)
	require.Equal(t, 8*one.Weights, all.Weights)
	require.LessOrEqual(t, all.PeakCommitted, one.PeakCommitted+all.Weights+provider.PageSize)
}

// Scenario 8.
func TestLoadingAndDestroyingLeavesNothing(t *testing.T) {
	if !testenv.Subprocess(t) {
		return
	}
	rt := installWithYalue(t, ortshim.Config{})
	growth := func(rt *ortshim.Runtime, times int) int64 {
		before := resident(t)
		for range times {
			session := openDropIn(t, rt, testenv.Model(t, "encoder.onnx"), 1)
			session.mustRun(below(256, 1, 16))
			require.NoError(t, session.Destroy())
		}
		return int64(resident(t) - before)
	}
	growth(nil, 5) // ORT's own start-up
	stock := growth(nil, 100)
	require.Less(t, growth(rt, 500), max(5*stock, 0)+8<<20)
	require.Zero(t, rt.Stats().InUse)
	require.Greater(t, rt.Stats().Reserves, uint64(500))
}

func TestDropInSurvivesBadInput(t *testing.T) {
	rt := installWithYalue(t, ortshim.Config{})
	before := rt.Stats().InUse

	model, err := os.ReadFile(testenv.Model(t, "encoder.onnx"))
	require.NoError(t, err)
	options, err := ort.NewSessionOptions()
	require.NoError(t, err)
	defer options.Destroy()
	require.NoError(t, rt.Apply(options))
	_, err = ort.NewDynamicAdvancedSessionWithONNXData(model[:len(model)/2], []string{"x"}, []string{"y"}, options)
	require.ErrorContains(t, err, "protobuf parsing failed")

	unet := openDropIn(t, rt, testenv.Model(t, "unet.onnx"), 2)
	_, err = unet.run(unet.Run, image(1, 33, 47)) // fails halfway through
	require.ErrorContains(t, err, "Concat")
	unet.mustRun(image(1, 32, 32))
	require.NoError(t, unet.Destroy())

	expand := openDropIn(t, rt, testenv.Model(t, "expand.onnx"), 2)
	shape := func(n int64) yalueInput { return generated(func(*rand.Rand) int64 { return n }, 2) }
	_, err = expand.run(expand.Run, shape(1<<25))
	require.ErrorContains(t, err, "allocate 4.00 PiB on cpu: out of memory")
	require.Len(t, expand.mustRun(shape(3)), 9)
	require.NoError(t, expand.Destroy())

	require.Equal(t, before, rt.Stats().InUse)
}
