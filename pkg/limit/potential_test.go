package limit_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

func TestProjectedRowsKeepTheirPotential(t *testing.T) {
	for _, data := range []samples.Law{
		{Kind: samples.Gaussian, Dim: 5, Target: "x2^2"},
		{Kind: samples.Gaussian, Dim: 9, Target: "(x1+2*x2-x3+x4+x5+x7)^2/9"},
		{Kind: samples.TwoGaussians, Dim: 5, Informative: 2, Delta: 0.5},
		{Kind: samples.Hypercube, Dim: 3, Target: "x1*x2"},
	} {
		m := &model.Model{
			Seed: 1, N: 50, Data: data, OutputScale: 2, Epsilon: 1e-3, Train: model.Groups{W: true},
			Activation: model.Activation{Kind: model.Polynomial, Coefficients: []float64{0, 1, 1}},
			Init:       model.Init{A: model.Law{Mean: 0.5}, W: model.Law{Kind: model.Normal, Scale: 1}},
		}
		solution, err := limit.Solve(t.Context(), m, []float64{0}, limit.Options{Tolerance: 1e-3})
		if err != nil {
			t.Fatal(err)
		}
		state, err := solution.At(t.Context(), 0)
		if err != nil {
			t.Fatal(err)
		}
		rows, onto := m.StartRows(model.Span{To: m.N}), solution.PotentialProjection()
		var projected []float64
		for row := range slices.Chunk(rows, m.Width()) {
			projected = append(projected, make([]float64, onto.Width())...)
			onto.Apply(projected[len(projected)-onto.Width():], row)
		}
		each, eachErr := state.Potential(t.Context(), rows)
		got, err := state.PotentialAdder()(t.Context(), projected)
		if want := floats.Sum(each); err != nil || eachErr != nil || !(math.Abs(got/want-1) < 1e-9) {
			t.Errorf("%+v: got %v, %v; want %v, %v", data, got, err, want, eachErr)
		}
	}
}
