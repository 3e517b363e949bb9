package field

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/lanes"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

var activations = []model.Activation{
	{Kind: model.ReLU}, {Kind: model.Erf}, {Kind: model.Tanh}, {Kind: model.Sigmoid},
	{Kind: model.Polynomial, Coefficients: []float64{0.3, -1, 0.5, 0.2}},
	{Kind: model.Piecewise, Knots: [][2]float64{{0, -2.5}, {0.5, -4}, {1.5, 7.5}}},
	{Kind: model.Formula, Formula: "softplus(z)"}, {Kind: model.Formula, Formula: "gelu(z)"},
	{Kind: model.Formula, Formula: "max(z, 0.1*z)"}, {Kind: model.Formula, Formula: "1 - 3*erf(z/2)"},
	{Kind: model.Formula, Formula: "abs(z - 0.5) + sin(z)"},
}

func unitOf(t *testing.T, activation model.Activation) *Unit {
	unit, err := NewUnit(activation)
	if err != nil {
		t.Fatal(err)
	}
	return unit
}

func TestExpansionEqualsItsIntegrals(t *testing.T) {
	const order, points, reach = 6, 20_000, 10.0
	r, b := lanes.Row{0.05, 1, 4}, lanes.Row{0.4, -0.7, 2}
	for _, activation := range activations {
		u := newExpander(unitOf(t, activation), order, 400)
		e := u.newExpansion()
		u.expand(&r, &b, &e)
		for l := range 3 {
			var want [order + 1]float64
			for i := range points {
				g := reach * (2*(float64(i)+0.5)/points - 1)
				value, _ := u.At(r[l]*g + b[l])
				h, before := math.Exp(-g*g/2)/math.Sqrt(2*math.Pi)*2*reach/points, 0.0
				for n := range want {
					want[n] += value * h
					h, before = (g*h-math.Sqrt(float64(n))*before)/math.Sqrt(float64(n+1)), h
				}
			}
			got, tolerance := e.mean[l], 1e-8
			if u.ramps != nil { // the midpoint rule is of second order there
				tolerance = 2e-6
			}
			for n := range want {
				if math.Abs(got-want[n]) > tolerance {
					t.Errorf("%v, r = %g: c%d = %.10f, want %.10f", activation, r[l], n, got, want[n])
				}
				got = r[l] * e.slopes[n][l] / math.Sqrt(float64(n+1))
			}
		}
	}
}

func TestPairsEqualTheExpansion(t *testing.T) {
	const dim, n, order = 4, 37, 20
	job := work.NewJob(t.Context(), 1)
	classes := []Class{{Deviations: []float64{1.5, 1.5, 1, 1}}, {Deviations: []float64{0.5, 0.5, 1, 1}}}
	law := Nodes{randomPoint(rand.New(rand.NewPCG(1, 1)), n*(dim+2), 0.7), slices.Repeat([]float64{1. / n}, n)}
	for _, activation := range activations {
		got, want := make([]float64, len(law.Rows)), make([]float64, len(law.Rows))
		unit := unitOf(t, activation)
		p, h := newPairs(Whole(dim), unit, classes, order), NewHermite(Whole(dim), unit, classes, order)
		p.Drift(job, p.Residual(job, law), law.Rows, got)
		h.Drift(job, h.Residual(job, law), law.Rows, want)
		if !floats.EqualApprox(got, want, 1e-10) {
			t.Errorf("%v: the drifts are %g apart", activation, floats.Distance(got, want, 2))
		}
	}
}

func TestTargetFindsItsDirections(t *testing.T) {
	for formula, want := range map[string]int{
		"3": 0, "x4": 1, "relu(x1 - 2*x2 + x9)": 1, "x1*x2": 2, "x1 + 1e-4*x2^2": 2, "x1 + relu(x2 - 4)": 2,
		"tanh(x1 + x2) * abs(x3 + x4 + x5)": 2, "(x1 + x2)^2 - 2*x1*x2 + x3": 3,
	} {
		space, err := Directions(samples.Law{Dim: 9, Target: formula})
		if err != nil {
			t.Fatal(err)
		}
		if got := space.Signed(); got != want {
			t.Errorf("%s reads %d directions, want %d", formula, got, want)
		}
		whole := randomPoint(rand.New(rand.NewPCG(2, 2)), 3*11, 1)
		job, back := work.NewJob(t.Context(), 1), make([]float64, len(whole))
		rows, directions := space.Reduce(job, whole)
		space.Lift(job, back, rows, directions)
		if !floats.EqualApprox(back, whole, 1e-12) {
			t.Errorf("%s: lifting does not undo reducing", formula)
		}
	}
}

// A ReLU averaged over the unit sphere in three dimensions is ‖x‖/4, whose mean square is 3/16.
func TestTailCorrectionCompletesTheSeriesOfAReLU(t *testing.T) {
	job := work.NewJob(t.Context(), 1)
	defer job.Close()
	relu, law := unitOf(t, model.Activation{Kind: model.ReLU}), Nodes{Rows: []float64{1, 0, 1}, Weights: []float64{1}}
	spec := SeriesSpec{Space: Around(3, nil, nil), Classes: []Class{{}}, Order: 12, Fixed: true}
	corrected := spec.Build(job, relu, model.Square)
	plain := NewHermite(spec.Space, relu, spec.Classes, spec.Order).Risk(job, law)
	if got := corrected.Risk(job, law); math.Abs(got-3./16) > 1e-8 || math.Abs(plain-3./16) < 1e-5 {
		t.Errorf("the mean square is %.10f, and %.10f without the correction, want 3/16", got, plain)
	}
	if got := corrected.AnyBias().Risk(job, law); got != plain {
		t.Errorf("the field for any bias gives %.10f, want %.10f", got, plain)
	}
}

func TestTanhAndTheSigmoidNeedNoQuadrature(t *testing.T) {
	for _, activation := range []model.Activation{{Kind: model.Tanh}, {Kind: model.Sigmoid}} {
		unit := unitOf(t, activation)
		if _, ridge := unit.Ridge(); unit.NeedsQuadrature() || ridge {
			t.Errorf("%v is not a mixture of several steps", activation)
		}
	}
}

// The risk is summed grade by grade and the drift degree by degree, so each checks the other.
func TestTheDriftInTwoVariablesIsTheRisksGradient(t *testing.T) {
	const n = 3
	job, unit := work.NewJob(t.Context(), 1), unitOf(t, model.Activation{Kind: model.ReLU})
	defer job.Close()
	twoBlocks := Space{Dim: 7, Blocks: [][]int{{0, 1, 2}, {3, 4, 5, 6}}}
	for _, space := range []Space{Around(2, []int{0}, nil), Around(3000, []int{0}, nil), twoBlocks} {
		for _, order := range []int{1, 2, 7, 40} {
			h, width := NewHermite(space, unit, []Class{{Labels: []float64{0.3}, Square: 2}}, order), space.Width()
			rows := []float64{1, 0.2, 0.5, 0.7, -0.6, -0.3, 1.2, 0.4, 0.8, 0.1, 0.3, 0.9}
			risk := func(rows []float64) float64 { return h.Risk(job, Equal(rows, width)) }
			want, got := fd.Gradient(nil, risk, rows, &fd.Settings{Formula: fd.Central}), make([]float64, len(rows))
			floats.Scale(-n/2.0, want)
			h.Drift(job, h.Residual(job, Equal(rows, width)), rows, got)
			if !floats.EqualApprox(got, want, 1e-8) {
				t.Errorf("d = %d, order %d: the drift is %v, want %v", space.Dim, order, got, want)
			}
		}
	}
}
