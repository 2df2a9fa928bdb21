// Package seeded makes a package's property tests repeatable, when imported.
// $RAPID_SEED or the flag -rapid.seed chooses other cases.
package seeded

import (
	"cmp"
	"flag"
	"os"

	_ "pgregory.net/rapid" // defines the flag
)

func init() { _ = flag.Set("rapid.seed", cmp.Or(os.Getenv("RAPID_SEED"), "1")) }
