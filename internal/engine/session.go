package engine

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/ortshim/go-ortshim/internal/budget"
	"github.com/ortshim/go-ortshim/internal/lender"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/tensor"
)

// Settings describe a session.
type Settings struct {
	Name        string
	Device      memoryinfo.Info
	Limit       int64 // on the device
	Concurrency int
}

// A Session is what the engine knows of one of ORT's sessions. It is safe for
// concurrent use.
type Session struct {
	Device tensor.Device

	name     string            // guarded by mu
	accounts []*budget.Account // the device's first
	works    lender.Lender[*Work]
	// active is false while a guard does all of the session's work, and so has its
	// place in the statistics.
	active atomic.Bool
	// lenient says that its ORT overlooks a missing arena in a list that starts with
	// one, and arenaless that ORT has found none to shrink for it.
	lenient   bool
	arenaless atomic.Bool
}

// NewSession returns a session that has yet to be loaded. The caller must close it.
func NewSession(settings Settings) (*Session, error) {
	s, err := newSession(settings)
	if err == nil {
		s.active.Store(true)
	}
	return s, err
}

func newSession(settings Settings) (*Session, error) {
	if settings.Limit < 0 || settings.Concurrency < 0 {
		return nil, fmt.Errorf("WithLimit is %d and WithConcurrency %d; neither may be negative", settings.Limit, settings.Concurrency)
	}
	device, drawnOn, err := budgetsOf(settings.Device)
	if err != nil {
		return nil, err
	}
	accounts := []*budget.Account{drawnOn[0].NewAccount(settings.Limit, settings.Concurrency)}
	for _, b := range drawnOn[1:] {
		accounts = append(accounts, b.NewAccount(0, 0))
	}
	return enlist(&Session{Device: device, name: settings.Name, accounts: accounts}), nil
}

func enlist(s *Session) *Session {
	s.works.Create, s.works.Destroy = s.newWork, s.destroy
	mu.Lock()
	defer mu.Unlock()
	sessions = append(sessions, s)
	return s
}

// Rename changes the session's name in the statistics.
func (s *Session) Rename(name string) {
	mu.Lock()
	defer mu.Unlock()
	s.name = name
}

// Blocks returns the account of the session's blocks on its device.
func (s *Session) Blocks() pool.Account { return s.accounts[0].Blocks }

// Close takes the session out of the statistics, once its work has ended. Call it
// after ORT has released the session. Closing twice does nothing.
func (s *Session) Close() { s.works.Close() }

func (s *Session) destroy(works []*Work) {
	mu.Lock()
	sessions = slices.DeleteFunc(sessions, func(other *Session) bool { return other == s })
	mu.Unlock()
	for _, w := range works {
		w.close()
	}
	for _, a := range s.accounts {
		a.Close()
	}
	Tidy()
}

// Tidy follows every load and release, even of a session that is not served. ORT
// parses a model in the C heap and keeps most CPU weights there, and the C library
// does not give that back by itself.
func Tidy() { Host.Tidy() }
