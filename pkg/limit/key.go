package limit

import (
	"cmp"

	"github.com/meanfield/meanfield/internal/canonical"
	"github.com/meanfield/meanfield/pkg/model"
)

// Key identifies a limit: two calls of Solve with the same key give the same results, apart from their observables.
//
// It ignores what the limit does not depend on: the seeds, the step size, the batch, the order in which a file is read,
// and N unless the start is given as rows. A discrete limit does depend on the steps and their samples. Settings at
// their defaults are left out, so adding a new setting to the program changes no existing key.
func Key(m *model.Model, times []float64, o Options) string {
	return canonical.Digest(struct {
		Model             model.Model
		Times             []float64
		Tolerance, Effort float64
	}{o.modelOf(m), times, canonical.Unless(o.Tolerance, DefaultTolerance), canonical.Unless(o.Effort, 1)})
}

// modelOf returns what the limit that the options ask for reads of a model.
func (o Options) modelOf(m *model.Model) model.Model {
	e := limitModel(m)
	if !o.Discrete {
		return e
	}
	e.Epsilon, e.Batch, e.Data.Cyclic = m.Epsilon, m.BatchSize(), m.Data.Cyclic
	if !m.Data.Cyclic {
		e.Seed = *cmp.Or(m.SampleSeed, &m.Seed)
	}
	return e
}

// limitModel returns what the limit at ε → 0 reads of a model. All else is zero, and so is each setting that has its
// default.
func limitModel(m *model.Model) model.Model {
	e, layout := *m, m.Layout()
	e.Seed, e.SampleSeed, e.Init.Seed = 0, nil, nil
	e.N, e.Epsilon, e.Batch, e.Data.Cyclic = 0, 0, 0, false
	e.Steps, e.Stops, e.Every = 0, nil, 0
	if m.Init.Rows != nil {
		e.Init = model.Init{Rows: m.Init.Rows}
	}
	e.Schedule, e.Cooling = canonical.Unless(m.Schedule, "1"), canonical.Unless(m.Cooling, "1")
	e.OutputScale = canonical.Unless(m.OutputScale, 1)
	e.Rates = model.Rates{
		A: canonical.Unless(m.Rate(layout.A.From), 1),
		B: canonical.Unless(m.Rate(layout.B.From), 1),
		W: canonical.Unless(m.Rate(layout.W.From), 1),
	}
	if m.Temperature == 0 {
		e.Cooling = ""
	}
	return e
}
