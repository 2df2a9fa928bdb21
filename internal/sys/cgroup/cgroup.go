// Package cgroup reads the memory limits of the process's control groups.
package cgroup

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// A layout names the files and statistics of one version of cgroups.
type layout struct {
	limits        []string
	usage         string
	caches        []string // which the kernel drops before it kills
	mapped, shmem string
}

var (
	v1 = &layout{
		[]string{"memory.limit_in_bytes"}, "memory.usage_in_bytes",
		[]string{"total_active_file", "total_inactive_file"}, "total_mapped_file", "total_shmem",
	}
	// Above memory.high the kernel does not kill, but work there never ends.
	v2 = &layout{
		[]string{"memory.max", "memory.high"}, "memory.current",
		[]string{"active_file", "inactive_file", "slab_reclaimable"}, "file_mapped", "shmem",
	}
)

// A Group is a memory cgroup that holds the process.
type Group struct {
	Dir    string
	layout *layout
	// heir says that the group's parents are hidden, and that it shows their limits.
	heir bool
}

// Limit returns the group's limit, or zero if it has none. With an error, it is the
// least of those that could be read.
func (g Group) Limit() (_ int64, failure error) {
	// For none, version 2 says "max" and version 1 a number near the largest.
	const none = math.MaxInt64 / 2
	least := int64(none)
	for _, file := range g.layout.limits {
		switch limit, err := g.number(file); {
		case err == nil:
			least = min(least, max(limit, 1))
		case !errors.Is(err, fs.ErrNotExist):
			failure = err
		}
	}
	if g.heir {
		if inherited := g.statistics()["hierarchical_memory_limit"]; inherited > 0 {
			least = min(least, inherited)
		}
	}
	return least % none, failure
}

// A Usage says how much of a group's limit is taken.
type Usage struct {
	// Fixed is what the kernel cannot reclaim.
	Fixed int64
	// Mapped is the mapped files, such as weights and code. The kernel can reclaim
	// them, but then each run reads them from the disk again.
	Mapped int64
}

// Usage returns the group's usage. Where its statistics cannot be read, all of that
// counts as fixed.
func (g Group) Usage() (Usage, error) {
	total, err := g.number(g.layout.usage)
	if err != nil {
		return Usage{}, err
	}
	stats, cached := g.statistics(), int64(0)
	for _, key := range g.layout.caches {
		cached += min(stats[key], total-cached)
	}
	// Shared memory counts as a mapped file, though it is no cache.
	return Usage{total - cached, min(max(stats[g.layout.mapped]-stats[g.layout.shmem], 0), cached)}, nil
}

// Processes returns how many processes the group and those inside it have.
func (g Group) Processes() (count int) {
	_ = filepath.WalkDir(g.Dir, func(path string, _ fs.DirEntry, _ error) error {
		if filepath.Base(path) == "cgroup.procs" {
			text, _ := os.ReadFile(path)
			count += bytes.Count(text, []byte("\n"))
		}
		return nil
	})
	return count
}

func (g Group) number(file string) (int64, error) {
	path := filepath.Join(g.Dir, file)
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	word := strings.TrimSpace(string(text))
	if word == "max" && file != g.layout.usage {
		return math.MaxInt64, nil
	}
	n, err := strconv.ParseUint(word, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%s holds %.40q, which is not a number of bytes", path, word)
	}
	return int64(min(n, 1<<62)), nil
}

// statistics leaves out the lines that it cannot read.
func (g Group) statistics() map[string]int64 {
	text, _ := os.ReadFile(filepath.Join(g.Dir, "memory.stat"))
	stats := map[string]int64{}
	for line := range strings.Lines(string(text)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		if n, err := strconv.ParseUint(value, 10, 63); err == nil {
			stats[key] = int64(n)
		}
	}
	return stats
}

// A Finder follows the process from group to group. It is not safe for concurrent use.
type Finder struct {
	Root string // of the file system; empty outside tests

	memberships []byte
	groups      []Group
}
