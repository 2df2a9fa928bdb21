package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/ortshim/go-ortshim/internal/tool/feed"
	"github.com/ortshim/go-ortshim/ortshim"
)

// A caseList holds inputs that a model has accepted, the largest first.
type caseList struct {
	specs  []feed.Spec
	shapes []map[string][]int
	took   time.Duration // to run them all
}

// chooseCases tries up to count shapes, and keeps those that the model accepts.
func chooseCases(ctx context.Context, rt *ortshim.Runtime, model string, threads int, given feed.Spec, count int) (*caseList, error) {
	s, err := rt.Load(model, ortshim.WithThreads(threads))
	if err != nil {
		return nil, err
	}
	defer s.Close()
	list := new(caseList)
	if err := list.try(ctx, s, given); err != nil {
		return nil, err
	}

	// The inputs whose shapes vary are those given one, or else the first that
	// can. The others follow them through the names of their axes.
	largest, unchosen := map[string][]int{}, len(given.Shapes) == 0
	for i, p := range s.Inputs() {
		shape, free := list.shapes[0][p.Name], freeAxes(p, list.shapes[0][p.Name])
		named := func(name string) bool { return name == p.Name || name == "" && i == 0 }
		switch {
		case slices.ContainsFunc(slices.Collect(maps.Keys(given.Shapes)), named):
			largest[p.Name] = shape
		case unchosen && len(free) > 0 && !slices.ContainsFunc(slices.Collect(maps.Keys(given.Values)), named):
			largest[p.Name], unchosen = enlarge(shape, free), false
		}
	}
	if len(given.Shapes) == 0 && len(largest) > 0 {
		given.Shapes = largest
		larger := new(caseList)
		if err := larger.try(ctx, s, given); err != nil {
			return list, ctx.Err() // the guess was the only shape
		}
		list = larger
	}

	random := rand.New(rand.NewPCG(given.Seed, 0))
	for range count - 1 {
		given.Shapes = shrink(largest, s.Inputs(), random)
		if !slices.ContainsFunc(list.specs, func(seen feed.Spec) bool { return maps.EqualFunc(seen.Shapes, given.Shapes, slices.Equal) }) {
			_ = list.try(ctx, s, given) // a model may accept only some lengths
		}
	}
	return list, ctx.Err()
}

// try runs a case, and keeps it if that works.
func (l *caseList) try(ctx context.Context, s *ortshim.Session, spec feed.Spec) error {
	in, err := spec.Make(s.Inputs())
	if err != nil {
		return err
	}
	defer in.Close()
	shapes := map[string][]int{}
	for name, t := range in {
		if t != nil {
			shapes[name] = t.Shape()
		}
	}
	start := time.Now()
	out, err := s.Run(ctx, in)
	if err != nil {
		return fmt.Errorf("%w\nThe inputs were %s; set them with --shape or --input", err, showShapes(shapes))
	}
	l.specs, l.shapes, l.took = append(l.specs, spec), append(l.shapes, shapes), l.took+time.Since(start)
	return out.Close()
}

// freeAxes returns the axes that the model leaves free and that are worth varying.
func freeAxes(p ortshim.Port, shape []int) (axes []int) {
	for axis, n := range p.Shape {
		if n < 0 && axis < len(shape) && shape[axis] > 1 {
			axes = append(axes, axis)
		}
	}
	return axes
}

// enlarge returns a shape with about sixteen times the elements.
func enlarge(shape, free []int) []int {
	shape = slices.Clone(shape)
	for _, axis := range free {
		shape[axis] *= max(16>>(2*(len(free)-1)), 2)
	}
	return shape
}

// shrink returns shapes whose free axes are a quarter to all of the largest's.
// Axes of one name shrink alike, and images keep the sides that strides need.
func shrink(largest map[string][]int, ports []ortshim.Port, random *rand.Rand) map[string][]int {
	shapes, fractions := map[string][]int{}, map[string]float64{}
	for _, p := range ports {
		shape, ok := largest[p.Name]
		if !ok {
			continue
		}
		shape = slices.Clone(shape)
		for _, axis := range freeAxes(p, shape) {
			key := cmp.Or(p.Symbols[axis], fmt.Sprint(axis))
			fractions[key] = cmp.Or(fractions[key], 0.25+0.75*random.Float64())
			step := min(shape[axis]&-shape[axis], 32)
			if len(shape) < 4 || shape[axis] <= 32 {
				step = 1
			}
			shape[axis] = int(math.Ceil(float64(shape[axis]/step)*fractions[key])) * step
		}
		shapes[p.Name] = shape
	}
	return shapes
}

func showShapes(shapes map[string][]int) string {
	var shown []string
	for _, name := range slices.Sorted(maps.Keys(shapes)) {
		shown = append(shown, fmt.Sprintf("%q %v", name, shapes[name]))
	}
	return strings.Join(shown, ", ")
}
