package cuda

import (
	"errors"
	"sync"

	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/provider/cuda/internal/driver"
)

const (
	stagingSlots = 4
	slotSize     = 2 << 20
)

// staging carries pageable memory to and from the device through a ring of
// pinned slots, so that the CPU fills or empties one while the device moves
// another. Go's memory is never part of a queued copy.
type staging struct {
	gpu *GPU

	mu    sync.Mutex
	slots [stagingSlots]slot
	next  int
}

// A slot is made when it is first needed.
//
// Invariant: the stream is done with its memory once done is reached, unless it
// is lost.
type slot struct {
	addr provider.Addr
	done driver.Event
	lost bool // a copy was queued, but done could not be recorded after it
}

func (sl *slot) bytes() []byte { return vm.Bytes(uintptr(sl.addr), slotSize) }

// take returns the next slot, once the device is done with it.
func (s *staging) take() (*slot, error) {
	sl := &s.slots[s.next]
	s.next = (s.next + 1) % stagingSlots
	switch {
	case sl.addr == 0:
		done, err := s.gpu.stream.NewEvent()
		if err != nil {
			return nil, err
		}
		addr, err := s.gpu.context.AllocHost(slotSize)
		if err != nil {
			return nil, errors.Join(err, done.Destroy())
		}
		sl.addr, sl.done = addr, done
		return sl, nil
	case sl.lost:
		return sl, s.gpu.stream.Synchronize()
	}
	return sl, sl.done.Synchronize()
}

// queue queues a copy to or from a slot.
func (s *staging) queue(sl *slot, dst, src provider.Addr, size int) error {
	if err := s.gpu.stream.Copy(dst, src, uint64(size)); err != nil {
		return err
	}
	err := sl.done.Record()
	sl.lost = err != nil
	return err
}

// write returns once src is staged. Its last slots may still be queued.
func (s *staging) write(dst provider.Addr, src []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for at := 0; at < len(src); at += slotSize {
		sl, err := s.take()
		if err != nil {
			return err
		}
		size := copy(sl.bytes(), src[at:])
		if err := s.queue(sl, dst+provider.Addr(at), sl.addr, size); err != nil {
			return err
		}
	}
	return nil
}

// read keeps the whole ring queued ahead of the slot that it is emptying.
func (s *staging) read(dst []byte, src provider.Addr) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	first, queued := s.next, 0
	for at := 0; at < len(dst); at += slotSize {
		for ; queued < min(len(dst), at+stagingSlots*slotSize); queued += slotSize {
			sl, err := s.take()
			if err != nil {
				return err
			}
			if err := s.queue(sl, sl.addr, src+provider.Addr(queued), min(slotSize, len(dst)-queued)); err != nil {
				return err
			}
		}
		sl := &s.slots[(first+at/slotSize)%stagingSlots]
		if err := sl.done.Synchronize(); err != nil {
			return err
		}
		copy(dst[at:], sl.bytes())
	}
	return nil
}

// close needs the stream to be idle.
func (s *staging) close() (err error) {
	for _, sl := range s.slots {
		if sl.addr != 0 {
			err = errors.Join(err, sl.done.Destroy(), s.gpu.context.FreeHost(sl.addr))
		}
	}
	return err
}
