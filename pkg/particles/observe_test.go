package particles

import (
	"math"
	"math/big"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/meanfield/meanfield/pkg/samples"
)

func TestObservationsMatchPlainLoops(t *testing.T) {
	for seed := range 40 {
		m := randomModel(seed)
		shard := whole(t, m, Options{Kernel: Kernels()[seed%len(Kernels())]})
		state, _ := train(t, m, shard, Progress{})
		rows := DecodeRows(state)
		near := func(name string, got, want float64) {
			if !(math.Abs(got-want) <= 1e-5*math.Abs(want)+1e-9) {
				t.Errorf("seed %d: %s is %v, want %v", seed, name, got, want)
			}
		}

		xs, ys := must(samples.NewStream(m.Data, m.Seed, samples.HeldOut)).Rows(0, 100)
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
		risk, se, err := Risk(t.Context(), m, shard, 100)
		if err != nil {
			t.Fatal(err)
		}
		near("the risk", risk, stat.Mean(losses, nil))
		near("its error", se, wantSE)

		span, last := Span{m.N / 3, m.N}, m.Data.Dim-1
		projected := must(shard.Project(t.Context(), span, Projection{[]int{last}, [][]int{{0, last}}}))
		summary := must(shard.Summarise(t.Context()))
		var norms, as []float64
		for i, row := range slices.Collect(slices.Chunk(rows, m.Width())) {
			w := row[ColumnW:]
			norms, as = append(norms, floats.Norm(w, 2)), append(as, row[ColumnA])
			want := []float64{row[0], row[1], norms[i], w[last], math.Hypot(w[0], w[last])}
			if i >= span.From && !floats.EqualApprox(projected[5*(i-span.From):][:5], want, 1e-12) {
				t.Fatalf("seed %d: particle %d is projected wrongly", seed, i)
			}
		}
		near("Σ‖w‖", summary.Norm.Value(), floats.Sum(norms))
		near("Σ‖w‖²", summary.Norm2.Value(), floats.Dot(norms, norms))
		near("Σa", summary.A.Value(), floats.Sum(as))
		near("the count", float64(summary.Count), float64(m.N))
		for bin, count := range summary.Histogram {
			inside := func(norm float64) bool {
				return BinEdge(bin) <= float64(float32(norm)) && float64(float32(norm)) < BinEdge(bin+1)
			}
			near("a bin", float64(count), float64(floats.Count(inside, norms)))
		}
	}
}

func TestRiskErrorIsHonest(t *testing.T) {
	m := isotropic(20, 5)
	m.Init.Rows = m.StartRows(Span{0, m.N})
	x, y := must(samples.NewStream(m.Data, 5, samples.Training)).Rows(0, 700)
	for _, law := range []samples.Law{m.Data, {Kind: samples.File, Dim: 5, Table: &samples.Table{X: x, Y: y}}} {
		var risks, ses []float64
		for m.Data, m.Seed = law, 0; m.Seed < 400; m.Seed++ {
			risk, se, err := Risk(t.Context(), m, whole(t, m, Options{}), 500)
			if err != nil {
				t.Fatal(err)
			}
			risks, ses = append(risks, risk), append(ses, se)
		}
		if ratio := stat.StdDev(risks, nil) / stat.Mean(ses, nil); math.Abs(ratio-1) > 0.12 {
			t.Errorf("%s: risks spread %.2f times as far as their standard error says", law.Kind, ratio)
		}
	}
}

func TestSumIsExactInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		terms := rapid.SliceOfN(rapid.Float64Range(-1e17, 1e17), 1, 30).Draw(t, "terms")
		var forward, backward Sum
		exact := new(big.Float).SetPrec(2200)
		for i, term := range terms {
			var single Sum
			single.Add(terms[len(terms)-1-i])
			backward.Merge(single)
			forward.Add(term)
			exact.Add(exact, big.NewFloat(term))
		}
		want, _ := exact.Float64()
		if forward != backward || math.Abs(forward.Value()-want) > 3e-16*math.Abs(want)+30*0x1p-64 {
			t.Fatalf("%+v and %+v, want %v", forward, backward, want)
		}
	})
	for _, terms := range [][]float64{{math.NaN()}, {math.Inf(-1), 1}, {1e19}, {4e18, 4e18, 4e18}} {
		var sum Sum
		for _, term := range terms {
			sum.Add(term)
		}
		if !math.IsNaN(sum.Value()) {
			t.Errorf("%v sums to %v", terms, sum.Value())
		}
	}
}

func TestTablesFollowTheActivations(t *testing.T) {
	for _, activation := range activations {
		unit := activation.Unit()
		for i := -12000; i <= 12000; i++ {
			z := float32(i) / 512
			value, slope := unit.At(z)
			wantValue, wantSlope := activation.At(float64(z))
			size := max(1, math.Abs(wantValue), math.Abs(wantSlope*float64(z))) // rounding z alone moves σ by this many ulps
			if math.Abs(unit.Gain*float64(value)-wantValue) > 5e-7*size || math.Abs(unit.Gain*float64(slope)-wantSlope) > 2e-6*size {
				t.Fatalf("%v at %v: %v and %v, want %v and %v", activation, z, value, slope, wantValue, wantSlope)
			}
		}
	}
}
