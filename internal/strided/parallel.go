package strided

import (
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"
)

const (
	// parallelSize is the size in bytes from which a copy repays waking other
	// threads, which can take tens of microseconds.
	parallelSize = 8 << 20
	// streamSize is about the size from which a copy overflows the last cache.
	streamSize = 16 << 20
	// maxThreads is about as many as it takes to saturate a memory bus.
	maxThreads = 8
	// A thread that starts late or runs slowly just takes fewer parts.
	partsPerThread = 4
)

// A job is a copy cut into parts along one axis. Its caller and any helpers
// claim parts until none is left, so the caller never waits for a helper that
// the scheduler has not started.
type job struct {
	plan     Plan
	dst, src unsafe.Pointer
	stream   bool
	axis     int // plan.Rank stands for the run itself
	parts    int

	claimed atomic.Int32
	pending sync.WaitGroup // parts not yet copied
	holders atomic.Int32   // goroutines that may still look at the job
}

var jobs = sync.Pool{New: func() any { return new(job) }}

// helpers returns the channel on which to offer jobs. The goroutines behind it
// last for the process, because starting one can allocate.
var helpers = sync.OnceValue(func() chan<- *job {
	offers := make(chan *job, maxThreads)
	for range maxThreads {
		go func() {
			for j := range offers {
				j.work()
				j.drop()
			}
		}()
	}
	return offers
})

func (p *Plan) copyParallel(dst, src unsafe.Pointer) {
	threads := min(runtime.GOMAXPROCS(0), maxThreads, 4*p.Size()/parallelSize)
	stream := p.Size() >= streamSize
	if threads == 1 {
		p.copySerial(dst, src, stream)
		return
	}
	j := jobs.Get().(*job)
	j.plan, j.dst, j.src, j.stream = *p, dst, src, stream
	j.axis, j.parts = p.cut(threads * partsPerThread)
	j.claimed.Store(0)
	j.pending.Add(j.parts)
	// Wake one helper more than is needed. The scheduler keeps the last for this
	// thread, and lets another thread have it only after a sleep.
	j.holders.Store(int32(1 + threads))
	for range threads {
		select {
		case helpers() <- j:
		default: // earlier offers are still waiting, so no core is free
			j.drop()
		}
	}
	j.work()
	j.pending.Wait()
	j.drop()
}

// cut chooses the axis whose parts lie farthest apart on both sides, among those
// that are long enough, and says how many parts to make.
func (p *Plan) cut(want int) (axis, parts int) {
	axis, parts = p.Rank, min(p.Width, want)
	spread := p.Width
	for i, a := range p.Axes[:p.Rank] {
		stride := a.Dst
		if a.Src != 0 {
			stride = min(stride, abs(a.Src))
		}
		if n := min(a.N, want); n > parts || n == parts && a.N*stride > spread {
			axis, parts, spread = i, n, a.N*stride
		}
	}
	return axis, parts
}

func (j *job) work() {
	for {
		i := int(j.claimed.Add(1)) - 1
		if i >= j.parts {
			return
		}
		part := j.plan
		length, step := &part.Width, Axis{Dst: 1, Src: 1}
		if j.axis < part.Rank {
			length, step = &part.Axes[j.axis].N, part.Axes[j.axis]
		}
		start, end := j.boundary(i, *length), j.boundary(i+1, *length)
		part.Dst, part.Src, *length = part.Dst+start*step.Dst, part.Src+start*step.Src, end-start
		part.copySerial(j.dst, j.src, j.stream)
		j.pending.Done()
	}
}

// boundary returns where part i of a length starts. Long parts start on whole
// cache lines, whatever their stride.
func (j *job) boundary(i, length int) int {
	at := length * i / j.parts
	if i < j.parts && length >= cacheLine*j.parts {
		at -= at % cacheLine
	}
	return at
}

func (j *job) drop() {
	if j.holders.Add(-1) == 0 {
		j.dst, j.src = nil, nil
		jobs.Put(j)
	}
}
