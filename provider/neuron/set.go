package neuron

import (
	"fmt"
	"maps"
	"slices"
	"sync"
)

// A TensorSet is a model's inputs or outputs, by name. It keeps its tensors alive
// even if they are closed. The zero TensorSet is empty, and ready for concurrent
// use.
//
// libnrt's own sets promise neither, so one of those is built for each execution.
type TensorSet struct {
	mu     sync.Mutex
	byName map[string]*storage
}

// Add adds a tensor under its name, in place of any that has it.
func (s *TensorSet) Add(t *Tensor) error {
	if !t.hold() {
		return fmt.Errorf("add %s to a set: %w", t, ErrClosed)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byName == nil {
		s.byName = map[string]*storage{}
	}
	if old := s.byName[t.Name()]; old != nil {
		old.letGo()
	}
	s.byName[t.Name()] = t.storage
	return nil
}

// Get returns a new handle to the named tensor, which the caller closes.
func (s *TensorSet) Get(name string) (*Tensor, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := s.byName[name]
	if found == nil {
		return nil, fmt.Errorf("%w: %q is not among %q", ErrMismatch, name, slices.Sorted(maps.Keys(s.byName)))
	}
	found.holders.hold() // the set holds it, so this succeeds
	return &Tensor{storage: found}, nil
}

// Names returns the names in order.
func (s *TensorSet) Names() []string {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.byName))
}

// Close empties the set.
func (s *TensorSet) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, held := range s.byName {
		held.letGo()
	}
	clear(s.byName)
	return nil
}
