package providertest

import (
	"bytes"
	"cmp"

	"github.com/ortshim/go-ortshim/internal/strided"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/provider"
)

// core is a Device's provider.Provider.
type core struct{ d *Device }

func (c core) Info() memoryinfo.Info { return c.d.info }

func (core) Layout() provider.Layout { return provider.Layout{Align: 256, Pad: devicePad} }

func (c core) Alloc(size uint64) (addr provider.Addr, err error) {
	err = c.d.call("Alloc", func() error {
		if err := c.d.checkRoom(size); err != nil {
			return err
		}
		r, err := c.d.take(size, false)
		if err == nil {
			addr, c.d.used = r.base, c.d.used+size
		}
		return err
	})
	return addr, err
}

func (c core) Free(addr provider.Addr, size uint64) error {
	return c.d.call("Free", func() error {
		err := c.d.giveBack(addr, size, false)
		if err == nil {
			c.d.used -= size
		}
		return err
	})
}

func (c core) Read(dst []byte, src provider.Addr) error {
	return c.d.call("Read", func() error { return c.d.read(dst, src, devicePad) })
}

func (c core) Write(dst provider.Addr, src []byte) error {
	return c.d.call("Write", func() error { return c.d.write(dst, src) })
}

func (c core) Copy(dst, src provider.Addr, size uint64) error {
	return c.d.call("Copy", func() error {
		if err := checkApart(dst, dst+provider.Addr(size), src, src+provider.Addr(size)); err != nil {
			return err
		}
		return c.d.copy(dst, src, size)
	})
}

func (c core) Fill(dst provider.Addr, size uint64, value byte) error {
	return c.d.call("Fill", func() error { return c.d.write(dst, bytes.Repeat([]byte{value}, int(size))) })
}

func (c core) Synchronize() error { return c.d.call("Synchronize", func() error { return nil }) }

// pager is a Device's provider.Pager.
type pager struct{ d *Device }

func (pager) Paging() provider.Paging { return provider.Paging{Span: 256 << 20, MoveSpan: 1 << 30} }

func (p pager) Reserve(size uint64) (addr provider.Addr, err error) {
	err = p.d.call("Reserve", func() error {
		if size%page != 0 {
			return misuse("%d bytes are not whole pages", size)
		}
		r, err := p.d.take(size, true)
		if err == nil {
			addr = r.base
		}
		return err
	})
	return addr, err
}

func (p pager) Unreserve(addr provider.Addr, size uint64) error {
	return p.d.call("Unreserve", func() error { return p.d.giveBack(addr, size, true) })
}

func (p pager) Commit(addr provider.Addr, size uint64, _ bool) error {
	return p.d.call("Commit", func() error {
		commit, err := p.flip(addr, size, false)
		if err = cmp.Or(err, p.d.checkRoom(size)); err == nil {
			commit()
		}
		return err
	})
}

func (p pager) Decommit(addr provider.Addr, size uint64) error {
	return p.d.call("Decommit", func() error {
		decommit, err := p.flip(addr, size, true)
		if err == nil {
			decommit()
		}
		return err
	})
}

// Move loses the page's contents, as the contract allows.
func (p pager) Move(dst, src provider.Addr) error {
	return p.d.call("Move", func() error {
		commit, dstErr := p.flip(dst, page, false)
		decommit, srcErr := p.flip(src, page, true)
		err := cmp.Or(dstErr, srcErr)
		if err == nil {
			decommit()
			commit()
		}
		return err
	})
}

// flip checks that the pages of a range are all committed, or all not, and
// returns a function that makes them the opposite.
func (p pager) flip(addr provider.Addr, size uint64, committed bool) (func(), error) {
	r, offset, err := p.d.find(addr, size, 0)
	if err != nil {
		return nil, err
	}
	if !r.reserved || (offset|size)%page != 0 {
		return nil, misuse("%d bytes at %#x are not whole pages of a reservation", size, addr)
	}
	first, end := offset/page, (offset+size)/page
	for number := first; number < end; number++ {
		if _, is := r.pages[number]; is != committed {
			return nil, misuse("page %d of %#x: committed is %t", number, r.base, is)
		}
	}
	return func() {
		for number := first; number < end; number++ {
			if committed {
				delete(r.pages, number)
				p.d.used -= page
			} else {
				r.pages[number] = nil
				p.d.used += page
			}
		}
	}, nil
}

// copier is a Device's provider.StridedCopier.
type copier struct{ d *Device }

func (k copier) CopyStrided(c provider.StridedCopy) error {
	return k.d.call("CopyStrided", func() error {
		if c.Rank < 1 || c.Rank > provider.MaxRank {
			return misuse("rank %d", c.Rank)
		}
		plan := strided.Plan{Dst: int(c.Dst), Src: int(c.Src), Width: int(c.Width)}
		for i, a := range c.Axes[:c.Rank] {
			if a.N < 2 || a.Dst <= 0 || i > 0 && a.Dst >= c.Axes[i-1].Dst {
				return misuse("axes %v are not simplified", c.Axes[:c.Rank])
			}
			plan.Add(strided.Axis(a))
		}
		if trial := plan; !trial.Simplify() {
			return misuse("axes %v may write a byte twice", c.Axes[:c.Rank])
		}
		to, from := plan.Extents()
		err := checkApart(provider.Addr(to.Start), provider.Addr(to.End), provider.Addr(from.Start), provider.Addr(from.End))
		for dst, src := range plan.Runs {
			if err == nil {
				err = k.d.copy(provider.Addr(dst), provider.Addr(src), c.Width)
			}
		}
		return err
	})
}
