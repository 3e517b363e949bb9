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
	manyDots        = 150 // above this number, the dots are drawn small
	savedFrames     = 4   // frames of a slider that are saved as files, and that one figure overlays
)

// snapshot is the two laws at one time. Either may be absent.
type snapshot struct {
	when            string
	bars, densities []measure.Histogram
	cloud           [][2]float64
	grid            *measure.Grid
}

// snapshotsOf lists the times at which the run kept its histograms or, without a run, the limit its densities.
func snapshotsOf(samples []rates.Sample) []snapshot {
	var all []snapshot
	var times []float64
	hasRun := slices.ContainsFunc(samples, trained)
	for _, s := range samples {
		at := snapshot{bars: s.Bars, cloud: s.Cloud}
		if s.State != nil {
			at.densities, at.grid = s.State.Densities, s.State.Grid
		}
		if len(at.bars) > 0 || !hasRun && len(at.densities) > 0 {
			all, times = append(all, at), append(times, s.T)
		}
	}
	all, times = spaced(all, mostFrames), spaced(times, mostFrames)
	for i := range all {
		all[i].when = timeNote(times[i], times)
	}
	return all
}

// lawSection draws the particles' histograms over the limit's densities, with a slider for the time.
func (s *subject) lawSection(g grid) figure.Section {
	section := figure.Section{Heading: "The empirical measure"}
	snapshots := snapshotsOf(g.detailed())
	if len(snapshots) == 0 {
		return section
	}
	limit := g.detailed()[0].Limit
	coordinates, caption := []observe.Coordinate{{Key: "norm", Symbol: "‖w‖"}}, "Bars are the particles."
	if limit != nil {
		coordinates = limit.Coordinates
		caption += " The line is " + s.theLimit() + ", cut off where it has an atom or a spike."
	}
	if len(snapshots[0].bars) == 0 {
		section.Heading, caption = "The law", "Its density at the chosen time."
	}
	for i, c := range coordinates {
		if i == 0 && s.normIsFixed {
			continue
		}
		slider := figure.Slider{Title: "The law of " + c.Symbol, Caption: caption, Frames: s.lawFrames(snapshots, i, c)}
		section.Sliders = append(section.Sliders, named(slider, fileName("law", c.Key)))
	}
	if limit != nil && len(limit.Plane) == 2 {
		slider := s.planeSlider(spaced(snapshots, mostPlaneFrames), limit.Plane)
		section.Sliders = append(section.Sliders, named(slider, "plane"))
	}
	if len(snapshots) > 1 && len(coordinates) > 0 && !s.normIsFixed {
		section.Figures = []figure.Figure{s.overlay(spaced(snapshots, savedFrames), coordinates[0], caption)}
	}
	return section
}

// named gives names to a few frames of a slider, so that they are saved as files. The last is always NAME-end.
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
func (s *subject) lawFrames(snapshots []snapshot, i int, c observe.Coordinate) []figure.Figure {
	axis := lawAxis(snapshots, i, c)
	return each(snapshots, func(at snapshot) figure.Figure {
		f := figure.Figure{Note: at.when, X: axis, Y: figure.Axis{Title: "density"}}
		bars := figure.Bars{Legend: s.runName(), Color: runColor}
		at.addLaws(&f, i, bars, figure.Line{Legend: s.limitName(), Color: limitColor})
		return f
	})
}

// overlay draws the first coordinate at a few times in one figure.
func (s *subject) overlay(snapshots []snapshot, c observe.Coordinate, caption string) figure.Figure {
	f := figure.Figure{
		Name: fileName("law", c.Key), Title: "The law of " + c.Symbol + " at several times",
		X: lawAxis(snapshots, 0, c), Y: figure.Axis{Title: "density"},
	}
	for k, at := range snapshots {
		when := at.when
		bars := figure.Bars{Series: joined(s.runName(), when), Color: figure.Nth(k), Faint: true}
		line := figure.Line{Legend: when, Series: joined(s.limitName(), when), Color: figure.Nth(k)}
		if len(at.densities) == 0 {
			bars.Legend = when
		}
		at.addLaws(&f, 0, bars, line)
	}
	if len(snapshots[0].bars) > 0 {
		f.Caption = caption
		f.Add(figure.Bars{Legend: s.runName(), Color: figure.Black, Faint: true})
	}
	if slices.ContainsFunc(snapshots, func(at snapshot) bool { return len(at.densities) > 0 }) {
		f.Add(figure.Line{Legend: s.limitName(), Color: figure.Black})
	}
	return f
}

func lawAxis(snapshots []snapshot, i int, c observe.Coordinate) figure.Axis {
	var ends []float64
	for _, at := range snapshots {
		for _, laws := range [][]measure.Histogram{at.bars, at.densities} {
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
func (at snapshot) addLaws(f *figure.Figure, i int, bars figure.Bars, line figure.Line) {
	// A law that is no wider than a line, such as a start on a sphere, has a huge density. It must not set the scale.
	spread := func(law measure.Histogram) bool { return law.Hi-law.Lo > lineWidth*(f.X.Max-f.X.Min) }
	top := math.Inf(1)
	if i < len(at.bars) {
		bars.Edges = at.bars[i].Edges()
		bars.Heights = at.bars[i].Heights()
		f.Add(bars)
		if spread(at.bars[i]) {
			f.Y.Max = max(f.Y.Max, 1.08*floats.Max(bars.Heights))
			top = 1.5 * floats.Max(bars.Heights) // an atom of the limit must not flatten the bars
		}
	}
	if i < len(at.densities) {
		line.X, line.Y = curveOf(at.densities[i])
		f.Add(line)
		if peak := floats.Max(line.Y); peak < atomHeight && spread(at.densities[i]) {
			f.Y.Max = max(f.Y.Max, 1.08*min(peak, top))
		}
	}
	f.Y.Max = cmp.Or(f.Y.Max, 1)
}

// atomHeight is the density at which a point mass is drawn. It lies above the top of any axis.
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

// planeSlider draws the particles over the contours of the limit, where the reduced coordinates are only two.
func (s *subject) planeSlider(snapshots []snapshot, plane []observe.Coordinate) figure.Slider {
	slider := figure.Slider{Title: "The plane of " + plane[0].Symbol + " and " + plane[1].Symbol}
	var xs, ys []float64
	for _, at := range snapshots {
		f := figure.Figure{Note: at.when}
		if cloud := at.cloud[:min(len(at.cloud), mostDots)]; len(cloud) > 0 {
			legend := joined(s.runName(), count(len(cloud), "particle"))
			dots := figure.Points{Legend: legend, Color: runColor, Faint: len(cloud) > manyDots}
			for _, p := range cloud {
				dots.X, dots.Y = append(dots.X, p[0]), append(dots.Y, p[1])
			}
			f.Add(dots)
			xs, ys = append(xs, dots.X...), append(ys, dots.Y...)
		}
		if g := at.grid; g != nil && len(g.Mass) > 0 {
			levels := levelsHolding(g.Mass, 0.5, 0.8, 0.95)
			slider.Caption = "The contours hold 50%, 80% and 95% of the limit's mass, after a light smoothing."
			f.Add(figure.Contours{Legend: s.limitName(), X: g.X, Y: g.Y, Z: g.Mass, Levels: levels, Color: limitColor})
			for k, mass := range g.Mass {
				if len(levels) > 0 && mass >= last(levels)/2 {
					xs, ys = append(xs, g.X[k%len(g.X)]), append(ys, g.Y[k/len(g.X)])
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
