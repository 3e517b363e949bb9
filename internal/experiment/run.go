package experiment

import (
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/internal/table"
	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// Run is one training run and what to record of it.
type Run struct {
	Key     string // names the run in its result folder
	Model   model.Model
	Observe Observe
	Limit   limit.Options
	Trial   bool // if the run is small, its limit may stop short of the tolerance
	// Spread asks for the predicted variances. It changes no other result, and so is no part of the run's identity.
	Spread bool

	// DrawnFrom is the law of the rows, if data.samples drew the model's table. The test scores are then under it.
	DrawnFrom *samples.Law
	// Test holds rows that are never trained on, scaled as the training rows are.
	Test *samples.Table
	// Classes holds the labels of one output, in increasing order, if they take two values.
	Classes []float64
	// Columns says how a row of a file becomes an x, and names the outputs. It is zero for generated data.
	Columns table.Schema

	Setup store.Setup // the run as a result folder stores it
}

// UsesLimit reports whether [limit] has an effect. A flow leans on the limit even if it is not compared with it.
func (r *Run) UsesLimit() bool { return r.Observe.Limit || r.Model.Flows() }

// run reads the keys in the order of what formulas may use: first d, then N, then the rest.
func (r *reader) run(inSweep bool) *Run {
	run := &Run{}
	m := &run.Model
	r.variables, r.values = nil, nil
	m.Seed = r.seed("seed")
	file := r.dimension(m)
	r.define("d", m.Data.Dim)
	start := r.particles(m)
	r.define("N", m.N)

	r.network(m)
	r.data(run, file)
	r.start(m, start)
	r.checkOutputsDiffer(m)
	r.step(run)
	if r.err != nil {
		return nil
	}
	r.observe(run, inSweep)
	r.limit(run, inSweep)
	r.checkUnused()
	r.noteDerived(run)
	return run
}

func (r *reader) limit(run *Run, inSweep bool) {
	run.Limit.Tolerance = r.positive("limit.tolerance")
	run.Limit.Effort = r.positive("limit.effort")
	run.Trial = r.flagOr("limit.trial", !inSweep && !r.has("limit.tolerance"))
	run.Spread = r.flag("limit.spread")
	if !run.Observe.Limit {
		r.noEffect("observe.limit", "limit.spread")
	}
	run.Limit.Discrete = r.flag("limit.discrete")
	switch {
	case !run.Limit.Discrete:
	case run.Model.Flows():
		run.Limit.Discrete = false
		r.noEffect("sgd.epsilon", "limit.discrete")
	case run.Observe.Terms:
		r.failf("observe.terms", "has nothing to split with limit.discrete = true: the coupling is all due to finite N")
	}
	if !run.UsesLimit() {
		selector := "observe.limit"
		if r.settings["sgd.epsilon"].override { // the keys may be there for the flow, at ε = 0
			selector = "sgd.epsilon"
		}
		r.noEffect(selector, "limit.discrete", "limit.tolerance", "limit.effort", "limit.trial")
	}
}
