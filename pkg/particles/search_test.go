package particles_test

import (
	"context"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/engine/enginetest"
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

// labelError is how far the committed residuals lie from the true ones, as Progress.LabelError counts that.
func labelError(m *model.Model, committed, residuals []float64) (worst float64) {
	for at, k := 0, m.Outputs(); at < len(residuals); at += k {
		distance := floats.Distance(committed[at:][:k], residuals[at:][:k], math.Inf(1))
		if m.Loss != model.Square {
			distance /= max(floats.Norm(residuals[at:][:k], math.Inf(1)), floats.Norm(committed[at:][:k], math.Inf(1)))
		}
		worst = max(worst, distance)
	}
	return worst
}

// audited measures the label error of every commit, by trying it on a second engine.
type audited struct {
	particles.Engine
	model  *model.Model
	shadow particles.Engine

	worst, largestLabel float64
}

func (a *audited) Exchange(ctx context.Context, commit, tried, guess []float64, out *particles.Outcome) error {
	if err := a.shadow.Exchange(ctx, nil, nil, commit, out); err != nil {
		return err
	}
	residuals := make([]float64, len(commit))
	out.Predictions(residuals, a.model)
	a.model.Residuals(residuals, out.Labels, residuals)
	a.worst = max(a.worst, labelError(a.model, commit, residuals))
	a.largestLabel = max(a.largestLabel, floats.Norm(out.Labels, math.Inf(1)))
	if err := a.shadow.Exchange(ctx, commit, tried, nil, out); err != nil {
		return err
	}
	return a.Engine.Exchange(ctx, commit, tried, guess, out)
}

func TestBlocksSettleInFewTriesWithAnHonestLabelError(t *testing.T) {
	const blocks = 150
	for name, c := range map[string]struct {
		model     *model.Model
		change    func(m *model.Model)
		mostTries float64
	}{
		"tanh":   {enginetest.Teacher(40_000, 10, model.Tanh), func(*model.Model) {}, 1.25},
		"relu":   {enginetest.Teacher(40_000, 30, model.ReLU), func(*model.Model) {}, 1.25},
		"packed": {enginetest.Isotropic(100_000, 4), func(m *model.Model) { m.Epsilon = 1e-7 }, 1.25},
		"sphere": {enginetest.Teacher(40_000, 4, model.Tanh), func(m *model.Model) {
			m.Sphere, m.Decay, m.Rates = 1, 0.1, model.Rates{A: 0.5, B: 2}
		}, 1.25},
		"logistic": {enginetest.Teacher(40_000, 4, model.ReLU), func(m *model.Model) {
			m.Loss, m.Data.Target, m.Batch, m.OutputScale = model.Logistic, "sign(x1)", 2, 2
		}, 1.25},
		"large steps": {enginetest.Teacher(40_000, 30, model.Tanh), func(m *model.Model) { m.Epsilon = 2e-4 }, 2.1},
		"long tails":  {enginetest.Quadratic(500), func(m *model.Model) { m.Epsilon = 1e-5 }, 3},
		"stiff ramp":  {enginetest.Isotropic(40_000, 20), func(*model.Model) {}, 2.1},
		"small pilot": {enginetest.Teacher(4000, 60, model.Tanh), func(m *model.Model) { m.Epsilon = 3e-4 }, 2.5},
		"kinks": {enginetest.Teacher(17_000, 2, model.ReLU), func(m *model.Model) {
			m.Epsilon, m.Init.A = 1e-3, model.Law{Kind: model.Normal, Scale: 2}
		}, 3.1},
		"least pilot": {enginetest.Teacher(6400, 10, model.Tanh), func(*model.Model) {}, 2.1},
		"two steps": {enginetest.Teacher(40_000, 10, model.Tanh), func(m *model.Model) {
			m.Batch, m.Blocks.Steps = 8, 2
		}, 1.25},
		"no pilot": {enginetest.Teacher(2000, 30, model.ReLU), func(*model.Model) {}, 2.3},
		"classes":  {enginetest.Classes(2000, 30, 10, model.Tanh), func(m *model.Model) { m.Epsilon = 3e-4 }, 3.1},
		"one-hot": {enginetest.Classes(1000, 20, 3, model.Tanh), func(m *model.Model) {
			m.Loss, m.Epsilon = model.Square, 3e-4
		}, 3.1},
		"classes, large steps": {enginetest.Classes(1000, 20, 10, model.ReLU), func(m *model.Model) {
			m.Epsilon = 0.01
		}, 6},
	} {
		m := c.model
		c.change(m)
		block := layout.Of(m).BlockSteps()
		m.Steps = blocks * block
		// A free choice may prefer a cheap further try to a costly one that is needed now and then.
		for _, window := range []int{int(block), 0} {
			engine := &audited{Engine: best.All(t, m), shadow: best.All(t, m), model: m}
			_, p := enginetest.Train(t, m, engine, particles.Progress{Window: window})
			if tries := float64(p.Rounds) / blocks; tries > c.mostTries && window > 0 {
				t.Errorf("%s: %.2f tries a block", name, tries)
			}
			honest := engine.worst <= p.LabelError && p.LabelError < 10*engine.worst
			if !honest || p.LabelError > 1e-6*min(engine.largestLabel, 5) {
				t.Errorf("%s: the label error is %.2g, reported as %.2g", name, engine.worst, p.LabelError)
			}
		}
	}
}
