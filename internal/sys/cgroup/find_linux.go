package cgroup

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
)

// Find returns the groups that limit the process's memory, innermost first.
// Root is "/" outside tests. What cannot be read counts as no limit.
func Find(root string) []Group {
	memberships, _ := os.ReadFile(filepath.Join(root, "proc/self/cgroup"))
	table, _ := os.ReadFile(filepath.Join(root, "proc/self/mountinfo"))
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
				group := Group{filepath.Join(root, mount.Mountpoint, path), layout}
				if _, _, err := group.read(); err == nil {
					groups = append(groups, group)
				}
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
func layoutOf(controllers string, mount *mountinfo.Info) (layout, bool) {
	if controllers == "" {
		return v2, mount.FSType == "cgroup2"
	}
	return v1, mount.FSType == "cgroup" && hasMemory(mount.VFSOptions) && hasMemory(controllers)
}

func hasMemory(list string) bool { return slices.Contains(strings.Split(list, ","), "memory") }
