package ortshim

import ort "github.com/yalue/onnxruntime_go"

// An Option configures [Runtime.Load].
type Option func(*loadSettings)

type loadSettings struct {
	name         string
	base         *ort.SessionOptions
	threads      int
	defaultArena bool
}

// WithName names the session in errors and statistics. The default is the name
// of the model's file, or else of its graph.
func WithName(name string) Option { return func(s *loadSettings) { s.name = name } }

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
	only      []string // nil means all
	allocator *OutputAllocator
	placeLate bool // the model's declared shapes are not to be trusted
}

// Only asks for the named outputs alone. Several add up.
func Only(names ...string) RunOption {
	return func(s *runSettings) { s.only = append(append([]string{}, s.only...), names...) }
}

// WithAllocator puts the run's outputs in buffers from a.
func WithAllocator(a *OutputAllocator) RunOption { return func(s *runSettings) { s.allocator = a } }
