package figure

import (
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Contours draws the lines on which a function equals each of Levels.
// Its value at X[i], Y[j] is Z[j*len(X)+i].
type Contours struct {
	Legend, Series string
	X, Y, Z        []float64
	Levels         []float64
	Color          Color
	Broad          bool // to show from under other contours
}

func (c Contours) names() (string, string) { return c.Legend, c.Series }
func (c Contours) key(s surface)           { s.stroke(c.style(), s.across()) }
func (c Contours) complete() bool          { return len(c.Z) == len(c.X)*len(c.Y) }

func (c Contours) style() draw.LineStyle {
	if c.Broad {
		return draw.LineStyle{Color: c.Color.translucent(0.35), Width: 4}
	}
	return draw.LineStyle{Color: c.Color.solid(), Width: 1.1}
}

func (c Contours) columns() map[string][]float64 {
	var x, y []float64
	for at := 0; c.complete() && at < len(c.Z); at++ {
		x, y = append(x, c.X[at%len(c.X)]), append(y, c.Y[at/len(c.X)])
	}
	return map[string][]float64{"x": x, "y": y, "z": c.Z}
}

func (c Contours) measure(x, y *extent) {
	x.add(c.X...)
	y.add(c.Y...)
}

// paint marches over the cells. The library's contour plotter also joins the segments into loops,
// which is too slow for the many frames of a slider.
func (c Contours) paint(s surface) {
	if !c.complete() {
		return
	}
	var segments [][]vg.Point
	for _, level := range c.Levels {
		for j := range len(c.Y) - 1 {
			for i := range len(c.X) - 1 {
				for ends := c.crossings(s, i, j, level); len(ends) >= 2; ends = ends[2:] {
					segments = append(segments, ends[:2])
				}
			}
		}
	}
	s.stroke(c.style(), segments...)
}

// crossings lists where the level cuts the sides of a cell, going round it.
func (c Contours) crossings(s surface, i, j int, level float64) []vg.Point {
	columns, rows := [5]int{i, i + 1, i + 1, i, i}, [5]int{j, j, j + 1, j + 1, j}
	var ends []vg.Point
	for k := range 4 {
		from, to := c.Z[rows[k]*len(c.X)+columns[k]], c.Z[rows[k+1]*len(c.X)+columns[k+1]]
		if (from < level) == (to < level) {
			continue
		}
		share := (level - from) / (to - from)
		x, y := c.X[columns[k]], c.Y[rows[k]]
		if p, ok := s.at(x+share*(c.X[columns[k+1]]-x), y+share*(c.Y[rows[k+1]]-y)); ok {
			ends = append(ends, p)
		}
	}
	return ends
}
