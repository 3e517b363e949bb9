package field

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
)

// The sums over a grid must approach those over every sign of the unread coordinates, for spread weights and for
// weights that lie near an axis.
func TestSignSumsAgreeWithAllCorners(t *testing.T) {
	const dim, read, n = 10, 1, 4
	job := work.NewJob(t.Context(), 1)
	defer job.Close()
	space := Whole(dim)
	space.Unread, space.Grid = Others(dim, []int{read}), 512
	random, rows := rand.New(rand.NewPCG(1, 2)), make([]float64, n*space.Width())
	for i := range rows {
		rows[i] = 0.4 * random.NormFloat64()
	}
	rows[space.Width()-1] = 3
	var corners, each []float64
	factors := []float64{0.7, -0.2}
	for k := range 1 << dim {
		for j := range dim {
			corners = append(corners, float64(k>>j&1*2-1))
		}
		each = append(each, factors[k>>read&1]/(1<<(dim-1)))
	}
	for kind, bounds := range map[model.ActivationKind][2]float64{model.Tanh: {1e-6, 1e-6}, model.ReLU: {1e-4, 5e-3}} {
		unit, err := NewUnit(model.Activation{Kind: kind})
		if err != nil {
			t.Fatal(err)
		}
		table := &Table{Dim: 2, X: []float64{-1, 3, 1, 3}}
		if unit.Averages(space.block()) {
			table.Averaged = dim - 1
		}
		grid, plain := newSignSums(job, space, table, unit, true), newPointSums(job,
			&Table{Dim: dim, X: corners}, unit, true)
		law := Equal(rows, space.Width())
		got, want := floats.Dot(factors, grid.predict(job, law)), floats.Dot(each, plain.predict(job, law))
		if !(math.Abs(got-want) < bounds[0]) {
			t.Errorf("%v: the predictions give %g, want %g", kind, got, want)
		}
		gradient, exact := make([]float64, len(rows)), make([]float64, len(rows))
		grid.gradient(job, factors, rows, gradient)
		plain.gradient(job, each, rows, exact)
		if off := floats.Distance(gradient, exact, math.Inf(1)); !(off < bounds[1]) {
			t.Errorf("%v: the gradient is off by %g", kind, off)
		}
	}
}
