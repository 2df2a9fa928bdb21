// Package foreign tells C code whether ORT's own threads may call Go.
//
// Go keeps a thread that it did not start waiting until every init function has
// returned. One of those may be running a model, and so waiting for that thread.
package foreign

// #cgo CFLAGS: -I${SRCDIR}/../fork
// #cgo windows LDFLAGS: -lpthread
// #include "foreign.h"
import "C"

import _ "github.com/ortshim/go-ortshim/internal/sys/fork" // for foreign.c

func init() { C.ortshim_foreign_watch() }

//export ortshim_foreign_knock
func ortshim_foreign_knock() {}
