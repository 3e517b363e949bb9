package limit

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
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

// bilinear returns a random noisy model with σ(z) = z and all groups trained, and its quantities but
// for E‖w‖. Given the residual, (a, b, w1) moves linearly, so its first two moments close.
func bilinear(random *rand.Rand, times []float64) (m *model.Model, want [][6]float64) {
	dim, slope, offset, scale := pick(random, 1, 3, 20), 0.5+2*random.Float64(), random.Float64(),
		pick(random, 0.1, 0.5, 1.5)
	a, spread := pick(random, 0, 1.0), pick(random, 0, 0.3, 1)
	m = newModel(gaussian(dim, fmt.Sprint(slope, "*x1 + ", offset)), linear, "abw", scale,
		withA(model.Normal, a, spread), withNoise(pick(random, 0, 0.05, 0.5), pick(random, 1e-3, 0.02, 0.3)))
	// E a, b, w1; E a², ab, a·w1, b², b·w1, w1²; and the mean square of another coordinate.
	start := []float64{a, 0, 0, a*a + spread*spread, 0, 0, 0, 0, scale * scale / float64(dim),
		scale * scale / float64(dim)}
	for _, y := range rungeKutta(start, times, func(y []float64) []float64 {
		p, q, decay, noise := 2*(offset-y[4]), 2*(slope-y[5]), 2*m.Decay, 4*m.Temperature
		dy := []float64{
			p*y[1] + q*y[2], p * y[0], q * y[0],
			2*(p*y[4]+q*y[5]) + noise, p*(y[3]+y[6]) + q*y[7], p*y[7] + q*(y[3]+y[8]),
			2*p*y[4] + noise, p*y[5] + q*y[4], 2*q*y[5] + noise, noise,
		}
		floats.AddScaled(dy[:3], -decay, y[:3])
		floats.AddScaled(dy[3:], -2*decay, y[3:])
		return dy
	}) {
		risk := (offset-y[4])*(offset-y[4]) + (slope-y[5])*(slope-y[5])
		want = append(want, [6]float64{risk, math.NaN(), y[8] + float64(dim-1)*y[9], y[0], y[1], y[2]})
	}
	return m, want
}

// riccati is the like for σ(z) = z² and a target in two squares, where the variances of w close.
func riccati(random *rand.Rand, times []float64) (m *model.Model, want [][6]float64) {
	dim, scale := pick(random, 3, 8), pick(random, 0.1, 0.5, 1)
	target, counts := []float64{0.5 + random.Float64(), random.Float64() - 0.5, 0}, []float64{1, 1, float64(dim - 2)}
	m = newModel(gaussian(dim, fmt.Sprint(target[0], "*x1^2 + ", target[1], "*x2^2")), square, "w", scale,
		withNoise(pick(random, 0, 0.05, 0.5), pick(random, 1e-3, 0.02, 0.3)))
	gaps := func(y []float64) []float64 { return floats.SubTo(make([]float64, 3), target, y) }
	for _, y := range rungeKutta(slices.Repeat([]float64{scale * scale / float64(dim)}, 3), times,
		func(y []float64) (dy []float64) {
			for i, gap := range gaps(y) {
				dy = append(dy, 4*(2*floats.Dot(gaps(y), counts)+4*gap-m.Decay)*y[i]+4*m.Temperature)
			}
			return dy
		}) {
		trace, gap := floats.Dot(gaps(y), counts), gaps(y)
		floats.Mul(gap, gap)
		want = append(want, [6]float64{trace*trace + 2*floats.Dot(gap, counts), math.NaN(), floats.Dot(y, counts), 1,
			0, 0})
	}
	return m, want
}

func TestLangevinEstimatesCoverClosedForms(t *testing.T) {
	times := []float64{0, 0.1, 0.5, 1.5}
	// Among these are laws that spread fast from a narrow start, where the error is mostly that of the first steps.
	for seed := uint64(14); seed < 30; seed++ {
		random := rand.New(rand.NewPCG(seed, 55))
		m, want := pick(random, bilinear, riccati)(random, times)
		s := solve(t, m, times, Options{Tolerance: pick(random, 0, 0.03), Effort: 0.006})
		if s.Solver != "langevin" {
			t.Errorf("seed %d: solver %s", seed, s.Solver)
		}
		for i, point := range s.Points {
			got, errors := quantities(s, i)
			for q := range got {
				if math.Abs(got[q]-want[i][q]) > errors[q] {
					t.Errorf("seed %d, t = %g, quantity %d: %g ± %.1e, want %g", seed, point.T, q, got[q], errors[q],
						want[i][q])
				}
			}
		}
	}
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
