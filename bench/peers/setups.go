package main

import (
	"fmt"
	"os"
	"slices"

	"github.com/ortshim/go-ortshim/internal/dl"
	"github.com/ortshim/go-ortshim/internal/trial"
)

// A peer is a way of setting ORT's memory up.
type peer struct {
	name, memory string
	preload      string // a malloc to use in place of glibc's
	hugetlb      bool
}

var peers = []peer{
	{name: "default", memory: "default"},
	{name: "default+hugetlb", memory: "default", hugetlb: true},
	{name: "shared", memory: "shared"},
	{name: "shared+hugetlb", memory: "shared", hugetlb: true},
	{name: "shrink", memory: "shrink"},
	{name: "shrink+hugetlb", memory: "shrink", hugetlb: true},
	{name: "glibc", memory: "none"},
	{name: "mimalloc", memory: "none", preload: "libmimalloc.so.2"},
	{name: "jemalloc", memory: "none", preload: "libjemalloc.so.2"},
}

// peersFor returns the peers that a workload is run against.
func peersFor(w workload) []peer {
	return slices.DeleteFunc(slices.Clone(peers), func(p peer) bool {
		if w.Vtable {
			return p.name != "default"
		}
		return w.arenasOnly && p.name != "default" && p.name != "shared+hugetlb"
	})
}

// setup returns the process that runs j through a worker, set up as p says.
func (p peer) setup(worker []string, j job, dir string) (trial.Setup, error) {
	path, err := j.save(dir, p.memory)
	setup := trial.Setup{Name: p.name, Command: append(slices.Clone(worker), path), Env: []string{"ORT_DISABLE_TELEMETRY=1"}}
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
