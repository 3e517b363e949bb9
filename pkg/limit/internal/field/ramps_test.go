package field

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/quad"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
)

// spreadOut turns an averaged table into one with a point for each of very many cosines.
func spreadOut(table *Table) *Table {
	rule, spread := quad.EvenCosines(table.Averaged, 100001, 0.5), &Table{Dim: table.Dim, Y: table.Y}
	for k := range table.Y {
		for _, cosine := range rule.X {
			spread.X = append(spread.X, table.X[k*table.Dim:][:table.Dim]...)
			spread.X[len(spread.X)-1] *= cosine
		}
		spread.Shares = append(spread.Shares, rule.W...)
	}
	return spread
}

func TestAveragedRampsEqualASumOverCosines(t *testing.T) {
	const dim = 3
	width := model.NewLayout(1, dim).Width()
	job, random := work.NewJob(t.Context(), 1), rand.New(rand.NewPCG(1, 1))
	defer job.Close()
	law := Equal(randomPoint(random, 6*width, 0.7), width)
	law.Rows[width-1] = 0 // a norm that has collapsed
	for _, activation := range []model.Activation{
		{Kind: model.ReLU},
		{Kind: model.Formula, Formula: "max(z, 0.1*z) + 0.3"},
		{Kind: model.Piecewise, Knots: [][2]float64{{0, -2.5}, {0.5, -4}, {1.5, 7.5}}},
	} {
		unit, err := NewUnit(activation)
		if err != nil {
			t.Fatal(err)
		}
		for _, block := range []int{4, 300} {
			table := &Table{Dim: dim, X: randomPoint(random, 5*dim, 1), Y: randomPoint(random, 5, 1), Averaged: block}
			for k := range table.Y {
				table.X[k*dim+dim-1] = math.Sqrt(float64(block)) * (0.5 + random.Float64())
			}
			outcome := func(spec Spec) []float64 {
				f, drift := spec.Build(job, unit, model.Square), make([]float64, len(law.Rows))
				f.Drift(job, f.Residual(job, law), law.Rows, drift)
				return append(drift, f.Risk(job, law))
			}
			want := outcome(SumsSpec{Table: spreadOut(table), Precise: true})
			for _, precise := range []bool{false, true} {
				got := outcome(SumsSpec{Table: table, Precise: precise})
				if apart := floats.Distance(got, want, 2) / floats.Norm(want, 2); !(apart < 1e-4) {
					t.Errorf("%v in %d dimensions, precise %v: %.1e apart", activation, block, precise, apart)
				}
			}
		}
	}
}
