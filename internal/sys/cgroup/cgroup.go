// Package cgroup tells how much memory the process's control groups leave it.
package cgroup

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A layout names the files and statistics of one version of cgroups.
type layout struct {
	limit, usage string
	reclaimable  []string // caches, which the kernel drops before it kills
}

var (
	v1 = layout{"memory.limit_in_bytes", "memory.usage_in_bytes", []string{"total_active_file", "total_inactive_file"}}
	v2 = layout{"memory.max", "memory.current", []string{"active_file", "inactive_file", "slab_reclaimable"}}
)

// A Group is a memory cgroup that holds the process and has a limit.
type Group struct {
	Dir    string
	layout layout
}

var errNoLimit = errors.New("the group has no limit")

// read returns the group's limit, and how much of it is in use and cannot be
// reclaimed.
func (g Group) read() (limit, used uint64, err error) {
	var texts [3]string
	for i, file := range []string{g.layout.limit, g.layout.usage, "memory.stat"} {
		text, err := os.ReadFile(filepath.Join(g.Dir, file))
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // a sandbox may show only the limit
			return 0, 0, err
		}
		texts[i] = string(text)
	}
	// For none, version 2 says "max" and version 1 a number near the largest.
	if limit = number(texts[0]); limit == 0 || limit > math.MaxInt64/2 {
		return 0, 0, errNoLimit
	}
	used = number(texts[1])
	for line := range strings.Lines(texts[2]) {
		if key, value, _ := strings.Cut(line, " "); slices.Contains(g.layout.reclaimable, key) {
			used -= min(used, number(value))
		}
	}
	return limit, used, nil
}

// number is zero for anything else.
func number(text string) uint64 {
	n, _ := strconv.ParseUint(strings.TrimSpace(text), 10, 64)
	return n
}
