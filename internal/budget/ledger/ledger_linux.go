package ledger

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Now returns the time by a clock that all processes share, and that never jumps.
func Now() int64 { return clockAtStart + int64(time.Since(timeAtStart)) }

// Go reads that clock with no system call, but does not show it.
var clockAtStart, timeAtStart = systemClock(), time.Now()

func systemClock() int64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now)
	return now.Nano()
}

const (
	maxSeats = 4096
	// A seat has two locks. The first keeps others from taking it. The second is taken
	// once the last holder's entry has been overwritten, and says that it counts.
	claimLocks, liveLocks = 0, maxSeats
	// recheck is how long a seat is taken to be held, or empty, as it was.
	recheck = 20 * time.Millisecond
)

// A Ledger is a process's seat in one. It is not safe for concurrent use.
type Ledger struct {
	path string
	file *os.File
	fd   int
	seat int
	bell *os.File

	seats      []seat
	records    []record
	own        record
	neighbours []Neighbour
}

// A seat is what was last seen of one.
type seat struct {
	record   record
	entry    Entry // the last that was readable
	readable bool
	held     bool
	holder   int32 // its process, or zero for one in another namespace
	checked  int64 // when those were known
}

// Open takes a seat in the ledger of that name, which it creates if need be, in a
// folder that is private to the user. Rung is called, on a goroutine of its own,
// whenever a neighbour has rung.
func Open(folder, name string, rung func()) (_ *Ledger, err error) {
	if err := makePrivate(folder); err != nil {
		return nil, err
	}
	sweep(folder)
	l := &Ledger{path: filepath.Join(folder, name)}
	if l.file, err = os.OpenFile(l.path, os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, 0o600); err != nil {
		return nil, err
	}
	l.fd = int(l.file.Fd())
	if err = l.sit(); err == nil {
		err = l.listen(rung)
	}
	if err != nil {
		l.file.Close()
		return nil, fmt.Errorf("take a seat in %s: %w", l.path, err)
	}
	return l, nil
}

func (l *Ledger) sit() error {
	for ; l.seat < maxSeats; l.seat++ {
		// A process can take its own lock twice, and may hold two copies of ortshim.
		if _, held := lockIn(l.fd, claimLocks+l.seat, 1); held {
			continue
		}
		err := lock(l.fd, claimLocks+l.seat)
		if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
			continue
		}
		if err == nil {
			err = l.Write(Entry{})
		}
		if err == nil {
			err = lock(l.fd, liveLocks+l.seat)
		}
		if _, seen := lockIn(l.fd, liveLocks+l.seat, 1); err == nil && !seen {
			err = errors.New("its locks cannot be read")
		}
		return err
	}
	return fmt.Errorf("all %d are taken", maxSeats)
}

func lock(fd, at int) error {
	return unix.FcntlFlock(uintptr(fd), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK, Start: int64(at), Len: 1})
}

// lockIn returns the last byte of some lock in a range, even one of this process's.
// A count of zero means all the rest.
func lockIn(fd, from, count int) (at int, found bool) {
	some, found := findLock(fd, from, count)
	return max(from, int(some.Start+some.Len-1)), found
}

func findLock(fd, from, count int) (some unix.Flock_t, found bool) {
	some = unix.Flock_t{Type: unix.F_WRLCK, Start: int64(from), Len: int64(count)}
	err := unix.FcntlFlock(uintptr(fd), unix.F_OFD_GETLK, &some)
	return some, err == nil && some.Type != unix.F_UNLCK
}

// Write replaces the process's entry, and dates it.
func (l *Ledger) Write(e Entry) error {
	e.Written = Now()
	l.own.encode(e)
	_, err := unix.Pwrite(l.fd, l.own[:], int64(l.seat)*seatSize) // within one page, so all or nothing
	return os.NewSyscallError("write", err)
}

// Read returns the neighbours. The result lasts until the next call.
//
// Of two processes that each write and then read, at least one sees the other's entry.
func (l *Ledger) Read() []Neighbour {
	for len(l.seats) < maxSeats {
		at, found := lockIn(l.fd, liveLocks+len(l.seats), maxSeats-len(l.seats))
		if !found {
			break
		}
		more := min(at-liveLocks+1, maxSeats) - len(l.seats)
		l.seats, l.records = append(l.seats, make([]seat, more)...), append(l.records, make([]record, more)...)
	}
	const tries = 4 // a read can meet a write
	for range tries {
		if l.read() {
			break
		}
	}
	return l.neighbours
}

// read reports whether every seat that is held could be read.
func (l *Ledger) read() (whole bool) {
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(l.records))), len(l.records)*seatSize)
	n, _ := unix.Pread(l.fd, bytes, 0)
	clear(bytes[max(n, 0):])

	now := Now()
	l.neighbours, whole = l.neighbours[:0], true
	for i := range l.seats {
		s := &l.seats[i]
		if i == l.seat {
			continue
		}
		if now-s.checked > int64(recheck) || !s.held && s.record != l.records[i] {
			live, held := findLock(l.fd, liveLocks+i, 1)
			if live.Pid != s.holder { // the new one's record may never be readable
				s.entry, s.readable = Entry{}, false
			}
			s.held, s.holder, s.checked = held, live.Pid, now
		}
		if s.record = l.records[i]; !s.held {
			s.entry, s.readable = Entry{}, false
			continue
		}
		if entry, ok := s.record.decode(); ok {
			s.entry, s.readable = entry, true
		} else {
			whole = false
		}
		l.neighbours = append(l.neighbours, Neighbour{s.entry, i, int(s.holder), !s.readable, now-s.entry.Written > int64(silence)})
	}
	return whole
}

// Intact reports whether a newcomer would find this ledger, and this seat's pipe.
// It takes the seat's locks again, since the process loses them whenever it closes any
// descriptor of the file.
func (l *Ledger) Intact() bool {
	return isAt(l.file, l.path) && isAt(l.bell, l.bellOf(l.seat)) &&
		lock(l.fd, claimLocks+l.seat) == nil && lock(l.fd, liveLocks+l.seat) == nil
}

func isAt(file *os.File, path string) bool {
	opened, _ := file.Stat()
	named, _ := os.Lstat(path)
	return os.SameFile(opened, named)
}

// Close gives up the seat.
func (l *Ledger) Close() {
	l.bell.Close()
	l.file.Close()
}

func (l *Ledger) bellOf(seat int) string { return fmt.Sprintf("%s.%d", l.path, seat) }

func (l *Ledger) listen(rung func()) (err error) {
	path := l.bellOf(l.seat)
	_ = os.Remove(path) // the last holder's
	if err := unix.Mkfifo(path, 0o600); err != nil {
		return err
	}
	if l.bell, err = os.OpenFile(path, os.O_RDWR, 0); err != nil {
		return err
	}
	go func() {
		for rings := make([]byte, 512); ; rung() {
			if _, err := l.bell.Read(rings); err != nil {
				return
			}
		}
	}()
	return nil
}

// Ring wakes a neighbour, and never waits. If it fails, the neighbour wakes at its
// next beat.
func (l *Ledger) Ring(seat int) {
	// A pipe that the writer may read too cannot raise SIGPIPE.
	if fd, err := unix.Open(l.bellOf(seat), unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC|unix.O_NOFOLLOW, 0); err == nil {
		_, _ = unix.Write(fd, []byte{0})
		_ = unix.Close(fd)
	}
}
