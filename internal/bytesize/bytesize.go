// Package bytesize reads and writes sizes for people.
//
// The usual library for this would bring math/big and regexp into libortshim.so,
// and so into every process that uses it.
package bytesize

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
)

const (
	examples = "write it like 2GiB, 1.5 GB or 1048576"
	digits   = "0123456789"
	prefixes = "KMGTPE"
)

// None is what [ParseLimit] returns for no limit.
const None = math.MaxInt64

// ParseLimit is [Parse], but also reads "none". It refuses zero, which could mean that
// or its opposite.
func ParseLimit(text string) (int64, error) {
	if strings.EqualFold(strings.TrimSpace(text), "none") {
		return None, nil
	}
	limit, err := Parse(text)
	if err == nil && limit == 0 {
		err = fmt.Errorf("a limit of %q would refuse everything; write none for no limit", text)
	}
	return limit, err
}

// Parse reads a size such as "2GiB", "1.5 gb", "512M", "2e9" or "1048576".
//
// Case and surrounding space do not matter. As in Kubernetes, a unit with an i
// is binary (Mi and MiB are 1<<20) and one without is decimal (M and MB are
// 1e6). The result is rounded down to whole bytes.
func Parse(text string) (int64, error) {
	size := strings.TrimSpace(text)
	rest := strings.TrimLeft(size, digits+".")
	number, unit := strings.TrimSuffix(size, rest), strings.TrimSpace(rest)
	whole, fraction, hasPoint := strings.Cut(number, ".")
	scale := scaleOf(unit)
	if power, ok := powerOf(rest); ok {
		scale, unit = power, ""
	}
	switch {
	case strings.HasPrefix(size, "-"):
		return 0, fmt.Errorf("size %q is negative", text)
	case strings.Contains(size, ","):
		return 0, fmt.Errorf("size %q is ambiguous: a comma may mark decimals or thousands; %s", text, examples)
	case number == "", hasPoint && fraction == "", strings.Contains(fraction, "."), strings.ContainsAny(unit, digits):
		return 0, fmt.Errorf("size %q is not a number with an optional unit; %s", text, examples)
	case scale == 0:
		return 0, fmt.Errorf("size %q has unknown unit %q; %s", text, unit, examples)
	case scale == 1 && hasPoint:
		return 0, fmt.Errorf("size %q counts a fraction of a byte; %s", text, examples)
	}

	var part uint64 // the fraction's bytes, which floating point would get wrong
	for i := len(fraction) - 1; i >= 0; i-- {
		part = (uint64(fraction[i]-'0')*scale + part) / 10
	}
	units, err := strconv.ParseUint(cmp.Or(whole, "0"), 10, 64)
	if err != nil || units > (math.MaxInt64-part)/scale {
		return 0, fmt.Errorf("size %q is too large: it must be below 8 EiB", text)
	}
	return int64(units*scale + part), nil
}

// powerOf reads the end of a number such as 2e9 or 1.5E+09.
func powerOf(text string) (power uint64, ok bool) {
	rest, ok := strings.CutPrefix(strings.ToLower(text), "e")
	exponent, err := strconv.ParseUint(strings.TrimPrefix(rest, "+"), 10, 64)
	if !ok || err != nil || exponent > 18 {
		return 0, false
	}
	return uint64(math.Pow10(int(exponent))), true
}

// scaleOf returns the bytes in a unit, or zero if it is not one.
func scaleOf(unit string) uint64 {
	unit = strings.TrimSuffix(strings.ToUpper(unit), "B")
	if unit == "" {
		return 1
	}
	decimal, binary := uint64(1), uint64(1)
	for _, prefix := range prefixes {
		decimal, binary = decimal*1000, binary*1024
		switch unit {
		case string(prefix):
			return decimal
		case string(prefix) + "I":
			return binary
		}
	}
	return 0
}

// Format writes a size in binary units to about three digits, as in "1.50 GiB".
func Format(bytes uint64) string {
	if bytes < 1024 {
		return fmt.Sprintf("%d B", bytes)
	}
	value, prefix := float64(bytes)/1024, 0
	for ; value >= 1024; prefix++ {
		value /= 1024
	}
	decimals := 0
	switch {
	case value < 9.995:
		decimals = 2
	case value < 99.95:
		decimals = 1
	}
	return fmt.Sprintf("%.*f %ciB", decimals, value, prefixes[prefix])
}
