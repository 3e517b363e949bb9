package rates

import (
	"math"

	"github.com/meanfield/meanfield/pkg/measure"
)

// Growth sets the coupling over time against the bound C·e^{Ct}·(√(εt) + εt + t/√N).
type Growth struct {
	// C is the exponent in coupling ∝ e^{Ct}·(√(εt) + εt + t/√N), as fitted.
	C measure.Estimate
	// Least is the least constant for which the bound holds at every observed time; 0 if there is none to check.
	Least float64
}

// Ratio reads a run's coupling as a multiple of the bound's shape. It is NaN at t = 0.
func Ratio(coupling Reading, n, epsilon float64) Reading {
	return func(s Sample) float64 {
		if s.T == 0 {
			return math.NaN()
		}
		return coupling(s) / measure.BoundShape(n, epsilon, s.T)
	}
}

func fitGrowth(cells []*Cell, coupling Reading) Growth {
	var growth Growth
	var series []measure.Series
	for _, c := range cells {
		var s measure.Series
		for i := 0; c.Sound() && i < len(c.Samples); i++ {
			t, ratios := c.Samples[i].T, c.At(i, Ratio(coupling, c.N, c.Epsilon))
			if ratio := ratios.Value(); ratio > 0 {
				s.X, s.Y = append(s.X, t), append(s.Y, ratios)
				growth.Least = max(growth.Least, measure.LeastConstant(ratio, t))
			}
		}
		series = append(series, s)
	}
	growth.C = measure.FitGrowth(series...)
	return growth
}

// GrowthOf fits the growth of a single run.
func GrowthOf(samples []Sample, coupling Reading, n, epsilon float64) Growth {
	return fitGrowth([]*Cell{{N: n, Epsilon: epsilon, Finished: 1, Samples: samples, seeds: [][]Sample{samples}}}, coupling)
}
