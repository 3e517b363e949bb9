package enginetest

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/samples"
)

// CheckObservations compares the risk, projections and summaries with plain loops.
func (open Opener) CheckObservations(t *testing.T) {
	for seed := range 40 {
		open.observes(t, RandomModel(seed), seed)
	}
}

// observer holds a trained engine, and its particles as a plain network.
type observer struct {
	*testing.T
	seed    int
	engine  particles.Engine
	network *model.Network
}

func (open Opener) observes(t *testing.T, m *model.Model, seed int) {
	o := observer{T: t, seed: seed, engine: open.All(t, m), network: Must(model.NewNetwork(m))}
	state, _ := Train(t, m, o.engine, particles.Progress{})
	o.network.Rows = particles.DecodeRows(state)
	o.checkRisk(m)
	o.checkProjection(m)
	o.checkSummary(m)
}

func (o observer) near(name string, got, want float64) {
	if !(math.Abs(got-want) <= 1e-5*math.Abs(want)+1e-9) {
		o.Errorf("seed %d: %s is %v, want %v", o.seed, name, got, want)
	}
}

func (o observer) checkRisk(m *model.Model) {
	const count = 100
	noiseless, noise := *m, 0.0
	if m.Data.HasTarget() && m.Loss == model.Square {
		noiseless.Data.Noise, noise = 0, m.Data.Noise
	}
	xs, ys := Must(noiseless.Samples(samples.HeldOut)).Rows(0, count)
	if m.Data.IsTable() {
		xs, ys = m.Data.Table.X, m.Data.Table.Y
	}
	var losses []float64
	for at, k, predictions := 0, m.Outputs(), o.network.Predictions(xs); at < len(ys); at += k {
		losses = append(losses, m.Loss.Of(ys[at:][:k], predictions[at:][:k])+noise*noise)
	}
	risk, se, err := particles.Risk(o.Context(), m, o.engine, count)
	if err != nil {
		o.Fatal(err)
	}
	o.near("the risk", risk, stat.Mean(losses, nil))
	wantSE := stat.StdDev(losses, nil) / math.Sqrt(count)
	if m.Data.IsTable() {
		wantSE = 0
	}
	o.near("its error", se, wantSE)
}

func (o observer) checkProjection(m *model.Model) {
	span, last := model.Span{From: m.N / 3, To: m.N}, m.Data.Dim-1
	onto := model.Projection{Coordinates: []int{last}, Blocks: [][]int{{0, last}}, Outputs: m.Data.Outputs}
	projected := Must(o.engine.Project(o.Context(), span, onto))
	for i := span.From; i < span.To; i++ {
		a, b, w := m.Layout().Split(m.Layout().Row(o.network.Rows, i))
		want := slices.Concat(a, b, []float64{floats.Norm(w, 2), w[last], math.Hypot(w[0], w[last])})
		if !floats.EqualApprox(projected[len(want)*(i-span.From):][:len(want)], want, 1e-12) {
			o.Fatalf("seed %d: particle %d is projected wrongly", o.seed, i)
		}
	}
}

func (o observer) checkSummary(m *model.Model) {
	summary, means := Must(o.engine.Summarise(o.Context())), Must(m.CompileMeans())
	var norms []float64
	totals := make([]float64, len(means))
	for row := range slices.Chunk(o.network.Rows, m.Width()) {
		norms = append(norms, floats.Norm(m.Layout().W.Of(row), 2))
		for i, mean := range means {
			totals[i] += mean.At(m.Layout().MeanVariables(nil, row))
		}
	}
	for i, mean := range m.Means() {
		o.near(mean.Name, summary.Sums[i].Value(), totals[i])
	}
	o.near("the count", float64(summary.Count), float64(m.N))
	for bin, count := range summary.Histogram {
		inside := func(norm float64) bool {
			rounded := float64(float32(norm))
			return particles.BinEdge(bin) <= rounded && rounded < particles.BinEdge(bin+1)
		}
		o.near("a bin", float64(count), float64(floats.Count(inside, norms)))
	}
}
