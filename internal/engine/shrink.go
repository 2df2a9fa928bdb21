package engine

import (
	"strings"
	"sync"

	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/pool"
)

// A run option lists the arenas to shrink after the run, such as "cpu:0;gpu:0". ORT
// fails a run that names a device with no arena, so it must see only those that no
// pool has replaced. That depends on the session, so a way in holds the program's
// list back, and writes ORT's part into the options just before each call of ORT.

// inUse has ORT's part of the list, for the options of each such run in progress.
var inUse = struct {
	sync.Mutex
	freed     sync.Cond
	byOptions map[uintptr]*arenaList
}{byOptions: map[uintptr]*arenaList{}}

type arenaList struct {
	rest   string
	runs   int
	closed bool // to further runs, because one that needs other text is waiting
}

func init() { inUse.freed.L = &inUse.Mutex }

// BeginShrink returns ORT's part of the list in some run options. It waits while
// runs of another session need other text there. A nil session is not served.
func (s *Session) BeginShrink(options uintptr, list string) (rest string) {
	rest, _ = s.divide(list)
	inUse.Lock()
	defer inUse.Unlock()
	for {
		switch l := inUse.byOptions[options]; {
		case l == nil:
			inUse.byOptions[options] = &arenaList{rest: rest, runs: 1}
			return rest
		case l.rest == rest && !l.closed:
			l.runs++
			return rest
		default:
			l.closed = l.closed || l.rest != rest
			inUse.freed.Wait()
		}
	}
}

// EndShrink follows the run, and shrinks the pools. It reports whether ORT turned
// the list down before it began, so that the run should be made again.
func (s *Session) EndShrink(options uintptr, list string, err error) (again bool) {
	inUse.Lock()
	if l := inUse.byOptions[options]; l != nil { // or else this is a forked child
		if l.runs--; l.runs == 0 {
			delete(inUse.byOptions, options)
		}
	}
	inUse.Unlock()
	inUse.freed.Broadcast()

	rest, pools := s.divide(list)
	for _, p := range pools {
		p.Shrink()
	}
	again = err != nil && rest != "" && s.overlooks(list, rest) && strings.Contains(err.Error(), "Did not find an arena")
	if again {
		s.arenaless.Store(true)
	}
	return again
}

func (s *Session) divide(list string) (rest string, pools []*pool.Pool) {
	if s == nil {
		return list, nil
	}
	var left []string
	for item := range strings.SplitSeq(list, ";") {
		named, err := memoryinfo.Parse(strings.Replace(item, "gpu", "cuda", 1))
		switch {
		case err == nil && named == memoryinfo.Host:
			pools = append(pools, Host)
		case err == nil && named == s.Device.Info():
			pools = append(pools, s.Device.Memory)
		case item != "":
			left = append(left, item)
		}
	}
	if rest = strings.Join(left, ";"); s.arenaless.Load() && s.overlooks(list, rest) {
		rest = ""
	}
	return rest, pools
}

// overlooks reports whether ORT, with its arenas in place, would let the rest of a
// list name one that is missing. Before 1.32 it does once it has found one, so
// "cpu:0;gpu:0" works for a session with no GPU, though "gpu:0" alone does not.
func (s *Session) overlooks(list, rest string) bool {
	first, _, _ := strings.Cut(rest, ";")
	return s != nil && s.lenient && !strings.HasPrefix(list, first)
}
