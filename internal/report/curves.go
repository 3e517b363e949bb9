package report

import (
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats/scalar"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/rates"
)

// Where a figure has one run, it is blue and its limit orange.
const (
	runColor   = figure.Blue
	limitColor = figure.Orange
)

// lineWidth is about that of a curve, as a share of an axis.
const lineWidth = 0.003

// The time axis is logarithmic if, on a plain one, most times or most of the descent would crowd at the left.
const (
	crowdedShare = 0.1 // of the axis
	mostOf       = 0.7
	// Values need a logarithmic axis if the greatest is this many times the least.
	wideRatio = 30
)

func timesOf(samples []rates.Sample) []float64 {
	return each(samples, func(s rates.Sample) float64 { return s.T })
}

// means follows the mean over a cell's seeds through time.
func means(c *rates.Cell, read rates.Reading) []float64 {
	values := make([]float64, len(c.Samples))
	for i := range values {
		values[i] = c.Mean(i, read)
	}
	return values
}

func (s *subject) chooseTimeAxis(cells ...*rates.Cell) {
	s.time = figure.Axis{Title: "time t", Zero: true}
	for _, c := range cells {
		times, risks := timesOf(c.Samples), means(c, rates.Risk().Run)
		if allMissing(risks) {
			risks = means(c, rates.Risk().Limit)
		}
		crowded := func(i int) bool { return i > 0 && len(times) > 3 && times[i] <= crowdedShare*last(times) }
		atOnce := mostlyFallen(risks, false) == 1 && len(times) > 3
		asDrawn, mostTimes := mostlyFallen(risks, spansDecades(risks)), int(mostOf*float64(len(times)-1))
		s.time.Log = s.time.Log || atOnce && crowded(1) || crowded(asDrawn) || crowded(mostTimes)
		if atOnce {
			s.timeRemark = ` Most of the descent lies before the first observed time; observe.spacing = "log", ` +
				`or earlier observe.times, would show it.`
		}
	}
}

// mostlyFallen is the index at which the risk has done most of its descent, or 0 if it hardly descends.
func mostlyFallen(risks []float64, log bool) int {
	risks = only(risks, present)
	if len(risks) == 0 || slices.Min(risks) > (1-noticeable)*risks[0] {
		return 0
	}
	if log {
		risks = each(risks, math.Log)
	}
	level := risks[0] - mostOf*(risks[0]-slices.Min(risks))
	return slices.IndexFunc(risks, func(risk float64) bool { return risk <= level })
}

// spansDecades reports whether values are all positive and need a logarithmic axis.
func spansDecades(values []float64) bool {
	values = only(values, present)
	return len(values) > 0 && slices.Min(values) > 0 && slices.Max(values) > wideRatio*slices.Min(values)
}

// pair is a curve of the network and the same curve of its limit. Either may be missing.
type pair struct {
	name          string
	x, run, limit []float64
	errors        []float64 // of the run's, to be drawn as bars; may be nil
	isRisk        bool      // only a risk gets a logarithmic axis; a mean that starts near 0 would waste it
}

// moves goes by the limit if there is one. Where that is still, the network's curve shows only noise.
func (p pair) moves() bool { return moves(p.limit) || allMissing(p.limit) && moves(p.run) }

// addPairs draws curves of the network as marks, and of the limit as dashes, with a legend that says which is which.
func (s *subject) addPairs(f *figure.Figure, pairs ...pair) {
	var limits []figure.Layer
	var drawn []float64
	hasRuns := slices.ContainsFunc(pairs, func(p pair) bool { return !allMissing(p.run) })
	oneLimit := !slices.ContainsFunc(pairs, func(p pair) bool { return !sameCurve(p, pairs[0]) }) && hasRuns
	// Limits that differ only by the rounding of the observed times hide each other, so no colour may claim them.
	overlap := !slices.ContainsFunc(pairs, func(p pair) bool { return !closeCurves(p, pairs[0]) }) && hasRuns
	for i, p := range pairs {
		run := figure.Line{Legend: p.name, Series: joined(s.runName(), p.name), X: p.x, Y: p.run, Marks: true}
		limit := figure.Line{Series: joined(s.limitName(), p.name), X: p.x, Y: p.limit}
		limit.Dashed, limit.Marks = hasRuns, !hasRuns
		run.Color, limit.Color = figure.Nth(i), figure.Nth(i)
		run.Faint = len(pairs) > 1 && !allMissing(p.limit)
		switch {
		case len(pairs) == 1:
			run.Legend, limit.Legend, limit.Color = s.runName(), s.limitName(), limitColor
		case oneLimit:
			limit.Series, limit.Color = s.limitName(), figure.Black
		case overlap:
			limit.Color = figure.Black
		case allMissing(p.run):
			limit.Legend = p.name
		}
		if !allMissing(p.run) {
			f.Add(run)
			addBars(f, run, p.errors)
		}
		if !allMissing(p.limit) && (i == 0 || !oneLimit) {
			limits = append(limits, limit)
		}
		drawn = slices.Concat(drawn, p.run, p.limit)
	}
	f.Add(limits...)
	f.Y.Log = pairs[0].isRisk && spansDecades(drawn)
	if len(pairs) > 1 {
		s.addKeys(f, hasRuns, len(limits) > 0)
	}
}

func sameCurve(a, b pair) bool { return slices.Equal(a.x, b.x) && slices.Equal(a.limit, b.limit) }

func closeCurves(a, b pair) bool {
	const share = 0.03
	return slices.EqualFunc(a.limit, b.limit, func(u, v float64) bool { return scalar.EqualWithinRel(u, v, share) })
}

// addKeys tells the network from the limit, in a figure whose colours mean something else.
func (s *subject) addKeys(f *figure.Figure, hasRuns, hasLimits bool) {
	if hasRuns {
		f.Add(figure.Line{Legend: s.runName(), Color: figure.Black, Marks: true, Faint: hasLimits})
	}
	if hasLimits {
		f.Add(figure.Line{Legend: s.limitName(), Color: figure.Black, Dashed: hasRuns, Marks: !hasRuns})
	}
}

func addBars(f *figure.Figure, line figure.Line, errors []float64) {
	if anyPositive(errors) {
		low, high := around(line.Y, errors)
		series := line.Series + ", two standard errors"
		f.Add(figure.Points{Series: series, X: line.X, Y: line.Y, Low: low, High: high, Color: line.Color})
	}
}

// around gives the ends of the ranges within which values are sure.
func around(values, errors []float64) (low, high []float64) {
	for i, err := range errors {
		low, high = append(low, values[i]-sure*err), append(high, values[i]+sure*err)
	}
	return low, high
}

func pairOf(name string, c *rates.Cell, q rates.Quantity) pair {
	return pair{name: name, x: timesOf(c.Samples), run: means(c, q.Run), limit: means(c, q.Limit), isRisk: isRisk(q)}
}

func isRisk(q rates.Quantity) bool { return q.Kind == rates.Score && strings.HasSuffix(q.Key, "risk") }

// timeFigure is the empty figure of a quantity against time.
func (s *subject) timeFigure(q rates.Quantity) figure.Figure {
	return figure.Figure{
		Name: quantityFile(q), Title: quantityTitle(q) + " against time",
		X: s.time, Y: figure.Axis{Title: s.definition(q)},
	}
}

// againstTime follows a quantity in one run, within the bands of its errors where those are wide enough to see.
func (s *subject) againstTime(c *rates.Cell, q rates.Quantity) figure.Figure {
	f, p := s.timeFigure(q), pairOf("", c, q)
	s.addPairs(&f, p)
	addErrorBand(&f, p.x, p.run, means(c, q.Sampling), runColor, "the network's sampling error")
	addErrorBand(&f, p.x, p.limit, means(c, q.Solver), limitColor, limitsError)
	return f
}

const limitsError = "the limit's own error"

// addErrorBand shades twice the errors under a curve, and says so, if that is wide enough to see.
func addErrorBand(f *figure.Figure, x, values, errors []float64, color figure.Color, what string) {
	if !visible(values, errors, f.Y.Log) {
		return
	}
	low, high := around(values, errors)
	band := figure.Band{Series: "twice " + what, X: x, Low: low, High: high, Color: color}
	f.Layers = slices.Insert(f.Layers, 0, figure.Layer(band))
	f.Caption += " A band shows twice " + what + " to either side."
}

// visible reports whether a band would be wider than the line that it surrounds.
func visible(values, errors []float64, log bool) bool {
	known := only(values, present)
	for i, err := range errors {
		if !present(values[i]) {
			continue
		}
		scale := slices.Max(known) - slices.Min(known)
		if log {
			scale = values[i] * math.Log(slices.Max(known)/slices.Min(known))
		}
		if sure*err > lineWidth*scale {
			return true
		}
	}
	return false
}

// meanFigures draws the means that were asked for, and those others that move.
func (s *subject) meanFigures(c *rates.Cell) []figure.Figure {
	all := rates.Means(c.Samples)
	figures := s.meansTogether(c, all)
	for _, q := range all {
		if q.Kind == rates.OwnMean || q.Kind == rates.StandardMean && pairOf("", c, q).moves() {
			figures = append(figures, s.againstTime(c, q))
		}
	}
	return figures
}

// meansTogether draws the experiment's means over particles in one figure, and those over the data in another.
func (s *subject) meansTogether(c *rates.Cell, all []rates.Quantity) (figures []figure.Figure) {
	for i, over := range []string{"particles", "data"} {
		own := only(all, func(q rates.Quantity) bool { return s.settings[meanTables[i]+"."+q.Key] != "" })
		if len(own) < 2 {
			continue
		}
		shown := spaced(own, mostLines)
		f := figure.Figure{
			Name: fileName(lastWord(meanTables[i])), Title: "Means over the " + over,
			Caption: ofShown(len(shown), len(own), "means"), X: s.time, Y: figure.Axis{Title: "mean over the " + over},
		}
		s.addPairs(&f, each(shown, func(q rates.Quantity) pair { return pairOf(q.Name, c, q) })...)
		figures = append(figures, f)
	}
	return figures
}

// moves reports whether values differ by more than float32 rounds.
func moves(values []float64) bool {
	const rounding = 1e-6
	values = only(values, present)
	if len(values) == 0 {
		return false
	}
	lo, hi := slices.Min(values), slices.Max(values)
	return hi-lo > rounding*max(-lo, hi, 1e-3)
}
