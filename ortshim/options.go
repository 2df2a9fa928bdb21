package ortshim

import (
	ort "github.com/yalue/onnxruntime_go"

	"github.com/ortshim/go-ortshim/internal/engine"
	"github.com/ortshim/go-ortshim/memoryinfo"
)

// An Option configures [Runtime.Load].
type Option func(*loadSettings)

type loadSettings struct {
	engine.Settings
	base         *ort.SessionOptions
	threads      int
	defaultArena bool
}

func named(name string) loadSettings { return loadSettings{Settings: engine.Settings{Name: name}} }

func (s loadSettings) with(options []Option) loadSettings {
	for _, option := range options {
		option(&s)
	}
	return s
}

// OnDevice runs the session on a device, such as the one that
// memoryinfo.Parse("cuda:0") names, with its memory from that device's pools. If
// the device cannot be used, that is an error.
func OnDevice(info memoryinfo.Info) Option { return func(s *loadSettings) { s.Device = info } }

// WithLimit sets the most bytes that the session may hold on its device: its
// weights, its runs, and the outputs that are still open. Zero is no limit but
// the device's.
func WithLimit(bytes int64) Option { return func(s *loadSettings) { s.Limit = bytes } }

// WithConcurrency lets at most n of the session's runs go on at once; the others
// wait in order. More runs than there are cores only take more memory, and slow
// each other down. Zero allows any number.
func WithConcurrency(n int) Option { return func(s *loadSettings) { s.Concurrency = n } }

// WithName names the session in errors and statistics. The default is the name
// of the model's file, or else of its graph.
func WithName(name string) Option { return func(s *loadSettings) { s.Name = name } }

// WithSessionOptions starts from a copy of yalue's options, which Load neither
// changes nor keeps. The other options take precedence over them.
func WithSessionOptions(options *ort.SessionOptions) Option {
	return func(s *loadSettings) { s.base = options }
}

// WithThreads sets how many threads work on one operator. Zero leaves the
// choice to ORT, which takes one for each physical core.
func WithThreads(n int) Option { return func(s *loadSettings) { s.threads = n } }

// WithDefaultArena leaves the session on ORT's own arena and memory pattern, to
// compare with. Its memory is outside the pool's statistics and limits.
func WithDefaultArena() Option { return func(s *loadSettings) { s.defaultArena = true } }

// A RunOption configures one [Session.Run].
type RunOption func(*runSettings)

type runSettings struct {
	only         []string // nil means all
	allocator    *OutputAllocator
	keepOnDevice bool
	placeLate    bool // the model's declared shapes are not to be trusted
}

// Only asks for the named outputs alone. Several add up.
func Only(names ...string) RunOption {
	return func(s *runSettings) {
		if s.only == nil {
			s.only = []string{}
		}
		s.only = append(s.only, names...)
	}
}

// WithAllocator puts the run's outputs in buffers from a.
func WithAllocator(a *OutputAllocator) RunOption { return func(s *runSettings) { s.allocator = a } }
