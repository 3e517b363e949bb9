package figure

import (
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Layer is something drawn on a figure. One with a Legend appears in the legend. In the figure's CSV file it is
// named by its Series, or else by its Legend.
type Layer interface {
	names() (legend, series string)
	measure(x, y *extent)
	paint(surface)
	key(surface)
	columns() map[string][]float64
}

// MostMarks is the most points that a line marks. More would run together.
const MostMarks = 60

const (
	lineWidth  = 1.3
	markRadius = 2.3
	mostPoints = 3000 // of a cloud
)

// measurePairs widens the extents by the points that both axes can show.
func measurePairs(x, y *extent, xs, ys []float64) {
	for i := range min(len(xs), len(ys)) {
		if x.shows(xs[i]) && y.shows(ys[i]) {
			x.add(xs[i])
			y.add(ys[i])
		}
	}
}

// Line joins points in order. One with no points is only an entry in the legend.
type Line struct {
	Legend, Series string
	X, Y           []float64
	Color          Color
	Dashed         bool
	Faint          bool // one of many, or only a guide from mark to mark
	Marks          bool // also mark the points, if they are few enough to tell apart
}

func (l Line) names() (string, string)       { return l.Legend, l.Series }
func (l Line) columns() map[string][]float64 { return map[string][]float64{"x": l.X, "y": l.Y} }
func (l Line) measure(x, y *extent)          { measurePairs(x, y, l.X, l.Y) }
func (l Line) marked() bool                  { return l.Marks && len(l.X) <= MostMarks }

func (l Line) style() draw.LineStyle {
	style := draw.LineStyle{Color: l.Color.solid(), Width: lineWidth}
	standsInForMarks := l.Marks && !l.marked()
	if l.Faint && !standsInForMarks {
		style.Color, style.Width = l.Color.translucent(0.45), 0.6
	}
	if l.Dashed {
		// Opaque even if faint, since translucent dashes on another line would only turn it grey.
		style.Color, style.Dashes = l.Color.solid(), []vg.Length{3.5 * style.Width, 2.5}
	}
	return style
}

func (l Line) paint(s surface) {
	lines := s.curve(l.X, l.Y)
	s.stroke(l.style(), lines...)
	for _, line := range lines {
		if l.marked() || len(line) == 1 && len(lines) <= MostMarks {
			s.mark(l.Color, l.Color.solid(), markRadius, line...)
		}
	}
}

func (l Line) key(s surface) {
	s.stroke(l.style(), s.across())
	if l.marked() {
		s.mark(l.Color, l.Color.solid(), markRadius, s.Center())
	}
}

// Points marks points, with bars from Low to High if those are given. A large cloud is sampled evenly.
type Points struct {
	Legend, Series string
	X, Y           []float64
	Low, High      []float64
	Color          Color
	Faint          bool // small and translucent, for a cloud
	Ring           bool // open circles, to single out the points of another layer
}

func (p Points) names() (string, string) { return p.Legend, p.Series }

func (p Points) columns() map[string][]float64 {
	return map[string][]float64{"x": p.X, "y": p.Y, "low": p.Low, "high": p.High}
}

func (p Points) measure(x, y *extent) {
	measurePairs(x, y, p.X, p.Y)
	measurePairs(x, y, p.X, p.Low)
	measurePairs(x, y, p.X, p.High)
}

func (p Points) paint(s surface) {
	var centres []vg.Point
	var bars [][]vg.Point
	for i := 0; i < min(len(p.X), len(p.Y)); i += 1 + (len(p.X)-1)/mostPoints {
		centre, ok := s.at(p.X[i], p.Y[i])
		if !ok {
			continue
		}
		centres = append(centres, centre)
		if i < min(len(p.Low), len(p.High)) {
			bars = append(bars, s.between(p.X[i], p.Low[i], p.High[i]))
		}
	}
	s.stroke(draw.LineStyle{Color: p.Color.solid(), Width: 0.8}, bars...)
	p.mark(s, centres...)
}

func (p Points) key(s surface) { p.mark(s, s.Center()) }

func (p Points) mark(s surface, points ...vg.Point) {
	switch {
	case p.Ring:
		ring := draw.GlyphStyle{Color: p.Color.solid(), Radius: 2 * markRadius, Shape: draw.RingGlyph{}}
		for _, centre := range points {
			s.DrawGlyph(ring, centre)
		}
	case p.Faint:
		s.mark(p.Color, p.Color.translucent(0.6), 1.1, points...)
	default:
		s.mark(p.Color, p.Color.solid(), markRadius, points...)
	}
}

// Band shades the area between Low and High.
type Band struct {
	Legend, Series string
	X, Low, High   []float64
	Color          Color
}

func (b Band) names() (string, string) { return b.Legend, b.Series }
func (b Band) shade() color.Color      { return b.Color.translucent(0.2) }
func (b Band) key(s surface)           { s.FillPolygon(b.shade(), s.corners()) }

func (b Band) columns() map[string][]float64 {
	return map[string][]float64{"x": b.X, "low": b.Low, "high": b.High}
}

func (b Band) measure(x, y *extent) {
	measurePairs(x, y, b.X, b.Low)
	measurePairs(x, y, b.X, b.High)
}

// edges places the lower and the upper edge.
func (b Band) edges(s surface) (below, above []vg.Point) {
	for i := range min(len(b.X), len(b.Low), len(b.High)) {
		if ends := s.between(b.X[i], b.Low[i], b.High[i]); ends != nil {
			below, above = append(below, ends[0]), append(above, ends[1])
		}
	}
	return below, above
}

// hidden reports whether next to nothing of the band shows beside a curve that runs along its middle.
func (b Band) hidden(s surface) bool {
	const leastArea = 10 // square points
	below, above := b.edges(s)
	area := 0.0
	for i := 1; i < len(below); i++ {
		step := below[i].Add(above[i]).Sub(below[i-1]).Sub(above[i-1]).Scale(0.5)
		height := (above[i].Y - below[i].Y + above[i-1].Y - below[i-1].Y) / 2
		area += max(math.Abs(float64(step.X*height))-lineWidth*math.Hypot(float64(step.X), float64(step.Y)), 0)
	}
	return area < leastArea
}

func (b Band) paint(s surface) {
	below, above := b.edges(s)
	slices.Reverse(above)
	s.fill(b.shade(), slices.Concat(thin(below), thin(above)))
}

// Bars is a histogram: bar i reaches from Edges[i] to Edges[i+1].
type Bars struct {
	Legend, Series string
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

func (b Bars) names() (string, string) { return b.Legend, b.Series }
func (b Bars) key(s surface)           { b.draw(s, append(s.corners(), s.Min)) }

func (b Bars) columns() map[string][]float64 {
	if len(b.Edges) == 0 {
		return nil
	}
	return map[string][]float64{"x": b.Edges[:len(b.Edges)-1], "x_end": b.Edges[1:], "y": b.Heights}
}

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
