package feed

import (
	"slices"
	"strings"

	"github.com/ortshim/go-ortshim/ortshim"
)

// Lengths for the axes that nobody has fixed.
const (
	side    = 256 // of an image; the strides of common networks divide it
	tokens  = 16
	samples = 576 // of audio; Silero's detector accepts little else at 16 kHz
)

// lengths holds what is known of a model's named axes.
type lengths map[string]int

// learn records the lengths that a shape gives the port's named axes.
func (l lengths) learn(p ortshim.Port, shape []int) {
	for axis, symbol := range p.Symbols {
		if _, known := l[symbol]; !known && symbol != "" && len(shape) == len(p.Shape) {
			l[symbol] = shape[axis]
		}
	}
}

// shape returns a shape for the port that agrees with those learnt so far.
func (l lengths) shape(p ortshim.Port) []int {
	shape := slices.Clone(p.Shape)
	for axis := range shape {
		if n, known := l[p.Symbols[axis]]; shape[axis] < 0 && known {
			shape[axis] = n
		} else if shape[axis] < 0 {
			shape[axis] = l.guess(p, axis)
		}
	}
	l.learn(p, shape)
	return shape
}

func (l lengths) guess(p ortshim.Port, axis int) int {
	symbol, rank := p.Symbols[axis], len(p.Shape)
	switch {
	case mentions(symbol, "batch"):
		return 1
	case mentions(symbol, "total", "+"): // a decoder's mask covers its cache and the new tokens
		return l.find(isPast, 0) + l.find(isSequence, tokens)
	case isPast(symbol):
		return 0
	case isSequence(symbol) && !isFloat(p.Type):
		return tokens
	case mentions(symbol, "height", "width"), rank == 4 && axis >= 2:
		return side
	case mentions(symbol, "channel"), rank == 4 && axis == 1:
		return 3
	case rank == 2 && axis == 1 && isFloat(p.Type) && (symbol == "" || mentions(symbol, "seq", "sample")):
		return samples
	case axis < rank-1 && !isSequence(symbol):
		return 1
	case rank == 1:
		return 4
	}
	return tokens
}

// find returns the greatest length among the matching names, or else otherwise.
func (l lengths) find(matches func(string) bool, otherwise int) int {
	found := -1
	for symbol, n := range l {
		if matches(symbol) && !mentions(symbol, "total", "+") {
			found = max(found, n)
		}
	}
	if found < 0 {
		return otherwise
	}
	return found
}

func isPast(symbol string) bool     { return mentions(symbol, "past") }
func isSequence(symbol string) bool { return mentions(symbol, "seq", "token") && !isPast(symbol) }

func mentions(name string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToLower(name), word) })
}

// shapeFor returns a shape of count elements for the port. Its last free axis
// takes them all.
func shapeFor(p ortshim.Port, count int) []int {
	if len(p.Shape) == 0 {
		return []int{count}
	}
	shape, free := slices.Clone(p.Shape), -1
	for axis, n := range shape {
		if n < 0 {
			shape[axis], free = 1, axis
		}
		count /= max(n, 1)
	}
	if free >= 0 {
		shape[free] = max(count, 1)
	}
	return shape
}
