package limit

import (
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/particles"
)

// eulerReLU moves a model's given particles by plain small steps, and returns the risk and E‖w‖² at the end.
func eulerReLU(m *particles.Model, end float64, steps int) (risk, norm2 float64) {
	rows, data := slices.Clone(m.Init.Rows), m.Data.Table
	drift, gain := make([]float64, len(rows)), 2*end/float64(steps*len(data.Y))
	for range steps {
		clear(drift)
		risk = 0
		for i, residual := range data.Y {
			x := data.X[i*m.Data.Dim:][:m.Data.Dim]
			for row := range slices.Chunk(rows, m.Width()) {
				residual -= row[0] * max(row[1]+floats.Dot(row[2:], x), 0) / float64(m.N)
			}
			for from := 0; from < len(rows); from += m.Width() {
				row, out := rows[from:][:m.Width()], drift[from:][:m.Width()]
				if z := row[1] + floats.Dot(row[2:], x); z > 0 {
					out[0], out[1] = out[0]+residual*z, out[1]+residual*row[0]
					floats.AddScaled(out[2:], residual*row[0], x)
				}
			}
			risk += residual * residual / float64(len(data.Y))
		}
		floats.AddScaled(rows, gain, drift)
	}
	for row := range slices.Chunk(rows, m.Width()) {
		norm2 += floats.Dot(row[2:], row[2:]) / float64(m.N)
	}
	return risk, norm2
}

func TestRoundedKinksTendToTheSharpOnes(t *testing.T) {
	const end = 0.5
	law := table(24, 2)
	for i := range law.Table.Y {
		law.Table.X[2*i], law.Table.Y[i] = 20+10*law.Table.X[2*i], 10*law.Table.Y[i]
	}
	m, times := newModel(law, relu, "abw", 0, fromRows(6, 1)), []float64{0, end}
	p := must(newProblem(m, times, Options{Effort: 0.005}.filled()))
	got := must(p.with(attempt{usualSample, usualRows, true}).solve(work.NewJob(t.Context(), 1), times)).Points[1]
	risk, norm2 := eulerReLU(m, end, 100_000)
	near(t, "risk", got.Risk, risk, min(got.RiskError, 0.01*risk))
	near(t, "E‖w‖²", got.MeanNorm2, norm2, min(got.MeanError, 0.01*norm2))
}

// The model is that of TestLinearUnitUnderSchedules, whose limit is known at every time.
func TestErrorsPastTheHorizonCoverTheRest(t *testing.T) {
	const decay = 0.3
	m, times := newModel(gaussian(4, "2*x1"), linear, "w", 0.7, withNoise(decay, 0)), []float64{0, 0.2, 1, 3, 1e6}
	for _, reach := range []float64{0.5, 2, 40} {
		p := must(newProblem(m, times, Options{}.filled()))
		s := must(p.solveEarly(work.NewJob(t.Context(), 1), times, reach))
		if !(s.Horizon > reach/2 && s.Horizon <= reach) {
			t.Errorf("the horizon is %g for a reach of %g", s.Horizon, reach)
		}
		for i, got := range s.Points {
			share := (1 - math.Exp(-2*(1+decay)*times[i])) / (1 + decay)
			near(t, "t", got.T, times[i], 0)
			near(t, "risk", got.Risk, 4*(1-share)*(1-share), got.RiskError)
			near(t, "E‖w‖²", got.MeanNorm2, 4*share*share+0.49*math.Exp(-4*decay*times[i]), got.MeanError)
		}
		if clouds := must(s.Clouds(t.Context())); len(clouds) != len(times) {
			t.Errorf("there are %d clouds", len(clouds))
		}
		if _, err := s.Trace(t.Context(), normals(m.Width(), 1, 1)); !errors.Is(err, ErrNoTracers) {
			t.Errorf("tracers past the horizon: %v", err)
		}
	}
}
