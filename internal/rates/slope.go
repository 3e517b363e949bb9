package rates

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/meanfield/meanfield/pkg/measure"
)

const (
	// Dominance is the share of distance² from which a term counts as dominant. The local slope is then within a fifth
	// of that term's own, and it comes closer as the share grows.
	Dominance = 0.8
	// sameEnd is the relative difference allowed between final times, which rounding to whole steps makes unequal.
	sameEnd = 0.1
)

// Slope is the log-log slope of a distance at the final time.
type Slope struct {
	measure.Estimate
	Cells    []*Cell  // those that it was fitted on
	Dominant bool     // one term in the key dominates in all of them
	Expected float64  // the theorem's slope there, or 0 if it gives none
	Notes    []string // what was left out and why, or why there is no slope
}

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
	var terms Terms
	separable := d.Order == nil && !g.Joint() && len(g.Along) == 0 && len(cells) > 2 // any two points would fit
	separable = separable && !g.Discrete()
	if separable {
		terms = fitTerms(cells, d)
		separable = terms.Known()
	}
	if separable && (len(keys) == 2 || !has(cells, measure.FiniteN)) {
		fit.Terms = &terms
	}
	if separable && terms.Misses {
		const note = "the fit of terms that picks the points misses one by a factor of %.2g"
		notes = append(notes, fmt.Sprintf(note, terms.Miss))
	}
	for _, key := range keys {
		if key == EpsilonKey && g.Discrete() {
			const note = "the discrete limit takes the same steps, so there is no rate in ε"
			fit.Slopes[key] = Slope{Estimate: measure.Unknown(), Notes: []string{note}}
			continue
		}
		notes := slices.Clone(notes)
		slope := fitSlope(cells, d, key, notes)
		// At ε = 0 there is no other term.
		slope.Dominant = slope.Known() && !has(cells, measure.TimeStep)
		slope.Expected = g.expected(d, key)
		if separable && slope.Known() {
			slope = terms.dominantSlope(slope, cells, d, key, len(keys) == 2, notes)
		}
		fit.Slopes[key] = slope
	}
	return fit
}

// dominantSlope fits the slope in a key on the cells where one term in that key dominates. If there are too few, a
// sweep of one key falls back on the slope over all cells, and a grid of N and ε gets no slope.
func (t Terms) dominantSlope(overAll Slope, cells []*Cell, d Quantity, key string, grid bool, notes []string) Slope {
	own := []measure.Term{measure.FiniteN}
	if key == EpsilonKey {
		own = []measure.Term{measure.SampleNoise, measure.TimeStep}
	}
	own = slices.DeleteFunc(own, func(term measure.Term) bool { return !t.Terms[term].Known() })
	var names []string
	for _, term := range own {
		if slope := fitSlope(t.dominated(cells, term), d, key, slices.Clone(notes)); slope.Known() {
			slope.Dominant, slope.Expected = true, termSlopes[term]
			return slope
		}
		names = append(names, termNames[term])
	}
	if len(own) == 0 {
		return overAll
	}
	never, advice := names[0]+" never dominates", "; add smaller values of ε"
	if len(own) == 2 {
		never = "neither " + strings.Join(names, " nor ") + " dominates"
	}
	if key == EpsilonKey {
		advice = "; add larger values of N"
		if fitSlope(t.dominated(cells, own...), d, key, nil).Known() {
			advice = "" // N is large enough: the points lie where the one term gives way to the other
		}
	}
	note := never + " at two values of " + symbols[key] + ", so this slope over all points is not the asymptotic rate"
	if grid {
		note = never + " at two values of " + symbols[key] + ", so there is no slope in it"
		overAll = Slope{Estimate: measure.Unknown(), Expected: overAll.Expected, Notes: notes}
	}
	overAll.Dominant, overAll.Notes = false, append(slices.Clone(overAll.Notes), note+advice)
	return overAll
}

var termNames = [3]string{"the finite-N term", "the sample-noise term", "the time-step term"}

var symbols = map[string]string{ParticlesKey: "N", EpsilonKey: "ε"}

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
			why = d.Cause(c.Samples[c.Last()])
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
	steps := func(c *Cell) int64 { return c.Samples[c.Last()].Step }
	advice := "; set sgd.time, not sgd.steps"
	if slices.ContainsFunc(cells, func(c *Cell) bool { return steps(c) != steps(cells[0]) }) {
		advice = ""
	}
	cells = slices.DeleteFunc(cells, func(c *Cell) bool { return math.Abs(c.End()-usual) > sameEnd*usual })
	if len(cells) < len(ends) {
		const note = "%d of %d points do not end at t = %g and are left out%s"
		notes = append(notes, fmt.Sprintf(note, len(ends)-len(cells), len(ends), usual, advice))
	}
	return cells, notes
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
		slope.Notes = append(notes, "there is no second seed to give an interval")
	}
	return slope
}
