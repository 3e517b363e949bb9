package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
)

const (
	// significant is how many times its error a gap must be, to be taken as real.
	significant = 2
	// noticeable is a share of the risk. A gap above it is large, and an error above it cannot show agreement.
	noticeable = 0.1
	// negligible is a gap that counts as small even where the risk is 0. It is the solver's default tolerance.
	negligible = 1e-6
)

// comparison sets a risk against the limit's.
type comparison struct {
	cell            *rates.Cell
	index           int // of the time
	at              rates.Sample
	run, limit, gap float64
	err             float64 // of the gap
	cause           string  // the larger part of that error, and what lessens it
}

// comparedAt reports whether a point's runs were compared with a limit at their i-th observed time.
func comparedAt(cell *rates.Cell, i int) bool {
	return cell.Samples[i].State != nil && cell.Samples[i].Compared()
}

// compare sets the mean risk of a point's runs against the limit's, at their i-th observed time.
func compare(cell *rates.Cell, i int) comparison {
	risk, gap := rates.Risk(), rates.Named(observe.RiskGap)
	c := comparison{cell: cell, index: i, at: cell.Samples[i]}
	c.run, c.limit = cell.Mean(i, risk.Run), cell.Mean(i, risk.Limit)
	overSeeds, solver := cell.StandardError(i, risk.Gap, gap.Sampling), cell.Mean(i, gap.Solver)
	c.gap, c.err = c.run-c.limit, math.Hypot(overSeeds, solver)
	c.cause = gap.Cause(c.at)
	if cell.Finished > 1 && overSeeds > solver && overSeeds > math.Sqrt2*sharedError(cell, i) {
		c.cause = "the scatter over seeds (sweep more seeds)"
	}
	return c
}

// sharedError is the part of a gap's sampling error that more seeds would not lessen.
func sharedError(cell *rates.Cell, i int) float64 {
	if !cell.SharesSamples {
		return 0
	}
	return cell.At(i, rates.Named(observe.RiskGap).Sampling).Value()
}

// verdictAnswer ends a sentence that has stated the network's risk, and adds what is known of a large gap.
func (s *subject) verdictAnswer(opening string, c comparison) []string {
	limit := measured(c.limit, c.cell.Mean(c.index, rates.Risk().Solver))
	sentence := fmt.Sprintf("%s and %s has %s: %s.", opening, s.theLimit(), limit, c.verdict())
	return append([]string{sentence}, c.causeAnswer()...)
}

func (c comparison) real() bool { return math.Abs(c.gap) > significant*c.err }

// small reports whether a gap or an error is negligible, beside the risks or by itself.
func (c comparison) small(size float64) bool {
	return size <= max(noticeable*max(c.run, c.limit), negligible)
}

func (c comparison) inconclusive() bool { return !c.real() && !c.small(significant*c.err) }

// verdict ends a sentence that has stated both risks.
func (c comparison) verdict() string {
	switch {
	case c.inconclusive():
		return fmt.Sprintf("the comparison is inconclusive, since a gap of up to %s would be lost in %s",
			figure.Digits(significant*c.err, 2), c.cause)
	case c.gap == 0 && c.err == 0:
		return "they agree"
	case !c.real():
		return "they agree to within " + figure.Digits(math.Abs(c.gap)+significant*c.err, 2)
	}
	size := figure.Measured(math.Abs(c.gap), c.err, distanceDigits)
	if c.gap < 0 {
		return "the network lies " + size + " below it"
	}
	return "the network lies " + size + " above it"
}

// causeAnswer says that a gap is large. Of its causes it says only what was measured.
func (c comparison) causeAnswer() []string {
	if !c.real() || c.small(math.Abs(c.gap)) {
		return nil
	}
	switch records := c.at.Records; {
	case c.at.Run.Epsilon == 0:
	case records.Has(observe.CouplingNoise):
		terms := []string{observe.CouplingNoise, observe.CouplingTimeStep, observe.CouplingParticles}
		size := func(name string) float64 { return c.cell.At(c.index, rates.Named(name).Distance).Value() }
		largest := slices.MaxFunc(terms, func(a, b string) int { return cmp.Compare(size(a), size(b)) })
		return []string{"That gap is large. The coupling's largest part is the " + rates.Named(largest).Symbol + "."}
	case records.Has(observe.Coupling) && !c.at.Run.Settings.Terms:
		return []string{"That gap is large. With observe.terms = true, the coupling is split by its causes."}
	}
	return []string{"That gap is large."}
}
