package ledger

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	folderVariable = "ORTSHIM_TEST_LEDGER_FOLDER"
	// foreignID makes a neighbour write as another version would.
	foreignID = -1
)

func TestMain(m *testing.M) {
	if folder := os.Getenv(folderVariable); folder != "" {
		id, _ := strconv.ParseInt(os.Args[2], 10, 64)
		if err := beNeighbour(folder, os.Args[1], id); err != nil {
			fmt.Println(err)
		}
		return
	}
	os.Exit(m.Run())
}

// beNeighbour keeps a seat until its input ends. It writes its entry once at first,
// and again whenever it is rung, with the count of rings as its activity.
func beNeighbour(folder, name string, id int64) error {
	rings := make(chan struct{}, 1)
	l, err := Open(folder, name, func() { rings <- struct{}{} })
	if err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(0)
	}()
	for e := (Entry{ID: id}); ; e.Activity++ {
		if err = l.Write(e); err == nil && id == foreignID {
			other := otherVersion()
			_, err = l.file.WriteAt(other[:], int64(l.seat)*seatSize)
		}
		if err != nil {
			return err
		}
		fmt.Println("written")
		<-rings
	}
}

func otherVersion() (r record) {
	r.encode(Entry{ID: 99})
	copy(r[:], "ortshim0")
	binary.LittleEndian.PutUint32(r[seatSize-4:], r.sum())
	return r
}

type process struct {
	*exec.Cmd
	lines *bufio.Scanner
}

func start(t *testing.T, folder, name string, id int64) process {
	cmd := exec.Command(os.Args[0], name, fmt.Sprint(id))
	cmd.Env, cmd.Stderr = append(os.Environ(), folderVariable+"="+folder), os.Stderr
	_, err := cmd.StdinPipe()
	require.NoError(t, err)
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	p := process{cmd, bufio.NewScanner(out)}
	t.Cleanup(p.kill)
	p.awaitWrite(t)
	return p
}

func (p process) awaitWrite(t *testing.T) {
	defer time.AfterFunc(time.Minute, func() { _ = p.Process.Kill() }).Stop()
	p.lines.Scan()
	require.Equal(t, "written", p.lines.Text())
}

func (p process) kill() {
	_ = p.Process.Kill()
	_ = p.Wait()
}

func newFolder(t *testing.T) string { return filepath.Join(t.TempDir(), "ledgers") }

func open(t *testing.T, folder string) *Ledger {
	l, err := Open(folder, "limit", func() {})
	require.NoError(t, err)
	t.Cleanup(l.Close)
	return l
}

// ids gives foreignID for a stranger.
func ids(l *Ledger) (all []int64) {
	for _, n := range l.Read() {
		if n.Stranger {
			n.ID = foreignID
		}
		all = append(all, n.ID)
	}
	return all
}

// settled is ids, once the ledger must look at every seat's lock again.
func settled(l *Ledger) []int64 {
	time.Sleep(2 * recheck)
	return ids(l)
}

func TestNeighboursSeeEachOther(t *testing.T) {
	folder := newFolder(t)
	start(t, folder, "limit", 1)
	start(t, folder, "another", 2)
	l := open(t, folder)
	require.Equal(t, []int64{1}, ids(l))
	start(t, folder, "limit", 3)
	require.Equal(t, []int64{1, 3}, ids(l))

	second, want := open(t, folder), distinct() // as a second copy of ortshim would
	before := Now()
	require.NoError(t, second.Write(want))
	got := l.Read()[2]
	require.GreaterOrEqual(t, got.Written, before)
	want.Written = got.Written
	require.Equal(t, want, got.Entry)
	require.Equal(t, []int64{1, 0, 3}, ids(second))

	for path, mode := range map[string]os.FileMode{folder: 0o700, l.path: 0o600, l.bellOf(l.seat): 0o600} {
		info, err := os.Stat(path)
		require.NoError(t, err)
		require.Equal(t, mode, info.Mode().Perm(), path)
	}
}

func TestAKilledNeighboursSeatIsFree(t *testing.T) {
	folder := newFolder(t)
	l, first, second := open(t, folder), start(t, folder, "limit", 1), start(t, folder, "limit", 2)
	require.Equal(t, []int64{1, 2}, ids(l))
	first.kill()
	require.Equal(t, []int64{2}, settled(l))
	l.Ring(1)
	start(t, folder, "limit", 3)
	require.Equal(t, []int64{3, 2}, ids(l))
	second.kill()
	require.Equal(t, []int64{0, 3}, ids(open(t, folder)))
}

func TestAReusedSeatNeverShowsTheOldEntry(t *testing.T) {
	for name, tc := range map[string]struct {
		reuse func(t *testing.T, l *Ledger, folder string)
		want  []int64
	}{
		"by one that has written":    {func(t *testing.T, _ *Ledger, folder string) { start(t, folder, "limit", 2) }, []int64{2}},
		"by one that has yet to":     {func(t *testing.T, _ *Ledger, folder string) { open(t, folder) }, []int64{0}},
		"by another version":         {func(t *testing.T, _ *Ledger, folder string) { start(t, folder, "limit", foreignID) }, []int64{foreignID}},
		"by one that has yet to sit": {func(t *testing.T, l *Ledger, _ string) { require.NoError(t, lock(l.fd, claimLocks+1)) }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			folder := newFolder(t)
			l, old := open(t, folder), start(t, folder, "limit", 1)
			require.Equal(t, []int64{1}, ids(l))
			old.kill()
			tc.reuse(t, l, folder)
			require.Equal(t, tc.want, settled(l))
		})
	}
}

func TestAStoppedNeighbourGoesSilentAndKeepsItsEntry(t *testing.T) {
	folder := newFolder(t)
	l, p := open(t, folder), start(t, folder, "limit", 1)
	require.NoError(t, p.Process.Signal(syscall.SIGSTOP))
	_, err := syscall.Wait4(p.Process.Pid, nil, syscall.WUNTRACED, nil)
	require.NoError(t, err)
	for range 70_000 { // more than its pipe holds
		l.Ring(1)
	}
	require.Eventually(t, func() bool { return l.Read()[0].Silent }, time.Minute, 10*time.Millisecond)
	require.Greater(t, Now()-l.Read()[0].Written, int64(2*Beat), "one missed beat is no silence")
	require.Equal(t, []int64{1}, ids(l))

	require.NoError(t, p.Process.Signal(syscall.SIGCONT))
	p.awaitWrite(t)
	require.Positive(t, l.Read()[0].Activity, "it has heard the bell")
	require.Eventually(t, func() bool { l.Ring(1); return !l.Read()[0].Silent }, time.Minute, 10*time.Millisecond)
}

func TestADamagedLedger(t *testing.T) {
	other := otherVersion()
	for name, content := range map[string][]byte{
		"emptied":         nil,
		"cut in a record": make([]byte, seatSize+100),
		"garbage":         bytes.Repeat([]byte("\xff garbage"), 10_000),
		"another version": bytes.Repeat(other[:], 8),
	} {
		t.Run(name, func(t *testing.T) {
			folder := newFolder(t)
			l, p := open(t, folder), start(t, folder, "limit", 1)
			require.Equal(t, []int64{1}, ids(l))
			require.NoError(t, l.file.Truncate(0)) // closing another descriptor would drop the seat
			_, err := l.file.WriteAt(content, 0)
			require.NoError(t, err)
			require.Equal(t, []int64{1}, settled(l), "the last entry holds, and empty seats stay so")
			newcomer := open(t, folder)
			require.Equal(t, []int64{foreignID, foreignID}, ids(newcomer))

			require.NoError(t, l.Write(Entry{ID: 2}))
			l.Ring(1)
			p.awaitWrite(t)
			require.Equal(t, []int64{2, 1}, ids(newcomer), "writing mends it")
		})

		t.Run(name+", and abandoned", func(t *testing.T) {
			folder := newFolder(t)
			require.NoError(t, os.Mkdir(folder, 0o700))
			require.NoError(t, os.WriteFile(folder+"/limit", content, 0o600))
			require.NoError(t, os.WriteFile(folder+"/limit.0", content, 0o600))
			l := open(t, folder)
			require.Empty(t, l.Read())
			start(t, folder, "limit", 1)
			require.Equal(t, []int64{1}, ids(l))
		})
	}
}

func TestWhatIsNotIntact(t *testing.T) {
	for name, harm := range map[string]func(l *Ledger) error{
		"file deleted":   func(l *Ledger) error { return os.Remove(l.path) },
		"pipe deleted":   func(l *Ledger) error { return os.Remove(l.bellOf(l.seat)) },
		"folder deleted": func(l *Ledger) error { return os.RemoveAll(filepath.Dir(l.path)) },
		"file replaced": func(l *Ledger) error {
			_ = os.WriteFile(l.path+"-new", nil, 0o600)
			return os.Rename(l.path+"-new", l.path)
		},
	} {
		t.Run(name, func(t *testing.T) {
			folder := newFolder(t)
			l := open(t, folder)
			require.True(t, l.Intact())
			require.NoError(t, harm(l))
			require.False(t, l.Intact())
			start(t, folder, "limit", 1)
			require.False(t, l.Intact())
			l.Close()
			l = open(t, folder)
			require.True(t, l.Intact())
			require.Equal(t, []int64{1}, ids(l))
		})
	}
}

func TestASeatWhoseLocksWereDropped(t *testing.T) {
	folder := newFolder(t)
	l := open(t, folder)
	open(t, folder).Close() // as a second copy of ortshim would
	require.True(t, l.Intact())
	start(t, folder, "limit", 1)
	require.Equal(t, []int64{1}, ids(l), "it has been taken again")

	open(t, folder).Close()
	start(t, folder, "limit", 2)
	require.False(t, l.Intact(), "a newcomer was quicker")
}

func TestOpenRefuses(t *testing.T) {
	const notPrivate = "only this user can reach"
	for name, tc := range map[string]struct {
		harm func(folder, elsewhere string) error
		want string
	}{
		"a folder that the group can read": {func(folder, _ string) error { return os.Chmod(folder, 0o750) }, notPrivate},
		"a folder that others can write":   {func(folder, _ string) error { return os.Chmod(folder, 0o702) }, notPrivate},
		"a link to a private folder": {func(folder, elsewhere string) error {
			_ = os.Rename(folder, elsewhere)
			return os.Symlink(elsewhere, folder)
		}, notPrivate},
		"a file for a folder": {func(folder, _ string) error {
			_ = os.Remove(folder)
			return os.WriteFile(folder, nil, 0o600)
		}, notPrivate},
		"a missing parent":      {func(folder, _ string) error { return os.RemoveAll(filepath.Dir(folder)) }, "no such file"},
		"a link for a ledger":   {func(folder, elsewhere string) error { return os.Symlink(elsewhere, folder+"/limit") }, "symbolic links"},
		"a folder for a ledger": {func(folder, _ string) error { return os.Mkdir(folder+"/limit", 0o700) }, "is a directory"},
		"a pipe for a ledger":   {func(folder, _ string) error { return syscall.Mkfifo(folder+"/limit", 0o600) }, "take a seat"},
	} {
		t.Run(name, func(t *testing.T) {
			folder, elsewhere := newFolder(t), newFolder(t)
			require.NoError(t, os.Mkdir(folder, 0o700))
			require.NoError(t, tc.harm(folder, elsewhere))
			_, err := Open(folder, "limit", func() {})
			require.ErrorContains(t, err, tc.want)
			require.NoFileExists(t, elsewhere+"/limit")
		})
	}
}

func TestTheSweepRemovesOnlyWhatIsOldAndUnused(t *testing.T) {
	folder, long := newFolder(t), time.Now().Add(-time.Hour)
	start(t, folder, "old", 1).kill()
	start(t, folder, "old-but-held", 2)
	start(t, folder, "recent", 3).kill()
	for _, name := range []string{"old", "old.0", "old-but-held", "old-but-held.0", "recent.0"} {
		require.NoError(t, os.Chtimes(filepath.Join(folder, name), long, long))
	}
	l := open(t, folder)
	entries, err := os.ReadDir(folder)
	require.NoError(t, err)
	var left []string
	for _, entry := range entries {
		left = append(left, entry.Name())
	}
	require.Equal(t, []string{"limit", "limit.0", "old-but-held", "old-but-held.0", "recent", "recent.0"}, left)

	require.NoError(t, os.Chtimes(l.path, long, long))
	require.Equal(t, []int64{0}, ids(open(t, folder)), "a second sweep would have dropped the first seat")
}
