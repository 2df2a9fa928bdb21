// The Go driver of ways.py, which describes the steps. Its first argument is
// the way in: stock, install, guard or session. It is a module of its own because
// run options need a newer yalue than ortshim requires.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"log"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"time"
	"unsafe"

	ort "github.com/yalue/onnxruntime_go"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/tensor"
)

var (
	way = os.Args[1]
	ctx = context.Background()
	rt  *ortshim.Runtime

	drop    func() error // closes the output that is kept
	started switchable
)

// A switchable ends runs: by their context where ortshim takes one, and else by their options.
type switchable struct {
	ctx     context.Context
	cancel  context.CancelFunc
	options *ort.RunOptions
}

func (s *switchable) resume() {
	s.ctx, s.cancel = context.WithCancel(ctx)
	if s.options != nil {
		check(s.options.UnsetTerminate())
	}
}

func (s *switchable) terminate() {
	if s.cancel(); s.options != nil {
		check(s.options.Terminate())
	}
}

func contextOf(step string) context.Context {
	if step == "start" {
		return started.ctx
	}
	return ctx
}

// A session's infer returns a hash of the output for an image.
type session struct {
	infer func(step string, side int) (uint32, error)
	close func() error
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func destroy(value interface{ Destroy() error }) { check(value.Destroy()) }

func image(side int) []float32 {
	pixels := make([]float32, 3*side*side)
	for i := range pixels {
		pixels[i] = float32(i%251) / 251
	}
	return pixels
}

func hash(data []float32) uint32 {
	return crc32.ChecksumIEEE(unsafe.Slice((*byte)(unsafe.Pointer(&data[0])), 4*len(data)))
}

func newOptions(optOut bool) *ort.SessionOptions {
	if !ort.IsInitialized() {
		check(ort.InitializeEnvironment(ort.WithLogLevelWarning()))
	}
	if started.options == nil {
		started.options = must(ort.NewRunOptions())
	}
	options := must(ort.NewSessionOptions())
	check(options.SetIntraOpNumThreads(1))
	if optOut {
		check(options.AddSessionConfigEntry("session.use_env_allocators", "0"))
	} else if way == "guard" {
		check(rt.Apply(options))
	}
	return options
}

func loadSession(path string, optOut bool) session {
	settings := []ortshim.Option{ortshim.WithThreads(1)}
	if optOut {
		options := newOptions(true)
		defer destroy(options)
		settings = append(settings, ortshim.WithSessionOptions(options))
	}
	s := must(rt.Load(path, settings...))
	return session{close: s.Close, infer: func(step string, side int) (uint32, error) {
		input := must(tensor.FromSlice(image(side), 1, 3, side, side))
		defer input.Close()
		outputs, err := s.Run(contextOf(step), ortshim.Inputs{"input": input})
		if err != nil {
			return 0, err
		}
		if step == "keep" {
			drop = outputs.Close
		} else {
			defer outputs.Close()
		}
		return hash(must(tensor.Data[float32](outputs["output"]))), nil
	}}
}

func loadYalue(path string, optOut bool) session {
	options := newOptions(optOut)
	defer destroy(options)
	var s *ort.DynamicAdvancedSession
	create := func() (err error) {
		s, err = ort.NewDynamicAdvancedSession(path, []string{"input"}, []string{"output"}, options)
		return err
	}
	if way != "guard" {
		check(create())
		return session{close: s.Destroy, infer: func(step string, side int) (uint32, error) { return infer(s, nil, step, side) }}
	}
	guard := must(rt.NewGuard())
	check(guard.Load(ctx, must(os.Stat(path)).Size(), create))
	return session{
		close: func() error { return errors.Join(s.Destroy(), guard.Close()) },
		infer: func(step string, side int) (uint32, error) { return infer(s, guard, step, side) },
	}
}

func infer(s *ort.DynamicAdvancedSession, guard *ortshim.Guard, step string, side int) (_ uint32, err error) {
	shape := ort.NewShape(1, 3, int64(side), int64(side))
	inputs, outputs := []ort.Value{must(ort.NewTensor(shape, image(side)))}, []ort.Value{nil}
	defer destroy(inputs[0])
	do := func(run func() error) error {
		if guard == nil {
			return run()
		}
		return guard.Do(ctx, 4*shape.FlattenedSize(), run)
	}
	switch {
	case step == "bound":
		outputs[0] = must(ort.NewEmptyTensor[float32](shape))
		binding := must(s.CreateIoBinding())
		defer destroy(binding)
		check(errors.Join(binding.BindInput("input", inputs[0]), binding.BindOutput("output", outputs[0])))
		err = do(func() error { return s.RunWithBinding(binding) })
	case step == "shrink":
		options := must(ort.NewRunOptions())
		defer destroy(options)
		check(options.AddRunConfigEntry("memory.enable_memory_arena_shrinkage", "cpu:0"))
		err = do(func() error { return s.RunWithOptions(inputs, outputs, options) })
	case guard != nil:
		err = guard.Run(contextOf(step), s, inputs, outputs)
	case step == "start":
		err = s.RunWithOptions(inputs, outputs, started.options)
	default:
		err = s.Run(inputs, outputs)
	}
	if err != nil {
		return 0, err
	}
	defer destroy(outputs[0])
	data := outputs[0].(*ort.Tensor[float32]).GetData()
	if step == "keep" { // yalue has copied the output out of the pool, so a tensor stands in for it
		drop = must(tensor.CPU.Uninitialized(dtype.Float32, len(data))).Close
	}
	return hash(data), nil
}

func (s session) run(step string, side int) {
	bits, err := s.infer(step, side)
	if err == nil {
		fmt.Printf("%s bits=%d\n", step, bits)
		return
	}
	typed := 0
	if errors.Is(err, ortshim.ErrOverLimit) {
		typed = 1
	}
	fmt.Printf("%s typed=%d error: %s\n", step, typed, strings.ReplaceAll(err.Error(), "\n", " "))
}

func await(condition func() bool) {
	for !condition() {
		time.Sleep(time.Millisecond)
	}
}

// becomeBusy starts a run that lasts until the function that it returns is called.
func becomeBusy(path string) (end func()) {
	slow := must(rt.Load(path, ortshim.WithThreads(1)))
	busy, cancel := context.WithCancel(ctx)
	var run sync.WaitGroup
	before := rt.Stats().Allocs
	run.Go(func() { _, _ = slow.Run(busy, ortshim.Inputs{"trips": must(tensor.FromSlice([]int64{1 << 60}))}) })
	await(func() bool { return rt.Stats().Allocs > before })
	return func() { cancel(); run.Wait() }
}

// anonymous leaves out the driver's own garbage, which is mostly images.
func anonymous() int {
	debug.FreeOSMemory()
	_, rest, _ := strings.Cut(string(must(os.ReadFile("/proc/self/status"))), "RssAnon:")
	return 1024 * must(strconv.Atoi(strings.Fields(rest)[0]))
}

// The steps stay on the main thread, as in the other drivers. glibc keeps the free top
// of each other thread's arena, which docs/limits.md describes and nothing can return.
func init() { runtime.LockOSThread() }

func main() {
	if way == "stock" {
		ort.SetSharedLibraryPath(os.Getenv("ORTSHIM_LIBRARY"))
	} else {
		rt = must(ortshim.Install(ortshim.Config{}))
	}
	load := loadYalue
	if way == "session" {
		load = loadSession
	}
	var sessions []session
	var traffic, task sync.WaitGroup
	var failures uint64
	var becomeIdle func()
	started.resume()
	script, end := context.WithCancel(ctx)
	first := sync.OnceValue(anonymous)
	for _, word := range os.Args[2:] {
		step, argument, _ := strings.Cut(word, "=")
		number, _ := strconv.Atoi(argument)
		switch step {
		case "load", "optout":
			sessions = append(sessions, load(argument, step == "optout"))
		case "close":
			check(sessions[0].close())
			sessions = sessions[1:]
		case "run", "shrink", "keep":
			sessions[len(sessions)-1].run(step, number)
		case "drop":
			check(drop())
		case "start":
			failures = rt.Stats().Failures
			s := sessions[len(sessions)-1]
			task.Go(func() { s.run(step, number) })
		case "join":
			task.Wait()
		case "terminate":
			started.terminate()
		case "resume":
			started.resume()
		case "refusal":
			await(func() bool { return rt.Stats().Failures > failures })
			time.Sleep(100 * time.Millisecond)
		case "busy":
			becomeIdle = becomeBusy(argument)
		case "idle":
			becomeIdle()
		case "crowd", "bound":
			var threads sync.WaitGroup
			for range 8 {
				threads.Go(func() {
					sessions[len(sessions)-1].run(step, number)
					sessions[len(sessions)-1].run(step, number)
				})
			}
			threads.Wait()
		case "traffic":
			s := load(argument, false)
			traffic.Go(func() {
				for ; script.Err() == nil; time.Sleep(20 * time.Millisecond) {
					must(s.infer("run", 32))
				}
			})
		case "sleep":
			time.Sleep(time.Duration(number) * time.Millisecond)
		case "memory":
			base := first()
			for tries := 100; argument != "" && anonymous()-base > number && tries > 0; tries-- {
				time.Sleep(50 * time.Millisecond)
			}
			fmt.Printf("memory grown=%d\n", anonymous()-base)
		case "stats":
			s := rt.Stats()
			fmt.Printf("stats allocs=%d in_use=%d weights=%d committed=%d\n", s.Allocs, s.InUse, s.Weights, s.Committed)
		default:
			log.Panicf("unknown step %s", step)
		}
	}
	end()
	traffic.Wait()
	if os.Getenv("ORTSHIM_SUMMARY") == "json" {
		check(json.NewEncoder(os.Stderr).Encode(rt.Stats()))
	}
}
