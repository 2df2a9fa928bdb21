// Package dl loads shared libraries, and finds those that others have loaded.
package dl

// An Image is a counted reference to a loaded library.
type Image struct {
	Path   string
	handle uintptr
}
