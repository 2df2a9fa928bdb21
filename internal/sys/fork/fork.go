// Package fork carries state from a Go runtime to the one that follows it in a
// forked child.
//
// A fork copies the runtime's memory but not its threads, so libortshim.so starts
// Go afresh in the child (see cabi/entry.c). The new runtime has none of the old
// one's variables, but the C heap, the pools and ORT are as the parent left them.
// A package notes in a [Map] where its own part of those is, and takes that up
// again as it is initialised.
//
// Invariant: the list of records is whole after every single store, so a fork may
// come at any moment. Delete an entry before freeing what it describes.
package fork

// #include "fork.h"
import "C"

import (
	"encoding/json"
	"iter"
	"maps"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/sys/cmem"
)

// Restarts reports whether Go starts again in a forked child, as it does in
// libortshim.so and not in a Go program.
func Restarts() bool { return bool(C.ortshim_go_restarts) }

// A Map is a map that a forked child inherits. Its keys and values must survive a
// trip through JSON. It is safe for concurrent use, and slow to change.
type Map[K comparable, V any] struct {
	name    string
	entries map[K]entry[K, V]
}

type entry[K comparable, V any] struct {
	Key    K
	Value  V
	record *C.ortshim_record
}

var mu sync.RWMutex // for the list and all the maps

// NewMap returns the map of that name, with the entries that it had in the
// parent. Call it once for each name, to initialise a package's variable.
func NewMap[K comparable, V any](name string) *Map[K, V] {
	mu.Lock()
	defer mu.Unlock()
	m := &Map[K, V]{name, map[K]entry[K, V]{}}
	for record := C.ortshim_records; record != nil; record = record.next {
		if C.GoString(record._map) != name {
			continue
		}
		e := entry[K, V]{record: record}
		must(json.Unmarshal([]byte(C.GoString(record.entry)), &e))
		if _, replaced := m.entries[e.Key]; replaced { // the fork came in the middle of Store
			defer remove(record)
		} else {
			m.entries[e.Key] = e
		}
	}
	return m
}

// Store sets the value for a key.
func (m *Map[K, V]) Store(key K, value V) {
	e := entry[K, V]{key, value, cmem.New[C.ortshim_record]()}
	text, err := json.Marshal(e)
	must(err)
	mu.Lock()
	defer mu.Unlock()
	*e.record = C.ortshim_record{next: C.ortshim_records, _map: C.CString(m.name), entry: C.CString(string(text))}
	link(&C.ortshim_records, e.record)
	remove(m.entries[key].record)
	m.entries[key] = e
}

// Load returns the value for a key.
func (m *Map[K, V]) Load(key K) (value V, ok bool) {
	mu.RLock()
	defer mu.RUnlock()
	e, ok := m.entries[key]
	return e.Value, ok
}

// Delete removes a key, if it is there.
func (m *Map[K, V]) Delete(key K) {
	mu.Lock()
	defer mu.Unlock()
	remove(m.entries[key].record)
	delete(m.entries, key)
}

// All yields the entries that the map has now, in no order.
func (m *Map[K, V]) All() iter.Seq2[K, V] {
	mu.RLock()
	defer mu.RUnlock()
	values := make(map[K]V, len(m.entries))
	for key, e := range m.entries {
		values[key] = e.Value
	}
	return maps.All(values)
}

// remove frees a record, which may be nil. It needs mu.
func remove(record *C.ortshim_record) {
	if record == nil {
		return
	}
	at := &C.ortshim_records
	for *at != record {
		at = &(*at).next
	}
	link(at, record.next)
	cmem.Free(record._map)
	cmem.Free(record.entry)
	cmem.Free(record)
}

func link(at **C.ortshim_record, record *C.ortshim_record) {
	atomic.StorePointer((*unsafe.Pointer)(unsafe.Pointer(at)), unsafe.Pointer(record))
}

// must panics for a type that does not suit JSON, which no input can cause.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
