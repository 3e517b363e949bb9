package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats/scalar"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/pkg/measure"
)

// Where a figure has one run, it is blue and its limit orange.
const (
	runColor   = figure.Blue
	limitColor = figure.Orange
)

// lineWidth is about the width of a drawn curve, as a share of the length of an axis.
const lineWidth = 0.003

// pair is a curve of the network and the same curve of its limit. Either may be missing.
type pair struct {
	name          string
	x, run, limit []float64
	errors        []float64 // the standard errors of the network's values, to be drawn as bars; may be nil
	expected      []float64 // the deviations that theory gives the network, to be drawn as a band; may be nil
	limitErrors   []float64 // the limit's own, to be drawn as a band; may be nil
	quantity      rates.Quantity
}

func (p pair) hasValues() bool { return !allMissing(p.run) || !allMissing(p.limit) }

// moves reports whether the quantity changes in time. It asks the limit if there is one, because where the limit is
// constant the network's curve shows only noise.
func (p pair) moves() bool { return moves(p.limit) || allMissing(p.limit) && moves(p.run) }

// addPairs draws curves of the network as marks, and of the limit as dashes, with a legend that says which is which.
func (s *subject) addPairs(f *figure.Figure, pairs ...pair) {
	var limits []figure.Layer
	var drawn []float64
	hasRuns := slices.ContainsFunc(pairs, func(p pair) bool { return !allMissing(p.run) })
	oneLimit := !slices.ContainsFunc(pairs, func(p pair) bool { return !sameCurve(p, pairs[0]) }) && hasRuns
	// Limits that differ only by the rounding of the observed times hide each other, so they are all drawn in black.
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
	f.Y.Log = isRisk(pairs[0].quantity) && spansDecades(drawn)
	addExpectedBands(f, pairs)
	if len(pairs) > 1 {
		marked := slices.ContainsFunc(pairs, func(p pair) bool { return len(p.x) <= figure.MostMarks })
		s.addLegend(f, hasRuns, len(limits) > 0, marked)
	}
}

func sameCurve(a, b pair) bool { return slices.Equal(a.x, b.x) && slices.Equal(a.limit, b.limit) }

func closeCurves(a, b pair) bool {
	const share = 0.03
	return slices.EqualFunc(a.limit, b.limit, func(u, v float64) bool { return scalar.EqualWithinRel(u, v, share) })
}

// addLegend says which style is the network and which the limit, in a figure whose colours stand for something else.
func (s *subject) addLegend(f *figure.Figure, hasRuns, hasLimits, marked bool) {
	if hasRuns {
		f.Add(figure.Line{Legend: s.runName(), Color: figure.Black, Marks: marked, Faint: marked && hasLimits})
	}
	if hasLimits {
		f.Add(figure.Line{Legend: s.limitName(), Color: figure.Black, Dashed: hasRuns, Marks: marked && !hasRuns})
	}
}

func addBars(f *figure.Figure, line figure.Line, errors []float64) {
	if anyPositive(errors) {
		low, high := around(line.Y, errors)
		series := line.Series + ", two standard errors"
		f.Add(figure.Points{Series: series, X: line.X, Y: line.Y, Low: low, High: high, Color: line.Color})
	}
}

// around gives the ends of the intervals that reach twice the error to either side of each value.
func around(values, errors []float64) (low, high []float64) {
	for i, err := range errors {
		low, high = append(low, values[i]-significant*err), append(high, values[i]+significant*err)
	}
	return low, high
}

func pairOf(name string, c *rates.Cell, q rates.Quantity) pair {
	return pair{
		name: name, x: timesOf(c.Samples), run: inTime(c, q.Run), limit: inTime(c, q.Limit),
		expected: inTime(c, expected(q)), limitErrors: inTime(c, q.Solver), quantity: q,
	}
}

// isRisk decides what may get a logarithmic axis, on which a mean that starts near 0 is unreadable.
func isRisk(q rates.Quantity) bool {
	return q.Kind == observe.Score && strings.HasSuffix(q.Name, "risk")
}

// addLimitErrors shades the error of each quantity's limit, if all its pairs share that limit. Where the band of a
// score would flatten its curves, the caption gives the error instead.
func addLimitErrors(f *figure.Figure, pairs []pair, quantities ...rates.Quantity) {
	const widest = 3 // half of a band, over the range of the curves
	var values []float64
	for _, p := range pairs {
		values = append(values, only(slices.Concat(p.run, p.limit), present)...)
	}
	listed := false
	for _, q := range quantities {
		own := only(pairs, func(p pair) bool { return p.quantity.Name == q.Name })
		p := own[0]
		if allMissing(p.limit) || slices.ContainsFunc(own[1:], func(other pair) bool { return !sameCurve(p, other) }) {
			continue
		}
		span, worst := slices.Max(values)-slices.Min(values), slices.Max(append(only(p.limitErrors, present), 0))
		if q.Kind == observe.Score && moves(values) && significant*worst > widest*span {
			const remark = " The limit's own error in %s, of up to %s, is too large to draw."
			f.Caption += fmt.Sprintf(remark, q.Symbol, figure.Digits(worst, 2))
			continue
		}
		band := figure.Band{Legend: "twice the limit's own error", X: p.x, Color: figure.Grey}
		if len(quantities) > 1 {
			band.Series = joined(band.Legend, curveName(q, quantities, nil))
		}
		if listed {
			band.Legend = ""
		}
		listed = addErrorBand(f, band, q, p.limit, p.limitErrors) || listed
	}
}

// addErrorBand makes a band reach twice the errors around a curve, and draws it if it is wide enough to see. It
// reports whether it did.
func addErrorBand(f *figure.Figure, band figure.Band, q rates.Quantity, values, errors []float64) bool {
	if !visible(values, errors, f.Y.Log) {
		return false
	}
	band.Low, band.High = around(values, errors)
	if q.Name == observe.Accuracy || q.Name == observe.TestAccuracy {
		share := func(y float64) float64 { return min(max(y, 0), 1) }
		band.Low, band.High = each(band.Low, share), each(band.High, share)
	}
	f.Layers = slices.Insert(f.Layers, 0, figure.Layer(band))
	return true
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
		if significant*err > lineWidth*scale {
			return true
		}
	}
	return false
}

// moves reports whether values differ by more than the rounding of float32, in which the particles are trained.
func moves(values []float64) bool {
	values = only(values, present)
	if len(values) == 0 {
		return false
	}
	lo, hi := slices.Min(values), slices.Max(values)
	return hi-lo > float32Rounding(max(-lo, hi))
}

// float32Rounding is how far the rounding of float32 may move a mean of the given size.
func float32Rounding(size float64) float64 { return 1e-6 * max(math.Abs(size), 1e-3) }

// spreadFigure starts a figure of a distance on a logarithmic axis. addSpread adds the curves.
func (s *subject) spreadFigure(d rates.Quantity, against string, x figure.Axis) figure.Figure {
	y := figure.Axis{Title: d.Symbol, Log: true}
	return figure.Figure{Title: capital(d.Symbol) + " against " + against, X: x, Y: y}
}

// addSpread draws estimates as a line, within the band of their 95% intervals if they have any. It widens the axis to
// hold the line but not the band, since the intervals from two or three seeds can span decades.
func (s *subject) addSpread(f *figure.Figure, line figure.Line, estimates []measure.Estimate) {
	line.Legend = cmp.Or(line.Legend, s.runName()+" against "+s.theLimit())
	line.Y, line.Marks = each(estimates, func(e measure.Estimate) float64 { return e.Value }), true
	if len(only(estimates, func(e measure.Estimate) bool { return e.High > e.Low })) > 1 {
		f.Add(figure.Band{
			Series: line.Legend + ", 95% interval", X: line.X, Color: line.Color,
			Low:  each(estimates, func(e measure.Estimate) float64 { return e.Low }),
			High: each(estimates, func(e measure.Estimate) float64 { return e.High }),
		})
		f.Caption = "Root mean square over seeds, with 95% bands."
	}
	if !allMissing(line.Y) {
		f.Add(line)
		widenToHold(&f.Y, line.Y)
	}
}

func finals(cells []*rates.Cell, read rates.Reading) []measure.Estimate {
	return each(cells, func(c *rates.Cell) measure.Estimate { return c.Final(read).Estimate() })
}
