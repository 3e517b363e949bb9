package report

import (
	"fmt"
	"math"
	"slices"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
)

// comparison sets the mean risk of a point's runs against the limit's, by its error alone. It serves where theory
// gives no deviation.
type comparison struct {
	at       rates.Sample
	gap, err float64
	cause    string // the larger part of that error, and what lessens it
}

// comparedAt reports whether a point's runs were compared with a limit at their i-th observed time.
func comparedAt(cell *rates.Cell, i int) bool {
	return cell.Samples[i].State != nil && cell.Samples[i].Compared()
}

// lastCompared is the index of the last such time, or −1.
func lastCompared(cell *rates.Cell) int {
	i := cell.Last()
	for i >= 0 && !comparedAt(cell, i) {
		i--
	}
	return i
}

func compare(cell *rates.Cell) comparison {
	risk, gap, i := rates.Risk(), rates.Named(observe.RiskGap), lastCompared(cell)
	c := comparison{at: cell.Samples[i], gap: cell.Mean(i, risk.Gap), cause: gap.Cause(cell.Samples[i])}
	overSeeds, solver := cell.StandardError(i, risk.Gap, gap.Sampling), cell.Mean(i, gap.Solver)
	c.err = math.Hypot(overSeeds, solver)
	// More seeds would not lessen a sampling error that they share.
	shared := cell.SharesSamples && overSeeds <= math.Sqrt2*cell.At(i, gap.Sampling).Value()
	if cell.Finished > 1 && overSeeds > solver && !shared {
		c.cause = "the scatter over seeds (sweep more seeds)"
	}
	return c
}

func (c comparison) real() bool { return math.Abs(c.gap) > significant*c.err }

// plainAnswer compares the last risk with the limit's, at the point where they differ most. A gap that is real goes
// before a wider one that may be noise.
func (s *subject) plainAnswer(cells []*rates.Cell) []string {
	if len(cells) == 0 {
		return nil
	}
	width := func(c *rates.Cell) float64 { return math.Abs(compare(c).gap) }
	cell, widest := greatest(cells, width), "The gap is widest"
	sure := only(cells, func(c *rates.Cell) bool { return compare(c).real() })
	if len(sure) == 0 {
		widest = "No gap is over twice its error. The widest is"
	} else if !slices.Contains(sure, cell) {
		cell, widest = greatest(sure, width), "Of the gaps that are over twice their errors, the widest is"
	}
	c := compare(cell)
	sentence := fmt.Sprintf("%s at %s, where %s.", widest, cellName(cell), s.plainClause(c))
	if len(cells) == 1 {
		sentence = capital(s.plainClause(c)) + "."
	}
	mean := gap{at: c.at, first: c.gap, firstErr: c.err}
	return append([]string{sentence}, causeAnswer(mean, nil)...)
}

func (s *subject) plainClause(c comparison) string {
	reach := significant * c.err
	switch {
	case c.real():
		side := "above"
		if c.gap < 0 {
			side = "below"
		}
		size := figure.Measured(math.Abs(c.gap), c.err, distanceDigits)
		return fmt.Sprintf("the network lies %s %s %s in %s", size, side, s.theLimit(), s.risk().Symbol)
	case !small(reach, c.at):
		const clause = "the comparison is inconclusive, since a gap of up to %s would be lost in %s"
		return fmt.Sprintf(clause, figure.Digits(reach, 2), c.cause)
	}
	agreement := fmt.Sprintf("the %s of the network and that of %s agree", s.risk().Symbol, s.theLimit())
	if reach == 0 {
		return agreement
	}
	return agreement + " to within " + figure.Digits(math.Abs(c.gap)+reach, 2)
}
