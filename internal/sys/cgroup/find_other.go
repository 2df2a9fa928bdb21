//go:build !linux

package cgroup

// Find returns nothing: only Linux has control groups.
func Find(string) []Group { return nil }
