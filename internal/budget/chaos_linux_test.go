package budget

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/internal/tool/testenv/cclient"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/provider/host"
)

const (
	workers       = 4
	chaosLimit    = 64 * mib
	chaosVariable = "ORTSHIM_TEST_CHAOS_FOLDER"
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(chaosVariable); dir != "" {
		go func() { // a worker never outlives the test
			_, _ = io.Copy(io.Discard, os.Stdin)
			os.Exit(0)
		}()
		slot, _ := strconv.Atoi(os.Args[1])
		seed, _ := strconv.ParseUint(os.Args[2], 10, 64)
		fmt.Println(work(dir, slot, seed))
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// A board is memory that the test shares with its workers.
type board struct {
	// pages has 16 bits for each worker's committed pages. In one word, their sum is
	// known exactly at each change. The top bit of the 16 marks a worker that is about
	// to be killed, whose pages no longer count.
	pages atomic.Uint64
	peak  atomic.Uint64 // of that sum

	runs    [workers]atomic.Int64
	retries atomic.Int64
}

const doomed = 1 << 15

func openBoard(dir string) (*board, error) {
	file, err := os.OpenFile(filepath.Join(dir, "board"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	const size = unsafe.Sizeof(board{})
	if err := file.Truncate(int64(size)); err != nil {
		return nil, err
	}
	bytes, err := syscall.Mmap(int(file.Fd()), 0, int(size), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	return (*board)(unsafe.Pointer(unsafe.SliceData(bytes))), err
}

// A countingPager puts a worker's pages on the board for no longer than it has them.
type countingPager struct {
	*host.Provider
	board *board
	slot  int
}

func (p countingPager) Paging() provider.Paging {
	paging := p.Provider.Paging()
	paging.Freestanding = false
	return paging
}

func (p countingPager) Commit(addr provider.Addr, size uint64, sparse bool) error {
	if err := p.Provider.Commit(addr, size, sparse); err != nil {
		return err
	}
	var sum uint64
	for all := p.board.pages.Add(size / provider.PageSize << (16 * p.slot)); all != 0; all >>= 16 {
		if all&doomed == 0 {
			sum += all & (doomed - 1)
		}
	}
	for peak := p.board.peak.Load(); sum > peak; peak = p.board.peak.Load() {
		p.board.peak.CompareAndSwap(peak, sum)
	}
	return nil
}

func (p countingPager) Decommit(addr provider.Addr, size uint64) error {
	p.board.pages.Add(-(size / provider.PageSize << (16 * p.slot)))
	return p.Provider.Decommit(addr, size)
}

// work does runs that each fit alone, until one fails.
func work(dir string, slot int, seed uint64) error {
	client = sync.OnceValues(func() (cclient.Client, error) { return cclient.Open(filepath.Join(dir, "caller.so")) })
	board, err := openBoard(dir)
	if err != nil {
		return err
	}
	p, err := pool.New(countingPager{host.New(), board, slot})
	if err != nil {
		return err
	}
	shared := NewShared(p, 0, func() {})
	shared.Configure(chaosSharing(dir))
	b := New(p, shared)
	if err := b.Configure(backedBy(shared)); err != nil {
		return err
	}
	r, err := NewRun([]*Account{b.NewAccount(0, 0)})
	if err != nil {
		return err
	}
	for random := rand.New(rand.NewPCG(seed, 0)); ; board.runs[slot].Add(1) {
		// Most runs fit side by side, and some need nearly all. A load is taken at its
		// word, so one that says too little meets the limit.
		size := mib + random.Int64N([]int64{4, 4, 8, 16, 48, 58}[random.IntN(6)]*mib)
		var output uintptr
		err := r.do(context.Background(), Demand{Bytes: size / (1 + random.Int64N(16)), Load: random.IntN(4) > 0}, func() (err error) {
			board.retries.Add(int64(min(r.retries, 1)))
			output, err = compute(r, size, random.Uint64())
			return err
		})
		if err != nil {
			return fmt.Errorf("a run of %d bytes, after %d retries: %w", size, r.retries, err)
		}
		time.Sleep(time.Duration(random.IntN(2)) * time.Millisecond)
		if err := p.Free(provider.Addr(output)); err != nil {
			return err
		}
		time.Sleep(time.Duration(random.IntN(2)) * time.Millisecond)
	}
}

// compute fills and checks three blocks, and keeps the first.
func compute(r *Run, size int64, mark uint64) (output uintptr, err error) {
	var blocks [][]uint64
	defer func() {
		for _, block := range blocks {
			if addr := uintptr(unsafe.Pointer(&block[0])); addr != output {
				err = errors.Join(err, r.free(addr))
			}
		}
	}()
	const stride = 4096 / 8
	for n := range uint64(3) {
		addr, err := r.alloc(size / 3)
		if err != nil {
			return 0, err
		}
		blocks = append(blocks, unsafe.Slice((*uint64)(vm.Pointer(addr)), size/3/8))
		for i := 0; i < len(blocks[n]); i += stride {
			blocks[n][i] = mark + n + uint64(i)
		}
	}
	for n, block := range blocks {
		for i := 0; i < len(block); i += stride {
			if block[i] != mark+uint64(n+i) {
				return 0, errors.New("a block has lost what was written to it")
			}
		}
	}
	return uintptr(unsafe.Pointer(&blocks[0][0])), nil
}

func chaosSharing(dir string) Sharing {
	return Sharing{Tree: "chaos", TreeLimit: chaosLimit, Folder: filepath.Join(dir, "ledgers")}
}

// $RAPID_SEED chooses other victims and other runs.
func TestWorkersThatAreKilledAndStoppedHarmNoOthers(t *testing.T) {
	rounds := 1000
	if testing.Short() {
		rounds = 150
	}
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("RAPID_SEED"), "1"), 10, 64)
	require.NoError(t, err)
	random, dir := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
	require.NoError(t, cclient.Compile(filepath.Join(dir, "caller.so"), caller))
	board, err := openBoard(dir)
	require.NoError(t, err)
	reports, err := os.OpenFile(filepath.Join(dir, "reports"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	require.NoError(t, err)
	defer reports.Close()

	var all [workers]*exec.Cmd
	start := func(slot int) {
		cmd := exec.Command(os.Args[0], strconv.Itoa(slot), fmt.Sprint(random.Uint64()))
		cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), chaosVariable+"="+dir), reports, reports
		_, err := cmd.StdinPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		all[slot] = cmd
	}
	kill := func(slot int) {
		if cmd := all[slot]; cmd != nil {
			board.pages.Or(doomed << (16 * slot))
			_ = cmd.Process.Kill()
			_ = cmd.Wait()
			board.pages.And(^(0xffff << (16 * slot)))
		}
		all[slot] = nil
	}
	killAll := func() {
		for slot := range workers {
			kill(slot)
		}
	}
	defer killAll()
	requireUnharmed := func(round int) {
		said, err := os.ReadFile(reports.Name())
		require.NoError(t, err)
		require.Empty(t, string(said), "round %d", round)
		require.LessOrEqual(t, board.peak.Load()*provider.PageSize, uint64(chaosLimit), "round %d", round)
	}
	requireProgress := func(round int) {
		for slot := range workers {
			before, deadline := board.runs[slot].Load(), time.Now().Add(20*time.Second) // less than patience
			for ; board.runs[slot].Load() == before; time.Sleep(time.Millisecond) {
				requireUnharmed(round)
				require.True(t, time.Now().Before(deadline), "worker %d is wedged in round %d", slot, round)
			}
		}
	}

	for slot := range workers {
		start(slot)
	}
	kills, silences := 0, 0
	for round := range rounds {
		if round%50 == 0 {
			requireProgress(round)
		}
		time.Sleep(time.Duration(random.Int64N(int64(14 * time.Millisecond))))
		slot, pause := random.IntN(workers), time.Duration(random.Int64N(int64(10*time.Millisecond)))
		if round%250 == 100 {
			pause, silences = 1800*time.Millisecond, silences+1
		} else if random.IntN(2) == 0 {
			kill(slot)
			start(slot)
			kills++
			continue
		}
		require.NoError(t, all[slot].Process.Signal(syscall.SIGSTOP))
		time.Sleep(pause)
		require.NoError(t, all[slot].Process.Signal(syscall.SIGCONT))
	}
	requireProgress(rounds)
	killAll()
	requireUnharmed(rounds)

	var runs int64
	for slot := range workers {
		runs += board.runs[slot].Load()
	}
	t.Logf("%d kills, %d stops (%d past the silence); %d runs, %d retries; at most %d of %d MiB committed",
		kills, rounds-kills, silences, runs, board.retries.Load(), board.peak.Load()*provider.PageSize/mib, chaosLimit/mib)
	require.Positive(t, board.retries.Load(), "the limit was never met")
	join(t, chaosSharing(dir)).requireRoom(t, chaosLimit/mib)
}
