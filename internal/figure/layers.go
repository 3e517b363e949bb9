package figure

import (
	"cmp"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Layer is something drawn on a figure. One with a Label appears in the legend.
type Layer interface {
	label() string
	measure(x, y *extent)
	paint(surface)
	key(surface)
}

const markRadius = 2.3

// measurePairs widens the extents by the points that both axes can show.
func measurePairs(x, y *extent, xs, ys []float64) {
	for i := range min(len(xs), len(ys)) {
		if shows(xs[i], x.log) && shows(ys[i], y.log) {
			x.add(xs[i])
			y.add(ys[i])
		}
	}
}

// Line joins points in order.
type Line struct {
	Label  string
	Legend string
	X, Y   []float64
	Color  Color
	Dashed bool
	Faint  bool // one of many
	Marks  bool // also mark the points, if they are few enough to tell apart
}

func (l Line) label() string        { return cmp.Or(l.Legend, l.Label) }
func (l Line) measure(x, y *extent) { measurePairs(x, y, l.X, l.Y) }
func (l Line) marked() bool         { return l.Marks && len(l.X) <= 60 }

func (l Line) style() draw.LineStyle {
	style := draw.LineStyle{Color: l.Color.solid(), Width: 1.3}
	if l.Faint {
		style.Color, style.Width = l.Color.translucent(0.4), 0.6
	}
	if l.Dashed {
		style.Dashes = []vg.Length{4.5, 2.5}
	}
	return style
}

func (l Line) paint(s surface) {
	lines := s.curve(l.X, l.Y)
	s.stroke(l.style(), lines...)
	for _, line := range lines {
		if l.marked() || len(line) == 1 && len(lines) <= 60 {
			s.mark(l.Color, l.style().Color, markRadius, line...)
		}
	}
}

func (l Line) key(s surface) {
	s.stroke(l.style(), s.across())
	if l.marked() {
		s.mark(l.Color, l.style().Color, markRadius, s.Center())
	}
}

// Points marks points, with bars from Low to High if those are given. A large cloud is sampled evenly.
type Points struct {
	Label     string
	Legend    string
	X, Y      []float64
	Low, High []float64
	Color     Color
	Faint     bool // small and translucent, for a cloud
	Ring      bool // open circles, to single out the points of another layer
}

func (p Points) label() string { return cmp.Or(p.Legend, p.Label) }

func (p Points) measure(x, y *extent) {
	measurePairs(x, y, p.X, p.Y)
	measurePairs(x, y, p.X, p.Low)
	measurePairs(x, y, p.X, p.High)
}

func (p Points) paint(s surface) {
	const most = 3000
	var centres []vg.Point
	var bars [][]vg.Point
	for i := 0; i < min(len(p.X), len(p.Y)); i += 1 + (len(p.X)-1)/most {
		centre, ok := s.at(p.X[i], p.Y[i])
		if !ok {
			continue
		}
		centres = append(centres, centre)
		if i < min(len(p.Low), len(p.High)) {
			low, hasLow := s.atLeast(p.X[i], p.Low[i])
			if high, hasHigh := s.at(p.X[i], p.High[i]); hasLow && hasHigh {
				bars = append(bars, []vg.Point{low, high})
			}
		}
	}
	s.stroke(draw.LineStyle{Color: p.Color.solid(), Width: 0.8}, bars...)
	p.mark(s, centres...)
}

func (p Points) key(s surface) { p.mark(s, s.Center()) }

func (p Points) mark(s surface, points ...vg.Point) {
	switch {
	case p.Ring:
		for _, centre := range points {
			s.DrawGlyph(draw.GlyphStyle{Color: p.Color.solid(), Radius: 2 * markRadius, Shape: draw.RingGlyph{}}, centre)
		}
	case p.Faint:
		s.mark(p.Color, p.Color.translucent(0.6), 1.1, points...)
	default:
		s.mark(p.Color, p.Color.solid(), markRadius, points...)
	}
}

// Band shades the area between Low and High.
type Band struct {
	Label        string
	Legend       string
	X, Low, High []float64
	Color        Color
}

func (b Band) label() string      { return cmp.Or(b.Legend, b.Label) }
func (b Band) shade() color.Color { return b.Color.translucent(0.2) }
func (b Band) key(s surface)      { s.FillPolygon(b.shade(), s.corners()) }

func (b Band) measure(x, y *extent) {
	measurePairs(x, y, b.X, b.Low)
	measurePairs(x, y, b.X, b.High)
}

func (b Band) paint(s surface) {
	var below, above []vg.Point
	for i := range min(len(b.X), len(b.Low), len(b.High)) {
		low, hasLow := s.atLeast(b.X[i], b.Low[i])
		if high, hasHigh := s.at(b.X[i], b.High[i]); hasLow && hasHigh {
			below, above = append(below, low), append(above, high)
		}
	}
	slices.Reverse(above)
	s.fill(b.shade(), slices.Concat(thin(below), thin(above)))
}

// Bars is a histogram: bar i reaches from Edges[i] to Edges[i+1].
type Bars struct {
	Label          string
	Legend         string
	Edges, Heights []float64
	Color          Color
	Faint          bool // one of several that overlap
}

func (b Bars) shade() color.Color {
	if b.Faint {
		return b.Color.translucent(0.1)
	}
	return b.Color.translucent(0.35)
}

func (b Bars) label() string { return cmp.Or(b.Legend, b.Label) }
func (b Bars) key(s surface) { b.draw(s, append(s.corners(), s.Min)) }

func (b Bars) measure(x, y *extent) {
	x.add(b.Edges...)
	y.add(b.Heights...)
	y.add(0)
}

func (b Bars) paint(s surface) {
	var outline []vg.Point
	corner := func(x, y float64) {
		if p, ok := s.atLeast(x, y); ok {
			outline = append(outline, p)
		}
	}
	for i, edge := range b.Edges {
		before, after := 0.0, 0.0
		if i > 0 && i <= len(b.Heights) {
			before = b.Heights[i-1]
		}
		if i < min(len(b.Heights), len(b.Edges)-1) {
			after = b.Heights[i]
		}
		corner(edge, before)
		corner(edge, after)
	}
	b.draw(s, outline)
}

func (b Bars) draw(s surface, outline []vg.Point) {
	s.fill(b.shade(), outline)
	s.stroke(draw.LineStyle{Color: b.Color.solid(), Width: 0.6}, outline)
}

func guideStyle(c Color) draw.LineStyle {
	return draw.LineStyle{Color: c.solid(), Width: 1, Dashes: []vg.Length{1.5, 2}}
}

// Slope is a reference power law through the point (X, Y), for log-log axes. It does not widen them.
type Slope struct {
	Label       string
	Legend      string
	Slope, X, Y float64
}

func (r Slope) label() string        { return cmp.Or(r.Legend, r.Label) }
func (r Slope) measure(_, _ *extent) {}
func (r Slope) key(s surface)        { s.stroke(guideStyle(Black), s.across()) }

func (r Slope) paint(s surface) {
	x := []float64{s.plot.X.Min, s.plot.X.Max}
	y := []float64{r.Y * math.Pow(x[0]/r.X, r.Slope), r.Y * math.Pow(x[1]/r.X, r.Slope)}
	s.stroke(guideStyle(Black), s.curve(x, y)...)
}

// Level is a horizontal reference line.
type Level struct {
	Label  string
	Legend string
	Y      float64
	Color  Color
}

func (l Level) label() string        { return cmp.Or(l.Legend, l.Label) }
func (l Level) measure(_, y *extent) { y.add(l.Y) }
func (l Level) key(s surface)        { s.stroke(guideStyle(l.Color), s.across()) }

func (l Level) paint(s surface) {
	s.stroke(guideStyle(l.Color), s.curve([]float64{s.plot.X.Min, s.plot.X.Max}, []float64{l.Y, l.Y})...)
}
