// Package feed makes inputs for any model, from what a user gives on a command
// line and from guesses that real models accept.
//
// Invariant: the same Spec and ports give the same bytes, in any process.
package feed

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ortshim/go-ortshim/ortshim"
)

// A Spec says what is known of a model's inputs, by name. The name "" stands for
// the first input.
type Spec struct {
	Shapes map[string][]int
	// Values holds the path of a .npy file, one value for every element, or a
	// list of them with commas. Text for strings is never split.
	Values map[string]string
	Seed   uint64
}

// Parse reads arguments such as "image=1x3x64x64" for shapes, and "sr=16000" or
// "image=cat.npy" for values.
func Parse(shapes, values []string) (spec Spec, err error) {
	if spec.Shapes, err = parseEach("--shape", shapes, ParseShape); err != nil {
		return Spec{}, err
	}
	spec.Values, err = parseEach("--input", values, func(text string) (string, error) { return text, nil })
	return spec, err
}

func parseEach[T any](flag string, args []string, parse func(string) (T, error)) (map[string]T, error) {
	parsed := map[string]T{}
	for _, arg := range args {
		name, text, named := strings.Cut(arg, "=")
		if !named {
			name, text = "", arg
		}
		if _, repeated := parsed[name]; repeated {
			return nil, fmt.Errorf("%s %q: that input has one already", flag, arg)
		}
		var err error
		if parsed[name], err = parse(text); err != nil {
			return nil, fmt.Errorf("%s %q: %w", flag, arg, err)
		}
	}
	return parsed, nil
}

// ParseShape reads lengths with x or commas between them. No text is a scalar's.
func ParseShape(text string) ([]int, error) {
	shape := []int{}
	if text == "" {
		return shape, nil
	}
	for field := range strings.SplitSeq(strings.NewReplacer("X", "x", "×", "x", ",", "x").Replace(text), "x") {
		n, err := strconv.Atoi(strings.TrimSpace(field))
		if err != nil || n < 0 {
			return nil, fmt.Errorf("%q is not a length; want a shape such as 1x3x64x64", field)
		}
		shape = append(shape, n)
	}
	return shape, nil
}

// byPort returns given with "" replaced by the first port's name.
func byPort[T any](given map[string]T, ports []ortshim.Port) (map[string]T, error) {
	names := make([]string, len(ports))
	for i, p := range ports {
		names[i] = p.Name
	}
	resolved := map[string]T{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		value := given[name]
		if name == "" && len(names) > 0 {
			name = names[0]
		}
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("%w: the model has no input %q, only %q", ortshim.ErrName, name, names)
		}
		if _, repeated := resolved[name]; repeated {
			return nil, fmt.Errorf("input %q is given both with and without its name", name)
		}
		resolved[name] = value
	}
	return resolved, nil
}
