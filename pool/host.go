package pool

import (
	"sync"

	"github.com/ortshim/go-ortshim/internal/sys/fork"
	"github.com/ortshim/go-ortshim/pool/internal/door"
	"github.com/ortshim/go-ortshim/provider/host"
)

// Host returns the process's pool of host memory, which ORT's sessions and
// host tensors share. A forked child has its parent's, with its blocks.
func Host() (*Pool, error) { return hostPool() }

var (
	hostPlace = fork.NewMap[Door, door.Place]("host pool")
	// The heap points to its provider, so that has the same address in every runtime.
	hostProvider host.Provider
)

var hostPool = sync.OnceValues(func() (*Pool, error) {
	hostProvider = *host.New()
	for way, place := range hostPlace.All() {
		p := &Pool{provider: &hostProvider, pager: &recorder{Pager: &hostProvider}, door: way}
		p.gate = door.Inherit(place, p.ask)
		return p, nil
	}
	p, err := New(&hostProvider)
	if err == nil {
		hostPlace.Store(p.door, p.gate.Place())
	}
	return p, err
})
