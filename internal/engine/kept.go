package engine

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/ortshim/go-ortshim/internal/budget"
	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/sys/fork"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/tensor"
)

// The sessions that a program makes by calling ORT itself are known by a key, which
// is the address of something that lives as long as they do.
var (
	byKey         sync.Map // of *Session
	savedSessions = fork.NewMap[uintptr, savedSession]("sessions")
)

type savedSession struct {
	Name    string
	Lenient bool
	budget.Place
}

func inheritSessions() {
	saved := maps.Collect(savedSessions.All())
	for _, key := range slices.Sorted(maps.Keys(saved)) {
		was := saved[key]
		s := enlist(&Session{Device: tensor.CPU, name: was.Name, lenient: was.Lenient, accounts: []*budget.Account{budgets[0].Inherit(was.Place)}})
		s.active.Store(true)
		byKey.Store(key, s)
	}
}

// EnterLoad returns a session for the file at path, or else for a model of size
// bytes, and begins its load on the calling thread. The Work is as for EnterRun.
func EnterLoad(lib *capi.Library, path string, size int64, device memoryinfo.Info) (*Session, *Work, error) {
	var name string
	if info, err := os.Stat(path); err == nil { // a bad path is ORT's to report
		name, size = info.Name(), info.Size()
	}
	s, err := newSession(Settings{Name: cmp.Or(name, "model"), Device: device})
	if err != nil {
		return nil, nil, err
	}
	s.lenient = !lib.AtLeast(32)
	w, err := s.enter(budget.Demand{Bytes: size, Load: true})
	if err != nil {
		s.Close()
		return nil, nil, err
	}
	return s, w, nil
}

// EnterRun begins a run on the calling thread. It returns nil if the run needs no
// steps of its own. Bound says that ORT leaves the outputs in an object of the
// program's, such as a binding.
func (s *Session) EnterRun(size int64, bound bool) (*Work, error) {
	return s.enter(budget.Demand{Bytes: size, Confined: !bound})
}

// Keep files the session under a key, or under one of its own for zero, and
// returns the key.
func (s *Session) Keep(key uintptr) uintptr {
	host := s.accounts[len(s.accounts)-1].Place()
	key = cmp.Or(key, host.Blocks)
	byKey.Store(key, s)
	savedSessions.Store(key, savedSession{s.name, s.lenient, host})
	return key
}

// Find returns the session that is kept under a key, or nil if none is served.
func Find(key uintptr) *Session {
	found, _ := byKey.Load(key)
	s, _ := found.(*Session)
	return s
}

// Release frees a key for another session to have. Call its result once ORT has
// released the session, whether or not that was served.
func Release(key uintptr) (released func()) {
	s, kept := byKey.LoadAndDelete(key)
	if !kept {
		return Tidy
	}
	savedSessions.Delete(key)
	return s.(*Session).Close
}
