package diffuse

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/flow"
	"github.com/meanfield/meanfield/pkg/limit/internal/ode"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
)

const (
	tau   = 0.05
	first = 2 // the column of w₁, or of ‖w‖
)

// pull is a field that moves every w₁ alike, by minus the strength times their mean.
type pull struct {
	field.Field
	width    int
	strength float64
}

func (pull) Properties() field.Properties { return field.Properties{} }

func (p pull) Residual(_ *work.Job, law field.Nodes) field.Residual {
	return field.Residual{-p.strength * mean(law, func(row []float64) float64 { return row[first] })}
}

func (p pull) Drift(_ *work.Job, r field.Residual, _, out []float64) {
	clear(out)
	for i := first; i < len(out); i += p.width {
		out[i] = r[0]
	}
}

// newRun trains w to the time 1. Without a pull, dw = −2λw du + √(4τ) dB: an Ornstein–Uhlenbeck process.
func newRun(space field.Space, m model.Model, strength float64) Run {
	m.Train.W = true
	return Run{
		Dynamics: &flow.Dynamics{Model: &m, Space: space, Field: pull{width: space.Width(), strength: strength}},
		Heat:     func(from, to float64) (early, late float64) { return tau * (to - from) / 2, tau * (to - from) / 2 },
		Control:  ode.Control{Scheme: ode.FifthOrder, Tolerance: 1e-10, Steps: 1},
		Clock:    []float64{1},
	}
}

func (r Run) onGrid(points int, columns ...int) Run {
	r.Diffuser = NewGrid(r.Dynamics, columns, points)
	return r
}

// atPoint is so many particles with the given w.
func atPoint(n int, w ...float64) field.Nodes {
	return field.Equal(slices.Repeat(append([]float64{1, 0}, w...), n), first+len(w))
}

// solve takes 2^halvings equal steps.
func solve(t *testing.T, r Run, start field.Nodes, halvings int) (end field.Nodes) {
	t.Helper()
	keep := func(_ int, law field.Nodes) { end = law }
	if _, err := r.Do(work.NewJob(t.Context(), 1), start, Halve(r.Clock, halvings), keep); err != nil {
		t.Fatal(err)
	}
	return end
}

func mean(law field.Nodes, f func(row []float64) float64) (sum float64) {
	width := len(law.Rows) / len(law.Weights)
	for i, weight := range law.Weights {
		sum += weight * f(law.Rows[i*width:][:width])
	}
	return sum
}

func moment(law field.Nodes, power float64) float64 {
	return mean(law, func(row []float64) float64 { return math.Pow(row[first], power) })
}

func variance(law field.Nodes) float64 { return moment(law, 2) - moment(law, 1)*moment(law, 1) }

// relaxedVariance is that of the Ornstein–Uhlenbeck process from a point.
func relaxedVariance(decay, u float64) float64 { return -tau / decay * math.Expm1(-4*decay*u) }

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s = %.10g, want %.10g within %.1e", what, got, want, tolerance)
	}
}

func TestTheGridFindsTheHeatKernel(t *testing.T) {
	const x, y, v = 0.3, -0.5, 4 * tau
	r := newRun(field.Whole(2), model.Model{}, 0).onGrid(64, first, first+1)
	law := solve(t, r, atPoint(1, x, y), 3)
	for _, k := range [][2]float64{{0, 0}, {1, 0}, {0, 2}, {3, -2}} {
		got := mean(law, func(row []float64) float64 { return math.Cos(k[0]*row[first] + k[1]*row[first+1]) })
		near(t, "a Fourier mode", got, math.Cos(k[0]*x+k[1]*y)*math.Exp(-v*(k[0]*k[0]+k[1]*k[1])/2), 1e-6)
	}
}

// |w| has a kink between the nodes of the grid, which is what Smooth is for.
func TestTheSmoothLawGivesTheFoldedNormalMean(t *testing.T) {
	const x, v = 0.3, 4 * tau
	r := newRun(field.Whole(1), model.Model{}, 0)
	grid := NewGrid(r.Dynamics, []int{first}, 96)
	r.Diffuser = grid
	solve(t, r, atPoint(1, x), 5) // after only a few steps, the grid still shows the nodes of the noise's Gauss rule
	got := mean(grid.Smooth(work.NewJob(t.Context(), 1)), func(row []float64) float64 { return math.Abs(row[first]) })
	near(t, "E|w|", got, math.Sqrt(2*v/math.Pi)*math.Exp(-x*x/(2*v))+x*math.Erf(x/math.Sqrt(2*v)), 1e-6)
}

// Under the heat kernel, ‖w‖² is a noncentral χ².
func TestTheGridDiffusesANorm(t *testing.T) {
	const radius, v = 0.4, 4 * tau
	for _, dim := range []float64{1, 2, 3, 5, 50} {
		r := newRun(field.Around(int(dim), nil, nil), model.Model{}, 0).onGrid(96, first)
		law, square := solve(t, r, atPoint(1, radius), 3), radius*radius+dim*v
		near(t, "E‖w‖²", moment(law, 2)/square, 1, 1e-9)
		near(t, "E‖w‖⁴", moment(law, 4)/(square*square+2*dim*v*v+4*radius*radius*v), 1, 1e-6)
	}
}

func TestTheSplittingIsOfSecondOrder(t *testing.T) {
	const decay = 0.7
	r := newRun(field.Whole(1), model.Model{Decay: decay}, 0).onGrid(64, first)
	var errs []float64
	for halvings := 3; halvings <= 5; halvings++ {
		law := solve(t, r, atPoint(1, 1), halvings)
		near(t, "the mean", moment(law, 1), math.Exp(-2*decay), 1e-8)
		errs = append(errs, variance(law)-relaxedVariance(decay, 1))
	}
	for i := range 2 {
		near(t, "the order", math.Log2(errs[i]/errs[i+1]), 2, 0.02)
	}
	near(t, "the extrapolated error", (4*errs[2]-errs[1])/3, 0, 1e-7)
}

func TestLangevinParticlesFollowOrnsteinUhlenbeck(t *testing.T) {
	const n, decay, halvings = 1 << 14, 0.7, 5
	r, want := newRun(field.Whole(1), model.Model{Decay: decay}, 0), relaxedVariance(decay, 1)
	r.Diffuser = Langevin{Dynamics: r.Dynamics, Seed: 1}
	law := solve(t, r, atPoint(n, 1), halvings)
	near(t, "the mean", moment(law, 1), math.Exp(-2*decay), 4*math.Sqrt(want/n))
	near(t, "the variance", variance(law), want, 4*want*math.Sqrt(2.0/n))

	// With matched moments only the error of the splitting is left, which the grid has too.
	r.Diffuser = Langevin{Dynamics: r.Dynamics, Seed: 1, Matched: true}
	law = solve(t, r, atPoint(64, 1), halvings)
	ofGrid := solve(t, r.onGrid(64, first), atPoint(1, 1), halvings)
	near(t, "the matched variance", variance(law), variance(ofGrid), 1e-8)
}

// Brownian motion on the unit sphere shrinks the mean of w by exp(−(d−1)v/2).
func TestNoiseOnTheSphereIsBrownian(t *testing.T) {
	for _, dim := range []int{3, 4, 10} {
		r := newRun(field.Around(dim, []int{0}, nil), model.Model{Sphere: 1}, 0).onGrid(128, first)
		law := solve(t, r, atPoint(1, math.Cos(1), math.Sin(1)), 5)
		near(t, "Ew₁", moment(law, 1), math.Cos(1)*math.Exp(-float64(dim-1)*4*tau/2), 1e-4)
	}
}

// The pull moves the mean and leaves the variance, so both have closed forms although the particles interact.
func TestPlannedStepsCanBeReplayed(t *testing.T) {
	const decay, strength = 0.7, 0.5
	job, r := work.NewJob(t.Context(), 1), newRun(field.Whole(1), model.Model{Decay: decay}, strength).onGrid(64, first)
	var end field.Nodes
	path, ends, err := r.Plan(job, atPoint(1, 1), 2, func(_ int, law field.Nodes) { end = law })
	if err != nil {
		t.Fatal(err)
	}
	r.Clock = []float64{0.123, 1} // the first lies within a step
	seen := 0
	r.Replay(job, path, ends, atPoint(1, 1), 0, func(i int, law field.Nodes) {
		u := r.Clock[i]
		near(t, "the mean", moment(law, 1), math.Exp(-2*(decay+strength)*u), 1e-7)
		near(t, "the variance", variance(law)/relaxedVariance(decay, u), 1, 1e-3)
		if u == 1 && !floats.EqualApprox(law.Weights, end.Weights, 1e-12) {
			t.Error("the replay ends at another law than the run")
		}
		seen++
	})
	if seen != len(r.Clock) {
		t.Errorf("the replay showed %d times", seen)
	}
}
