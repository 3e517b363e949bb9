package report

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/rates"
)

const (
	// The time axis is logarithmic if most observed times, or most of the descent, lie early in the run.
	earlyShare = 0.1
	mostOf     = 0.7
	// Values need a logarithmic axis if the greatest is this many times the least.
	wideRatio = 30
)

// chooseTimeAxis sets the axis that all figures against time share, so that they can be compared.
func (s *subject) chooseTimeAxis(cells []*rates.Cell) {
	s.time = figure.Axis{Title: "time t", Zero: true}
	for _, c := range cells {
		times, risks := timesOf(c.Samples), inTime(c, rates.Risk().Run)
		if allMissing(risks) {
			risks = inTime(c, rates.Risk().Limit)
		}
		early := func(i int) bool { return i > 0 && len(times) > 3 && times[i] <= earlyShare*last(times) }
		atOnce := mostlyFallen(risks, false) == 1 && len(times) > 3
		asDrawn, mostTimes := mostlyFallen(risks, spansDecades(risks)), int(mostOf*float64(len(times)-1))
		s.time.Log = s.time.Log || atOnce && early(1) || early(asDrawn) || early(mostTimes)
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

// keyAxis is the axis of a swept key. It is logarithmic for N and ε, and wherever that spreads the values more evenly.
func keyAxis(cells []*rates.Cell, key string) figure.Axis {
	values := numbers(cells, key)
	positive := only(values, func(x float64) bool { return x > 0 })
	log := len(positive) > 0 && (rates.IsRateKey(key) || spansDecades(positive) || geometric(positive))
	log = log && !slices.ContainsFunc(values, func(x float64) bool { return x < 0 })
	return figure.Axis{Title: axisTitle(key), Log: log, Zero: slices.Contains(values, 0)}
}

// geometric reports whether positive values lie more evenly on a logarithmic axis, as 1, 2, 4, 8 do.
func geometric(values []float64) bool {
	lo, hi := slices.Min(values), slices.Max(values)
	onLog := math.Log(stat.GeometricMean(values, nil)/lo) / math.Log(hi/lo)
	onLinear := (stat.Mean(values, nil) - lo) / (hi - lo)
	const clearly = 0.05 // of the axis
	return math.Abs(onLog-0.5)+clearly < math.Abs(onLinear-0.5)
}

// widenToHold extends a logarithmic axis to the positive values, with some room at both ends.
func widenToHold(axis *figure.Axis, values []float64) {
	const room = 1.8
	for _, y := range values {
		if y > 0 {
			axis.Min = min(cmp.Or(axis.Min, math.Inf(1)), y/room)
			axis.Max = max(axis.Max, y*room)
		}
	}
}
