package figure

import (
	"math"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

func guideStyle(c Color) draw.LineStyle {
	return draw.LineStyle{Color: c.solid(), Width: 1, Dashes: []vg.Length{1.5, 2}}
}

// Slope is a reference power law through the point (X, Y), for log-log axes. It does not widen them.
type Slope struct {
	Legend      string
	Slope, X, Y float64
}

func (r Slope) names() (string, string)       { return r.Legend, "" }
func (r Slope) columns() map[string][]float64 { return map[string][]float64{"x": {r.X}, "y": {r.Y}} }
func (r Slope) measure(_, _ *extent)          {}
func (r Slope) key(s surface)                 { s.stroke(guideStyle(Black), s.across()) }

func (r Slope) paint(s surface) {
	x := []float64{s.plot.X.Min, s.plot.X.Max}
	y := []float64{r.Y * math.Pow(x[0]/r.X, r.Slope), r.Y * math.Pow(x[1]/r.X, r.Slope)}
	s.stroke(guideStyle(Black), s.curve(x, y)...)
}

// Level is a horizontal reference line.
type Level struct {
	Legend, Series string
	Y              float64
	Color          Color
}

func (l Level) names() (string, string)       { return l.Legend, l.Series }
func (l Level) columns() map[string][]float64 { return map[string][]float64{"y": {l.Y}} }
func (l Level) measure(_, y *extent)          { y.add(l.Y) }
func (l Level) key(s surface)                 { s.stroke(guideStyle(l.Color), s.across()) }

func (l Level) paint(s surface) {
	s.stroke(guideStyle(l.Color), s.curve([]float64{s.plot.X.Min, s.plot.X.Max}, []float64{l.Y, l.Y})...)
}
