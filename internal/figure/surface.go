package figure

import (
	"image/color"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// surface is the area within the axes, or a key of the legend.
type surface struct {
	draw.Canvas
	plot *plot.Plot
	x, y Axis
}

// at places a point, if both axes can show it.
func (s surface) at(x, y float64) (vg.Point, bool) {
	if !s.x.shows(x) || !s.y.shows(y) {
		return vg.Point{}, false
	}
	if s.x.Log && x == 0 {
		x = s.plot.X.Min
	}
	if s.y.Log && y == 0 {
		y = s.plot.Y.Min
	}
	const far = 1e9 // off the page, yet safe to clip
	u, v := min(max(s.plot.X.Norm(x), -far), far), min(max(s.plot.Y.Norm(y), -far), far)
	return vg.Point{X: s.X(u), Y: s.Y(v)}, true
}

// atLeast is at for the lower end of a range, which on a log axis may lie below everything.
func (s surface) atLeast(x, y float64) (vg.Point, bool) {
	if s.y.Log && y <= 0 {
		y = s.plot.Y.Min
	}
	return s.at(x, y)
}

// between places the ends of a vertical range, or nothing if one of them cannot be shown.
func (s surface) between(x, low, high float64) []vg.Point {
	lower, hasLower := s.atLeast(x, low)
	upper, hasUpper := s.at(x, high)
	if !hasLower || !hasUpper {
		return nil
	}
	return []vg.Point{lower, upper}
}

// curve places the points, and breaks the line where one cannot be shown.
func (s surface) curve(x, y []float64) [][]vg.Point {
	var lines [][]vg.Point
	var line []vg.Point
	for i := range min(len(x), len(y)) {
		if p, ok := s.at(x[i], y[i]); ok {
			line = append(line, p)
		} else if len(line) > 0 {
			lines, line = append(lines, thin(line)), nil
		}
	}
	if len(line) > 0 {
		lines = append(lines, thin(line))
	}
	return lines
}

// thin keeps, of consecutive points within one narrow column, the lowest and the highest.
func thin(line []vg.Point) []vg.Point {
	const column, fewPoints = 0.6, 300
	if len(line) < fewPoints {
		return line
	}
	kept := []vg.Point{line[0]}
	for first, next := 1, 1; first < len(line)-1; first = next {
		low, high := first, first
		for ; next < len(line)-1 && math.Abs(float64(line[next].X-line[first].X)) < column; next++ {
			if line[next].Y < line[low].Y {
				low = next
			} else if line[next].Y > line[high].Y {
				high = next
			}
		}
		kept = append(kept, line[min(low, high)])
		if low != high {
			kept = append(kept, line[max(low, high)])
		}
	}
	return append(kept, line[len(line)-1])
}

// stroke draws the visible parts of lines as a single path.
func (s surface) stroke(style draw.LineStyle, lines ...[]vg.Point) {
	var path vg.Path
	for _, line := range s.ClipLinesXY(lines...) {
		trace(&path, line)
	}
	if len(path) > 0 {
		s.SetLineStyle(style)
		s.Stroke(path)
	}
}

func (s surface) fill(paint color.Color, polygon []vg.Point) {
	if visible := s.ClipPolygonXY(polygon); len(visible) > 2 {
		s.FillPolygon(paint, visible)
	}
}

func trace(path *vg.Path, points []vg.Point) {
	for i, p := range points {
		if i == 0 {
			path.Move(p)
		} else {
			path.Line(p)
		}
	}
}

// markers gives each colour the corners and the first angle, in turns, of a regular polygon.
var markers = [...]struct {
	corners     int
	angle, size float64
}{
	Blue: {12, 0, 1}, Orange: {4, 0.125, 1.25}, Green: {3, 0.25, 1.4}, Purple: {4, 0, 1.3},
	Sky: {3, 0.75, 1.4}, Amber: {5, 0.25, 1.15}, Black: {12, 0, 1}, Grey: {6, 0, 1.05},
}

// mark draws the colour's marker at each visible point. Small ones are diamonds, which are short to write.
func (s surface) mark(c Color, paint color.Color, radius float64, points ...vg.Point) {
	shape := markers[c]
	if radius < 2 {
		shape = markers[Purple]
	}
	var path vg.Path
	corners := make([]vg.Point, shape.corners)
	for _, p := range points {
		if !s.Contains(p) {
			continue
		}
		for i := range corners {
			sin, cos := math.Sincos(2 * math.Pi * (shape.angle + float64(i)/float64(shape.corners)))
			direction := vg.Point{X: vg.Length(cos), Y: vg.Length(sin)}
			corners[i] = p.Add(direction.Scale(vg.Length(radius * shape.size)))
		}
		trace(&path, corners)
		path.Close()
	}
	if len(path) > 0 {
		s.SetColor(paint)
		s.Fill(path)
	}
}

// across is the horizontal line through the middle of a key.
func (s surface) across() []vg.Point {
	return []vg.Point{{X: s.Min.X, Y: s.Center().Y}, {X: s.Max.X, Y: s.Center().Y}}
}

func (s surface) corners() []vg.Point {
	return []vg.Point{s.Min, {X: s.Max.X, Y: s.Min.Y}, s.Max, {X: s.Min.X, Y: s.Max.Y}}
}
