package report

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/rates"
)

const (
	// significant is how many times its error a gap must be, to be taken as real.
	significant = 2
	// noticeable is a share of the risk. A gap above it is large, and an error above it cannot show agreement.
	noticeable = 0.1
	// negligible is a gap that counts as small even where the risk is 0. It is the solver's default tolerance.
	negligible = 1e-6
	// falseAlarms is the most often that a run which obeys the theory is said not to, over all its observed times.
	falseAlarms = 0.01
)

// outcome is a verdict in a few words.
type outcome string

const (
	asExpected   outcome = "as expected"
	inconclusive outcome = "inconclusive"
	beyond       outcome = "beyond first order"
)

// verdict sets one run's gaps in a quantity against the theory, at all its observed times together.
type verdict struct {
	cell    *rates.Cell
	gaps    []gap
	tested  []gap   // those for which theory gives a deviation
	allowed float64 // the most deviations that chance explains
	outcome outcome
	shown   gap // the one that is beyond first order, or else the last
}

// verdicts judges each run of some points. It leaves out those of which theory says nothing.
func verdicts(q rates.Quantity, cells ...*rates.Cell) (all []verdict) {
	for _, c := range cells {
		for _, samples := range c.Runs() {
			gaps := each(comparedOf(samples), func(at rates.Sample) gap { return gapAt(at, q) })
			gaps = only(gaps, func(g gap) bool { return present(g.first) && !q.Unchecked(g.at) })
			if slices.ContainsFunc(gaps, func(g gap) bool { return g.deviation > g.rounding || g.largeSecond() }) {
				all = append(all, judge(c, gaps))
			}
		}
	}
	return all
}

func judge(c *rates.Cell, gaps []gap) verdict {
	v := verdict{cell: c, gaps: gaps, outcome: asExpected, shown: last(gaps)}
	v.tested = only(gaps, func(g gap) bool { return present(g.deviation) })
	v.allowed = allowedDeviations(len(v.tested))
	switch large := only(gaps, gap.largeSecond); {
	case len(large) > 0:
		v.outcome, v.shown = beyond, last(large)
	case v.strays():
		v.outcome, v.shown = beyond, greatest(v.tested, gap.deviations)
	case 2*(len(v.tested)-len(only(v.tested, gap.lost))) <= len(gaps):
		v.outcome = inconclusive
	}
	return v
}

// allowedDeviations is how far chance may take a gap at any of so many times. It is Bonferroni's bound, which holds
// however the times are correlated.
func allowedDeviations(times int) float64 {
	return distuv.UnitNormal.Quantile(1 - falseAlarms/float64(2*max(times, 1)))
}

// onset is the first gap that is beyond first order, or nil.
func (v verdict) onset() *gap {
	i := slices.IndexFunc(v.gaps, func(g gap) bool { return g.largeSecond() || g.deviations() > v.allowed })
	if i < 0 {
		return nil
	}
	return &v.gaps[i]
}

// strays reports whether the first-order part ever lies further out than chance explains.
func (v verdict) strays() bool {
	return slices.ContainsFunc(v.tested, func(g gap) bool { return g.deviations() > v.allowed })
}

func having(all []verdict, o outcome) []verdict {
	return only(all, func(v verdict) bool { return v.outcome == o })
}

const expectedMeaning = "“Expected” is the deviation: the standard deviation that theory gives the gap of one " +
	"network, to first order. The verdict covers all observed times at which it is known."

// expectedCells gives the deviation at a point's i-th time, and the verdict on its runs. Both are empty if there is
// no verdict.
func expectedCells(c *rates.Cell, i int, q rates.Quantity) (deviation, words string) {
	all := verdicts(q, c)
	if len(all) == 0 {
		return "", ""
	}
	deviation = "not known"
	if size := c.Mean(i, expected(q)); present(size) {
		deviation = "±" + figure.Digits(size, 2)
	}
	runs := func(o outcome) float64 { return float64(len(having(all, o))) }
	usual := greatest([]outcome{beyond, inconclusive, asExpected}, runs)
	agreeing, words := having(all, usual), string(usual)
	if len(agreeing) < len(all) {
		words = fmt.Sprintf("%d of %d %s", len(agreeing), len(all), usual)
	}
	// The row's own numbers do not show why a gap was beyond first order at another time.
	ofThisTime := func(v verdict) bool { return v.shown.at.T == c.Samples[i].T }
	switch {
	case usual != beyond || slices.ContainsFunc(agreeing, ofThisTime):
	case len(all) == 1:
		words += " at t = " + num(all[0].shown.at.T)
	default:
		words += " earlier"
	}
	return deviation, words
}
