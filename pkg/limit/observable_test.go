package limit

import (
	"math"
	"reflect"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/model"
)

func squareDistanceMoved() Observable {
	return Observable{"moved", func(v *View) float64 {
		return v.MeanWithStart(func(particle, start []float64) float64 {
			return math.Pow(floats.Distance(particle, start, 2), 2)
		})
	}}
}

// With σ(z) = z and y = x1, every w1 moves by μ = 1 − e⁻²ᵗ, ŷ = μ·x1, and w2 stays normal with the variance 1/4.
func TestObservablesMeetAClosedForm(t *testing.T) {
	m := newModel(gaussian(4, "x1"), linear, "w", 1)
	w2 := m.Layout().W.From + 1
	s := must(Solve(t.Context(), m, []float64{0, 0.5}, Options{},
		squareDistanceMoved(),
		Observable{"prediction", func(v *View) float64 { return v.Predict([]float64{2, 1, 0, -1})[0] }},
		Observable{"w2 squared", func(v *View) float64 {
			return v.Mean(func(particle []float64) float64 { return particle[w2] * particle[w2] })
		}},
	))
	for _, point := range s.Points {
		mu := 1 - math.Exp(-2*point.T)
		for name, want := range map[string]struct{ value, mostError float64 }{
			"moved": {mu * mu, 1e-6}, "prediction": {2 * mu, 1e-5}, "w2 squared": {0.25, 0.1},
		} {
			got, found := point.Values[name]
			if !found || !(math.Abs(got.Value-want.value) <= got.Error && got.Error <= want.mostError) {
				t.Errorf("t = %g: %s is %+v, want %+v", point.T, name, got, want)
			}
		}
	}
}

// The tracers give the distance moved by another way, particle by particle.
func TestEachNodeIsPairedWithItsOwnStart(t *testing.T) {
	const count = 4096
	for _, name := range []string{"mesh", "table", "cube"} {
		m := *solvers[name]
		m.N = count
		s := must(Solve(t.Context(), &m, []float64{0.7}, quickly, squareDistanceMoved()))
		starts := m.StartRows(model.Span{To: count})
		want := math.Pow(floats.Distance(must(s.Trace(t.Context(), starts))[0], starts, 2), 2) / count
		near(t, name+": the mean square distance", s.Points[0].Values["moved"].Value, want, 0.1*want)
	}
}

// With a = 0 there is no drift, and each coordinate of w gains the variance 4τ a unit of time.
func TestStochasticParticlesKeepTheirStart(t *testing.T) {
	const temperature, end, dim = 0.1, 0.2, 6
	m := newModel(table(20, dim), model.Activation{Kind: model.Tanh}, "w", 1, withNoise(0, temperature))
	m.Init.A = model.Law{Kind: model.Constant}
	got := must(Solve(t.Context(), m, []float64{end}, quickly, squareDistanceMoved())).Points[0].Values["moved"]
	near(t, "the mean square distance", got.Value, 4*temperature*end*dim, min(got.Error, 0.05))
}

func TestAGridKnowsNoStart(t *testing.T) {
	s := must(Solve(t.Context(), solvers["grid"], []float64{0.5}, quickly, squareDistanceMoved()))
	if got, found := s.Points[0].Values["moved"]; found {
		t.Errorf("the %s solver gave %+v", s.Solver, got)
	}
}

func TestObservablesChangeNothingElseAndAreSaved(t *testing.T) {
	times := []float64{0, 0.7}
	s := must(Solve(t.Context(), solvers["mesh"], times, quickly, squareDistanceMoved()))
	if loaded := must(Load(must(s.MarshalBinary()), Options{})); !reflect.DeepEqual(loaded.Points, s.Points) {
		t.Errorf("loaded %+v, want %+v", loaded.Points, s.Points)
	}
	for _, point := range s.Points {
		delete(point.Values, "moved")
	}
	if plain := solve(t, solvers["mesh"], times, quickly); !reflect.DeepEqual(plain.Points, s.Points) {
		t.Errorf("with an observable the points are %+v, and without it %+v", s.Points, plain.Points)
	}
}

func TestAnObservableNeedsANameOfItsOwn(t *testing.T) {
	for _, name := range []string{"", "risk", "mean_a", "moved"} {
		other := Observable{name, func(*View) float64 { return 0 }}
		_, err := Solve(t.Context(), solvers["mesh"], []float64{0}, quickly, squareDistanceMoved(), other)
		if err == nil {
			t.Errorf("the name %q was accepted", name)
		}
	}
}
