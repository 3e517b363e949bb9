package limit

import (
	"math"
	"testing"

	"github.com/meanfield/meanfield/pkg/particles"
)

// references come from a separate float64 solver, refined until they moved by less than 10⁻⁷.
var references = []struct {
	name  string
	model *particles.Model
	times []float64
	want  [6][]float64 // in the order of quantities; nil where not known
}{
	{"isotropic", newModel(twoClasses(40, 40, 0.8), saturated, "w", 0.8), []float64{0, 0.001, 0.01, 0.1, 1, 4, 10}, [6][]float64{
		{1.70448171, 1.6964296, 1.63188155, 1.33897956, 1.07060706, 0.85902758, 0.17532411},
		{0.79501611, 0.79782214, 0.8216612, 0.97982653, 1.42287116, 2.11915346, 3.45364624},
		{0.64, 0.6443951, 0.68240186, 0.96459356, 2.02929603, 4.65728261, 14.29107994},
	}},
	{"anisotropic", newModel(twoClasses(32, 6, 0.6), relu, "abw", 0.8, withB(particles.Constant, 1, 0)), []float64{0, 0.1, 0.5, 1, 2}, [6][]float64{
		{2.06320648, 1.54215249, 1.10183805, 1.01845545, 0.97812345},
		{0.79377536, 0.76926972, 0.72938502, 0.72359204, 0.74927275},
		{0.64, 0.60073271, 0.53999991, 0.53169584, 0.57086334},
		{1.0, 0.83025511, 0.5221026, 0.37206124, 0.27730784},
		{1.0, 0.85356788, 0.61037906, 0.49708433, 0.38853321},
	}},
	{"failure-stuck", newModel(twoClasses(320, 320, 0.5), dipped, "w", 0.1), []float64{0, 0.01, 0.1, 1, 10}, [6][]float64{
		{7.98444367, 7.43787649, 7.25, 7.25, 7.25},
		{0.09992191, 0.0259944, 0.0, 0.0, 0.0},
		{0.01, 0.00069189, 0.0, 0.0, 0.0},
	}},
	{"failure-learns", newModel(twoClasses(320, 320, 0.5), dipped, "w", 0.4), []float64{0, 0.01, 0.1, 1, 10}, [6][]float64{
		{6.77445512, 5.34606478, 1.53641966, 0.02769726, 0.01430317},
		{0.39968762, 0.51914304, 1.07614135, 1.96754963, 2.08822332},
		{0.16, 0.26980973, 1.15826704, 3.87134552, 4.36083484},
	}},
	{"quadratic", newModel(gaussian(8, "1.0*x1^2 + 0.5*x2^2"), square, "w", 0.5), []float64{0, 0.05, 0.1, 0.25, 0.5, 1}, [6][]float64{
		{3.890625, 3.07026897, 1.80289672, 0.16720748, 0.05741365, 0.0169661},
		{0.48465535, 0.65878939, 0.86471087, 1.1778251, 1.16681116, 1.13405744},
		{0.25, 0.46430028, 0.81433561, 1.59472494, 1.61176282, 1.56738284},
	}},
	{"relu-teacher", newModel(gaussian(16, "relu(x1)"), relu, "aw", 1), []float64{0, 0.1, 0.5, 1, 2, 4}, [6][]float64{
		{0.33583568, 0.30910471, 0.2104846, 0.11709425, 0.04274525, 0.01583689},
		{0.98450641, 0.98626629, 1.01171599, 1.05787727, 1.10171012, 1.06933319},
		{1.0, 1.00355263, 1.05669101, 1.15959758, 1.27217094, 1.21935476},
		{1.0, 1.00169543, 1.02600497, 1.06991559, 1.11029713, 1.074457},
		nil,
		{0.0, 0.04946816, 0.23597873, 0.43121852, 0.65417996, 0.77744376},
	}},
}

// quantities returns the risk and the five means, and the estimate of each one's error.
func quantities(p Point) (values, errors [6]float64) {
	return [6]float64{p.Risk, p.MeanNorm, p.MeanNorm2, p.MeanA, p.MeanB, p.MeanW1},
		[6]float64{p.RiskError, p.MeanError, p.MeanError, p.MeanError, p.MeanError, p.MeanError}
}

func solve(t testing.TB, m *particles.Model, times []float64, o Options) *Solution {
	t.Helper()
	s, err := Solve(t.Context(), m, times, o)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestReferenceCases(t *testing.T) {
	const referenceError = 1e-7
	for _, c := range references {
		t.Run(c.name, func(t *testing.T) {
			s := solve(t, c.model, c.times, Options{})
			if s.Solver != "reduced" || !s.Converged {
				t.Errorf("solver %s, converged %v", s.Solver, s.Converged)
			}
			for i, point := range s.Points {
				values, errors := quantities(point)
				for q, want := range c.want {
					if want != nil && !(math.Abs(values[q]-want[i]) <= min(1e-5, errors[q]+referenceError)) {
						t.Errorf("t = %g, quantity %d: %.9f ± %.1e, want %.8f", point.T, q, values[q], errors[q], want[i])
					}
				}
			}
		})
	}
}
