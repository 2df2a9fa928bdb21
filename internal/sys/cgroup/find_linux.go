package cgroup

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/moby/sys/mountinfo"
)

// Groups returns the memory cgroups that hold the process now, innermost first,
// whether or not they have limits. It leaves out those that it cannot see.
func (f *Finder) Groups() []Group {
	memberships, err := os.ReadFile(filepath.Join(f.Root, "/proc/self/cgroup"))
	if err != nil || bytes.Equal(memberships, f.memberships) {
		return f.groups
	}
	if table, err := os.ReadFile(filepath.Join(f.Root, "/proc/self/mountinfo")); err == nil {
		f.memberships, f.groups = memberships, find(f.Root, memberships, table)
	}
	return f.groups
}

func find(root string, memberships, table []byte) []Group {
	mounts, _ := mountinfo.GetMountsFromReader(bytes.NewReader(table), mountinfo.FSTypeFilter("cgroup", "cgroup2"))

	var groups []Group
	for line := range strings.Lines(string(memberships)) {
		_, line, _ = strings.Cut(strings.TrimSuffix(line, "\n"), ":") // ID:CONTROLLERS:PATH
		controllers, member, _ := strings.Cut(line, ":")
		for _, mount := range mounts {
			layout, ok := layoutOf(controllers, mount)
			// A container's mount shows only its own part of the hierarchy.
			path, err := filepath.Rel(mount.Root, member)
			if !ok || err != nil || !filepath.IsLocal(path) {
				continue
			}
			for ; ; path = filepath.Dir(path) {
				dir := filepath.Join(root, mount.Mountpoint, path)
				_, err := os.Stat(filepath.Join(dir, "release_agent")) // which only version 1's true root has
				groups = append(groups, Group{dir, layout, layout == v1 && path == "." && err != nil})
				if path == "." {
					break
				}
			}
		}
	}
	return groups
}

// layoutOf reports whether mount shows the memory controller of a hierarchy with
// these controllers, and how. Version 2's lists none.
func layoutOf(controllers string, mount *mountinfo.Info) (*layout, bool) {
	if controllers == "" {
		return v2, mount.FSType == "cgroup2"
	}
	return v1, mount.FSType == "cgroup" && hasMemory(mount.VFSOptions) && hasMemory(controllers)
}

func hasMemory(list string) bool { return slices.Contains(strings.Split(list, ","), "memory") }

// ID tells the group from every other that the machine has had since it started.
// It is the same wherever the group is mounted.
func (g Group) ID() (string, error) {
	var stat syscall.Stat_t
	err := syscall.Stat(g.Dir, &stat)
	return fmt.Sprintf("%d-%d", stat.Dev, stat.Ino), err
}
