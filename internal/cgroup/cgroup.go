// Package cgroup tells how much memory the process's control groups leave it.
package cgroup

import (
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
	reclaimable  []string // page cache, which the kernel drops before it kills
}

var (
	v1 = layout{"memory.limit_in_bytes", "memory.usage_in_bytes", []string{"total_active_file", "total_inactive_file"}}
	v2 = layout{"memory.max", "memory.current", []string{"active_file", "inactive_file"}}
)

// A Group is a memory cgroup that holds the process and has a limit.
type Group struct {
	Dir    string
	layout layout
}

// Read returns the group's limit, and how much of it is in use and cannot be
// reclaimed. It reports false if the group has gone or has no limit now.
func (g Group) Read() (limit, used uint64, ok bool) {
	limit, ok = g.number(g.layout.limit)
	// For none, version 2 says "max" and version 1 a number near the largest.
	if !ok || limit > math.MaxInt64/2 {
		return 0, 0, false
	}
	used, _ = g.number(g.layout.usage)
	stat, _ := os.ReadFile(filepath.Join(g.Dir, "memory.stat"))
	for line := range strings.Lines(string(stat)) {
		if key, value, _ := strings.Cut(line, " "); slices.Contains(g.layout.reclaimable, key) {
			cache, _ := strconv.ParseUint(strings.TrimSpace(value), 10, 64)
			used -= min(used, cache)
		}
	}
	return limit, used, true
}

func (g Group) number(file string) (uint64, bool) {
	text, _ := os.ReadFile(filepath.Join(g.Dir, file))
	n, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64)
	return n, err == nil
}

// Share returns how many bytes one user of the groups may hold in all, given
// that it holds own now: the least that any group leaves once its other users
// are counted, and a tenth of it is kept for them to grow. It is never zero.
func Share(groups []Group, own uint64) uint64 {
	share := uint64(math.MaxInt64)
	for _, g := range groups {
		if limit, used, ok := g.Read(); ok {
			taken := used - min(used, own) + limit/10
			share = min(share, limit-min(limit, taken))
		}
	}
	return max(share, 1)
}
