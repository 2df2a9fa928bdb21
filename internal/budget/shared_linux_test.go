package budget

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/budget/ledger"
	"github.com/ortshim/go-ortshim/internal/sys/cgroup"
	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider/host"
)

// A member stands for a process. Several can sit in one ledger, so long as none leaves
// before the others: that would drop the locks of all.
type member struct {
	*Shared
	pool    *pool.Pool
	account *Account
	changes atomic.Int64
}

// sparePools are used again, since scopes have room for only so many.
var sparePools []*pool.Pool

func newPool(t *testing.T) *pool.Pool {
	if len(sparePools) == 0 {
		p, err := pool.New(host.New())
		require.NoError(t, err)
		sparePools = append(sparePools, p)
	}
	p := sparePools[0]
	sparePools = sparePools[1:]
	t.Cleanup(func() {
		require.NoError(t, p.Configure(pool.Settings{}))
		p.Revoke()
		if p.Shrink(); p.Level().Committed == 0 {
			sparePools = append(sparePools, p)
		}
	})
	return p
}

// backedBy keeps idle pages until they are asked for.
func backedBy(s *Shared) pool.Settings { return pool.Settings{Backer: s, IdleWindow: time.Hour} }

func join(t *testing.T, sharing Sharing) *member { return joinAs(t, sharing, newPool(t), 0) }

func joinAs(t *testing.T, sharing Sharing, p *pool.Pool, parent int64) *member {
	m := &member{pool: p}
	m.Shared = NewShared(p, parent, func() { m.changes.Add(1) })
	require.True(t, m.Configure(sharing))
	t.Cleanup(func() { m.Configure(Sharing{}) })
	b := New(p, m.Shared)
	require.NoError(t, b.Configure(backedBy(m.Shared)))
	m.account = b.NewAccount(0, 0)
	t.Cleanup(m.account.Close)
	return m
}

// fits reports whether the process can have a block now, and keeps none of it.
func (m *member) fits(t *testing.T, size uint64) bool {
	t.Helper()
	block, err := m.pool.Alloc(size)
	if err != nil {
		require.ErrorIs(t, err, pool.ErrOverLimit)
	}
	require.NoError(t, m.pool.Free(block))
	m.pool.Shrink()
	return err == nil
}

// requireRoom checks that the largest block that the process can have is of that size.
func (m *member) requireRoom(t *testing.T, mebibytes uint64, why ...any) {
	t.Helper()
	const short = 4096 // leaves room for a block's padding
	require.Equal(t, [2]bool{true, false}, [2]bool{m.fits(t, mebibytes*mib-short), m.fits(t, mebibytes*mib+short)}, why...)
}

func tree(t *testing.T, limit int64) Sharing {
	return Sharing{Tree: "test", TreeLimit: limit, Folder: filepath.Join(t.TempDir(), "ledgers")}
}

// A fakeGroup is the files of a cgroup. It is charged only what a test writes there.
type fakeGroup struct {
	t            *testing.T
	root, folder string
}

// newGroup takes sizes in MiB. Work that is alone may use all but a fiftieth, or 2 MiB.
func newGroup(t *testing.T, limit, charged int) fakeGroup {
	g := fakeGroup{t, t.TempDir(), tree(t, 0).Folder}
	g.write("../proc/self/cgroup", "0::/\n")
	g.write("../proc/self/mountinfo", "30 25 0:26 / /cg rw - cgroup2 cgroup2 rw\n")
	g.write("memory.max", limit*mib)
	g.write("memory.current", charged*mib)
	return g
}

func (g fakeGroup) write(file string, value any) {
	path := filepath.Join(g.root, "cg", file)
	require.NoError(g.t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(g.t, os.WriteFile(path+".new", fmt.Append(nil, value), 0o644))
	require.NoError(g.t, os.Rename(path+".new", path))
}

func (g fakeGroup) sharing() Sharing {
	return Sharing{Cgroups: &cgroup.Finder{Root: g.root}, Folder: g.folder}
}

type log struct {
	sync.Mutex
	text strings.Builder
}

func (l *log) Write(line []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.text.Write(line)
}

func (l *log) requireOnly(t *testing.T, warning string) {
	t.Helper()
	l.Lock()
	defer l.Unlock()
	require.Contains(t, l.text.String(), warning)
	require.Equal(t, 1, strings.Count(l.text.String(), "\n"), l.text.String())
}

func warnings(t *testing.T) *log {
	l, before := &log{}, slog.Default()
	slog.SetDefault(slog.New(slog.NewTextHandler(l, nil)))
	t.Cleanup(func() { slog.SetDefault(before) })
	return l
}

func touch(addr uintptr, size uint64) {
	for at := uint64(0); at < size; at += 4096 {
		vm.Bytes(addr, size)[at] = 1
	}
}

func eventually(t *testing.T, holds func() bool, why ...any) {
	t.Helper()
	require.Eventually(t, holds, time.Minute, 5*time.Millisecond, why...)
}

// seatIn takes a seat for a process that says one thing and is then stopped.
func seatIn(t *testing.T, sharing Sharing, e ledger.Entry) *ledger.Ledger {
	l, err := ledger.Open(sharing.Folder, "tree-"+sharing.Tree, func() {})
	require.NoError(t, err)
	t.Cleanup(l.Close)
	require.NoError(t, l.Write(e))
	return l
}

func TestGrowthIsRefusedAtTheSharedLimit(t *testing.T) {
	sharing := tree(t, 100*mib)
	a, b := join(t, sharing), join(t, sharing)
	a.requireRoom(t, 100)
	_, closeIt := hold(t, a.pool, 59*mib)
	b.requireRoom(t, 40)
	_, err := b.pool.Alloc(1 << 40)
	require.ErrorContains(t, err, "over the limit of 100 MiB that is shared (60.0 MiB in the pools of 2 processes)")
	require.InDelta(t, 41*mib, b.pool.Limit(), mib)

	sharing.Tree = "another"
	join(t, sharing).requireRoom(t, 100)

	closeIt()
	require.EqualValues(t, 60*mib, a.pool.Level().Committed)
	b.requireRoom(t, 100, "a neighbour's idle pages are asked back")
	require.Zero(t, a.pool.Level().Committed)
}

func TestARunningNeighboursIdlePagesAreAskedBackToo(t *testing.T) {
	sharing := tree(t, 100*mib)
	a, b := join(t, sharing), join(t, sharing)
	r := newRun(t, a.account)
	require.True(t, r.Begin(small))
	require.NoError(t, r.use(60*mib))
	b.requireRoom(t, 100)
}

func TestAnIncludedPoolCounts(t *testing.T) {
	sharing, pinned := tree(t, 100*mib), newPool(t)
	a, b := join(t, sharing), join(t, sharing)
	a.Include(pinned)
	a.Include(pinned)
	require.NoError(t, pinned.Configure(backedBy(a.Shared)))
	_, err := pinned.Alloc(101 * mib)
	require.ErrorIs(t, err, pool.ErrOverLimit)
	_, closeIt := hold(t, pinned, 29*mib)
	a.requireRoom(t, 70)
	b.requireRoom(t, 70)
	closeIt()
	b.requireRoom(t, 100)
}

func TestInheritedWeightsCountOnce(t *testing.T) {
	withWeights := func(t *testing.T) *pool.Pool {
		p := newPool(t)
		block, err := p.Reserve(40*mib - 4096)
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, p.Free(block)) })
		return p
	}
	for _, parentLives := range []bool{true, false} {
		t.Run(fmt.Sprint("parent lives: ", parentLives), func(t *testing.T) {
			sharing, parent := tree(t, 101*mib), int64(1)
			var family []*member
			if parentLives {
				family = append(family, joinAs(t, sharing, withWeights(t), 0))
				parent = family[0].ID
			}
			for range 2 {
				family = append(family, joinAs(t, sharing, withWeights(t), parent))
			}
			for _, m := range append(family, join(t, sharing)) {
				m.requireRoom(t, 60)
			}
		})
	}
}

func TestALimitThatAppearsFallsAndGoes(t *testing.T) {
	for _, file := range []string{"memory.max", "memory.high"} {
		t.Run(file, func(t *testing.T) {
			g := newGroup(t, 0, 10)
			g.write("memory.max", "max")
			m := join(t, g.sharing())
			require.False(t, m.Limited())
			require.Zero(t, m.pool.Limit())
			require.True(t, m.fits(t, 500*mib))

			g.write(file, 100*mib)
			eventually(t, func() bool { return m.changes.Load() == 1 }, "with nothing to prompt it")
			require.True(t, m.InCgroup())
			eventually(t, func() bool { return m.pool.Level().Credit == 0 })
			m.requireRoom(t, 88)

			_, closeIt := hold(t, m.pool, 60*mib)
			closeIt()
			g.write(file, 50*mib)
			eventually(t, func() bool { return m.pool.Level().Committed == 0 }, "idle pages go back")
			m.requireRoom(t, 38)

			g.write(file, "max")
			require.True(t, m.fits(t, 500*mib))
			eventually(t, func() bool { return m.changes.Load() == 2 })
			require.False(t, m.Limited())
		})
	}
}

func TestTheTighterOfTwoLimitsHolds(t *testing.T) {
	g := newGroup(t, 100, 10)
	sharing := g.sharing()
	sharing.Tree, sharing.TreeLimit = "test", 60*mib
	m := join(t, sharing)
	m.requireRoom(t, 60)
	g.write("memory.current", 70*mib)
	m.requireRoom(t, 28)
}

func TestMappedFilesLowerTheLimitButRefuseNoLoneWork(t *testing.T) {
	limit := func(mapped int) uint64 {
		g := newGroup(t, 100, 50)
		g.write("memory.stat", fmt.Sprintf("active_file %d\nfile_mapped %d\n", 40*mib, mapped))
		m, neighbour := join(t, g.sharing()), join(t, g.sharing())
		limit := m.pool.Limit()
		r := newRun(t, m.account)
		require.NoError(t, r.do(patient(t), small, func() error { return r.use(87 * mib) }))
		require.Zero(t, m.pool.Level().Committed, "what it took of the margin goes back at once")

		require.True(t, r.Begin(small))
		require.True(t, newRun(t, neighbour.account).Begin(small))
		require.Equal(t, mapped == 0, m.fits(t, 70*mib), "beside other work")
		return limit
	}
	require.Equal(t, [2]uint64{80 * mib, 50 * mib}, [2]uint64{limit(0), limit(30 * mib)})
}

func TestPagesCountUntilTheCgroupIsChargedForThem(t *testing.T) {
	g := newGroup(t, 100, 10)
	a, b := join(t, g.sharing()), join(t, g.sharing())
	const size = 60*mib - 4096
	block, _ := hold(t, a.pool, size)
	b.requireRoom(t, 28, "unwritten")
	g.write("memory.current", 70*mib)
	touch(block, size+4096)
	b.requireRoom(t, 28, "written, and not counted twice")
}

func TestBlocksOfTheCHeapCountUntilWritten(t *testing.T) {
	const size = 60 * mib
	for name, tc := range map[string]struct {
		then func(a *member, r *Run, addr uintptr)
		room uint64 // for a neighbour, were the cgroup charged nothing
	}{
		"not yet placed": {func(*member, *Run, uintptr) {}, 28},
		"unwritten":      {func(a *member, r *Run, addr uintptr) { a.Place(r, addr, size) }, 28},
		"half written":   {func(a *member, r *Run, addr uintptr) { a.Place(r, addr, size); touch(addr, size/2) }, 58},
		"written":        {func(a *member, r *Run, addr uintptr) { a.Place(r, addr, size); touch(addr, size) }, 88},
		"its work ended": {func(a *member, r *Run, addr uintptr) { a.Place(r, addr, size); r.End(nil) }, 88},
		"malloc failed":  {func(a *member, r *Run, _ uintptr) { a.Place(r, 0, size) }, 88},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGroup(t, 100, 10)
			a, b := join(t, g.sharing()), join(t, g.sharing())
			addr, errno := vm.Map(size)
			require.Zero(t, errno)
			defer func() { require.Zero(t, vm.Unmap(addr, size)) }()
			vm.Advise(addr, size, false)

			r := newRun(t, a.account)
			require.True(t, r.Begin(small))
			err := a.Malloc(r, 89*mib)
			require.ErrorIs(t, err, pool.ErrOverLimit)
			require.ErrorContains(t, err, "allocate 89.0 MiB in the C heap")
			_, refusal := r.Refusal()
			require.Equal(t, err, refusal)

			require.NoError(t, a.Malloc(r, size))
			tc.then(a, r, addr)
			b.requireRoom(t, tc.room)
		})
	}
}

func TestWithoutALedgerAProcessKeepsToItsPart(t *testing.T) {
	for name, tc := range map[string]struct {
		sharing func(t *testing.T) Sharing
		part    uint64
	}{
		"a tree with no folder": {func(t *testing.T) Sharing {
			sharing := tree(t, 96*mib)
			sharing.Folder += "/missing"
			return sharing
		}, 24},
		"a tree with a stranger": {func(t *testing.T) Sharing {
			sharing := tree(t, 96*mib)
			seatIn(t, sharing, ledger.Entry{})
			file, err := os.OpenFile(sharing.Folder+"/tree-test", os.O_WRONLY, 0)
			require.NoError(t, err)
			t.Cleanup(func() { file.Close() }) // which drops the locks
			_, err = file.Write(bytes.Repeat([]byte("ortshim0"), 4))
			require.NoError(t, err)
			return sharing
		}, 24},
		"a cgroup of two processes, with a folder that is open to others": {func(t *testing.T) Sharing {
			g := newGroup(t, 100, 10)
			g.write("cgroup.procs", "1\n2\n")
			require.NoError(t, os.Mkdir(g.folder, 0o700))
			require.NoError(t, os.Chmod(g.folder, 0o777))
			return g.sharing()
		}, 44},
	} {
		t.Run(name, func(t *testing.T) {
			log := warnings(t)
			m := join(t, tc.sharing(t))
			_, err := m.pool.Alloc(80 * mib)
			require.ErrorContains(t, err, "keeps to one part in")
			m.requireRoom(t, tc.part)
			log.requireOnly(t, cannotShare)
		})
	}
}

func TestALedgerThatIsDeletedIsMadeAgain(t *testing.T) {
	sharing := tree(t, 100*mib)
	a, b := join(t, sharing), join(t, sharing)
	hold(t, a.pool, 59*mib)
	require.NoError(t, os.Rename(sharing.Folder, sharing.Folder+"-gone"))
	eventually(t, func() bool { _, err := os.Stat(sharing.Folder + "/tree-test.1"); return err == nil })
	a.Refresh()
	b.Refresh()
	b.requireRoom(t, 40)
}

func TestCgroupFilesThatCannotBeRead(t *testing.T) {
	t.Run("the last limit holds", func(t *testing.T) {
		log, g := warnings(t), newGroup(t, 100, 10)
		m := join(t, g.sharing())
		for _, text := range []string{"", "lots", "-1"} {
			g.write("memory.max", text)
			m.requireRoom(t, 88, text)
		}
		require.NoError(t, os.RemoveAll(g.root+"/proc"))
		m.requireRoom(t, 88)
		log.requireOnly(t, "limit cannot be read")
	})
	t.Run("one limit of two", func(t *testing.T) {
		log, g := warnings(t), newGroup(t, 100, 10)
		g.write("memory.high", "lots")
		join(t, g.sharing()).requireRoom(t, 88)
		log.requireOnly(t, "memory.high")
	})
	t.Run("without statistics, no cache is free", func(t *testing.T) {
		g := newGroup(t, 100, 50)
		g.write("memory.stat/file", "")
		join(t, g.sharing()).requireRoom(t, 48)
	})
	t.Run("without the usage, the process's own counts", func(t *testing.T) {
		const size = 200 * mib
		addr, errno := vm.Map(size)
		require.Zero(t, errno)
		defer func() { require.Zero(t, vm.Unmap(addr, size)) }()
		touch(addr, size)
		g := newGroup(t, 1000, 0)
		g.write("memory.current", "lots")
		m := join(t, g.sharing())
		require.True(t, m.fits(t, 100*mib))
		require.False(t, m.fits(t, 800*mib))
	})
}

func TestTwoProcessesQueueAsOne(t *testing.T) {
	sharing := tree(t, 100*mib)
	a, b := join(t, sharing), join(t, sharing)
	runs := []*Run{newRun(t, a.account), newRun(t, b.account), newRun(t, a.account), newRun(t, a.account), newRun(t, b.account)}
	for i, r := range runs {
		require.Equal(t, i == 0, r.Begin(large))
	}
	for i, r := range runs {
		require.NoError(t, r.Wait(patient(t)))
		for _, later := range runs[i+1:] {
			requireWaiting(t, later)
		}
		r.End(nil)
	}
}

func TestAStreamOfSmallWorkDoesNotStarveANeighbour(t *testing.T) {
	sharing := tree(t, 100*mib)
	a, b := join(t, sharing), join(t, sharing)
	first, second, whole := newRun(t, a.account), newRun(t, a.account), newRun(t, b.account)
	require.True(t, first.Begin(small))
	require.False(t, whole.Begin(Demand{Bytes: 99 * mib, Load: true}))
	require.False(t, second.Begin(small), "though it fits")
	first.End(nil)
	require.NoError(t, whole.Wait(patient(t)))
	requireWaiting(t, second)
	whole.End(nil)
	require.NoError(t, second.Wait(patient(t)))
}

func TestARunWaitsForANeighboursOutputs(t *testing.T) {
	override(t, &linger, time.Hour)
	sharing := tree(t, 100*mib)
	a, b := join(t, sharing), join(t, sharing)
	_, closeIt := hold(t, a.pool, 50*mib)
	a.serve()
	r := newRun(t, b.account)
	require.True(t, r.Begin(small))
	require.True(t, r.Retry(r.use(60*mib), yes))
	requireWaiting(t, r)
	closeIt()
	require.NoError(t, r.Wait(patient(t)))
	require.NoError(t, r.use(60*mib))
}

func TestAStoppedNeighbourWedgesNobodyAndKeepsItsMemory(t *testing.T) {
	sharing := tree(t, 100*mib)
	m := join(t, sharing)
	seatIn(t, sharing, ledger.Entry{Memory: ledger.Memory{Held: 30 * mib}, Work: ledger.Work{Running: 1, Alone: 1, First: 1}})
	r := newRun(t, m.account)
	require.NoError(t, r.do(patient(t), large, func() error { return r.use(60 * mib) }))
	m.requireRoom(t, 70)
}
