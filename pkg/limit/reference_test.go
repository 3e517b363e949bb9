package limit

import (
	"bytes"
	"encoding/csv"
	"math"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// reference is a case that was solved by other means.
type reference struct {
	name  string
	model *model.Model
	times []float64
	want  [][]float64 // the risk and then the Means; nil where not known
}

// references come from a separate float64 solver, refined until they moved by less than 10⁻⁷.
var references = []reference{
	{"isotropic", newModel(twoClasses(40, 40, 0.8), saturated, "w", 0.8),
		[]float64{0, 0.001, 0.01, 0.1, 1, 4, 10}, [][]float64{
			{1.70448171, 1.6964296, 1.63188155, 1.33897956, 1.07060706, 0.85902758, 0.17532411},
			{0.79501611, 0.79782214, 0.8216612, 0.97982653, 1.42287116, 2.11915346, 3.45364624},
			{0.64, 0.6443951, 0.68240186, 0.96459356, 2.02929603, 4.65728261, 14.29107994},
		}},
	{"anisotropic", newModel(twoClasses(32, 6, 0.6), relu, "abw", 0.8, withB(model.Constant, 1, 0)),
		[]float64{0, 0.1, 0.5, 1, 2}, [][]float64{
			{2.06320648, 1.54215249, 1.10183805, 1.01845545, 0.97812345},
			{0.79377536, 0.76926972, 0.72938502, 0.72359204, 0.74927275},
			{0.64, 0.60073271, 0.53999991, 0.53169584, 0.57086334},
			{1.0, 0.83025511, 0.5221026, 0.37206124, 0.27730784},
			{1.0, 0.85356788, 0.61037906, 0.49708433, 0.38853321},
		}},
	{"failure-stuck", newModel(twoClasses(320, 320, 0.5), dipped, "w", 0.1),
		[]float64{0, 0.01, 0.1, 1, 10}, [][]float64{
			{7.98444367, 7.43787649, 7.25, 7.25, 7.25},
			{0.09992191, 0.0259944, 0.0, 0.0, 0.0},
			{0.01, 0.00069189, 0.0, 0.0, 0.0},
		}},
	{"failure-learns", newModel(twoClasses(320, 320, 0.5), dipped, "w", 0.4),
		[]float64{0, 0.01, 0.1, 1, 10}, [][]float64{
			{6.77445512, 5.34606478, 1.53641966, 0.02769726, 0.01430317},
			{0.39968762, 0.51914304, 1.07614135, 1.96754963, 2.08822332},
			{0.16, 0.26980973, 1.15826704, 3.87134552, 4.36083484},
		}},
	{"quadratic", newModel(gaussian(8, "1.0*x1^2 + 0.5*x2^2"), square, "w", 0.5),
		[]float64{0, 0.05, 0.1, 0.25, 0.5, 1}, [][]float64{
			{3.890625, 3.07026897, 1.80289672, 0.16720748, 0.05741365, 0.0169661},
			{0.48465535, 0.65878939, 0.86471087, 1.1778251, 1.16681116, 1.13405744},
			{0.25, 0.46430028, 0.81433561, 1.59472494, 1.61176282, 1.56738284},
		}},
	{"relu-teacher", newModel(gaussian(16, "relu(x1)"), relu, "aw", 1),
		[]float64{0, 0.1, 0.5, 1, 2, 4}, [][]float64{
			{0.33583568, 0.30910471, 0.2104846, 0.11709425, 0.04274525, 0.01583689},
			{0.98450641, 0.98626629, 1.01171599, 1.05787727, 1.10171012, 1.06933319},
			{1.0, 1.00355263, 1.05669101, 1.15959758, 1.27217094, 1.21935476},
			{1.0, 1.00169543, 1.02600497, 1.06991559, 1.11029713, 1.074457},
			nil,
			{0.0, 0.04946816, 0.23597873, 0.43121852, 0.65417996, 0.77744376},
		}},
}

// networks were solved by direct quadrature, and confirmed by plain SGD.
var networks = []reference{
	{"sphere", newModel(gaussian(32, "(x1^4 - 6*x1^2 + 3)/sqrt(24)"), typed("hermite(4, z)/sqrt(24)"), "w", 1,
		withSphere(1), withMeans("w1^2")),
		[]float64{0, 0.5, 1.5, 4, 10}, [][]float64{
			{0.997242647, 0.933946063, 0.630455105, 0.352596067, 0.193703186},
			nil, nil, nil, nil, nil,
			{0.03125, 0.078721707, 0.240875496, 0.424288269, 0.568954404},
		}},
	{"logistic", newModel(twoClasses(20, 20, 0.5), tanh, "abw", 0.8, withB(model.Constant, -0.5, 0),
		withLoss(model.Logistic)),
		[]float64{0, 1, 4, 10, 20}, [][]float64{
			{0.671851605, 0.669924307, 0.665253196, 0.657705561, 0.64777424},
			{0.790066343, 0.830836067, 0.938548888, 1.121212626, 1.380969814},
			nil,
			{1.0, 1.007308708, 1.037955853, 1.117043885, 1.260292753},
			{-0.5, -0.502615965, -0.525614864, -0.593363796, -0.695710877},
		}},
	{"lazy-rates", newModel(twoClasses(12, 12, 0.6), tanh, "abw", 0.8, withB(model.Constant, -0.5, 0),
		withAlpha(3), withRates(0.25, 2, 1.5)),
		[]float64{0, 0.1, 1, 2, 3}, [][]float64{
			{1.635731592, 1.395788643, 0.92324696, 0.904845519, 0.894879115},
			{0.783524483, 0.801847475, 0.86718068, 0.892070655, 0.91023486},
			nil,
			{1.0, 0.995824922, 0.986131095, 0.985822572, 0.986400761},
			{-0.5, -0.431752964, -0.175974611, -0.140279476, -0.139655924},
		}},
}

// wave is the csv example: the mean of eight scrambled Sobol clouds of 2¹⁸ nodes. Its standard errors are up to 10⁻⁵
// in the risk and 7·10⁻⁵ in the means.
var wave = reference{"csv", nil, []float64{0, 0.1, 0.25, 0.5, 1, 1.5, 2, 3, 4}, [][]float64{
	{0.8590876, 0.7647235, 0.6498605, 0.5111636, 0.3476553, 0.2633739, 0.2179556, 0.1752539, 0.1550701},
	{1.3293401, 1.3302553, 1.3342305, 1.3445083, 1.3679831, 1.387769, 1.4018956, 1.4177782, 1.4260401},
	{2.2499966, 2.2521726, 2.2619485, 2.2887286, 2.3562861, 2.4221137, 2.4789902, 2.569894, 2.6437524},
}}

func waveModel() *model.Model {
	rows := &samples.Table{}
	text := must(os.ReadFile("../../examples/wave.csv"))
	for _, cells := range must(csv.NewReader(bytes.NewReader(text)).ReadAll())[1:] {
		rows.X = append(rows.X, must(strconv.ParseFloat(cells[0], 64)), must(strconv.ParseFloat(cells[1], 64)))
		rows.Y = append(rows.Y, must(strconv.ParseFloat(cells[2], 64)))
	}
	law := samples.Law{Kind: samples.File, Dim: 2, Table: rows}
	return newModel(law, tanh, "abw", 1.5, withA(model.Normal, 0, 1), withB(model.Normal, 0, 1))
}

// quantities returns the risk and the means at the i-th time, and the estimate of each one's error.
func quantities(s *Solution, i int) (values, errors []float64) {
	for _, name := range append([]string{riskName}, meanNames(s.model.Means())...) {
		own := s.Points[i].Values[name]
		values, errors = append(values, own.Value), append(errors, own.Error)
	}
	return values, errors
}

func solve(t testing.TB, m *model.Model, times []float64, o Options) *Solution {
	t.Helper()
	s, err := Solve(t.Context(), m, times, o)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// covers bounds a solution's estimates from both sides. Each must reach the true error, but for the doubt in what is
// wanted. And none may pass the ceiling, so that a wider estimate is no easier.
func covers(t *testing.T, s *Solution, want [][]float64, doubt, ceiling float64) {
	t.Helper()
	for i, point := range s.Points {
		values, errors := quantities(s, i)
		for q, known := range want {
			if known == nil {
				continue
			}
			if !(math.Abs(values[q]-known[i]) <= errors[q]+doubt && errors[q] <= ceiling*refine.Scale(known[i])) {
				t.Errorf("%s solver, t = %g, quantity %d: %.9f ± %.1e, want %.9f and an estimate within %.1e",
					s.Solver, point.T, q, values[q], errors[q], known[i], ceiling)
			}
		}
	}
}

const referenceError = 1e-7

func TestReferenceCases(t *testing.T) {
	for _, c := range slices.Concat(references, networks) {
		t.Run(c.name, func(t *testing.T) {
			s := solve(t, c.model, c.times, Options{})
			if s.Solver != "reduced" || !s.Converged {
				t.Errorf("solver %s, converged %v", s.Solver, s.Converged)
			}
			covers(t, s, c.want, referenceError, DefaultTolerance)
		})
	}
}

func TestEstimatesCoverTheErrorAtLooseTolerances(t *testing.T) {
	for _, c := range slices.Concat(references, networks) {
		t.Run(c.name, func(t *testing.T) {
			for _, tolerance := range []float64{1e-2, 1e-3, 1e-4} {
				covers(t, solve(t, c.model, c.times, Options{Tolerance: tolerance}), c.want, referenceError, tolerance)
			}
		})
	}
}

func TestTheCSVExample(t *testing.T) {
	for _, tolerance := range []float64{3e-2, 1e-2, 3e-3} {
		covers(t, solve(t, waveModel(), wave.times, Options{Tolerance: tolerance}), wave.want, 1e-4, tolerance)
	}
}
