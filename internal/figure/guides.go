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

// Crosses marks places on the horizontal axis at which there is no value. They stand in a row above the data.
type Crosses struct {
	Legend, Series string
	X              []float64 // with none, it is only an entry in the legend
	Row            int       // counted from 0 at the top
	Color          Color
}

// crossRoom is the share of the vertical axis that a row of crosses takes.
const crossRoom = 0.045

func (c Crosses) names() (string, string)       { return c.Legend, c.Series }
func (c Crosses) columns() map[string][]float64 { return map[string][]float64{"x": c.X} }
func (c Crosses) key(s surface)                 { c.mark(s, s.Center()) }

func (c Crosses) measure(x, y *extent) {
	x.add(c.X...)
	y.headroom = max(y.headroom, crossRoom*float64(c.Row+1))
}

func (c Crosses) paint(s surface) {
	for _, x := range c.X {
		if at, ok := s.at(x, s.plot.Y.Max); ok {
			c.mark(s, vg.Point{X: at.X, Y: s.Y(1 - crossRoom*(float64(c.Row)+0.5))})
		}
	}
}

func (c Crosses) mark(s surface, at vg.Point) {
	style := draw.LineStyle{Color: c.Color.solid(), Width: lineWidth}
	for _, arm := range []vg.Point{{X: 2.7, Y: 2.7}, {X: 2.7, Y: -2.7}} {
		s.stroke(style, []vg.Point{at.Sub(arm), at.Add(arm)})
	}
}
