package measure

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

func TestSlopesIgnoreEachSeriesConstant(t *testing.T) {
	series := func(f func(x float64) float64, xs ...float64) (s Series) {
		for _, x := range xs {
			s.X, s.Y = append(s.X, x), append(s.Y, Seeds{f(x)})
		}
		return s
	}
	power := FitPower(
		series(func(x float64) float64 { return math.Pow(x, -0.3) }, 1, 10),
		series(func(x float64) float64 { return 50 * math.Pow(x, -0.3) }, 100, 200, 900))
	near(t, "power", power.Value, -0.3, 1e-12)
	growing := series(func(x float64) float64 { return 3 * math.Exp(2*x) }, 0, 1, 1.5)
	near(t, "growth", FitGrowth(growing).Value, 2, 1e-12)
	if power.Bounded() || FitPower(series(math.Sqrt, 4)).Known() || FitPower().Known() {
		t.Error("one seed gave an interval, or one point a slope")
	}
}

// noisy draws a distance whose mean square is known, with a part that the seed's other runs share.
func noisy(random *rand.Rand, shared []float64, rootMeanSquare float64) Seeds {
	seeds := make(Seeds, len(shared))
	for i := range seeds {
		seeds[i] = rootMeanSquare * math.Exp(0.2*shared[i]+0.2*random.NormFloat64()-0.08)
	}
	return seeds
}

func TestIntervalsCoverTheTruth(t *testing.T) {
	const trials = 1000
	random := rand.New(rand.NewPCG(3, 4))
	for _, seeds := range []int{2, 3, 8} {
		covered := map[string]float64{}
		for trial := range uint64(trials) {
			shared := normals(trial, seeds)
			var line Series
			var sizes []Sizes
			var grid []Seeds
			for _, size := range []float64{16, 256, 4096} {
				line.X, line.Y = append(line.X, size), append(line.Y, noisy(random, shared, 1/math.Sqrt(size)))
				for _, step := range []float64{1e-6, 1e-3} {
					sizes = append(sizes, Sizes{1 / size, step})
					grid = append(grid, noisy(random, shared, math.Sqrt(1/size+40*step)))
				}
			}
			check := func(name string, e Estimate, truth float64) {
				if e.Low <= truth && truth <= e.High {
					covered[name] += 1.0 / trials
				}
			}
			terms := FitTerms(sizes, grid)
			check("slope", FitPower(line), -0.5)
			check("A", terms[FiniteN], 1)
			check("B", terms[SampleNoise], 40)
			check("size", line.Y[0].Estimate(), 0.25)
		}
		for _, name := range []string{"slope", "A", "B", "size"} {
			near(t, fmt.Sprintf("coverage of %s with %d seeds", name, seeds), covered[name], 0.95, 0.04)
		}
	}
}

func TestTerms(t *testing.T) {
	fit := func(noise float64, square func(s Sizes) float64) Terms {
		var sizes []Sizes
		var distances []Seeds
		for _, n := range []float64{10, 1e4} {
			for _, epsilon := range []float64{1e-6, 1e-3, 1e-2} {
				s := Sizes{1 / n, noise * epsilon, epsilon * epsilon}
				sizes, distances = append(sizes, s), append(distances, Seeds{math.Sqrt(square(s)), math.NaN()})
			}
		}
		return FitTerms(sizes, distances)
	}
	sum := func(s Sizes) float64 { return 1.04*s[FiniteN] + 40*s[SampleNoise] + 700*s[TimeStep] }
	terms := fit(1, sum)
	for term, want := range []float64{1.04, 40, 700} {
		near(t, "a constant", terms[term].Value/want, 1, 1e-9)
	}
	near(t, "share at the crossing", terms.Share(FiniteN, Sizes{1e-3, 0.026e-3}), 0.5, 1e-9)
	terms = fit(0, sum)
	near(t, "C with no sample noise", terms[TimeStep].Value, 700, 1e-6)
	if terms[SampleNoise].Known() {
		t.Error("a term that is absent was fitted")
	}
	terms = fit(1, func(s Sizes) float64 { return (1 - 10*s[SampleNoise]) * s[FiniteN] })
	if terms[SampleNoise].Value != 0 || terms[TimeStep].Value != 0 {
		t.Errorf("the terms are %v for a distance that falls with ε", terms)
	}
	if FitTerms([]Sizes{{0.1, 0.1}, {0.01, 0.01}}, []Seeds{{1}, {0.3}}).Known() {
		t.Error("the terms were told apart at constant Nε")
	}
}

func TestLeastConstant(t *testing.T) {
	for _, c := range []float64{1e-6, 0.5, 3, 40} {
		for _, time := range []float64{1e-7, 0.5, 10} {
			near(t, "C", LeastConstant(c*math.Exp(c*time), time), c, 1e-9)
		}
	}
}
