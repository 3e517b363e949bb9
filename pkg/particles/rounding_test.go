package particles_test

import (
	"context"
	"testing"

	"github.com/meanfield/meanfield/internal/engine/enginetest"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/samples"
)

// recorded keeps the residuals that are committed.
type recorded struct {
	particles.Engine
	residuals []float64
}

func (r *recorded) Exchange(ctx context.Context, commit, tried, guess []float64, out *particles.Outcome) error {
	r.residuals = append(r.residuals, commit...)
	return r.Engine.Exchange(ctx, commit, tried, guess, out)
}

// trueLabelError moves a float64 network by the residuals, and returns their largest distance from its own.
func trueLabelError(m *model.Model, residuals []float64) (worst float64) {
	network := enginetest.Must(model.NewNetwork(m))
	dim, k := m.Data.Dim, m.Outputs()
	xs, ys := enginetest.Must(m.Samples(samples.Training)).Rows(0, len(residuals)/k)
	for i := range len(residuals) / k {
		x, committed, own := xs[i*dim:][:dim], residuals[i*k:][:k], make([]float64, k)
		m.Loss.Residuals(own, ys[i*k:][:k], network.Predictions(x))
		worst = max(worst, labelError(m, committed, own))
		network.Move(x, committed)
	}
	return worst
}

func TestTheLabelErrorCountsRounding(t *testing.T) {
	softplus := model.Activation{Kind: model.Formula, Formula: "softplus(z)"}
	cubic := model.Activation{Kind: model.Polynomial, Coefficients: []float64{0.1, -0.2, 0.5, 0.05}}
	for _, unit := range []model.Activation{{Kind: model.ReLU}, {Kind: model.Sigmoid}, softplus, cubic} {
		for _, c := range []struct {
			n              int
			alpha, epsilon float64
			steps          int64
		}{{16384, 1000, 1e-5, 60}, {64, 1000, 1e-5, 4000}, {2, 1e5, 1e-4, 4000}, {64, 1, 1e-3, 10_000}} {
			m := enginetest.Teacher(c.n, 10, model.ReLU)
			m.Activation, m.OutputScale, m.Init.Mirror, m.Epsilon, m.Steps = unit, c.alpha, true, c.epsilon, c.steps
			if stated, truth := labelErrors(t, m); !(truth <= stated && stated < 25*truth) {
				t.Errorf("%v, %+v: the label error is %.2g, reported as %.2g", unit, c, truth, stated)
			}
		}
	}
}

func TestTheLabelErrorCountsRoundingWithSeveralOutputs(t *testing.T) {
	for _, loss := range []model.Loss{model.Square, model.CrossEntropy} {
		for _, c := range []struct {
			n, outputs     int
			alpha, epsilon float64
			steps          int64
		}{{4096, 10, 1000, 1e-5, 60}, {64, 2, 1000, 1e-5, 2000}, {64, 10, 1, 1e-2, 3000}, {64, 256, 30, 1e-3, 200}} {
			m := enginetest.Classes(c.n, 10, c.outputs, model.ReLU)
			m.Loss, m.OutputScale, m.Init.Mirror, m.Epsilon, m.Steps = loss, c.alpha, true, c.epsilon, c.steps
			if stated, truth := labelErrors(t, m); !(truth <= stated && stated < 1e-5*c.alpha+3e-5) {
				t.Errorf("%q, %+v: the label error is %.2g, reported as %.2g", loss, c, truth, stated)
			}
		}
	}
}

// labelErrors trains a model, and returns the label error that the run states and the true one.
func labelErrors(t *testing.T, m *model.Model) (stated, truth float64) {
	engine := &recorded{Engine: best.All(t, m)}
	_, p := enginetest.Train(t, m, engine, particles.Progress{})
	rounding := enginetest.Must(particles.Rounding(t.Context(), m, engine))
	return p.LabelError + rounding, trueLabelError(m, engine.residuals)
}
