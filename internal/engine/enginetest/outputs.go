package enginetest

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/samples"
)

// labelledTable has standard normal x, and a label for each output that depends on a direction of its own. For classes,
// the largest of those labels names the class.
func labelledTable(rng *rand.Rand, rows, dim, outputs int, classes bool) samples.Law {
	normals := func(count int) []float64 {
		values := make([]float64, count)
		for i := range values {
			values[i] = rng.NormFloat64()
		}
		return values
	}
	table := &samples.Table{X: normals(rows * dim), Y: make([]float64, rows*outputs)}
	law := samples.Law{Kind: samples.File, Dim: dim, Table: table, Outputs: outputs, Classes: classes}
	directions := slices.Collect(slices.Chunk(normals(outputs*dim), dim))
	for row := range rows {
		x, y := law.Row(row)
		for c, direction := range directions {
			for j, value := range x {
				y[c] += float64(direction[j]*value) / math.Sqrt(float64(dim))
			}
		}
		if classes {
			class := samples.Class(y)
			clear(y)
			y[class] = 1
		}
	}
	return law
}

// Classes is a classifier under the cross-entropy, in which a, b and w all move.
func Classes(n, dim, outputs int, activation model.ActivationKind) *model.Model {
	m := Teacher(n, dim, activation)
	m.Data = labelledTable(rand.New(rand.NewPCG(1, 4)), 500, dim, outputs, true)
	m.Loss, m.Init.A = model.CrossEntropy, model.Law{Kind: model.Normal, Scale: 1}
	return m
}

// SeveralOutputs is a VariedModel on a table of several targets, or of classes under either loss.
func SeveralOutputs(seed int) *model.Model {
	m, rng := VariedModel(seed), rand.New(rand.NewPCG(uint64(seed), 5))
	outputs := pick(rng, 2, 3, 4, 7, 10, 17)
	if seed%16 == 7 {
		outputs, m.N = pick(rng, 67, samples.MostOutputs), min(m.N, 18)
	}
	// Few particles keep the tests short. These are still three tiles, of which the last is not full.
	m.N = min(m.N, 130)
	m.Loss = pick(rng, model.Square, model.CrossEntropy)
	m.Data = labelledTable(rng, 23, m.Data.Dim, outputs, m.Loss == model.CrossEntropy || rng.IntN(2) == 0)
	m.Data.Cyclic = rng.IntN(2) == 0
	if m.Init.A.Kind == model.Constant && !m.Train.A {
		// All outputs would be equal, and under the cross-entropy nothing would move.
		m.Init.A.Kind, m.Init.A.Scale = model.Uniform, 1
	}
	m.ParticleMeans = append(m.ParticleMeans, model.Mean{Name: "pair", Formula: "a1*a2 + b"})
	return m
}

// outputModels are enough to have every setting with several outputs under each loss.
const outputModels = 48

// CheckOutputs is CheckSettings for SeveralOutputs.
func CheckOutputs(t *testing.T, link particles.Link, engines map[string]Opener) {
	checkEverything(t, link, engines, SeveralOutputs, outputModels)
}

// CheckClassifiers leaves most settings at their defaults, which random models seldom do all at once. Its steps are
// either so large that a moves within a block, or so small that a term of a batch is near the rounding of a parameter.
func (open Opener) CheckClassifiers(t *testing.T) {
	for _, c := range []struct {
		n, dim, outputs, batch, steps int
		decay                         float64
	}{
		{130, 10, 2, 1, 60, 0}, {70, 30, 10, 1, 60, 0}, {70, 600, 10, 1, 50, 0}, {70, 300, 10, 32, 3, 0},
		{20, 12, samples.MostOutputs, 1, 30, 0}, {20, 12, samples.MostOutputs, 12, 6, 0},
		{70, 20, 23, 1000, 2, 0}, {20, 110, 23, 400, 2, 0.3},
	} {
		for _, loss := range []model.Loss{model.Square, model.CrossEntropy} {
			for _, epsilon := range []float64{0.1 / float64(c.dim), 1e-9} {
				m := Classes(c.n, c.dim, c.outputs, model.Tanh)
				m.Loss, m.Epsilon, m.Batch, m.Steps = loss, epsilon, c.batch, int64(c.steps)
				m.Blocks.Steps, m.Decay = 24, c.decay
				for i, x := range m.Data.Table.X {
					if c.dim > 100 && x < 1 { // as with pixels, whole terms of a product are then 0
						m.Data.Table.X[i] = 0
					}
				}
				open.follows(t, "classifier", m, PlainSGD(m), particles.Progress{}, particles.Progress{Window: 1})
				if epsilon > 1e-9 && loss == model.CrossEntropy {
					open.replays(t, m, 0)
				}
			}
		}
	}
}
