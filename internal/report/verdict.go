package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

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
	// A second cause of a gap is named if it reaches secondShare of the first. The share is small, because only the
	// orders of magnitude of the causes are known.
	secondShare = 0.1
	// heavyTails is the factor by which sample noise may exceed its order of magnitude, as it does for some units.
	heavyTails = 10
)

// comparison sets a risk against the limit's.
type comparison struct {
	at              rates.Sample
	run, limit, gap float64
	err             float64 // of the gap
	remedy          string  // what reduces the error
}

// comparedAt reports whether a point's runs were compared with a limit at their i-th observed time.
func comparedAt(cell *rates.Cell, i int) bool {
	return cell.Samples[i].State != nil && cell.Samples[i].Compared()
}

// compare sets the mean risk of a point's runs against the limit's, at their i-th observed time.
func compare(cell *rates.Cell, i int) comparison {
	risk, gap := rates.Risk(), rates.Named(observe.RiskGap)
	c := comparison{at: cell.Samples[i], run: cell.Mean(i, risk.Run), limit: cell.Mean(i, risk.Limit)}
	overSeeds, solver := cell.StandardError(i, risk.Gap, gap.Sampling), cell.Mean(i, gap.Solver)
	c.gap, c.err = c.run-c.limit, math.Hypot(overSeeds, solver)
	_, c.remedy = gap.Cause(c.at)
	if cell.Finished > 1 && overSeeds > solver {
		c.remedy = "sweep more seeds"
	}
	return c
}

// verdictAnswer ends a sentence that has stated the network's risk, and adds the cause of a large gap.
func (s *subject) verdictAnswer(opening string, c comparison) []string {
	limit := measured(c.limit, rates.Risk().Solver(c.at))
	sentence := fmt.Sprintf("%s and %s has %s: %s.", opening, s.theLimit(), limit, c.verdict())
	return append([]string{sentence}, s.causeAnswer(c)...)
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
		return fmt.Sprintf("the comparison is inconclusive, since a gap of up to %s would not show. To settle it, %s",
			figure.Digits(significant*c.err, 2), c.remedy)
	case c.gap == 0 && c.err == 0:
		return "they agree"
	case !c.real():
		return "they agree to within " + figure.Digits(math.Abs(c.gap)+significant*c.err, 2)
	}
	size := withError(math.Abs(c.gap), c.err)
	if c.err < 1e-3*math.Abs(c.gap) { // the error would not show in three digits
		size = figure.Digits(math.Abs(c.gap), 3)
	}
	if c.gap < 0 {
		return "the network lies " + size + " below it"
	}
	return "the network lies " + size + " above it"
}

// term is one cause of a gap.
type term struct {
	name, remedy string
	size         float64 // of the squared distance that it causes
}

// causeAnswer says what causes a gap that is large, and what to change.
func (s *subject) causeAnswer(c comparison) []string {
	if !c.real() || c.small(math.Abs(c.gap)) {
		return nil
	}
	run := c.at.Run
	order := run.Epsilon * float64(run.Dim) / float64(run.Settings.Model.BatchSize())
	noise := term{"sample noise, with εd/batch = " + num(order), "lower sgd.epsilon or raise sgd.batch", order}
	step := term{"the time step, with ε = " + num(run.Epsilon), "lower sgd.epsilon", run.Epsilon * run.Epsilon}
	width := term{"finite N, with N = " + exact(float64(run.N)), "raise network.particles", 1 / float64(run.N)}
	if s.ownFlow {
		width.size = 0
	}
	hasTerms, noiseAtMost := c.at.Records.Has(observe.CouplingNoise), heavyTails*order
	if hasTerms {
		squared := func(name string) float64 { return c.at.Records.Value(name) * c.at.Records.Value(name) }
		noise.size, step.size = squared(observe.CouplingNoise), squared(observe.CouplingTimeStep)
		width.size, noiseAtMost = squared(observe.CouplingParticles), noise.size
	}
	terms := []term{noise, step, width}
	slices.SortStableFunc(terms, func(a, b term) int { return cmp.Compare(b.size, a.size) })
	if terms[0].size == 0 {
		return nil
	}
	leading := only(terms[:2], func(other term) bool {
		return other.size >= secondShare*terms[0].size || other == noise && noiseAtMost >= secondShare*terms[0].size
	})
	names := strings.Join(each(leading, func(t term) string { return t.name }), ", or ")
	remedies := strings.Join(each(leading, func(t term) string { return t.remedy }), "; or else ")
	if hasTerms || run.Epsilon == 0 {
		return []string{fmt.Sprintf("That gap is large, and its cause is %s: %s.", names, remedies)}
	}
	sentence := fmt.Sprintf("That gap is large, and by their orders its likely cause is %s: %s.", names, remedies)
	if c.at.Records.Has(observe.Coupling) {
		sentence += " observe.terms = true measures the causes apart."
	}
	return []string{sentence}
}
