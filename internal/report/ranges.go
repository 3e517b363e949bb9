package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/pkg/measure"
)

// significanceLevel is the probability that a range which is only noise is taken as real.
const significanceLevel = 0.05

func greatest(cells []*rates.Cell, size func(*rates.Cell) float64) *rates.Cell {
	return slices.MaxFunc(cells, func(a, b *rates.Cell) int { return cmp.Compare(size(a), size(b)) })
}

// finalAnswer sums up the final values of a sweep. A sweep of only N and ε gets none, since its rates say more.
func (s *subject) finalAnswer(g grid) []string {
	cells := g.sound()
	if len(cells) == 0 || len(g.fits.Groups) == 1 && len(cells) > 1 && len(leading(g)) > 0 {
		return nil
	}
	answer := append([]string{rangeAnswer(cells, s.risk())}, s.verdictAnswer(cells)...)
	excess := func(c *rates.Cell) float64 { return max(final(rates.Risk().Limit)(c)-leastRisk(c), 0) }
	if c := greatest(cells, excess); present(excess(c)) {
		err := math.Hypot(final(rates.Risk().Solver)(c), leastError(c))
		answer = append(answer, fmt.Sprintf("The limit ends at most %s above the least risk over all laws (%s).",
			figure.Measured(excess(c), err, distanceDigits), cellName(c)))
	}
	asked := s.asked(g.Means)
	for _, q := range asked[:min(len(asked), mostMeans)] {
		measuredAt := only(cells, func(c *rates.Cell) bool { return present(final(q.Run)(c)) })
		if len(measuredAt) > 0 {
			answer = append(answer, rangeAnswer(measuredAt, q))
		}
	}
	return answer
}

// rangeAnswer says how far a quantity ranges over the cells, and whether that is more than noise.
func rangeAnswer(cells []*rates.Cell, q rates.Quantity) string {
	value := final(q.Run)
	high, low := greatest(cells, value), greatest(cells, func(c *rates.Cell) float64 { return -value(c) })
	switch {
	case len(cells) == 1:
		runs := count(low.Finished, "run")
		return fmt.Sprintf("The final %s is %s, as the mean of %s.", q.Symbol, finalWithError(low, q), runs)
	case value(high) == value(low):
		return fmt.Sprintf("The final %s is %s at every point.", q.Symbol, finalWithError(low, q))
	}
	sentence := fmt.Sprintf("The final %s ranges from %s at %s to %s at %s",
		q.Symbol, finalWithError(high, q), cellName(high), finalWithError(low, q), cellName(low))
	span, err := value(high)-value(low), math.Hypot(finalError(q)(high), finalError(q)(low))
	inLimit := final(q.Limit)(high) - final(q.Limit)(low) - significant*(final(q.Solver)(high)+final(q.Solver)(low))
	switch {
	case !isRandom(high) && !isRandom(low):
	case span < widestNoise(cells)*err:
		return sentence + ", which is inconclusive: noise alone could give that range. Sweep more seeds."
	case !hasSeeds(cells) && !(inLimit > span/2):
		return sentence + ", which is inconclusive: one seed cannot tell that from chance. Sweep the seed."
	}
	return sentence + "."
}

// isRandom reports whether a point's runs draw their start or their samples. Otherwise no seed changes them.
func isRandom(c *rates.Cell) bool {
	return c.Sizes()[measure.FiniteN]+c.Sizes()[measure.SampleNoise] > 0
}

// widestNoise is how many standard errors apart noise alone may put the highest and the lowest of the points.
// It applies Bonferroni's correction for the number of pairs.
func widestNoise(cells []*rates.Cell) float64 {
	pairs, degrees := float64(len(cells)*(len(cells)-1))/2, 0.0
	for _, c := range cells {
		degrees += float64(c.Finished - 1)
	}
	level := 1 - significanceLevel/(2*pairs)
	if degrees == 0 { // the errors are then those of sampling, which are well known
		return distuv.UnitNormal.Quantile(level)
	}
	return distuv.StudentsT{Sigma: 1, Nu: degrees}.Quantile(level)
}
