package feed

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/x448/float16"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/tensor"
)

func isFloat(t dtype.Type) bool {
	return t == dtype.Float32 || t == dtype.Float64 || t == dtype.Float16 || t == dtype.BFloat16
}

// generate returns a value of any type that a model is likely to accept.
func generate(p ortshim.Port, shape []int, random *rand.Rand) (*tensor.Tensor, error) {
	switch p.Type {
	case dtype.Sequence:
		p.Type = p.Item
		item, err := generate(p, shape, random)
		if err != nil {
			return nil, err
		}
		defer item.Close()
		return tensor.NewSequence(item, item)
	case dtype.Map:
		keys, errKeys := generate(ortshim.Port{Type: p.Key}, []int{1}, random)
		values, errValues := generate(ortshim.Port{Type: p.Value}, []int{1}, random)
		defer tensor.Set{"keys": keys, "values": values}.Close()
		if err := errors.Join(errKeys, errValues); err != nil {
			return nil, err
		}
		return tensor.NewMap(keys, values)
	case dtype.String:
		words := []string{"ant", "bee", "cat", "dog"}
		return newStrings(shape, func() string { return words[random.IntN(len(words))] })
	}
	t, err := tensor.CPU.Zeros(p.Type, shape...)
	if err != nil {
		return nil, err
	}
	next := guessValues(p, shape, random)
	if _, err := store(t, next, func(i int) int64 { return int64(next(i)) }); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

// guessValues returns a function that gives each element in turn.
func guessValues(p ortshim.Port, shape []int, random *rand.Rand) func(i int) float64 {
	constant := func(value float64) func(int) float64 { return func(int) float64 { return value } }
	switch {
	case mentions(p.Name, "mask"):
		return constant(1)
	case strings.EqualFold(p.Name, "sr"), mentions(p.Name, "sample_rate", "sampling_rate"):
		return constant(16000)
	case isFloat(p.Type):
		return func(int) float64 { return random.Float64() }
	case p.Type == dtype.Bool, mentions(p.Name, "type", "segment"):
		return constant(0)
	case len(shape) == 0:
		return constant(1)
	case mentions(p.Name, "position"):
		return func(i int) float64 { return float64(i % shape[len(shape)-1]) }
	case p.Type == dtype.Uint8:
		return func(int) float64 { return float64(random.IntN(256)) }
	}
	return func(int) float64 { return float64(1 + random.IntN(31)) } // in the smallest vocabulary
}

// fromText returns a tensor of the values in text, as [Spec.Values] describes.
func fromText(p ortshim.Port, shape []int, text string) (*tensor.Tensor, error) {
	if p.Type == dtype.String {
		return newStrings(shape, func() string { return text })
	}
	fields := strings.Split(text, ",")
	reals, integers := make([]float64, len(fields)), make([]int64, len(fields))
	for i, field := range fields {
		var err error
		if reals[i], integers[i], err = parseElement(p.Type, strings.TrimSpace(field)); err != nil {
			return nil, fmt.Errorf("%q is neither a .npy file nor of type %s", field, p.Type)
		}
	}
	t, err := tensor.CPU.Zeros(p.Type, shape...)
	if err != nil {
		return nil, err
	}
	n := len(fields)
	stored, err := store(t, func(i int) float64 { return reals[i%n] }, func(i int) int64 { return integers[i%n] })
	switch {
	case err == nil && !stored:
		err = fmt.Errorf("%w: %s cannot be given as text", tensor.ErrType, p.Type)
	case n != 1 && n != t.Len():
		err = fmt.Errorf("%w: %d values do not fill %v", tensor.ErrShape, n, shape)
	}
	if err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

// parseElement sets the first result for a float, and otherwise the second.
func parseElement(typ dtype.Type, text string) (float64, int64, error) {
	switch typ {
	case dtype.Bool:
		truth, err := strconv.ParseBool(text)
		if truth {
			return 0, 1, nil
		}
		return 0, 0, err
	case dtype.Int8, dtype.Int16, dtype.Int32, dtype.Int64:
		n, err := strconv.ParseInt(text, 10, typ.Bits())
		return 0, n, err
	case dtype.Uint8, dtype.Uint16, dtype.Uint32, dtype.Uint64:
		n, err := strconv.ParseUint(text, 10, typ.Bits())
		return 0, int64(n), err
	}
	x, err := strconv.ParseFloat(text, max(typ.Bits(), 32))
	if typ == dtype.Float16 && !math.IsInf(x, 0) && float16.Fromfloat32(float32(x)).IsInf(0) {
		err = strconv.ErrRange
	}
	return x, 0, err
}

// store sets the elements of t from one of two functions, and reports whether
// its type is one that it can set.
func store(t *tensor.Tensor, float func(int) float64, integer func(int) int64) (bool, error) {
	switch t.Type() {
	case dtype.Float32:
		return set(t, func(i int) float32 { return float32(float(i)) })
	case dtype.Float64:
		return set(t, float)
	case dtype.Float16:
		return set(t, func(i int) dtype.F16 { return float16.Fromfloat32(float32(float(i))) })
	case dtype.BFloat16:
		return set(t, func(i int) dtype.BF16 { return dtype.NewBF16(float32(float(i))) })
	case dtype.Bool, dtype.Int8, dtype.Int16, dtype.Int32, dtype.Int64, dtype.Uint8, dtype.Uint16, dtype.Uint32, dtype.Uint64:
		bytes, err := t.Bytes()
		for i, width := 0, t.Type().Bytes(1); i*width < len(bytes); i++ {
			var word [8]byte
			binary.LittleEndian.PutUint64(word[:], uint64(integer(i)))
			copy(bytes[i*width:], word[:width])
		}
		return true, err
	}
	return false, nil
}

func set[T dtype.Element](t *tensor.Tensor, value func(int) T) (bool, error) {
	data, err := tensor.Data[T](t)
	for i := range data {
		data[i] = value(i)
	}
	return true, err
}

// maxStrings keeps a mistyped shape from exhausting the Go heap, which is fatal.
const maxStrings = 1 << 24

func newStrings(shape []int, next func() string) (*tensor.Tensor, error) {
	count, err := tensor.SizeOf(dtype.Uint8, shape...)
	if err != nil || count > maxStrings {
		return nil, fmt.Errorf("%w: %v is more than %d strings", tensor.ErrShape, shape, maxStrings)
	}
	texts := make([]string, count)
	for i := range texts {
		texts[i] = next()
	}
	return tensor.FromStrings(texts, shape...)
}
