//go:build !linux

package main

import (
	"errors"
	"io/fs"
)

func become(string, []string) error { return errors.ErrUnsupported }

func ownsProcess(fs.FileInfo) bool { return true }
