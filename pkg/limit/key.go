package limit

import (
	"github.com/meanfield/meanfield/internal/canonical"
	"github.com/meanfield/meanfield/pkg/model"
)

// Key is equal for two calls of Solve that give the same Solution. It does not depend on the seeds, the step size, the
// batch or whether a file is cycled through, nor on N unless the start is rows. Settings at their defaults are left
// out, so it outlives the addition of new ones.
func Key(m *model.Model, times []float64, o Options) string {
	return canonical.Digest(struct {
		Model             model.Model
		Times             []float64
		Tolerance, Effort float64
	}{essence(m), times, canonical.Unless(o.Tolerance, DefaultTolerance), canonical.Unless(o.Effort, 1)})
}

// essence returns what the limit reads of a model, with each default written as zero.
func essence(m *model.Model) model.Model {
	e := *m
	e.Seed, e.SampleSeed, e.Init.Seed = 0, nil, nil
	e.N, e.Epsilon, e.Batch, e.Data.Cyclic = 0, 0, 0, false
	e.Steps, e.Stops, e.Every = 0, nil, 0
	if m.Init.Rows != nil {
		e.Init = model.Init{Rows: m.Init.Rows}
	}
	e.Schedule, e.Cooling = canonical.Unless(m.Schedule, "1"), canonical.Unless(m.Cooling, "1")
	e.OutputScale = canonical.Unless(m.OutputScale, 1)
	e.Rates = model.Rates{
		A: canonical.Unless(m.Rate(model.ColumnA), 1),
		B: canonical.Unless(m.Rate(model.ColumnB), 1),
		W: canonical.Unless(m.Rate(model.ColumnW), 1),
	}
	if m.Temperature == 0 {
		e.Cooling = ""
	}
	return e
}
