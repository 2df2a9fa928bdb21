package ortshim

import (
	"log/slog"
	"maps"
	"runtime"
	"sync/atomic"

	"github.com/ortshim/go-ortshim/internal/engine"
	"github.com/ortshim/go-ortshim/internal/lender"
	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/track"
	"github.com/ortshim/go-ortshim/tensor"
)

// A Session is a loaded model. It is safe for concurrent use.
type Session struct {
	rt     *Runtime
	served *engine.Session
	native *capi.Session
	name   string
	device tensor.Device // where ORT puts outputs

	inputs, outputs []Port // numbered as in native
	required        int    // the inputs from here on have initializers
	misdeclared     atomic.Bool

	inputNames, outputNames portNames
	// By output:
	writable []bool // ORT writes it into a buffer that it is given
	repeated []bool // the model has listed it already

	runners   lender.Lender[*runner] // a loan keeps ORT's session alive
	residence residence
	made      *track.Record
	leak      runtime.Cleanup
}

func newSession(rt *Runtime, served *engine.Session, native *capi.Session, name string) *Session {
	served.Rename(name)
	s := &Session{
		rt: rt, served: served, native: native, name: name, device: served.Device,
		inputs: copyPorts(native.Inputs), outputs: copyPorts(native.Outputs),
		required: len(native.Inputs) - native.Defaults,
		made:     track.Open(track.Item{Session: name, IsSession: true}),
	}
	s.inputNames, s.outputNames = namesOf("input", s.inputs), namesOf("output", s.outputs)
	for i, p := range s.outputs {
		// For an output that is also an input, ORT silently ignores the buffer.
		_, isInput := s.inputNames.number[p.Name]
		s.writable = append(s.writable, p.dense() && !isInput)
		s.repeated = append(s.repeated, s.outputNames.number[p.Name] != i)
	}
	s.leak = runtime.AddCleanup(s, func(made *track.Record) {
		slog.Warn("ortshim: a session was never closed, so its memory is lost", "name", made.Session, "made", made.Site())
	}, s.made)
	s.runners.Create, s.runners.Destroy = func() (*runner, error) { return newRunner(s) }, s.destroy
	return s
}

// Name returns the name that [WithName] describes.
func (s *Session) Name() string { return s.name }

// Inputs returns the model's inputs, in its order. A run may also override, by
// name, an initializer that the model lists as an input; those are left out.
func (s *Session) Inputs() []Port { return copyPorts(s.native.Inputs[:s.required]) }

// Outputs returns the model's outputs, in its order.
func (s *Session) Outputs() []Port { return copyPorts(s.native.Outputs) }

// Metadata is what a model says of itself.
type Metadata struct {
	Producer    string            `json:"producer"` // the program that wrote it
	Graph       string            `json:"graph"`    // its main graph's name
	Domain      string            `json:"domain"`
	Description string            `json:"description"`
	Version     int64             `json:"version"`
	Custom      map[string]string `json:"custom"`
}

// Metadata returns the model's metadata.
func (s *Session) Metadata() Metadata {
	m := Metadata(s.native.Metadata)
	m.Custom = maps.Clone(m.Custom)
	return m
}

// Close refuses further runs and frees the model. It does not wait: runs in
// progress finish as usual, and the last frees it. Outputs stay valid. Closing
// twice does nothing.
func (s *Session) Close() error {
	if s != nil {
		s.runners.Close()
	}
	return nil
}

func (s *Session) destroy(runners []*runner) {
	s.leak.Stop()
	for _, r := range runners {
		r.destroy()
	}
	s.native.Release()
	s.residence.close()
	s.made.Close()
	s.served.Close()
}
