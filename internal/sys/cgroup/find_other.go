//go:build !linux

package cgroup

import "errors"

// Groups returns none: only Linux has them.
func (*Finder) Groups() []Group { return nil }

// ID always fails.
func (Group) ID() (string, error) { return "", errors.ErrUnsupported }
