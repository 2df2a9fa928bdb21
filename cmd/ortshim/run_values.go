package main

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/tensor"
	"github.com/ortshim/go-ortshim/tensor/npy"
)

type valueReport struct {
	Name    string     `json:"name"`
	Type    dtype.Type `json:"type"`
	Shape   []int      `json:"shape"` // null for an empty optional
	Device  string     `json:"device,omitempty"`
	Preview string     `json:"preview"` // the first few elements, for people
	File    string     `json:"file,omitempty"`
}

func (v valueReport) String() string { return fmt.Sprintf("%q %s%v", v.Name, v.Type, v.Shape) }

// describeValues describes those of the ports that are in set.
func describeValues(ports []ortshim.Port, set tensor.Set) []valueReport {
	reports := []valueReport{}
	for _, p := range ports {
		if t, ok := set[p.Name]; ok {
			v := valueReport{Name: p.Name, Type: p.Type, Preview: preview(t)}
			if t != nil {
				v.Shape, v.Device = append([]int{}, t.Shape()...), t.Info().String()
			}
			reports = append(reports, v)
		}
	}
	return reports
}

// saveValues saves each output in dir, and notes its file. Names are escaped, so
// that a model can neither write outside dir nor make two outputs one file.
func saveValues(dir string, reports []valueReport, out ortshim.Outputs) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for i, v := range reports {
		if out[v.Name] == nil {
			continue
		}
		reports[i].File = filepath.Join(dir, url.QueryEscape(v.Name)+".npy")
		if err := npy.Save(reports[i].File, out[v.Name]); err != nil {
			return fmt.Errorf("save output %q: %w; choose the others with --output", v.Name, err)
		}
	}
	return nil
}

const previewLength = 4

// preview shows the first elements of any value.
func preview(t *tensor.Tensor) string {
	if t == nil {
		return "none"
	}
	switch t.Type() {
	case dtype.Sequence:
		return showFirst(t, tensor.Items, func(item *tensor.Tensor) string { return "[" + preview(item) + "]" })
	case dtype.Map:
		items, err := tensor.Items(t)
		if err != nil {
			return err.Error()
		}
		return preview(items[0]) + " → " + preview(items[1])
	case dtype.String:
		return showFirst(t, tensor.Strings, strconv.Quote)
	}
	if show := previews[t.Type()]; show != nil {
		return show(t)
	}
	return "(not shown)"
}

var previews = map[dtype.Type]func(*tensor.Tensor) string{
	dtype.Bool: showElements[bool], dtype.Float16: showElements[dtype.F16], dtype.BFloat16: showElements[dtype.BF16],
	dtype.Float32: showElements[float32], dtype.Float64: showElements[float64],
	dtype.Int8: showElements[int8], dtype.Int16: showElements[int16], dtype.Int32: showElements[int32], dtype.Int64: showElements[int64],
	dtype.Uint8: showElements[uint8], dtype.Uint16: showElements[uint16], dtype.Uint32: showElements[uint32], dtype.Uint64: showElements[uint64],
}

func showElements[T dtype.Element](t *tensor.Tensor) string {
	read := tensor.Data[T]
	if !t.Info().HostAccessible() {
		read = tensor.ToSlice[T]
	}
	return showFirst(t, read, func(element T) string { return fmt.Sprint(element) })
}

func showFirst[T any](t *tensor.Tensor, read func(*tensor.Tensor) ([]T, error), show func(T) string) string {
	elements, err := read(t)
	if err != nil {
		return err.Error()
	}
	var shown []string
	for _, element := range elements[:min(len(elements), previewLength)] {
		shown = append(shown, show(element))
	}
	if len(elements) > previewLength {
		shown = append(shown, "…")
	}
	return strings.Join(shown, " ")
}
