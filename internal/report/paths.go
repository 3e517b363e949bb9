package report

import (
	"fmt"
	"math"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/rates"
)

// The columns of a row of store.Observation.Particles. With d = 1 the last is missing.
const (
	columnA = iota
	columnB
	columnNorm
	columnW1
	columnW2
)

// More paths than these cannot be told apart.
const mostPaths, mostPathsInTime = 64, 24

// coordinate is one axis of a figure of paths.
type coordinate struct {
	key, symbol string
	read        func(t float64, particle []float64) float64
}

func column(key, symbol string, i int) coordinate {
	return coordinate{key, symbol, func(_ float64, particle []float64) float64 { return particle[i] }}
}

// weighted multiplies a coordinate by the size of a, which has the given symbol. Under ReLU, scaling a up and w down
// leaves a unit the same, and that product too.
func weighted(size string, c coordinate) coordinate {
	read := func(t float64, particle []float64) float64 { return math.Abs(particle[columnA]) * c.read(t, particle) }
	return coordinate{c.key, size + " " + c.symbol, read}
}

// pathSection follows the first particles, each beside its tracer.
func (s *subject) pathSection(g grid) figure.Section {
	section := figure.Section{Heading: "Paths of particles"}
	samples := only(g.detailed(), func(at rates.Sample) bool { return len(at.Particles) > 0 })
	if len(samples) < 2 {
		return section
	}
	moving := func(c coordinate) bool {
		for i := range samples[0].Particles {
			if moves(each(samples, func(at rates.Sample) float64 { return c.read(at.T, at.Particles[i]) })) {
				return true
			}
		}
		return false
	}
	a, b, norm := column("a", "a", columnA), column("b", "b", columnB), column("norm", "‖w‖", columnNorm)
	w1, w2 := column("w1", "w₁", columnW1), column("w2", "w₂", columnW2)
	size := "|a|"
	if s.outputs > 1 {
		a.symbol, size = "‖a‖", "‖a‖"
	}
	inPlane := func(name string, x, y coordinate, square bool) {
		f := s.pathFigure(samples, x, y, mostPaths)
		f.Name, f.Title, f.Plane = name, fmt.Sprintf("Paths in the plane of %s and %s", x.symbol, y.symbol), square
		section.Figures = append(section.Figures, f)
	}
	againstTime := []coordinate{a, b, norm}
	switch {
	case len(samples[0].Particles[0]) <= columnW2:
		againstTime = []coordinate{a, b, w1}
		if both := only([]coordinate{w1, b, a}, moving); len(both) > 1 {
			inPlane("paths", both[0], both[1], false)
		}
	case moving(w1) && moving(a):
		inPlane("paths", w1, w2, true)
		inPlane("paths-weighted", weighted(size, w1), weighted(size, w2), true)
	case moving(w1):
		inPlane("paths", w1, w2, true)
	}
	time := coordinate{read: func(t float64, _ []float64) float64 { return t }}
	for _, c := range only(againstTime, moving) {
		f := s.pathFigure(samples, time, c, mostPathsInTime)
		f.Name, f.Title, f.X = fileName("paths", c.key), "Paths of "+c.symbol, s.time
		section.Figures = append(section.Figures, f)
	}
	return section
}

func (s *subject) pathFigure(samples []rates.Sample, x, y coordinate, most int) figure.Figure {
	shown := min(len(samples[0].Particles), most)
	f := figure.Figure{
		X: figure.Axis{Title: x.symbol}, Y: figure.Axis{Title: y.symbol},
		Caption: fmt.Sprintf("%d of the %d particles; a mark shows where each ends.", shown, samples[0].Run.N),
	}
	// draw adds paths in the given style, and returns their ends.
	draw := func(style figure.Line, rowsAt func(rates.Sample) [][]float64) figure.Points {
		ends := figure.Points{Series: style.Legend + ", ends", Color: style.Color}
		for i := range shown {
			path := style
			path.Legend, path.Series = "", fmt.Sprint(style.Legend, ", particle ", i+1)
			for _, at := range samples {
				if rows := rowsAt(at); i < len(rows) {
					path.X, path.Y = append(path.X, x.read(at.T, rows[i])), append(path.Y, y.read(at.T, rows[i]))
				}
			}
			if len(path.X) > 0 {
				f.Add(path)
				ends.X, ends.Y = append(ends.X, last(path.X)), append(ends.Y, last(path.Y))
			}
		}
		if len(ends.X) > 0 {
			style.Marks = true
			f.Add(style) // it has no points, and stands in the legend
		}
		return ends
	}
	ofRun := figure.Line{Legend: s.runName(), Color: runColor, Faint: true}
	ofLimit := figure.Line{Legend: s.limitName(), Color: limitColor, Faint: true, Dashed: true}
	particles := draw(ofRun, func(at rates.Sample) [][]float64 { return at.Particles })
	tracers := draw(ofLimit, func(at rates.Sample) [][]float64 {
		if !at.Compared() {
			return nil
		}
		return at.Tracers
	})
	if len(tracers.X) > 0 {
		f.Add(tracers)
		f.Caption += " Each has a tracer, which starts with it and follows " + s.theLimit() + "."
	}
	f.Add(particles)
	return f
}
