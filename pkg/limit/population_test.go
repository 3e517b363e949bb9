package limit

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s = %.10g, want %.10g within %.1e", what, got, want, tolerance)
	}
}

var populations = map[string]*model.Model{
	"file":      newModel(table(50, 3), saturated, "", 0),
	"hypercube": newModel(samples.Law{Kind: samples.Hypercube, Dim: 5, Target: "x1*x2 + x5", Noise: 0.3}, relu, "", 0),
	"gaussian":  newModel(gaussian(3, "sin(x1) + x1*x3"), tanh, "", 0),
	"ridge":     newModel(gaussian(3, "sin(x1 - x2/2) + 0.1*x3^2"), sigmoid, "", 0),
	"classes":   newModel(twoClasses(3, 2, 0.3), erf, "", 0),
	"square":    newModel(gaussian(3, "x2^2"), square, "", 0),
}

func TestRiskEqualsItsExpansion(t *testing.T) {
	for name, m := range populations {
		const n = 3
		rows, want := normals(n*m.Width(), 0.4, 2), must(Risk(t.Context(), m, nil))
		for theta := range slices.Chunk(rows, m.Width()) {
			want += 2 * must(V(t.Context(), m, theta)) / n
			for other := range slices.Chunk(rows, m.Width()) {
				want += must(U(t.Context(), m, theta, other)) / (n * n)
			}
		}
		near(t, name, must(Risk(t.Context(), m, rows)), want, 1e-8)
	}
}

func TestDriftIsMinusTheGradientOfThePotential(t *testing.T) {
	const h = 1e-4
	for name, m := range populations {
		rows, theta := normals(4*m.Width(), 0.4, 2), normals(m.Width(), 0.4, 3)
		for j, drift := range must(Drift(t.Context(), m, theta, rows)) {
			up, down := slices.Clone(theta), slices.Clone(theta)
			up[j], down[j] = up[j]+h, down[j]-h
			near(t, name, drift, (must(Potential(t.Context(), m, down, rows))-must(Potential(t.Context(), m, up,
				rows)))/(2*h), 1e-6)
		}
	}
}

func TestForceAveragesToDrift(t *testing.T) {
	for name, m := range populations {
		rows, theta, mean := normals(4*m.Width(), 0.3, 2), normals(m.Width(), 0.3, 3), make([]float64, m.Width())
		for _, sample := range plainSamples(m.Data, 40) {
			floats.AddScaled(mean, sample.weight, Force(m, theta, rows, sample.at[1:], sample.at[0]))
		}
		near(t, name, floats.Distance(mean, must(Drift(t.Context(), m, theta, rows)), 2), 0, 1e-7)
	}
}

func TestPairPotentialHasItsClosedForms(t *testing.T) {
	const dim = 20
	left, right := normals(dim+2, 0.3, 4), normals(dim+2, 0.3, 5)
	left[0], left[1], right[0], right[1] = 1, 0, 1, 0
	dot, r, s := floats.Dot(left[2:], right[2:]), floats.Norm(left[2:], 2), floats.Norm(right[2:], 2)
	angle := math.Acos(dot / (r * s))
	near(t, "arc-cosine kernel", must(U(t.Context(), newModel(gaussian(dim, "x1"), relu, "", 0), left, right)),
		r*s*(math.Sin(angle)+(math.Pi-angle)*math.Cos(angle))/(2*math.Pi), 1e-10)
	near(t, "arcsine kernel", must(U(t.Context(), newModel(gaussian(dim, "x1"), erf, "", 0), left, right)),
		2/math.Pi*math.Asin(2*dot/math.Sqrt((1+2*r*r)*(1+2*s*s))), 1e-10)
}

func TestABiasBeyondThePilotCounts(t *testing.T) {
	m := newModel(gaussian(3, "relu(x1)"), erf, "w", 1, drawn(policy.SubsetParticles+1))
	rows, width := m.Init.Rows, m.Width()
	last := len(rows) - width
	m.Layout().B.Of(rows[last:])[0] = 1
	p, got := must(NewPopulation(m, m.N, Options{})), make([]float64, len(rows))
	if err := p.Fit(t.Context(), rows[:last], 0.1); err != nil {
		t.Fatal(err)
	}
	job := work.NewJob(t.Context(), 1)
	p.field.Drift(job, p.field.Residual(job, field.Equal(rows, width)), rows, got)
	near(t, "drift", floats.Distance(got[last:], must(Drift(t.Context(), m, rows[last:], rows)), 2), 0, 1e-4)
}

func TestKinkedTargetsAreIntegratedExactly(t *testing.T) {
	tail := math.Erfc(0.3/math.Sqrt2) / 2
	for target, want := range map[string]float64{
		"relu(x1 + x2 - x4)":       1.5,
		"abs(x1 + x2) + x3":        3,
		"relu(x1 + x2) * relu(x2)": 1.5 + 1.5/math.Pi,
		"relu(x2 - 0.3)":           1.09*tail - 0.3*math.Exp(-0.045)/math.Sqrt(2*math.Pi),
		"x1 / abs(x1) + x2*x3":     2,
		"exp(x1)":                  math.Exp(2),
		"2":                        4,
	} {
		near(t, "E("+target+")²", must(Risk(t.Context(), newModel(gaussian(4, target), square, "", 0), nil)), want,
			1e-7)
	}
}

// The Hermite series of two ReLUs converges too slowly for these tolerances, so the pairs need their closed kernel.
func TestReLUsHaveAnExactRiskAndDriftUnderAnyTarget(t *testing.T) {
	const n, dim = 5, 30
	m, rows := newModel(gaussian(dim, "x1^2"), relu, "aw", 1), normals(n*(dim+2), 0.3, 6)
	for row := range slices.Chunk(rows, m.Width()) {
		row[1] = 0
	}
	risk := func(rows []float64) float64 {
		total := 3.0
		for row := range slices.Chunk(rows, m.Width()) {
			w := row[2:]
			r := floats.Norm(w, 2)
			total -= 2 * row[0] * (r + w[0]*w[0]/r) / math.Sqrt(2*math.Pi) / n
			for other := range slices.Chunk(rows, m.Width()) {
				s := floats.Norm(other[2:], 2)
				angle := math.Acos(min(floats.Dot(w, other[2:])/(r*s), 1))
				kernel := r * s * (math.Sin(angle) + (math.Pi-angle)*math.Cos(angle)) / (2 * math.Pi)
				total += row[0] * other[0] * kernel / (n * n)
			}
		}
		return total
	}
	near(t, "risk", must(Risk(t.Context(), m, rows)), risk(rows), 1e-11)

	p, job := must(NewPopulation(m, n, Options{})), work.NewJob(t.Context(), 1)
	if err := p.Fit(t.Context(), rows, 0.1); err != nil {
		t.Fatal(err)
	}
	drift := make([]float64, len(rows))
	p.field.Drift(job, p.field.Residual(job, field.Equal(rows, m.Width())), rows, drift)
	for j, slope := range fd.Gradient(nil, risk, rows, &fd.Settings{Formula: fd.Central}) {
		if j%m.Width() != 1 {
			near(t, "drift", drift[j], -n*slope/2, 1e-8)
		}
	}
}
