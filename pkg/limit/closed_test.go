package limit

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/meanfield/meanfield/pkg/model"
)

// each returns a closed form at the given times.
func each(times []float64, f func(t float64) float64) (values []float64) {
	for _, t := range times {
		values = append(values, f(t))
	}
	return values
}

// wantRiskAndW1 is a table for covers that knows only the risk and E w1.
func wantRiskAndW1(risk, w1 []float64) [][]float64 { return [][]float64{risk, nil, nil, nil, nil, w1} }

// With σ(z) = z and y = x1, the risk is e⁻⁴ᵗ at any temperature. Zeros at the end do not make the unit a cubic.
func TestTrailingZerosOfAPolynomial(t *testing.T) {
	loosely := Options{Tolerance: 1e-2}
	for _, coefficients := range [][]float64{{0, 1}, {0, 1, 0, 0}} {
		unit := model.Activation{Kind: model.Polynomial, Coefficients: coefficients}
		s := solve(t, newModel(gaussian(4, "x1"), unit, "w", 1, withNoise(0, 0.01)), []float64{1}, loosely)
		covers(t, s, [][]float64{{math.Exp(-4)}}, 0, 6e-8)
	}
}

func TestATinyStartCostsNoMore(t *testing.T) {
	work := func(scale float64) float64 {
		m := newModel(cube(3, "x1^2"), sigmoid, "aw", scale, withA(model.Constant, scale, 0))
		s := solve(t, m, []float64{0, 1}, Options{})
		// Only a moves: da/dt = 1 − a/2, and ŷ = a/2.
		covers(t, s, [][]float64{{1, math.Exp(-1)}}, 0, DefaultTolerance)
		return s.fine.Spent
	}
	if usual, tiny := work(1e-18), work(1e-30); tiny > 2*usual || tiny > 1 {
		t.Errorf("%.2f s of work from 1e-30, and %.2f s from 1e-18", tiny, usual)
	}
}

// With no drift, w is Brownian motion on the sphere, whose mean shrinks by exp(−2η(d−1)∫τ/R²).
func TestTemperatureOnTheSphereForgetsTheStart(t *testing.T) {
	const radius, temperature, rate = 1.5, 0.2, 0.5
	times := []float64{0, 0.5, 2}
	for _, dim := range []int{2, 5} {
		m := newModel(gaussian(dim, "0"), linear, "w", 0, withSphere(radius), withNoise(0, temperature),
			withRates(1, 1, rate))
		m.Cooling, m.Init.Rows = "1/(1+t)", make([]float64, m.Width())
		m.Init.Rows[m.Layout().W.From] = radius
		mean := each(times, func(t float64) float64 {
			return radius * math.Pow(1+t, -2*rate*float64(dim-1)*temperature/(radius*radius))
		})
		covers(t, solve(t, m, times, Options{Tolerance: 1e-2}), wantRiskAndW1(nil, mean), 0, 1e-2)
	}
}

// With σ(z) = z and y = x1 in d = 3, w tends to a von Mises–Fisher law. Its mean μ solves μ = R·(coth κ − 1/κ), where
// κ = R(1 − μ)/τ.
func TestTemperatureOnTheSphereEndsInItsGibbsLaw(t *testing.T) {
	const radius, temperature = 1.2, 0.3
	mean := 0.5
	for range 200 {
		kappa := radius * (1 - mean) / temperature
		mean += 0.2 * (radius*(1/math.Tanh(kappa)-1/kappa) - mean)
	}
	m := newModel(gaussian(3, "x1"), linear, "w", 1, withSphere(radius), withNoise(0, temperature))
	s := solve(t, m, []float64{10}, Options{Tolerance: 1e-5})
	covers(t, s, wantRiskAndW1([]float64{(1 - mean) * (1 - mean)}, []float64{mean}), 1e-9, 1e-5)
}

// As α → ∞, ŷ follows the linear flow of the tangent kernel. For ReLU with a = ±1 and w of variance s²/d, x1 is an
// eigenfunction of that, with the eigenvalue (η_a·s²/d + η_w)/4.
func TestLazyTrainingFollowsTheKernel(t *testing.T) {
	const dim, scale, rateA, rateW = 10, 1.5, 2, 0.5
	times := []float64{0, 0.5, 2}
	risk := each(times, func(t float64) float64 { return math.Exp(-t * (rateA*scale*scale/dim + rateW)) })
	for _, alpha := range []float64{1e3, 1e5} {
		m := newModel(gaussian(dim, "x1"), relu, "aw", scale, withAlpha(alpha), withRates(rateA, 1, rateW), mirrored)
		// With a mirrored start, the first correction is of order 1/α².
		covers(t, solve(t, m, times, Options{}), [][]float64{risk}, 10/(alpha*alpha), DefaultTolerance)
	}
}

// The prediction is then (1 − √risk)·x1, however much α magnifies each node.
func TestLazyPredictions(t *testing.T) {
	const end = 0.5
	for _, dim := range []int{3, 10} {
		for _, alpha := range []float64{1e3, 1e5} {
			m := newModel(gaussian(dim, "x1"), relu, "aw", 1, withAlpha(alpha), mirrored)
			s, x := solve(t, m, []float64{end}, Options{Tolerance: 1e-5}), normals(4*dim, 1, 3)
			clear(x[1:dim]) // a point with nothing in the block
			for _, time := range []float64{0, end} {
				slope := 1 - math.Exp(-time*(1+1/float64(dim))/2)
				for k, got := range must(must(s.At(t.Context(), time)).Predict(t.Context(), x)) {
					near(t, fmt.Sprint("ŷ in d = ", dim, " at α = ", alpha), got, slope*x[k*dim], 1e-3)
				}
			}
		}
	}
}

// reluKernel is the tangent kernel of ReLU, with a = ±1 and w of variance 1/d, both trained.
func reluKernel(x, other []float64) float64 {
	dot, norms := floats.Dot(x, other), floats.Norm(x, 2)*floats.Norm(other, 2)
	angle := math.Acos(min(dot/norms, 1))
	values := norms * (math.Sin(angle) + (math.Pi-angle)*math.Cos(angle)) / float64(len(x))
	return (values + dot*(math.Pi-angle)) / (2 * math.Pi)
}

// On a table the residuals are then exp(−2Kt/n)·y.
func TestLazyTrainingOnATable(t *testing.T) {
	const n, dim, end = 12, 3, 2
	law := table(n, dim)
	rows, rates := slices.Collect(slices.Chunk(law.Table.X, dim)), mat.NewDense(n, n, nil)
	rates.Apply(func(i, j int, _ float64) float64 { return -2.0 * end / n * reluKernel(rows[i], rows[j]) }, rates)
	var decay mat.Dense
	var residuals mat.VecDense
	decay.Exp(rates)
	residuals.MulVec(&decay, mat.NewVecDense(n, law.Table.Y))
	for _, alpha := range []float64{300, 1e5} {
		m := newModel(law, relu, "aw", 1, withAlpha(alpha), mirrored)
		s := solve(t, m, []float64{end}, Options{Tolerance: 2e-3})
		covers(t, s, [][]float64{{mat.Dot(&residuals, &residuals) / n}}, 0, 2e-3)
		for k, got := range must(must(s.At(t.Context(), end)).Predict(t.Context(), law.Table.X)) {
			near(t, fmt.Sprint("ŷ at α = ", alpha), got, law.Table.Y[k]-residuals.AtVec(k), 0.02)
		}
	}
}
