package main

import (
	"fmt"
	"image/color"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"

	"github.com/ortshim/go-ortshim/internal/tool/trial"
)

// checkPlotPath refuses before the comparison what would fail after it.
func checkPlotPath(path string) error {
	if path == "" {
		return nil
	}
	if !slices.Contains([]string{".png", ".svg", ".pdf"}, strings.ToLower(filepath.Ext(path))) {
		return fmt.Errorf("--plot %q: want a name that ends in .png, .svg or .pdf", path)
	}
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return fmt.Errorf("--plot: %w", err)
	}
	return nil
}

func (r *compareReport) plot(path string) error {
	p := plot.New()
	p.Title.Text = fmt.Sprintf("Resident memory of %q: varying shapes, then idle", filepath.Base(r.Model))
	p.X.Label.Text, p.Y.Label.Text = "seconds", "MiB"
	p.Legend.Top = true
	p.Add(plotter.NewGrid())

	for _, series := range []struct {
		result trial.Result
		color  color.RGBA
	}{{r.Stock, color.RGBA{0xD5, 0x5E, 0x00, 0xFF}}, {r.Ortshim, color.RGBA{0x00, 0x72, 0xB2, 0xFF}}} {
		points := make(plotter.XYs, len(series.result.Samples))
		for i, sample := range series.result.Samples {
			points[i] = plotter.XY{X: sample.At.Seconds(), Y: float64(sample.Bytes) / (1 << 20)}
		}
		line, err := plotter.NewLine(points)
		if err != nil {
			return err
		}
		line.Color, line.Width = series.color, 2
		p.Add(line)
		p.Legend.Add(series.result.Name, line)
	}
	p.X.Min, p.Y.Min, p.Y.Max = 0, 0, 1.25*p.Y.Max // room for the legend
	return p.Save(8*vg.Inch, 3.5*vg.Inch, path)
}
