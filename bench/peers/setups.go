package main

import (
	"fmt"
	"os"
	"slices"

	"github.com/ortshim/go-ortshim/internal/sys/dl"
	"github.com/ortshim/go-ortshim/internal/tool/trial"
)

// A peer is a way of setting ORT's memory up.
type peer struct {
	name, memory string
	preload      string // a malloc to use in place of glibc's
	hugetlb      bool
}

const mimalloc = "libmimalloc.so.2"

var peers = []peer{
	{name: "default", memory: "default"},
	{name: "default+hugetlb", memory: "default", hugetlb: true},
	{name: "shared", memory: "shared"},
	{name: "shared+hugetlb", memory: "shared", hugetlb: true},
	{name: "shrink", memory: "shrink"},
	{name: "shrink+hugetlb", memory: "shrink", hugetlb: true},
	{name: "glibc", memory: "none"},
	{name: "mimalloc", memory: "none", preload: mimalloc},
	{name: "jemalloc", memory: "none", preload: "libjemalloc.so.2"},
}

var (
	subject = peer{name: "ortshim", memory: "ortshim"}
	// floor is no peer, but a C program whose allocations are free.
	floor = peer{name: "floor", memory: "floor"}
)

// peersFor returns what a workload is run against, the default first.
func peersFor(w workload, via string) []peer {
	chosen := slices.DeleteFunc(slices.Clone(peers), func(p peer) bool {
		return slices.Contains(clients[via].lacks, p.memory) || w.only != nil && !slices.Contains(w.only, p.name)
	})
	if w.only == nil {
		chosen = append(chosen, floor)
	}
	return chosen
}

// setup returns the process that runs j through an interface, set up as p says.
func (p peer) setup(via string, j job, dir string) (trial.Setup, error) {
	if p == floor {
		via = "c"
	}
	self, err := os.Executable()
	if err != nil {
		return trial.Setup{}, err
	}
	path, err := j.save(dir, p.memory)
	setup := trial.Setup{
		Name: p.name, Seeded: p == floor,
		Command: []string{self, "-root", *root, "-worker", via, path}, Env: []string{"ORT_DISABLE_TELEMETRY=1"},
	}
	if p.hugetlb {
		setup.Env = append(setup.Env, "GLIBC_TUNABLES=glibc.malloc.hugetlb=1")
	}
	if p.preload != "" {
		setup.Env = append(setup.Env, "LD_PRELOAD="+p.preload, "WANT_PRELOAD="+p.preload)
	}
	return setup, err
}

// checkPreload fails if the loader ignored a missing malloc, as it does.
func checkPreload() error {
	name := os.Getenv("WANT_PRELOAD")
	if name == "" {
		return nil
	}
	if _, err := dl.Open(name); err != nil {
		return fmt.Errorf("%w; on Debian, install libmimalloc2.0 and libjemalloc2", err)
	}
	return nil
}
