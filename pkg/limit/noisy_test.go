package limit

import (
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/model"
)

// With σ(z) = z and a linear target, w is an Ornstein–Uhlenbeck process about its mean.
func TestOrnsteinUhlenbeckMoments(t *testing.T) {
	const decay, temperature, scale = 0.5, 0.1, 0.6
	for _, c := range []struct {
		solver, target string
		dim            int
		train          string
		square         float64 // ‖β‖², with β1 = 1
	}{
		{"grid", "x1", 1, "w", 1}, {"grid", "x1", 2, "w", 1}, {"grid", "x1 - 2*x3", 6, "w", 5},
		{"langevin", "x1", 4, "bw", 1},
	} {
		m := newModel(gaussian(c.dim, c.target), linear, c.train, scale, withNoise(decay, temperature))
		s := solve(t, m, []float64{0, 0.3, 3}, Options{Tolerance: 1e-4, Effort: 0.1})
		if s.Solver != c.solver {
			t.Errorf("solver %s, want %s", s.Solver, c.solver)
		}
		for _, p := range s.Points {
			share, memory := (1-math.Exp(-2*(1+decay)*p.T))/(1+decay), math.Exp(-4*decay*p.T)
			spread := scale*scale*memory + float64(c.dim)*temperature/decay*(1-memory)
			near(t, "risk", p.Risk, c.square*(1-share)*(1-share), min(p.RiskError, 1e-3))
			near(t, "E w1", p.MeanW1, share, min(p.MeanError, 1e-3))
			near(t, "E‖w‖²", p.MeanNorm2, c.square*share*share+spread, min(p.MeanError, 1e-3))
		}
		if _, err := s.Trace(t.Context(), nil); !errors.Is(err, ErrNoTracers) {
			t.Errorf("Trace gave %v", err)
		}
	}
}

// The risk of a grid is extrapolated from two passes, and the predictions that are kept beside it must be too.
func TestAGridsFittedValuesAreWithinTheirError(t *testing.T) {
	m := newModel(table(3, 1), linear, "w", 0.6, withNoise(0.5, 0.1))
	s := solve(t, m, []float64{0, 0.3}, Options{Tolerance: 1e-2, Effort: 0.01})
	x, y := m.Data.Table.X, m.Data.Table.Y
	// The mean of w solves dw/dt = 2(E xy − (E x² + λ)w).
	rate := floats.Dot(x, x)/3 + 0.5
	mean := floats.Dot(x, y) / 3 / rate * -math.Expm1(-2*rate*0.3)
	for k, fitted := range s.Fitted(1) {
		near(t, "ŷ", fitted, mean*x[k], s.Points[1].PredictionBound())
	}
}

// rungeKutta integrates dy/dt = slope(y) to each time, by small classical steps.
func rungeKutta(y, times []float64, slope func(y []float64) []float64) (states [][]float64) {
	const steps = 400
	now := 0.0
	for _, next := range times {
		h := (next - now) / steps
		for range steps {
			sum, stage := slices.Clone(y), slices.Clone(y)
			for i, share := range []float64{1, 2, 2, 1} {
				k := slope(stage)
				floats.AddScaled(sum, h*share/6, k)
				floats.AddScaledTo(stage, y, h*[]float64{0.5, 0.5, 1, 0}[i], k)
			}
			y = sum
		}
		states, now = append(states, y), next
	}
	return states
}

// The law tends to the fixed point ρ ∝ exp(−Ψ_λ/τ), found here by damped iteration on a line.
func TestGibbsFixedPoint(t *testing.T) {
	const decay, temperature, points, reach = 0.3, 0.1, 120, 4.0
	m := newModel(gaussian(1, "erf(x1) + 0.3*x1^2"), erf, "w", 1, withB(model.Constant, 0.5, 0),
		withNoise(decay, temperature), onSphere)
	data, w, mass := plainSamples(m.Data, 100), make([]float64, points), make([]float64, points)
	units := make([][]float64, points)
	for i := range w {
		w[i], mass[i] = reach*(2*(float64(i)+0.5)/points-1), 1.0/points
		for _, sample := range data {
			units[i] = append(units[i], math.Erf(w[i]*sample.at[1]+0.5))
		}
	}
	var risk, mean, norm2 float64
	for range 300 {
		potential, total := make([]float64, points), 0.0
		risk, mean, norm2 = 0, 0, 0
		for k, sample := range data {
			residual := sample.at[0]
			for i := range w {
				residual -= mass[i] * units[i][k]
			}
			risk += sample.weight * residual * residual
			for i := range w {
				potential[i] -= sample.weight * residual * units[i][k]
			}
		}
		for i := range w {
			potential[i] = math.Exp(-(potential[i] + decay*w[i]*w[i]/2) / temperature)
			total += potential[i]
		}
		for i := range w {
			mass[i] += 0.1 * (potential[i]/total - mass[i])
			mean, norm2 = mean+mass[i]*w[i], norm2+mass[i]*w[i]*w[i]
		}
	}
	got := solve(t, m, []float64{25}, Options{Tolerance: 1e-4}).Points[0]
	near(t, "risk", got.Risk, risk, 1e-4)
	near(t, "E w1", got.MeanW1, mean, 1e-4)
	near(t, "E‖w‖²", got.MeanNorm2, norm2, 1e-4)
}
