package budget

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/budget/ledger"
	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/pool"
)

func TestAPartOfATreesLimitCanBeUsedAgain(t *testing.T) {
	warnings(t)
	sharing := tree(t, 96*mib)
	sharing.Folder += "/missing"
	m := join(t, sharing)
	for range 3 {
		m.requireRoom(t, 24)
	}
}

func TestTheLimitHoldsUntilAllHaveLeftADeletedLedger(t *testing.T) {
	sharing := tree(t, 100*mib)
	m := join(t, sharing)
	seatIn(t, sharing, ledger.Entry{ID: 1, Memory: ledger.Memory{Held: 60 * mib, InUse: 60 * mib}, Answered: unlimited})
	m.requireRoom(t, 40)
	require.NoError(t, os.Rename(sharing.Folder, sharing.Folder+"-gone"))
	m.requireRoom(t, 40)
}

// Work that went just before may still have had its outputs open.
func TestAFullDevicesRefusalIsRetriedAfterAWait(t *testing.T) {
	_, other, r, _ := newRuns(t, newBudget(t, 100*mib), 0)
	require.True(t, other.Begin(large))
	require.False(t, r.Begin(large))
	other.End(nil)
	require.NoError(t, r.Wait(patient(t)))
	require.True(t, r.Retry(errRefused, yes))
}

func TestARunWaitsForTheIdlePagesOfANeighbourThatHasJustBeenStopped(t *testing.T) {
	sharing := tree(t, 100*mib)
	m := join(t, sharing)
	stopped := seatIn(t, sharing, ledger.Entry{Memory: ledger.Memory{Held: 60 * mib}})
	r := newRun(t, m.account)
	require.True(t, r.Begin(small))
	require.True(t, r.Retry(r.use(60*mib), yes), "it fits alone")
	require.NoError(t, stopped.Write(ledger.Entry{}))
	require.NoError(t, r.Wait(patient(t)))
	require.NoError(t, r.use(60*mib))
}

func TestWhatAStoppedNeighbourHasWrittenCountsOnce(t *testing.T) {
	const size = 200 * mib
	g := newGroup(t, 400, 0)
	m := join(t, g.sharing())
	// The neighbour is this process too. It was granted the block, and wrote it.
	stopped, err := ledger.Open(g.folder, m.bounds[0].name, func() {})
	require.NoError(t, err)
	t.Cleanup(stopped.Close)
	claim := ledger.Memory{Held: size, InUse: size, Unwritten: size, Resident: vm.Anonymous(os.Getpid())}
	require.NoError(t, stopped.Write(ledger.Entry{Memory: claim}))
	block, errno := vm.Map(size)
	require.Zero(t, errno)
	defer func() { require.Zero(t, vm.Unmap(block, size)) }()
	for page := 0; page < size; page += 4096 {
		vm.Bytes(block, size)[page] = 1
	}
	g.write("memory.current", size)
	require.True(t, m.fits(t, 100*mib))
	require.False(t, m.fits(t, size))
}

// A grant that is hard to get starts by taking back unspent credit.
func TestAGrantCoversARequestThatHadSomeCreditAlready(t *testing.T) {
	m := join(t, tree(t, 100*mib))
	counted := &countingBacker{Backer: m.Shared}
	require.NoError(t, m.pool.Configure(pool.Settings{Backer: counted}))
	m.pool.Credit(8 * mib)
	m.mu.Lock()
	m.grants.spare = unlimited // so that it first asks for too much more
	m.mu.Unlock()
	require.True(t, m.fits(t, 96*mib))
	require.Equal(t, 1, counted.grants)
}

type countingBacker struct {
	pool.Backer
	grants int
}

func (b *countingBacker) Grant(p *pool.Pool, need uint64) error {
	if b.grants++; b.grants > 10 {
		return pool.ErrOverLimit
	}
	return b.Backer.Grant(p, need)
}
