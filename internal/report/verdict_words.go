package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
)

// verdictAnswer says whether the gaps in risk of some points are as theory expects, and what is known of their causes.
func (s *subject) verdictAnswer(cells []*rates.Cell) []string {
	cells = only(cells, func(c *rates.Cell) bool { return lastCompared(c) >= 0 })
	var answer []string
	switch all := verdicts(rates.Risk(), cells...); len(all) {
	case 0:
		answer = s.plainAnswer(cells)
	case 1:
		answer = s.runAnswer(all[0], len(cells) > 1)
	default:
		answer = s.runsAnswer(all)
		if left := len(slices.Concat(each(cells, (*rates.Cell).Runs)...)) - len(all); left > 0 {
			answer = append(answer, fmt.Sprintf("That leaves %s without a verdict.", count(left, "run")))
		}
	}
	return append(answer, s.reasonsAnswer(cells)...)
}

// runAnswer gives the verdict on one run, which it names if there are others.
func (s *subject) runAnswer(v verdict, named bool) []string {
	name, state := s.risk().Symbol, string(v.outcome)
	if named {
		name += where(v.cell)
	}
	if v.outcome == asExpected {
		state = "as theory expects"
	}
	answer := v.grounds(fmt.Sprintf("The gap in %s is %s: ", name, state))
	return append(answer, causeAnswer(v.shown, v.onset())...)
}

// runsAnswer counts the verdicts on several runs, and describes the worst.
func (s *subject) runsAnswer(all []verdict) []string {
	var answer []string
	tally := func(some []verdict, state string) {
		subject := "It"
		if len(answer) == 0 {
			subject = "The gap in " + s.risk().Symbol
		}
		answer = append(answer, fmt.Sprintf("%s is %s in %d of %s.", subject, state, len(some), count(len(all), "run")))
	}
	if passed := having(all, asExpected); len(passed) > 0 {
		tally(passed, "as theory expects")
	}
	if unsure := having(all, inconclusive); len(unsure) > 0 {
		tally(unsure, string(inconclusive))
		answer[len(answer)-1] += fmt.Sprintf(" In the first%s, %s.", where(unsure[0].cell), unsure[0].untestedClause())
	}
	failed := having(all, beyond)
	if len(failed) == 0 {
		if v := greatest(all, func(v verdict) float64 { return v.shown.second }); v.shown.split {
			const sentence = "Its second-order part, which theory does not predict, ends at no more than %s%s."
			answer = append(answer, fmt.Sprintf(sentence, v.shown.secondText(), where(v.cell)))
		}
		return answer
	}
	v := greatest(failed, func(v verdict) float64 { return math.Abs(v.shown.first + v.shown.second) })
	tally(failed, string(beyond))
	if v.strays() {
		answer[len(answer)-1] += fmt.Sprintf(" By chance, up to 1 run in %.0f strays.", 1/falseAlarms)
	}
	answer = append(answer, v.grounds(fmt.Sprintf("In the run where it is widest%s, ", where(v.cell)))[0])
	// A few seeds of a point may stray by chance, and then there is no cause to look for.
	if 2*len(only(failed, func(other verdict) bool { return other.cell == v.cell })) > v.cell.Finished {
		answer = append(answer, causeAnswer(v.shown, v.onset())...)
	}
	return answer
}

// where names a point within a sentence, if it has a name.
func where(c *rates.Cell) string {
	if name := describe(c.Settings); name != "" {
		return " (" + name + ")"
	}
	return ""
}

// grounds gives the reasons for a verdict as sentences. The one that decided it comes first, after the opening words.
func (v verdict) grounds(opening string) []string {
	first, second, untested := v.firstClause(), v.secondClause(), v.untestedClause()
	clauses := []string{first, second, untested}
	if v.outcome == inconclusive {
		clauses = []string{untested, second}
	} else if v.shown.largeSecond() {
		clauses = []string{second, first}
	}
	clauses = slices.DeleteFunc(clauses, func(clause string) bool { return clause == "" })
	clauses[0] = opening + clauses[0]
	return each(clauses, func(clause string) string { return capital(clause) + "." })
}

func (v verdict) firstClause() string {
	if len(v.tested) == 0 {
		return ""
	}
	g, part, most, errors := greatest(v.tested, gap.deviations), "it", "at most ", ""
	if g.split {
		part = "its first-order part"
	}
	if v.strays() && g.deviation < g.firstErr+g.rounding { // a count of deviations would be one of errors
		size := figure.Measured(g.first, g.firstErr+g.rounding, distanceDigits)
		const clause = "%s is %s at t = %s, where the deviation is %s"
		return fmt.Sprintf(clause, part, size, exact(g.at.T), figure.Digits(g.deviation, 2))
	}
	if v.strays() {
		most = ""
	}
	if g.scatter() > (1+noticeable)*g.deviation {
		errors = ", counting the errors of measuring it"
	}
	const clause = "%s lies %s%.1f deviations from 0 (at t = %s%s), and chance allows %.1f among %s"
	return fmt.Sprintf(clause, part, most, g.deviations(), exact(g.at.T), errors,
		v.allowed, count(len(v.tested), "observation"))
}

func (v verdict) secondClause() string {
	g, clause := v.shown, "its second-order part, which theory does not predict, is %s at t = %s"
	if !g.split {
		return ""
	}
	if g.largeSecond() {
		clause = "its second-order part is %s at t = %s, over a tenth of the risk"
	}
	return fmt.Sprintf(clause, g.secondText(), exact(g.at.T))
}

func (g gap) secondText() string { return figure.Measured(g.second, g.secondErr, distanceDigits) }

// untestedClause counts the times at which the gap could not be set against the theory. It is empty if there are none.
func (v verdict) untestedClause() string {
	var clauses []string
	times := count(len(v.gaps), "time")
	if unknown := len(v.gaps) - len(v.tested); unknown > 0 {
		clauses = append(clauses, fmt.Sprintf("at %d of %s there is no deviation to set it against", unknown, times))
	}
	if lost := only(v.tested, gap.lost); len(lost) > 0 {
		cause := rates.Named(observe.RiskGap).Cause(last(lost).at)
		clauses = append(clauses, fmt.Sprintf("at %d of %s the deviation is lost in %s", len(lost), times, cause))
	}
	return strings.Join(clauses, ", and ")
}
