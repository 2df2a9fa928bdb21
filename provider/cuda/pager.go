package cuda

import (
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/provider/cuda/internal/driver"
)

const pageSize = provider.PageSize

// A pager backs addresses through the driver's virtual memory calls. A mapping
// cannot be split, so each page is an allocation of its own.
//
// A step that fails undoes those before it. If the undoing fails too, the
// device is beyond use, and the error tells of both.
type pager struct {
	gpu    *GPU
	paging provider.Paging

	mu     sync.Mutex
	mapped map[provider.Addr]driver.Page
	spare  []driver.Page // unmapped, and not yet released
}

func canPage(c driver.Context) (bool, error) {
	if has, err := c.Has(driver.VirtualMemory); !has {
		return false, err
	}
	granularity, err := c.Granularity()
	return granularity != 0 && pageSize%granularity == 0, err
}

func newPager(g *GPU, move bool) *pager {
	p := &pager{gpu: g, mapped: map[provider.Addr]driver.Page{}}
	p.paging.Span = (g.total + pageSize - 1) &^ (pageSize - 1)
	if move {
		p.paging.MoveSpan = math.MaxUint64
	}
	return p
}

func (p *pager) Paging() provider.Paging { return p.paging }

func (p *pager) Reserve(size uint64) (provider.Addr, error) {
	if size > maxSize {
		return 0, driver.Exhausted("cuMemAddressReserve")
	}
	return p.gpu.context.Reserve(size)
}

func (p *pager) Unreserve(addr provider.Addr, size uint64) error {
	return p.gpu.context.Unreserve(addr, size)
}

func (p *pager) Commit(addr provider.Addr, size uint64, _ bool) error {
	if size > p.gpu.total { // finding out page by page would starve other processes
		return driver.Exhausted("cuMemCreate")
	}
	return p.change(func() error {
		for uint64(len(p.spare)) < size/pageSize {
			page, err := p.gpu.context.CreatePage()
			if err != nil {
				return err
			}
			p.spare = append(p.spare, page)
		}
		return p.attach(addr, size)
	})
}

func (p *pager) Decommit(addr provider.Addr, size uint64) error {
	return p.gpu.afterWork(func() error {
		return p.change(func() error {
			done, err := p.detach(addr, size)
			if err != nil && done > 0 {
				err = errors.Join(err, p.attach(addr+provider.Addr(size-done), done))
			}
			return err
		})
	})
}

func (p *pager) Move(dst, src provider.Addr) error {
	return p.gpu.afterWork(func() error {
		return p.change(func() error {
			if _, err := p.detach(src, pageSize); err != nil {
				return err
			}
			err := p.attach(dst, pageSize)
			if _, moved := p.mapped[dst]; !moved {
				err = errors.Join(err, p.attach(src, pageSize))
			}
			return err
		})
	})
}

// change runs f under the lock, and then releases the spare pages. One that the
// driver will not take waits for the next change.
func (p *pager) change(f func() error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	err := f()
	p.spare = slices.DeleteFunc(p.spare, func(page driver.Page) bool { return p.gpu.context.ReleasePage(page) == nil })
	return err
}

// Spare is a stack. Attach pops it upwards through a range and detach pushes it
// downwards, so one undoes the other with every page back in its place.

// attach maps spare pages over a range, or none.
func (p *pager) attach(addr provider.Addr, size uint64) (err error) {
	var done uint64
	for ; done < size; done += pageSize {
		at, page := addr+provider.Addr(done), p.spare[len(p.spare)-1]
		if err = p.gpu.context.Map(at, page); err != nil {
			break
		}
		p.mapped[at], p.spare = page, p.spare[:len(p.spare)-1]
	}
	if err == nil {
		if err = p.gpu.context.Allow(addr, size); err == nil {
			return nil
		}
	}
	_, undo := p.detach(addr, done)
	return errors.Join(err, undo)
}

// detach makes the pages of a range spare, and returns how many bytes it did.
func (p *pager) detach(addr provider.Addr, size uint64) (done uint64, err error) {
	for ; done < size; done += pageSize {
		at := addr + provider.Addr(size-done-pageSize)
		if err := p.gpu.context.Unmap(at); err != nil {
			return done, err
		}
		p.spare = append(p.spare, p.mapped[at])
		delete(p.mapped, at)
	}
	return done, nil
}

func (p *pager) close() error { return p.change(func() error { return nil }) }
