package cgroup

import (
	"path/filepath"
	"slices"

	"github.com/prometheus/procfs"
)

// Find returns the groups that limit the process's memory, innermost first.
// Root is "/" outside tests. What cannot be read counts as no limit.
func Find(root string) []Group {
	proc, err := procfs.NewFS(filepath.Join(root, "proc"))
	if err != nil {
		return nil
	}
	self, err := proc.Self()
	if err != nil {
		return nil
	}
	memberships, _ := self.Cgroups()
	mounts, _ := self.MountInfo()

	var groups []Group
	for _, member := range memberships {
		for _, mount := range mounts {
			layout, ok := layoutOf(member, mount)
			// A container's mount shows only its own part of the hierarchy.
			path, err := filepath.Rel(mount.Root, member.Path)
			if !ok || err != nil || !filepath.IsLocal(path) {
				continue
			}
			for ; ; path = filepath.Dir(path) {
				group := Group{filepath.Join(root, mount.MountPoint, path), layout}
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

// layoutOf reports whether mount shows member's memory controller, and how.
func layoutOf(member procfs.Cgroup, mount *procfs.MountInfo) (layout, bool) {
	if member.HierarchyID == 0 {
		return v2, mount.FSType == "cgroup2"
	}
	_, memory := mount.SuperOptions["memory"]
	return v1, mount.FSType == "cgroup" && memory && slices.Contains(member.Controllers, "memory")
}
