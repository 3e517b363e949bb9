package rates

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/meanfield/meanfield/pkg/measure"
)

const (
	// Dominance is the share of distance² from which a term counts as dominant. The local slope is then within 0.1 of
	// ±½, and it comes closer as the share grows.
	Dominance = 0.8
	// sameEnd is the relative difference allowed between final times, which rounding to whole steps makes unequal.
	sameEnd = 0.1
)

// Slope is the log-log slope of a distance at the final time.
type Slope struct {
	measure.Estimate
	Cells    []*Cell  // those that it was fitted on
	Dominant bool     // the key's own term dominates in all of them
	Notes    []string // what was left out and why, or why there is no slope
}

var (
	symbols   = map[string]string{ParticlesKey: "N", EpsilonKey: "ε"}
	termNames = map[string]string{ParticlesKey: "A/N", EpsilonKey: "B·ε"}
)

// fit finds the slopes of a distance in those of N and ε that the group varies.
func (g *Group) fit(d Quantity, keys []string) Fit {
	fit := Fit{Slopes: map[string]Slope{}}
	if len(keys) == 0 {
		return fit
	}
	cells, notes := usable(g.Cells, d)
	cells, notes = endingTogether(cells, notes)
	if len(g.Along) > 0 {
		notes = append(notes, "the slope includes the effect of "+strings.Join(g.Along, " and "))
	}
	terms, grid := fitTerms(cells, d), len(keys) == 2
	mixed := d.Order == nil && !g.Joint() && len(g.Along) == 0
	separable := mixed && len(cells) > 2 && terms.A.Known() // any two points would fit
	if grid && separable {
		fit.Terms = &terms
	}
	for _, key := range keys {
		notes := slices.Clone(notes)
		if separable {
			fit.Slopes[key] = dominantSlope(cells, d, key, terms, grid, notes)
			continue
		}
		slope := fitSlope(cells, d, key, notes)
		// At ε = 0 there is no other term.
		slope.Dominant = slope.Known() && !slices.ContainsFunc(cells, func(c *Cell) bool { return c.Epsilon > 0 })
		fit.Slopes[key] = slope
	}
	return fit
}

// dominantSlope fits the slope in a key on the cells where that key's term dominates. If there are too few, a sweep of
// one key falls back on all cells, and a grid of N and ε gets no slope.
func dominantSlope(cells []*Cell, d Quantity, key string, terms measure.Terms, grid bool, notes []string) Slope {
	slope := fitSlope(dominated(cells, terms, key), d, key, notes)
	slope.Dominant = slope.Known()
	never := termNames[key] + " never dominates"
	switch {
	case slope.Dominant:
	case grid:
		note := never + " over a range of " + symbols[key] + ", so there is no slope in it; " + advice(key)
		slope.Notes = append(notes, note)
	default:
		note := never + ", so this slope over all points is not the asymptotic rate; " + advice(key)
		slope = fitSlope(cells, d, key, append(notes, note))
	}
	return slope
}

func advice(key string) string {
	if key == ParticlesKey {
		return "try smaller values of ε or N"
	}
	return "try larger values of N or ε"
}

func dominated(cells []*Cell, terms measure.Terms, key string) []*Cell {
	return slices.DeleteFunc(slices.Clone(cells), func(c *Cell) bool {
		share := terms.ParticleShare(c.N, c.Epsilon)
		if key == EpsilonKey {
			share = 1 - share
		}
		return share < Dominance
	})
}

// usable keeps the cells in which the distance stands clear of its error. The notes say why others were left out.
func usable(cells []*Cell, d Quantity) (kept []*Cell, notes []string) {
	var diverged, zero, lost int
	var why string
	for _, c := range cells {
		switch value := c.Final(d.Distance).Value(); {
		case c.Diverged > 0:
			diverged++
		case math.IsNaN(value):
		case value < Resolved*c.Final(d.Noise).Value():
			lost++
			cause, remedy := d.Cause(c.Samples[c.Last()])
			why = cause + " (" + remedy + ")"
		case value == 0:
			zero++
		default:
			kept = append(kept, c)
		}
	}
	note := func(count int, what string) {
		if count > 0 {
			notes = append(notes, fmt.Sprintf("at %d of %d points %s", count, len(cells), what))
		}
	}
	note(diverged, "a run diverged, and the point is left out")
	note(lost, "it is lost in "+why)
	note(zero, "it is exactly 0")
	return kept, notes
}

// endingTogether drops the cells that stop at another time than the rest, as they do when sgd.steps
// is fixed and ε is not. Their distances would mix the growth in t into the slope.
func endingTogether(cells []*Cell, notes []string) ([]*Cell, []string) {
	if len(cells) == 0 {
		return nil, notes
	}
	ends := make([]float64, len(cells))
	for i, c := range cells {
		ends[i] = c.End()
	}
	slices.Sort(ends)
	usual := ends[len(ends)/2]
	cells = slices.DeleteFunc(cells, func(c *Cell) bool { return math.Abs(c.End()-usual) > sameEnd*usual })
	if len(cells) < len(ends) {
		const note = "%d of %d points do not end at t = %g and are left out; set sgd.time, not sgd.steps"
		notes = append(notes, fmt.Sprintf(note, len(ends)-len(cells), len(ends), usual))
	}
	return cells, notes
}

func fitTerms(cells []*Cell, d Quantity) measure.Terms {
	var n, epsilon []float64
	var distances []measure.Seeds
	for _, c := range cells {
		n, epsilon, distances = append(n, c.N), append(epsilon, c.Epsilon), append(distances, c.Final(d.Distance))
	}
	return measure.FitTerms(n, epsilon, distances)
}

// fitSlope fits one slope to all the lines of cells along a key.
func fitSlope(cells []*Cell, d Quantity, key string, notes []string) Slope {
	slope := Slope{Notes: notes}
	var series []measure.Series
	for _, line := range Lines(cells, key) {
		line.Cells = slices.DeleteFunc(line.Cells, func(c *Cell) bool { return c.Number(key) <= 0 })
		if len(line.Cells) < 2 {
			continue
		}
		var s measure.Series
		for _, c := range line.Cells {
			s.X, s.Y = append(s.X, c.Number(key)), append(s.Y, c.Final(d.Distance))
		}
		series, slope.Cells = append(series, s), append(slope.Cells, line.Cells...)
	}
	slope.Estimate = measure.FitPower(series...)
	switch {
	case !slope.Known() && (len(cells) > 0 || len(notes) == 0):
		slope.Notes = append(notes, "too few points remain for a slope")
	case slope.Known() && !slope.Bounded():
		slope.Notes = append(notes, "with no second seed to give an interval, that may be chance")
	}
	return slope
}
