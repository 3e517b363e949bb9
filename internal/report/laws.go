package report

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/pkg/measure"
)

// These keep the page small and quick to draw, however many times were observed.
const (
	mostFrames      = 32
	mostPlaneFrames = 16
	mostDots        = 800
	manyDots        = 150 // from which each is drawn small
	savedFrames     = 4   // of a slider, as files and side by side
)

// snapshot is the two laws at one time. Either may be absent.
type snapshot struct {
	t               float64
	bars, densities []measure.Histogram
	cloud           [][2]float64
	grid            *measure.Grid
}

// snapshotsOf lists the times at which the run kept its histograms or, without a run, the limit its densities.
func snapshotsOf(samples []rates.Sample) []snapshot {
	var all []snapshot
	hasRun := slices.ContainsFunc(samples, trained)
	for _, s := range samples {
		shot := snapshot{t: s.T, bars: s.Bars, cloud: s.Cloud}
		if s.State != nil {
			shot.densities, shot.grid = s.State.Densities, s.State.Grid
		}
		if len(shot.bars) > 0 || !hasRun && len(shot.densities) > 0 {
			all = append(all, shot)
		}
	}
	return spaced(all, mostFrames)
}

func (s *subject) lawSection(g grid) figure.Section {
	section := figure.Section{Heading: "The empirical measure"}
	shots := snapshotsOf(g.detailed())
	if len(shots) == 0 {
		return section
	}
	limit := g.detailed()[0].Limit
	coordinates, caption := []observe.Coordinate{{Key: "norm", Symbol: "‖w‖"}}, "Bars are the particles."
	if limit != nil {
		coordinates = limit.Coordinates
		caption += " The line is " + s.theLimit() + ", cut off where it has an atom or a spike."
	}
	if len(shots[0].bars) == 0 {
		section.Heading, caption = "The law", "Its density at the chosen time."
	}
	for i, c := range coordinates {
		if i == 0 && s.normIsFixed() {
			continue
		}
		slider := figure.Slider{Title: "The law of " + c.Symbol, Caption: caption, Frames: s.lawFrames(shots, i, c)}
		section.Sliders = append(section.Sliders, named(slider, fileName("law", c.Key)))
	}
	if limit != nil && len(limit.Plane) == 2 {
		slider := s.planeSlider(spaced(shots, mostPlaneFrames), limit.Plane)
		section.Sliders = append(section.Sliders, named(slider, "plane"))
	}
	if len(shots) > 1 && len(coordinates) > 0 && !s.normIsFixed() {
		section.Figures = []figure.Figure{s.overlay(spaced(shots, savedFrames), coordinates[0], caption)}
	}
	return section
}

// named gives a few frames names, so that they are saved. The last is name-end at any length.
func named(slider figure.Slider, name string) figure.Slider {
	frames := make([]*figure.Figure, len(slider.Frames))
	for i := range frames {
		frames[i] = &slider.Frames[i]
		frames[i].Title = slider.Title + " at " + frames[i].Note
	}
	for i, frame := range spaced(frames, savedFrames) {
		frame.Name = fileName(name, strconv.Itoa(i+1))
		if frame == last(frames) {
			frame.Name = fileName(name, "end")
		}
	}
	return slider
}

// lawFrames draws the i-th coordinate at each time, on one horizontal scale.
func (s *subject) lawFrames(shots []snapshot, i int, c observe.Coordinate) []figure.Figure {
	axis := lawAxis(shots, i, c)
	return each(shots, func(shot snapshot) figure.Figure {
		f := figure.Figure{Note: "t = " + exact(shot.t), X: axis, Y: figure.Axis{Title: "density"}}
		bars := figure.Bars{Legend: s.runName(), Color: runColor}
		shot.addLaws(&f, i, bars, figure.Line{Legend: s.limitName(), Color: limitColor})
		return f
	})
}

// overlay draws the first coordinate at a few times in one figure.
func (s *subject) overlay(shots []snapshot, c observe.Coordinate, caption string) figure.Figure {
	f := figure.Figure{
		Name: fileName("law", c.Key), Title: "The law of " + c.Symbol + " at several times",
		X: lawAxis(shots, 0, c), Y: figure.Axis{Title: "density"},
	}
	for k, shot := range shots {
		when := "t = " + exact(shot.t)
		bars := figure.Bars{Series: joined(s.runName(), when), Color: figure.Nth(k), Faint: true}
		line := figure.Line{Legend: when, Series: joined(s.limitName(), when), Color: figure.Nth(k)}
		if len(shot.densities) == 0 {
			bars.Legend = when
		}
		shot.addLaws(&f, 0, bars, line)
	}
	if len(shots[0].bars) > 0 {
		f.Caption = caption
		f.Add(figure.Bars{Legend: s.runName(), Color: figure.Black, Faint: true})
	}
	if slices.ContainsFunc(shots, func(shot snapshot) bool { return len(shot.densities) > 0 }) {
		f.Add(figure.Line{Legend: s.limitName(), Color: figure.Black})
	}
	return f
}

func lawAxis(shots []snapshot, i int, c observe.Coordinate) figure.Axis {
	var ends []float64
	for _, shot := range shots {
		for _, laws := range [][]measure.Histogram{shot.bars, shot.densities} {
			if i < len(laws) {
				ends = append(ends, laws[i].Lo, laws[i].Hi)
			}
		}
	}
	return axisAround(c.Symbol, ends)
}

func axisAround(title string, values []float64) figure.Axis {
	if len(values) == 0 {
		return figure.Axis{Title: title}
	}
	lo, hi := slices.Min(values), slices.Max(values)
	return figure.Axis{Title: title, Min: lo - 0.03*(hi-lo), Max: hi + 0.03*(hi-lo)}
}

// addLaws fills in the given layers with the i-th coordinate, and raises the vertical axis to hold them.
func (shot snapshot) addLaws(f *figure.Figure, i int, bars figure.Bars, line figure.Line) {
	// A law that is no wider than a line, as on a sphere at the start, is left to run off the top.
	spread := func(law measure.Histogram) bool { return law.Hi-law.Lo > lineWidth*(f.X.Max-f.X.Min) }
	top := math.Inf(1)
	if i < len(shot.bars) {
		bars.Edges = shot.bars[i].Edges()
		bars.Heights = shot.bars[i].Heights()
		f.Add(bars)
		if spread(shot.bars[i]) {
			f.Y.Max = max(f.Y.Max, 1.08*floats.Max(bars.Heights))
			top = 1.5 * floats.Max(bars.Heights) // an atom of the limit must not flatten the bars
		}
	}
	if i < len(shot.densities) {
		line.X, line.Y = curveOf(shot.densities[i])
		f.Add(line)
		if peak := floats.Max(line.Y); peak < atomHeight && spread(shot.densities[i]) {
			f.Y.Max = max(f.Y.Max, 1.08*min(peak, top))
		}
	}
	f.Y.Max = cmp.Or(f.Y.Max, 1)
}

// atomHeight is off the top of any axis.
const atomHeight = 1e30

// curveOf joins the middles of the bins. A point mass is a vertical line.
func curveOf(law measure.Histogram) (x, y []float64) {
	heights := law.Heights()
	for k := range heights {
		x = append(x, law.Lo+(law.Hi-law.Lo)*(float64(k)+0.5)/float64(len(heights)))
	}
	if len(heights) == 1 {
		return slices.Repeat(x, 2), []float64{0, atomHeight}
	}
	return slices.Concat([]float64{law.Lo}, x, []float64{law.Hi}), slices.Concat([]float64{0}, heights, []float64{0})
}

func (s *subject) planeSlider(shots []snapshot, plane []observe.Coordinate) figure.Slider {
	slider := figure.Slider{Title: "The plane of " + plane[0].Symbol + " and " + plane[1].Symbol}
	var xs, ys []float64
	for _, shot := range shots {
		f := figure.Figure{Note: "t = " + exact(shot.t)}
		if cloud := shot.cloud[:min(len(shot.cloud), mostDots)]; len(cloud) > 0 {
			legend := joined(s.runName(), count(len(cloud), "particle"))
			dots := figure.Points{Legend: legend, Color: runColor, Faint: len(cloud) > manyDots}
			for _, p := range cloud {
				dots.X, dots.Y = append(dots.X, p[0]), append(dots.Y, p[1])
			}
			f.Add(dots)
			xs, ys = append(xs, dots.X...), append(ys, dots.Y...)
		}
		if g := shot.grid; g != nil && len(g.Mass) > 0 {
			levels := levelsHolding(g.Mass, 0.5, 0.8, 0.95)
			slider.Caption = "The contours hold 50%, 80% and 95% of the limit's mass, after a light smoothing."
			f.Add(figure.Contours{Legend: s.limitName(), X: g.X, Y: g.Y, Z: g.Mass, Levels: levels, Color: limitColor})
			for at, mass := range g.Mass {
				if len(levels) > 0 && mass >= last(levels)/2 {
					xs, ys = append(xs, g.X[at%len(g.X)]), append(ys, g.Y[at/len(g.X)])
				}
			}
		}
		if len(f.Layers) > 0 {
			slider.Frames = append(slider.Frames, f)
		}
	}
	x, y := axisAround(plane[0].Symbol, xs), axisAround(plane[1].Symbol, ys)
	for i := range slider.Frames {
		slider.Frames[i].X, slider.Frames[i].Y = x, y
	}
	return slider
}

// levelsHolding finds, for increasing shares, the level above which the cells hold that much mass.
func levelsHolding(mass []float64, shares ...float64) []float64 {
	var levels []float64
	held := 0.0
	for _, m := range slices.SortedFunc(slices.Values(mass), func(a, b float64) int { return cmp.Compare(b, a) }) {
		held += m
		for len(levels) < len(shares) && held >= shares[len(levels)] {
			levels = append(levels, m)
		}
	}
	return levels
}
