package metrics

import (
	"io"
	"net/http"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/google/pprof/profile"

	"github.com/ortshim/go-ortshim/internal/track"
	"github.com/ortshim/go-ortshim/memoryinfo"
)

// WriteProfile writes the live bytes of every pool in pprof's format, with the
// labels "session" and "device".
//
// An open tensor counts at the call that made it, if it is 64 KiB or more or
// debugging is on. A session's weights, and the rest of its memory, count at the
// call that loaded it.
func WriteProfile(w io.Writer, source Source) error {
	b := builder{locations: map[runtime.Frame]*profile.Location{}, Profile: profile.Profile{
		SampleType: []*profile.ValueType{{Type: "inuse_space", Unit: "bytes"}},
		TimeNanos:  time.Now().UnixNano(),
	}}
	type owner struct {
		session string
		device  memoryinfo.Info
	}
	var (
		loads   = map[string]*track.Record{}
		tensors = map[owner]uint64{}
		counted = map[memoryinfo.Info]uint64{}
	)
	add := func(what string, at *track.Record, o owner, size uint64) {
		b.add(what, at, o.session, o.device, size)
		counted[o.device] += size
	}

	for _, r := range track.List() {
		if o := (owner{r.Session, r.Device}); r.IsSession {
			loads[r.Session] = r
		} else {
			add("tensors", r, o, uint64(r.Size))
			tensors[o] += uint64(r.Size)
		}
	}
	stats := source.Stats()
	for _, s := range stats.Sessions {
		o, running := owner{s.Name, s.Device}, s.InUse-s.Weights
		outputs := min(running, tensors[o])
		tensors[o] -= outputs
		add("weights", loads[s.Name], o, s.Weights)
		add("runs and small outputs", loads[s.Name], o, running-outputs)
	}
	for _, d := range stats.Devices {
		add("other blocks and small tensors", nil, owner{device: d.Device}, d.InUse-min(d.InUse, counted[d.Device]))
	}
	return b.Write(w)
}

// ProfileHandler serves [WriteProfile], for `go tool pprof URL`.
func ProfileHandler(source Source) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/octet-stream")
		_ = WriteProfile(w, source) // it fails only if the client has gone
	})
}

type builder struct {
	profile.Profile
	locations map[runtime.Frame]*profile.Location
}

// add adds a sample whose stack ends in a made-up frame that says what it is.
func (b *builder) add(what string, at *track.Record, session string, device memoryinfo.Info, size uint64) {
	if size == 0 {
		return
	}
	sample := &profile.Sample{Value: []int64{int64(size)}, Label: map[string][]string{"device": {device.String()}}}
	if session != "" {
		sample.Label["session"] = []string{text(session)}
		what += " of " + strconv.Quote(session)
	}
	frames := []runtime.Frame{{Function: what}}
	if at != nil {
		frames = slices.AppendSeq(frames, at.Frames())
	}
	for _, frame := range frames {
		sample.Location = append(sample.Location, b.location(frame))
	}
	b.Sample = append(b.Sample, sample)
}

func (b *builder) location(frame runtime.Frame) *profile.Location {
	key := runtime.Frame{Function: frame.Function, File: frame.File, Line: frame.Line}
	if b.locations[key] == nil {
		id := uint64(len(b.Location) + 1)
		function := &profile.Function{ID: id, Name: key.Function, Filename: key.File}
		b.locations[key] = &profile.Location{ID: id, Line: []profile.Line{{Function: function, Line: int64(key.Line)}}}
		b.Function, b.Location = append(b.Function, function), append(b.Location, b.locations[key])
	}
	return b.locations[key]
}
