package plan

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/limit"
)

const (
	times  = 10
	within = 0.01
)

// law makes up the gap in the risk. Its first order has the variance (1/N + 4ε)·variance at each time.
type law struct {
	variance    float64
	correlation float64 // of the first order, between neighbouring times
	bias        float64 // over ε
	square      float64 // the mean of the squared function distance, over 1/N + 40ε
	modes       float64 // the degrees of freedom of that square
}

// draw returns the gap and the function distance of one seed, at each time.
func (l law) draw(s size, random *rand.Rand) (gaps, distances [times]float64) {
	z, squares := random.NormFloat64(), distuv.ChiSquared{K: max(l.modes, 1), Src: random}
	square := l.square * (1/float64(s.n) + 40*s.epsilon) * squares.Rand() / squares.K
	for i := range times {
		z = l.correlation*z + math.Sqrt(1-l.correlation*l.correlation)*random.NormFloat64()
		gaps[i] = z*math.Sqrt(l.variance*(1/float64(s.n)+4*s.epsilon)) + l.bias*s.epsilon + square
		distances[i] = math.Sqrt(square)
	}
	return gaps, distances
}

// advise plans from so many seeds at each of some sizes.
func (l law) advise(t *testing.T, of string, sizes []size, seeds int, random *rand.Rand) size {
	t.Helper()
	e := &evidence{Question: Question{Of: of, Within: within}, quantity: rates.Named(of)}
	variance := limit.Variance{Particles: limit.Part{Value: l.variance}, Samples: limit.Part{Value: 4 * l.variance}}
	state := &store.LimitState{Records: observe.Records{observe.Risk: {Variance: &variance}}}
	for _, s := range sizes {
		for seed := range seeds {
			run := &store.Run{N: s.n, Epsilon: s.epsilon, Settings: &store.Settings{}}
			run.Settings.Model.Seed, run.Settings.Model.Data.Dim = uint64(seed), 6
			gaps, distances := l.draw(s, random)
			e.finest = nil
			for i := range times {
				records := observe.Records{
					observe.Risk: {Value: gaps[i]}, observe.FunctionDistance: {Value: distances[i]},
				}
				observation := &store.Observation{T: float64(i + 1), Records: records}
				e.finest = append(e.finest, rates.Sample{Observation: observation, Run: run, State: state})
			}
			e.runs = append(e.runs, e.finest)
		}
	}
	f := newForecast(e)
	best, err := e.cheapest(func(s size) bool { return f.holds(e.termsAt(s), within) })
	if err != nil {
		t.Fatal(err)
	}
	return best
}

// shareWithin draws fresh seeds from the law itself.
func (l law) shareWithin(of string, s size, seeds int, random *rand.Rand) float64 {
	kept := 0
	for range seeds {
		gaps, distances := l.draw(s, random)
		if of == observe.FunctionDistance {
			gaps = distances
		}
		worst := 0.0
		for _, gap := range gaps {
			worst = max(worst, math.Abs(gap))
		}
		if worst <= within {
			kept++
		}
	}
	return float64(kept) / float64(seeds)
}

var grid = []size{{100, 1e-3}, {100, 1e-4}, {1000, 1e-3}, {1000, 1e-4}}

// With the first order alone, the cheapest run gives half of the variance (within/z)² to each of its two terms.
func TestFirstOrderMeetsTheClosedForm(t *testing.T) {
	for correlation, share := range map[float64]float64{1: 0.95, 0: math.Pow(0.95, 1.0/times)} {
		got := law{variance: 1, correlation: correlation}.advise(t, observe.Risk, grid, 25, rand.New(rand.NewPCG(1, 2)))
		half := math.Pow(within/distuv.UnitNormal.Quantile((1+share)/2), 2) / 2
		n, epsilon := 1/half, half/4
		if cost := float64(got.n) / got.epsilon / (n / epsilon); cost < 0.85 || cost > 1.25 {
			t.Errorf("with correlation %g, %v costs %.2f times as much as N = %.0f, ε = %.2g",
				correlation, got, cost, n, epsilon)
		}
	}
}

var laws = []struct {
	name, of string
	law
}{
	{"first order", observe.Risk, law{variance: 0.1, correlation: 0.8}},
	{"biased", observe.Risk, law{variance: 0.01, correlation: 0.8, bias: -100}},
	{"second order", observe.Risk, law{variance: 1e-4, square: 10, modes: 100}},
	{"distance", observe.FunctionDistance, law{square: 0.2, modes: 8}},
}

func TestAdviceFromASweepHoldsAndIsCheap(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, c := range laws {
		got := c.advise(t, c.of, grid, 10, random)
		if share := c.shareWithin(c.of, got, 1000, random); share < 0.9 {
			t.Errorf("%s: %v keeps only %.2f of the seeds", c.name, got, share)
		}
		for shift := 0.125; shift <= 8; shift *= 2 {
			quarter := size{int(float64(got.n) * shift / 2), got.epsilon * shift * 2}
			if share := c.shareWithin(c.of, quarter, 1000, random); share >= 0.9 {
				t.Errorf("%s: %v keeps %.2f of the seeds at a quarter of the cost of %v", c.name, quarter, share, got)
			}
		}
	}
}

// One run, or runs along ε = 0.1/N, cannot tell which of N and ε causes the second order.
func TestAdviceHoldsWhereTheTermsCannotBeParted(t *testing.T) {
	const plans = 8
	random := rand.New(rand.NewPCG(5, 6))
	for _, c := range laws {
		for _, sizes := range [][]size{{{1000, 1e-4}}, {{100, 1e-3}, {300, 1e-3 / 3}, {1000, 1e-4}}} {
			share := 0.0
			for range plans {
				share += c.shareWithin(c.of, c.advise(t, c.of, sizes, 1, random), 200, random) / plans
			}
			if share < 0.9 {
				t.Errorf("%s: plans from %v keep only %.2f of the seeds", c.name, sizes, share)
			}
		}
	}
}
