//go:build !linux

package main

import "errors"

func become(string, []string) error { return errors.ErrUnsupported }
