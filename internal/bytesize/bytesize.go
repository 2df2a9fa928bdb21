// Package bytesize reads and writes sizes for people.
package bytesize

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/dustin/go-humanize"
)

const examples = "write it like 2GiB, 1.5 GB or 1048576"

var numberAndUnit = regexp.MustCompile(`^(\d+(?:\.\d+)?|\.\d+)\s*([A-Za-z]*)$`)

// Parse reads a size such as "2GiB", "1.5 gb", "512M" or "1048576".
//
// Case and surrounding space do not matter. As in Kubernetes, a unit with an i
// is binary (Mi and MiB are 1<<20) and one without is decimal (M and MB are
// 1e6). The result is rounded down to whole bytes.
func Parse(text string) (int64, error) {
	size := strings.TrimSpace(text)
	match := numberAndUnit.FindStringSubmatch(size)
	switch {
	case strings.HasPrefix(size, "-"):
		return 0, fmt.Errorf("size %q is negative", text)
	case strings.Contains(size, ","):
		return 0, fmt.Errorf("size %q is ambiguous: a comma may mark decimals or thousands; %s", text, examples)
	case match == nil:
		return 0, fmt.Errorf("size %q is not a number with an optional unit; %s", text, examples)
	}

	number, unit := match[1], match[2]
	if strings.Contains(number, ".") && (unit == "" || strings.EqualFold(unit, "B")) {
		return 0, fmt.Errorf("size %q counts a fraction of a byte; %s", text, examples)
	}
	bytes, err := humanize.ParseBigBytes(number + unit)
	switch {
	case err != nil:
		return 0, fmt.Errorf("size %q has unknown unit %q; %s", text, unit, examples)
	case !bytes.IsInt64():
		return 0, fmt.Errorf("size %q is too large: it must be below 8 EiB", text)
	}
	return bytes.Int64(), nil
}

// Format writes a size in binary units to about three digits, as in "1.50 GiB".
func Format(bytes uint64) string {
	if bytes < humanize.KiByte {
		return fmt.Sprintf("%d B", bytes) // humanize would write "10.0 B"
	}
	return humanize.IBytesN(bytes, 3)
}
