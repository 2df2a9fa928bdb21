package main

import (
	_ "embed"
	"errors"
	"hash"
	"time"

	"github.com/ortshim/go-ortshim/internal/tool/testenv/cclient"
)

//go:embed testdata/vtable.c
var vtableSource string

// loadVtable returns a runner whose "case" is a number of blocks for each
// thread to allocate and free.
func loadVtable(j job) (runner, error) {
	client, err := cclient.Load(vtableSource, "-ldl")
	if err != nil {
		return nil, err
	}
	var model uintptr
	if j.Memory != "ortshim" {
		model = cclient.String(j.Model)
	}
	if client.Call("find", cclient.String(j.Library), model) == 0 {
		return nil, errors.New("found no allocator to call")
	}
	return func(_, pairs int, _ hash.Hash) (time.Duration, error) {
		return time.Duration(client.Call("run", uintptr(j.Threads), uintptr(j.Live), uintptr(pairs))), nil
	}, nil
}
