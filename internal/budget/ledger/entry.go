// Package ledger is how processes that share a limit see one another.
//
// A ledger is a small file with a seat for each process. A process writes only its
// own seat, and reads all the others. There is no lock to wait for, so a process
// that is killed or stopped at any moment holds nobody up.
//
// A seat is held by a record lock, which the kernel drops when its process ends and
// which a forked child does not inherit. What a seat says counts only while it is
// held, so nothing needs cleaning up after a crash. The file is read and written
// rather than mapped, so that a full or damaged one gives errors and not signals.
//
// Beside the file, each seat has a named pipe, by which others wake its process.
package ledger

import (
	"encoding/binary"
	"hash/crc32"
	"time"
	"unsafe"
)

// An Entry is what a process says of itself. Sizes are in bytes.
type Entry struct {
	// Written is when, by [Now]. A process writes at least once in each [Beat].
	Written int64
	// ID names the process, and Parent the one that it was forked from, if any.
	ID, Parent int64

	Memory
	Work

	// Asked is when the process last asked its neighbours for the memory that they do
	// not need. Only those with no work running heed that, unless Urgent is above zero.
	// Answered is the latest such time that it has dealt with itself.
	Asked, Urgent, Answered int64
}

// Memory is what a process's pools hold. It leaves out Inherited.
type Memory struct {
	Held           int64 // the most that they can hold without asking
	InUse, Weights int64
	// Unwritten is the most that a cgroup may yet be charged for what the process has
	// been granted, in its pools or in the C heap.
	Unwritten int64
	// Resident is the process's anonymous memory when Unwritten was last found out.
	Resident  int64
	Inherited int64 // the weights whose pages it shares with its parent
	Activity  int64 // allocations and frees so far
}

// Work sums up a process's runs and loads.
type Work struct {
	Running  int64 // how many
	Alone    int64 // 1 if nothing may start beside them
	Holding  int64 // of the pool
	Expected int64 // what they are expected to take on top of that
	Scratch  int64 // the most that they hold outside the pool
	Started  int64 // how many have so far
	First    int64 // when the first of those that wait arrived, or zero
}

// A Neighbour is another process in a ledger.
type Neighbour struct {
	Entry
	Seat int
	// Process is its ID, or zero if it is in another namespace.
	Process int
	// Stranger says that its seat has never been readable, as when it has another
	// version of ortshim. The Entry is then empty.
	Stranger bool
	// Silent says that it has missed several beats, as when it is stopped.
	Silent bool
}

const (
	// Beat is how often a process must write its entry.
	Beat    = 500 * time.Millisecond
	silence = 3 * Beat
)

// Every version must keep the size of a seat, and the locks that hold it. One that
// changes an Entry must change the format.
const (
	seatSize = 256
	format   = "ortshim2"
)

// A record is a seat's bytes: the format, an Entry, and at the end a checksum.
type record [seatSize]byte

func (e *Entry) words() *[unsafe.Sizeof(Entry{}) / 8]int64 {
	return (*[unsafe.Sizeof(Entry{}) / 8]int64)(unsafe.Pointer(e))
}

func (r *record) sum() uint32 { return crc32.ChecksumIEEE(r[:seatSize-4]) }

func (r *record) encode(e Entry) {
	copy(r[:], format)
	for i, word := range e.words() {
		binary.LittleEndian.PutUint64(r[len(format)+8*i:], uint64(word))
	}
	binary.LittleEndian.PutUint32(r[seatSize-4:], r.sum())
}

// decode fails for a record that is foreign, damaged or half written.
func (r *record) decode() (e Entry, ok bool) {
	if string(r[:len(format)]) != format || binary.LittleEndian.Uint32(r[seatSize-4:]) != r.sum() {
		return e, false
	}
	for i := range e.words() {
		e.words()[i] = int64(binary.LittleEndian.Uint64(r[len(format)+8*i:]))
	}
	return e, true
}
