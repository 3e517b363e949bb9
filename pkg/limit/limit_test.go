package limit

import (
	"context"
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/measure"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// With σ(z) = z, y = ⟨β,x⟩ and a = 1, the mean of w relaxes to β/(1+λ) and the rest only decays.
func TestLinearUnitUnderSchedules(t *testing.T) {
	const decay, end = 0.3, 1.5
	for schedule, u := range map[string]float64{
		"1": end, "t^(-1/4)": math.Pow(end, 0.75) / 0.75, "0.05*t^(-0.95)": math.Pow(end, 0.05), "relu(1 - t)": 0.5,
		"0": 0,
	} {
		m := newModel(gaussian(7, "2*x1 - x2 + x3 + x4 + 3*x7"), linear, "w", 0.7, withNoise(decay, 0))
		m.Schedule, m.Data.Noise = schedule, 0.5
		s := solve(t, m, []float64{0, end / 3, end}, Options{})
		share, shrink, got := (1-math.Exp(-2*(1+decay)*u))/(1+decay), math.Exp(-2*decay*u), s.Points[2]
		near(t, schedule+": risk", got.Risk, 0.25+16*(1-share)*(1-share), got.RiskError)
		near(t, schedule+": E‖w‖²", got.MeanNorm2, 16*share*share+0.49*shrink*shrink, got.MeanError)
		near(t, schedule+": E w1", got.MeanW1, 2*share, got.MeanError)

		start := normals(m.Width(), 1, 1)
		start[0], start[1] = 1, 0
		want := floats.AddScaledTo(make([]float64, 7), floats.ScaleTo(make([]float64, 7), shrink, start[2:]), share,
			[]float64{2, -1, 1, 1, 0, 0, 3})
		near(t, schedule+": tracer", floats.Distance(must(s.Trace(t.Context(), start))[2][2:], want, 2), 0, 1e-6)
	}
}

// Unscaled features make the flow stiff. With one particle and σ(z) = z it is still linear.
func TestStiffTable(t *testing.T) {
	const end = 2
	law := table(40, 2)
	for i := range law.Table.Y {
		law.Table.X[2*i] *= 1000
	}
	m := newModel(law, linear, "w", 0)
	m.Init.Rows = []float64{1, 0, 0.01, 0.5}
	x, y := mat.NewDense(40, 2, law.Table.X), mat.NewVecDense(40, law.Table.Y)
	var best, away mat.VecDense
	var rates, decay mat.Dense
	if err := best.SolveVec(x, y); err != nil {
		t.Fatal(err)
	}
	rates.Mul(x.T(), x)
	rates.Scale(-2.0*end/40, &rates)
	decay.Exp(&rates)
	away.SubVec(mat.NewVecDense(2, m.Init.Rows[2:]), &best)
	away.MulVec(&decay, &away)
	away.AddVec(&away, &best)
	s := solve(t, m, []float64{end}, Options{})
	near(t, "‖w‖", s.Points[0].MeanNorm, away.Norm(2), min(s.Points[0].MeanError, 1e-5))
	near(t, "tracer", must(s.Trace(t.Context(), m.Init.Rows))[0][3], away.AtVec(1), 1e-5)
}

// unscaledTable has features in the hundreds, on which tanh is all but a step.
func unscaledTable() *model.Model {
	law := table(200, 4)
	for i := range law.Table.X {
		law.Table.X[i] = 300 + 100*law.Table.X[i]
	}
	return newModel(law, tanh, "abw", 1, withA(model.Normal, 0, 1), withB(model.Normal, 0, 1))
}

func TestAnUnscaledTableHasALimit(t *testing.T) {
	const end = 0.5
	m := unscaledTable()
	got := solve(t, m, []float64{end}, Options{Effort: 0.03}).Points[0]
	m.N, m.Epsilon = 4096, 5e-6
	_, last := train(t, m, end)
	risk, _, err := must(NewPopulation(m, m.N, Options{})).Risk(t.Context(), last)
	if err != nil {
		t.Fatal(err)
	}
	near(t, "risk", got.Risk, risk, min(got.RiskError, 0.1))
}

func TestSmallBudgetsSayWhatTheyKnow(t *testing.T) {
	var failed, unchecked, estimated bool
	report := func(p Progress) { estimated = !math.IsInf(p.RiskError, 1) }
	job := work.NewJob(t.Context(), 1)
	defer job.Close()
	for budget := 1e-5; !estimated; budget *= 2 {
		p := must(newProblem(unscaledTable(), []float64{0, 0.5}, Options{Progress: report}))
		s, err := p.solve(job, budget, 0)
		switch {
		case errors.Is(err, work.ErrSpent) && !unchecked:
			failed = true
		case err != nil:
			t.Fatalf("budget %g: %v", budget, err)
		case !estimated:
			unchecked = true
			if s.Converged || s.Points[1].RiskError < s.Points[0].Risk {
				t.Errorf("budget %g: an unchecked solution claims %+v", budget, s.Points[1])
			}
		}
	}
	if !failed || !unchecked {
		t.Errorf("some budget was too small for a run: %t; for an estimate: %t", failed, unchecked)
	}
}

func TestAGridHasAnEstimateAtTheLeastEffort(t *testing.T) {
	m := newModel(gaussian(16, "relu(x1)"), relu, "w", 1, withNoise(0.1, 0.005))
	if s := solve(t, m, []float64{1}, Options{Effort: 1e-6}); s.Solver != "grid" || s.Points[0].RiskError > 1e-3 {
		t.Errorf("the %s solver gave %+v", s.Solver, s.Points[0])
	}
}

func TestGivenParticlesMeetTheTolerance(t *testing.T) {
	m := newModel(gaussian(3, "tanh(x1) + 0.5*x2*x3"), erf, "abw", 0, fromRows(100, 0.6))
	if s := solve(t, m, []float64{0, 1}, Options{}); !s.Converged || s.Solver != "general" {
		t.Errorf("%s solver: %+v", s.Solver, s.Points)
	}
}

// The general solver's rows and scattered nodes against the reduced solver, on a problem that suits both.
func TestGeneralSolverAgreesWithReduced(t *testing.T) {
	m, times := newModel(gaussian(8, "relu(x1) - x2"), relu, "abw", 1, withA(model.Signs, 0.3, 1)), []float64{0, 0.5}
	want, _ := quantities(solve(t, m, times, Options{Tolerance: 1e-4}), 1)
	m.Data.Target += " + 1e-4*(abs(x3) + abs(x4)*x5 + abs(x6)*abs(x7)*x8)"
	s := solve(t, m, times, Options{Effort: 0.02})
	got, errors := quantities(s, 1)
	if s.Solver != "general" || slices.Max(errors[:]) > 0.1 {
		t.Fatalf("%s solver, errors %v", s.Solver, errors)
	}
	for q := range want {
		near(t, "quantity", got[q], want[q], errors[q])
	}
}

func TestCloudsHoldTheLaw(t *testing.T) {
	normColumn := model.Projection{}.Layout().W.From
	for name, m := range map[string]*model.Model{
		"line":     references[3].model,
		"plane":    references[1].model,
		"ridge":    newModel(gaussian(9, "erf(x1 - x2)"), erf, "w", 0.8),
		"file":     newModel(table(30, 6), erf, "w", 0.8),
		"grid":     newModel(twoClasses(10, 10, 0.5), erf, "w", 0.8, withNoise(0.1, 0.05)),
		"langevin": newModel(gaussian(5, "x1"), erf, "aw", 0.8, withNoise(0.1, 0.05)),
	} {
		s := solve(t, m, []float64{0, 0.5}, Options{Tolerance: 1e-3, Effort: 0.2})
		clouds, width := must(s.Clouds(t.Context())), s.Projection.Width()
		var norms []float64
		for row := range slices.Chunk(clouds[0].Rows, width) {
			norms = append(norms, row[normColumn])
		}
		exact, chi := make([]float64, 1<<14), distuv.ChiSquared{K: float64(m.Data.Dim)}
		for i := range exact {
			exact[i] = m.Init.W.Scale * math.Sqrt(chi.Quantile((float64(i)+0.5)/float64(len(exact)))/chi.K)
		}
		near(t, name+": W2 at the start", measure.W2(must(measure.NewLaw(norms, clouds[0].Weights)),
			must(measure.NewLaw(exact, nil))), 0, 5e-3)

		var norm2, w1 float64
		for i, weight := range clouds[1].Weights {
			row := clouds[1].Rows[i*width:][:width]
			if width > normColumn+1 {
				near(t, name+": ‖w‖ from its parts", floats.Norm(row[normColumn+1:], 2), row[normColumn], 1e-9)
			}
			norm2 += weight * row[normColumn] * row[normColumn]
			if s.Projection.Coordinates != nil {
				w1 += weight * row[normColumn+1]
			}
		}
		near(t, name+": E‖w‖²", norm2, s.Points[1].MeanNorm2, 5e-3)
		near(t, name+": E w1", w1, s.Points[1].MeanW1, 5e-3)
	}
}

func TestThreadsDoNotChangeTheBits(t *testing.T) {
	for _, m := range []*model.Model{references[5].model, newModel(table(200, 5), relu, "abw", 1)} {
		one := solve(t, m, []float64{0, 1}, Options{Threads: 1, Effort: 0.005})
		if many := solve(t, m, []float64{0, 1}, Options{Threads: 5, Effort: 0.005}); !reflect.DeepEqual(one.Points,
			many.Points) {
			t.Errorf("%v differs from %v", many.Points, one.Points)
		}
	}
}

func TestKey(t *testing.T) {
	key := func(edit func(*model.Model)) string {
		return Key(newModel(table(5, 2), relu, "w", 1, edit), []float64{0, 1}, Options{})
	}
	plain := key(func(*model.Model) {})
	if key(func(m *model.Model) {
		m.N, m.Seed, m.Epsilon, m.Batch, m.Steps, m.Data.Cyclic = 9, 9, 9, 9, 9, true
	}) != plain {
		t.Error("the key depends on what the limit does not")
	}
	for i, edit := range []func(*model.Model){
		withNoise(1, 0), withNoise(0, 1), onSphere, fromRows(1, 1), withB(model.Constant, 1e-20, 0),
		func(m *model.Model) { m.Data.Table.X[3]++ }, func(m *model.Model) { m.Schedule = "2" },
	} {
		if key(edit) == plain {
			t.Errorf("edit %d leaves the key as it was", i)
		}
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	scheduled := func(schedule string) *model.Model {
		return newModel(gaussian(2, "x1"), relu, "w", 1, func(m *model.Model) { m.Schedule = schedule })
	}
	for _, c := range []struct {
		model *model.Model
		want  string
	}{
		{scheduled("1/t"), "schedule"},
		{scheduled("0.5 - t"), "schedule"},
		{newModel(gaussian(2, "log(x1)"), relu, "w", 1), "target"},
		{newModel(gaussian(2, "exp(x1^2)"), relu, "w", 1), "target"},
		{newModel(samples.Law{Kind: samples.Hypercube, Dim: 2, Target: "1/(x1 + 1)"}, relu, "w", 1), "target"},
		{newModel(gaussian(2, "x1"), square, "w", 1e100), "blows up"},
	} {
		if _, err := Solve(t.Context(), c.model, []float64{0, 1}, Options{}); err == nil ||
			!strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want a word of %q", err, c.want)
		}
	}
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, m := range []*model.Model{references[5].model, newModel(table(50, 4), relu, "w", 1),
		newModel(gaussian(1, "x1"), erf, "w", 1, withNoise(0, 1))} {
		if _, err := Solve(ctx, m, []float64{1}, Options{}); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	}
}
