package enginetest

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/samples"
)

// CheckObservations compares the risk, projections and summaries with plain loops.
func (open Opener) CheckObservations(t *testing.T) {
	for seed := range 40 {
		m := RandomModel(seed)
		shard := open.Whole(t, m)
		state, _ := Train(t, m, shard, particles.Progress{})
		rows := particles.DecodeRows(state)
		near := func(name string, got, want float64) {
			if !(math.Abs(got-want) <= 1e-5*math.Abs(want)+1e-9) {
				t.Errorf("seed %d: %s is %v, want %v", seed, name, got, want)
			}
		}

		xs, ys := Must(samples.NewStream(m.Data, m.Seed, samples.HeldOut)).Rows(0, 100)
		if m.Data.Kind == samples.File {
			xs, ys = m.Data.Table.X, m.Data.Table.Y
		}
		losses := make([]float64, len(ys))
		for k, y := range ys {
			losses[k] = math.Pow(y-prediction(m, rows, xs[k*m.Data.Dim:][:m.Data.Dim]), 2)
		}
		wantSE := stat.StdDev(losses, nil) / 10
		if m.Data.Kind == samples.File {
			wantSE = 0
		}
		risk, se, err := particles.Risk(t.Context(), m, shard, 100)
		if err != nil {
			t.Fatal(err)
		}
		near("the risk", risk, stat.Mean(losses, nil))
		near("its error", se, wantSE)

		span, last := particles.Span{From: m.N / 3, To: m.N}, m.Data.Dim-1
		projected := Must(shard.Project(t.Context(), span, particles.Projection{Coordinates: []int{last}, Blocks: [][]int{{0, last}}}))
		summary := Must(shard.Summarise(t.Context()))
		var norms, as []float64
		for i, row := range slices.Collect(slices.Chunk(rows, m.Width())) {
			w := row[particles.ColumnW:]
			norms, as = append(norms, floats.Norm(w, 2)), append(as, row[particles.ColumnA])
			want := []float64{row[0], row[1], norms[i], w[last], math.Hypot(w[0], w[last])}
			if i >= span.From && !floats.EqualApprox(projected[5*(i-span.From):][:5], want, 1e-12) {
				t.Fatalf("seed %d: particle %d is projected wrongly", seed, i)
			}
		}
		near("Σ‖w‖", summary.Sums[0].Value(), floats.Sum(norms))
		near("Σ‖w‖²", summary.Sums[1].Value(), floats.Dot(norms, norms))
		near("Σa", summary.Sums[2].Value(), floats.Sum(as))
		near("the count", float64(summary.Count), float64(m.N))
		for bin, count := range summary.Histogram {
			inside := func(norm float64) bool {
				return particles.BinEdge(bin) <= float64(float32(norm)) && float64(float32(norm)) < particles.BinEdge(bin+1)
			}
			near("a bin", float64(count), float64(floats.Count(inside, norms)))
		}
	}
}
