package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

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
	allowed float64 // the most deviations that chance explains
	outcome outcome
	// shown is the gap on which the outcome rests. It is the last one if all is as expected.
	shown gap
}

// verdicts judges each run of some points. It leaves out those for which theory expects no scatter, or has none.
func verdicts(q rates.Quantity, cells ...*rates.Cell) (all []verdict) {
	for _, c := range cells {
		for _, samples := range c.Runs() {
			gaps := each(samples, func(at rates.Sample) gap { return gapAt(at, q) })
			gaps = only(gaps, func(g gap) bool { return present(g.deviations()) && !q.Unchecked(g.at) })
			if slices.ContainsFunc(gaps, func(g gap) bool { return g.deviation > g.rounding }) {
				all = append(all, judge(c, gaps))
			}
		}
	}
	return all
}

func judge(c *rates.Cell, gaps []gap) verdict {
	v := verdict{cell: c, gaps: gaps, outcome: asExpected, shown: last(gaps)}
	// Bonferroni's bound holds however the times are correlated.
	v.allowed = distuv.UnitNormal.Quantile(1 - falseAlarms/float64(2*len(gaps)))
	ofSecondOrder := only(gaps, func(g gap) bool {
		return g.second > v.allowed*math.Hypot(g.scatter(), g.secondErr) && !small(g.second, g.at)
	})
	switch lost := only(gaps, gap.lost); {
	case v.strays():
		v.outcome, v.shown = beyond, v.farthest()
	case len(ofSecondOrder) > 0:
		v.outcome, v.shown = beyond, last(ofSecondOrder)
	case 2*len(lost) >= len(gaps):
		v.outcome, v.shown = inconclusive, last(lost)
	}
	return v
}

func (v verdict) farthest() gap {
	return slices.MaxFunc(v.gaps, func(a, b gap) int { return cmp.Compare(a.deviations(), b.deviations()) })
}

// strays reports whether the first-order part ever lies further out than chance explains.
func (v verdict) strays() bool { return v.farthest().deviations() > v.allowed }

func having(all []verdict, o outcome) []verdict {
	return only(all, func(v verdict) bool { return v.outcome == o })
}

const expectedMeaning = "“Expected” is the deviation: the standard deviation that theory gives the gap of one " +
	"network, to first order. The verdict covers all observed times."

// expectedCells gives the deviation at a point's i-th time, and the verdict on its runs. Both are empty without one.
func expectedCells(c *rates.Cell, i int, q rates.Quantity) (deviation, verdict string) {
	all := verdicts(q, c)
	if len(all) == 0 {
		return "", ""
	}
	if size := c.Mean(i, expected(q)); present(size) {
		deviation = "±" + figure.Digits(size, 2)
	}
	if len(having(all, all[0].outcome)) == len(all) {
		return deviation, string(all[0].outcome)
	}
	return deviation, fmt.Sprintf("%d of %d %s", len(having(all, asExpected)), len(all), asExpected)
}

// verdictAnswer says whether the gaps in risk of some points are as theory expects, and what is known of their causes.
func (s *subject) verdictAnswer(cells []*rates.Cell) []string {
	cells = only(cells, func(c *rates.Cell) bool { return lastCompared(c) >= 0 })
	var answer []string
	switch all := verdicts(rates.Risk(), cells...); len(all) {
	case 0:
		answer = s.plainAnswer(cells)
	case 1:
		answer = s.runAnswer(all[0])
	default:
		answer = s.runsAnswer(all)
	}
	return append(answer, s.reasonsAnswer(cells)...)
}

// runAnswer gives the verdict on one run.
func (s *subject) runAnswer(v verdict) []string {
	opening := "The gap in " + s.risk().Symbol
	if v.outcome == inconclusive {
		return []string{opening + " is inconclusive: " + v.lostClause() + "."}
	}
	state := " is as theory expects: "
	if v.outcome == beyond {
		state = " is beyond first order: "
	}
	answer := []string{opening + state + v.deviationsClause() + "."}
	if v.shown.split {
		answer = append(answer, "Its "+secondClause(v.shown)+".")
	}
	if slices.ContainsFunc(v.gaps, gap.lost) {
		answer = append(answer, capital(v.lostClause())+".")
	}
	return append(answer, causeAnswer(v.shown, v.outcome == beyond)...)
}

// runsAnswer counts the verdicts on several runs, and describes the worst.
func (s *subject) runsAnswer(all []verdict) []string {
	const counted = "The gap in %s is as theory expects in %d of %s; chance alone would fail at most 1 in %.0f."
	answer := []string{
		fmt.Sprintf(counted, s.risk().Symbol, len(having(all, asExpected)), count(len(all), "run"), 1/falseAlarms),
	}
	if lost := having(all, inconclusive); len(lost) > 0 {
		const sentence = "It is inconclusive in %d. In one of them%s, %s."
		answer = append(answer, fmt.Sprintf(sentence, len(lost), where(lost[0].cell), lost[0].lostClause()))
	}
	failed := having(all, beyond)
	if len(failed) == 0 {
		v := slices.MaxFunc(all, func(a, b verdict) int {
			return cmp.Compare(last(a.gaps).second, last(b.gaps).second)
		})
		if end := last(v.gaps); end.split {
			answer = append(answer, fmt.Sprintf("In the run where it ends largest%s, the %s.",
				where(v.cell), secondClause(end)))
		}
		return answer
	}
	v := slices.MaxFunc(failed, func(a, b verdict) int { return cmp.Compare(a.shown.size(), b.shown.size()) })
	worst := fmt.Sprintf("It is beyond first order in %d. In the worst%s, %s", len(failed), where(v.cell),
		v.deviationsClause())
	if v.shown.split {
		worst += ". Its " + secondClause(v.shown)
	}
	answer = append(answer, worst+".")
	// A few seeds of a point may fail by chance, and then there is no cause to look for.
	if 2*len(only(failed, func(other verdict) bool { return other.cell == v.cell })) > v.cell.Finished {
		answer = append(answer, causeAnswer(v.shown, true)...)
	}
	return answer
}

// size is the whole gap, in deviations.
func (g gap) size() float64 { return math.Abs(g.first+g.second) / g.scatter() }

// where names a point within a sentence, if it has a name.
func where(c *rates.Cell) string {
	if name := describe(c.Settings); name != "" {
		return " (" + name + ")"
	}
	return ""
}

func (v verdict) deviationsClause() string {
	g, part, most, errors := v.farthest(), "it", "at most ", ""
	if g.split {
		part = "its first-order part"
	}
	if v.strays() {
		most = ""
	}
	if g.scatter() > (1+noticeable)*g.deviation {
		errors = ", counting the errors of measuring it"
	}
	const clause = "%s lies %s%.1f deviations from 0 (at t = %s%s), and over %s chance allows %.1f"
	return fmt.Sprintf(clause, part, most, g.deviations(), exact(g.at.T), errors,
		count(len(v.gaps), "observed time"), v.allowed)
}

func secondClause(g gap) string {
	return fmt.Sprintf("second-order part, which theory does not predict, is %s at t = %s",
		figure.Measured(g.second, g.secondErr, distanceDigits), exact(g.at.T))
}

func (v verdict) lostClause() string {
	lost := only(v.gaps, gap.lost)
	return fmt.Sprintf("at %d of %s, the expected deviation is lost in %s", len(lost), count(len(v.gaps), "time"),
		rates.Named(observe.RiskGap).Cause(last(lost).at))
}
