package plan

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/measure"
)

const (
	simulatedSeeds = 4000
	allowedMisses  = simulatedSeeds / 20
	// higherOrders is the share of a measured value that may be of a higher order than its fit.
	higherOrders = 0.1
	// mostModes caps the guess at how many independent directions the error of a prediction has.
	mostModes = 16
)

// terms holds the powers of N and ε to which the parts of a run's gap are proportional.
type terms struct {
	variance [2]float64 // the factors of A and B
	bias     [2]float64
	square   [2]float64
}

func termsOf(run *store.Run) terms {
	s := rates.SizesOf(run)
	return terms{
		variance: [2]float64{s[measure.FiniteN], s[measure.SampleNoise]},
		bias:     [2]float64{s[measure.FiniteN], math.Sqrt(s[measure.TimeStep])},
		square:   [2]float64{s[measure.FiniteN], cmp.Or(s[measure.SampleNoise], s[measure.TimeStep])},
	}
}

func (e *evidence) termsAt(s size) terms {
	run := *e.run()
	run.N, run.Epsilon = s.n, s.epsilon
	return termsOf(&run)
}

// moment is the law of the gap at one time: a normal part about a small bias, plus a positive part.
type moment struct {
	t          float64
	limitError float64
	variance   [2]float64 // A and B
	bias       line
	square     line    // the mean of the positive part
	scatter    float64 // its variance over its squared mean

	// How far each run lies from the mean of either part, in deviations. It is 0 for a run that lacks this time.
	normalResiduals, squareResiduals []float64
}

// split parts the gap of a sample. The positive part is the squared function distance or, in a risk, what that adds to
// the loss. The test rows borrow it from the training rows, and the bias makes up the difference.
func (e *evidence) split(s rates.Sample) (normal, square float64) {
	square = math.Pow(s.Records.Value(observe.FunctionDistance), 2)
	switch {
	case e.Of == observe.FunctionDistance:
		return 0, square
	case e.Of != observe.Risk && e.Of != observe.TestRisk:
		square = 0
	case s.Records.Has(observe.GapRemainder):
		square = max(s.Records.Value(observe.GapRemainder), 0)
	}
	return e.quantity.Gap(s) - square, square
}

func (e *evidence) momentAt(t float64) *moment {
	m := &moment{t: t, normalResiduals: make([]float64, len(e.runs)), squareResiduals: make([]float64, len(e.runs))}
	var observers []int
	var normals, squares []point
	for i, run := range e.runs {
		s, found := at(run, t)
		if !found {
			continue
		}
		observers = append(observers, i)
		x := termsOf(s.Run)
		variance, _ := e.constants(s) // only the function distance has none
		// Seeds have limits of their own if they hold out other rows, or if the limit is discrete.
		for j := range variance {
			m.variance[j] += (variance[j] - m.variance[j]) / float64(len(observers))
		}
		m.limitError = max(m.limitError, e.quantity.Solver(s))

		normal, square := e.split(s)
		beyondFit := higherOrders * normal
		noise := firstOrder(variance, x) + beyondFit*beyondFit
		if normal != 0 {
			noise += math.Pow(e.quantity.Noise(s), 2)
		}
		seed := s.Run.Settings.Model.Seed
		normals = append(normals, point{x: x.bias, y: normal, variance: noise, seed: seed})
		squares = append(squares, point{x: x.square, y: square, seed: seed})
	}
	m.bias = fitLine(normals)
	// A sum of k equal squares of normal numbers has a scatter of 2/k.
	m.square, m.scatter = fitSquares(squares, 2/float64(min(e.run().Settings.Model.Width(), mostModes)))
	for j, i := range observers {
		if bias, _ := m.bias.at(normals[j].x); normals[j].variance > 0 {
			m.normalResiduals[i] = (normals[j].y - bias) / math.Sqrt(normals[j].variance)
		}
		if mean, _ := m.square.at(squares[j].x); mean > 0 {
			m.squareResiduals[i] = squares[j].y/mean - 1
		}
	}
	return m
}

// firstOrder is A/N + B·ε/batch.
func firstOrder(constants [2]float64, x terms) float64 {
	return floats.Dot(constants[:], x.variance[:])
}

// at gives the mean and deviation of the normal part, and the mean of the positive one. The errors of the fits count:
// that of the bias widens the normal part, and the positive part is taken one standard error high.
func (m *moment) at(x terms) (bias, deviation, square float64) {
	bias, biasError := m.bias.at(x.bias)
	square, squareError := m.square.at(x.square)
	return bias, math.Sqrt(firstOrder(m.variance, x) + biasError*biasError), square + squareError
}

// forecast simulates the gaps of many seeds, at all times together.
type forecast struct {
	moments []*moment
	rooted  bool // the gap is the root of its positive part
	// For each time and simulated seed, a standard normal number, and a lognormal one of mean 1.
	normals, factors [][]float64
}

func newForecast(e *evidence) *forecast {
	f := &forecast{rooted: e.Of == observe.FunctionDistance}
	var normalResiduals, squareResiduals [][]float64
	for _, s := range e.finest {
		m := e.momentAt(s.T)
		f.moments = append(f.moments, m)
		normalResiduals = append(normalResiduals, m.normalResiduals)
		squareResiduals = append(squareResiduals, m.squareResiduals)
	}
	random := rand.New(rand.NewPCG(1, 1))
	f.normals, f.factors = correlatedLike(normalResiduals, random), correlatedLike(squareResiduals, random)
	for i, m := range f.moments {
		logVariance := math.Log1p(m.scatter)
		for k, z := range f.factors[i] {
			f.factors[i][k] = math.Exp(math.Sqrt(logVariance)*z - logVariance/2)
		}
	}
	return f
}

// correlatedLike draws standard normal numbers, for each time and simulated seed, that have the correlation between
// times of the runs' residuals (a multiplier bootstrap). A few runs cannot show that correlation, so it gives way to
// independence, under which a miss at some time is likeliest.
func correlatedLike(residuals [][]float64, random *rand.Rand) [][]float64 {
	const fewRuns = 3
	draws, norms := make([][]float64, len(residuals)), make([]float64, len(residuals))
	for i := range draws {
		draws[i], norms[i] = make([]float64, simulatedSeeds), floats.Norm(residuals[i], 2)
	}
	multipliers := make([]float64, len(residuals[0]))
	own := min(fewRuns/float64(len(multipliers)), 1)
	for k := range simulatedSeeds {
		for r := range multipliers {
			multipliers[r] = random.NormFloat64()
		}
		for i, norm := range norms {
			draws[i][k] = random.NormFloat64()
			if norm > 0 {
				draws[i][k] = own*draws[i][k] + math.Sqrt(1-own*own)*floats.Dot(residuals[i], multipliers)/norm
			}
		}
	}
	return draws
}

// misses counts the simulated seeds that leave the tolerance at some time, and those that do so at each time.
func (f *forecast) misses(x terms, within float64) (ever int, each []int) {
	var missed [simulatedSeeds]bool
	each = make([]int, len(f.moments))
	for i, m := range f.moments {
		bias, deviation, square := m.at(x)
		room := within - m.limitError
		if f.rooted {
			room *= room
		}
		for k := range missed {
			if math.Abs(bias+deviation*f.normals[i][k]+square*f.factors[i][k]) <= room {
				continue
			}
			each[i]++
			if !missed[k] {
				missed[k], ever = true, ever+1
			}
		}
	}
	return ever, each
}

// holds reports whether 19 seeds in 20 stay within the tolerance at all times.
func (f *forecast) holds(x terms, within float64) bool {
	ever, _ := f.misses(x, within)
	return ever <= allowedMisses
}

// coarsestLimit is the time at which the limit has its largest error.
func (f *forecast) coarsestLimit() *moment {
	return slices.MaxFunc(f.moments, func(a, b *moment) int { return cmp.Compare(a.limitError, b.limitError) })
}
