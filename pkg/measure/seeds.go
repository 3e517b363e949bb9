package measure

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Estimate is a fitted number with its 95% interval. What the data cannot tell is NaN:
// the interval, when there is only one seed.
type Estimate struct{ Value, Low, High float64 }

// Unknown is the Estimate of something that could not be fitted.
func Unknown() Estimate { return Estimate{math.NaN(), math.NaN(), math.NaN()} }

// Known reports whether there is a value.
func (e Estimate) Known() bool { return !notFinite(e.Value) }

// Bounded reports whether there is an interval.
func (e Estimate) Bounded() bool { return !notFinite(e.Low) && !notFinite(e.High) }

// Seeds is one distance measured with several seeds. Within a fit, equal indices mean the same seed,
// and NaN stands for a seed that was not run. Fits use the root mean square over the seeds.
type Seeds []float64

// Value is the root mean square over the seeds, or NaN if there is none.
func (s Seeds) Value() float64 {
	total, count := s.squares()
	return math.Sqrt(total / count)
}

// Estimate is Value with its interval, which is taken on the logarithm and so stays positive.
func (s Seeds) Estimate() Estimate {
	if s.Value() == 0 {
		return Estimate{}
	}
	e := jackknife([]Seeds{s}, func(meanSquares []float64) float64 { return math.Log(meanSquares[0]) / 2 })
	return Estimate{math.Exp(e.Value), math.Exp(e.Low), math.Exp(e.High)}
}

func (s Seeds) squares() (total, count float64) {
	for _, x := range s {
		if !math.IsNaN(x) {
			total, count = total+x*x, count+1
		}
	}
	return total, count
}

// jackknife evaluates a statistic of the cells' mean squares, and resamples it by leaving out each seed
// in turn. A seed leaves all cells at once, because runs that share it share their start and samples.
// The interval is Student's, which unlike a percentile bootstrap stays honest down to two seeds.
func jackknife(cells []Seeds, statistic func(meanSquares []float64) float64) Estimate {
	totals, counts, means := make([]float64, len(cells)), make([]float64, len(cells)), make([]float64, len(cells))
	seeds := 0
	for i, cell := range cells {
		totals[i], counts[i] = cell.squares()
		means[i], seeds = totals[i]/counts[i], max(seeds, len(cell))
	}
	e := Unknown()
	e.Value = statistic(means)
	if !e.Known() {
		return Unknown()
	}
	var without []float64
	for seed := range seeds {
		used := false
		for i, cell := range cells {
			means[i] = totals[i] / counts[i]
			if seed < len(cell) && !math.IsNaN(cell[seed]) {
				means[i], used = math.NaN(), true
				if counts[i] > 1 {
					means[i] = (totals[i] - cell[seed]*cell[seed]) / (counts[i] - 1)
				}
			}
		}
		if used {
			without = append(without, statistic(means))
		}
	}
	if n := float64(len(without)); n >= 2 {
		deviation := math.Sqrt(stat.Variance(without, nil)/n) * (n - 1)
		reach := deviation * distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975)
		e.Low, e.High = e.Value-reach, e.Value+reach
	}
	return e
}
