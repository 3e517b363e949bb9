package rates

import (
	"math"
	"slices"

	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/pkg/measure"
)

const (
	// A fit describes the points if none lies further from it than this factor.
	worstMiss = 1.25
	// fewestTimes is the least number of times for a fit: any two points lie on an exponential, and three nearly do.
	fewestTimes = 4
)

// Growth sets the coupling over time against the bound C·e^{Ct}·(√(εt) + εt + t/√N).
type Growth struct {
	// C is the exponent in coupling ∝ e^{Ct}·(√(εt) + εt + t/√N). It is unknown unless an exponential fits.
	C measure.Estimate
	// Least is the least constant that puts the bound above every point, or 0 with no points. It is a fit, and no test.
	Least float64
}

var coupling = Named(observe.Coupling)

// Ratio reads a run's coupling divided by √(εt) + εt + t/√N. It is NaN at t = 0, where the coupling is too small to
// tell from its error, and beside a discrete limit, to which the bound does not apply.
func Ratio(s Sample) float64 {
	if s.T == 0 || coupling.Lost(s) || s.Run.Settings.Discrete {
		return math.NaN()
	}
	return coupling.Distance(s) / measure.BoundShape(float64(s.Run.N), s.Run.Epsilon, s.T)
}

// FitGrowth fits one exponent to the cells, each with its own constant.
func FitGrowth(cells ...*Cell) Growth {
	var growth Growth
	var series []measure.Series
	for _, c := range cells {
		var s measure.Series
		for i := 0; c.Sound() && i < len(c.Samples); i++ {
			t, ratios := c.Samples[i].T, c.At(i, Ratio)
			if ratio := ratios.Value(); ratio > 0 {
				s.X, s.Y = append(s.X, t), append(s.Y, ratios)
				growth.Least = max(growth.Least, measure.LeastConstant(ratio, t))
			}
		}
		if len(s.X) >= fewestTimes {
			series = append(series, s)
		}
	}
	growth.C = measure.FitGrowth(series...)
	if slices.ContainsFunc(series, func(s measure.Series) bool { return !followsExponential(s, growth.C.Value) }) {
		growth.C = measure.Unknown()
	}
	return growth
}

func followsExponential(s measure.Series, exponent float64) bool {
	logConstants, mean := make([]float64, len(s.X)), 0.0
	for i, t := range s.X {
		logConstants[i] = math.Log(s.Y[i].Value()) - exponent*t
		mean += logConstants[i] / float64(len(s.X))
	}
	return max(slices.Max(logConstants)-mean, mean-slices.Min(logConstants)) <= math.Log(worstMiss)
}
