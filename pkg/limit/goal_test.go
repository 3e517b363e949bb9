package limit

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/transport"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/particles"
)

// covers fails unless two solutions agree within the first one's estimates.
func covers(t *testing.T, name string, coarse, fine *Solution) {
	t.Helper()
	for i, point := range coarse.Points {
		got, errors := quantities(point)
		want, _ := quantities(fine.Points[i])
		for q := range got {
			near(t, name, got[q], want[q], errors[q])
		}
	}
}

func TestResolutionLeavesTheReferencesAccurate(t *testing.T) {
	for _, c := range references {
		for i, point := range solve(t, c.model, c.times, Options{Resolution: 0.15}).Points {
			values, errors := quantities(point)
			for q, want := range c.want {
				if want != nil {
					near(t, c.name, values[q], want[i], min(1e-5, errors[q]+1e-7))
				}
			}
		}
	}
}

func TestResolutionSavesWork(t *testing.T) {
	times := []float64{0, 0.5, 1}
	for name, m := range map[string]*particles.Model{
		"table": newModel(table(30, 2), relu, "abw", 1, withA(particles.Normal, 0, 1), withB(particles.Normal, 0, 1)),
		"noisy": newModel(gaussian(4, "relu(x1)"), relu, "w", 1, withNoise(0.1, 0.01)),
	} {
		trial := solve(t, m, times, Options{Resolution: 0.1})
		if trial.spent > 1.5*haste || trial.Points[2].MeanError > 0.1 {
			t.Errorf("%s: %g of work gave %+v", name, trial.spent, trial.Points[2])
		}
		covers(t, name, trial, solve(t, m, times, Options{Effort: 0.03}))
	}
}

// A law far narrower than the Resolution must still be drawn in its place.
func TestCloudsOfANarrowLaw(t *testing.T) {
	s := solve(t, newModel(gaussian(10, "tanh(x1)"), erf, "w", 1e-4), []float64{0, 1, 3}, Options{Resolution: 0.15})
	for _, cloud := range must(s.Clouds(t.Context())) {
		near(t, "W2", cloud.NormError, 0, 1e-5)
	}
}

// Only particles with |b| under about 0.1 learn x1·x2, and small Gauss rules in b have none.
func TestThinBandOfBiases(t *testing.T) {
	const end = 4
	m := newModel(gaussian(3, "x1*x2"), relu, "aw", 0.1, withA(particles.Signs, 0, 1), withB(particles.Normal, 0, 1))
	m.N, m.Epsilon = 8192, 2e-4
	_, last := train(t, m, end)
	var norm2 float64
	for row := range slices.Chunk(last, m.Width()) {
		norm2 += floats.Dot(row[2:], row[2:]) / float64(m.N)
	}
	got := solve(t, m, []float64{end}, Options{Tolerance: 0.05, Effort: 0.01}).Points[0]
	near(t, "E‖w‖²", got.MeanNorm2/norm2, 1, 0.15)
}

// The farthest node of the finer rule runs off before t = 0.1, and takes three quarters of the risk with it.
func TestRunawayTailsWidenTheEstimate(t *testing.T) {
	m, times := newModel(gaussian(8, "x1^2 + 0.5*x2^2"), square, "aw", 0.5), []float64{0, 0.1}
	p := must(newProblem(m, times, Options{}.filled()))
	job := work.NewJob(t.Context(), 0)
	f, risk := must(p.data.field(job, 0)), 0.0
	run := transport.Run{Dynamics: p.dynamics(f), Control: p.control(1), Clock: times}
	must(run.Do(job, p.start.Tensor([]int{30, 12, 13}), func(_ int, law field.Nodes) { risk = f.Risk(job, law) }))
	got := solve(t, m, times, Options{Tolerance: 0.01, Effort: 0.002}).Points[1]
	if !(risk < got.Risk/2) {
		t.Fatalf("the risks %g and %g do not show the tails", risk, got.Risk)
	}
	near(t, "risk", got.Risk, risk, got.RiskError)
	if calm := solve(t, newModel(twoClasses(6, 6, 0.5), square, "aw", 0.5), times, Options{}); !calm.Converged {
		t.Errorf("tails that stay put gave %+v", calm.Points)
	}
}

// A sample of the rows misses the first risk, of millions, by thousands. That says nothing of the means.
func TestALargeRiskDoesNotSwampOtherEstimates(t *testing.T) {
	law := table(5000, 1)
	floats.Scale(1000, law.Table.X)
	m := newModel(law, linear, "w", 0)
	m.Init.Rows = []float64{1, 0, 2}
	best := floats.Dot(law.Table.X, law.Table.Y) / floats.Dot(law.Table.X, law.Table.X)
	got := solve(t, m, []float64{0, 2e-5}, Options{Tolerance: 5}).Points[1]
	near(t, "E w1", got.MeanW1, best, got.MeanError)
	near(t, "the estimate", got.MeanError, 0, 5)
}

func TestAffordableTracers(t *testing.T) {
	m, times := newModel(table(200, 3), tanh, "abw", 1), []float64{0, 1}
	s := solve(t, m, times, Options{Tolerance: 0.1, Effort: 1e-4})
	if n := s.Affordable(2048); n < 32 || n == 2048 || s.Affordable(20) != 20 || s.Affordable(20480) < 10*n {
		t.Errorf("a small effort affords %d of 2048 tracers, and %d of ten times as many", n, s.Affordable(20480))
	}
	if n := solve(t, m, times, Options{Tolerance: 0.1}).Affordable(2048); n != 2048 {
		t.Errorf("the default effort affords %d tracers", n)
	}
}

func TestTermsSecondsMatchTheWorkOfASlope(t *testing.T) {
	for name, m := range map[string]*particles.Model{
		"pairs":  newModel(gaussian(16, "relu(x1)"), relu, "aw", 1),
		"series": newModel(twoClasses(2, 2, 0.5), tanh, "w", 1),
		"table":  newModel(table(300, 5), tanh, "abw", 1),
	} {
		m.N, m.Steps = 2048, 250
		rows := m.StartRows(particles.Span{To: m.N})
		n := must(newNetwork(t.Context(), m, rows, []float64{0.1}, Options{Effort: 0.01}))
		before := n.job.Spent
		transport.NewSystem(n.job, n.moves, transport.Equal(rows, m.Width())).Slope(rows, make([]float64, len(rows)))
		slopes := must(TermsSeconds(m)) * work.PerSecond / (n.job.Spent - before)
		near(t, name+": doublings from 1000 slopes", math.Log2(slopes/1000), 0, 1)
	}
}
