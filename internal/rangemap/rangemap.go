// Package rangemap finds the allocation that contains an address, for drivers
// that want a handle and an offset.
//
// Invariant: the ranges are sorted, and the caller keeps them disjoint.
package rangemap

import (
	"slices"
	"sort"
	"sync"
)

// A Map gives ranges of addresses a value each. The zero Map is empty, and ready
// for concurrent use.
type Map[V any] struct {
	mu     sync.RWMutex
	ranges []entry[V]
}

type entry[V any] struct {
	base  uintptr
	size  uint64
	value V
}

// Add adds a range that overlaps no other.
func (m *Map[V]) Add(base uintptr, size uint64, value V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.ranges = slices.Insert(m.ranges, m.last(base)+1, entry[V]{base, size, value})
}

// Remove removes exactly the range that was added, and returns its value.
func (m *Map[V]) Remove(base uintptr, size uint64) (value V, ok bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	i := m.last(base)
	if i < 0 || m.ranges[i].base != base || m.ranges[i].size != size {
		return value, false
	}
	value = m.ranges[i].value
	m.ranges = slices.Delete(m.ranges, i, i+1)
	return value, true
}

// Find returns the value of the one range that holds all size bytes at addr, and
// how far into it they start.
func (m *Map[V]) Find(addr uintptr, size uint64) (value V, offset uint64, ok bool) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if i := m.last(addr); i >= 0 {
		e := &m.ranges[i]
		if offset = uint64(addr - e.base); offset < e.size && size <= e.size-offset {
			return e.value, offset, true
		}
	}
	return value, 0, false
}

// last returns the index of the last range that starts at or before addr, or -1.
func (m *Map[V]) last(addr uintptr) int {
	return sort.Search(len(m.ranges), func(i int) bool { return m.ranges[i].base > addr }) - 1
}
