package experiment

import (
	"cmp"
	"math"
	"slices"

	"github.com/meanfield/meanfield/internal/canonical"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/internal/table"
	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/samples"
)

// This file describes each run as the plain data by which a result folder knows it.

// noteDerived keeps what only the reader knows: which settings were left to the program.
func (r *reader) noteDerived(run *Run) {
	run.Setup.Derived = store.Derived{RiskSamples: !r.has("observe.risk_samples"), Tracers: !r.has("observe.tracers")}
	if !r.has("observe.times") {
		spacing, _ := r.used["observe.spacing"].(string)
		run.Setup.Derived.Spacing = cmp.Or(spacing, "even")
	}
}

// name gives each run its Setup, and the key that it has in a new folder.
func (e *Experiment) name() {
	for _, run := range e.Runs {
		run.Setup = e.SetupOf(run)
		plain := run.Setup
		plain.Derived = store.Derived{}
		run.Key = "r" + canonical.Digest(plain)
	}
	e.fillPlan()
}

// fillPlan copies the runs' keys and setups into the plan. Runs that share a table share the entry for its columns.
func (e *Experiment) fillPlan() {
	e.Plan.Setups, e.Plan.Columns = make([]store.Setup, len(e.Runs)), []table.Schema{}
	places := map[*samples.Table]int{}
	for i, run := range e.Runs {
		rows := run.Model.Data.Table
		if _, known := places[rows]; !known {
			places[rows], e.Plan.Columns = len(e.Plan.Columns), append(e.Plan.Columns, run.Columns)
		}
		e.Plan.Keys[i], e.Plan.Setups[i] = run.Key, run.Setup
		e.Plan.Setups[i].Columns = places[rows]
	}
}

// SetupOf describes a run that reads the same files as the experiment.
func (e *Experiment) SetupOf(run *Run) store.Setup {
	setup := store.Setup{
		Settings: e.settingsOf(run), Steps: run.Model.Steps, Times: run.Times(),
		RiskSamples: run.Observe.RiskSamples, Tracers: run.Observe.Tracers, Derived: run.Setup.Derived,
	}
	for _, step := range run.Observe.Snapshots {
		setup.Snapshots = append(setup.Snapshots, run.Time(step))
	}
	return setup
}

func (e *Experiment) settingsOf(run *Run) *store.Settings {
	s := &store.Settings{
		Model: run.Model, Particles: run.Observe.Particles, Limit: run.Observe.Limit, Terms: run.Observe.Terms,
	}
	m := &s.Model
	s.DrawnFrom = run.DrawnFrom
	if m.Data.Table != nil {
		s.Table = e.digests.Digest(m.Data.Table)
	}
	if run.Test != nil {
		s.Test = e.digests.Digest(run.Test)
	}
	if m.Init.Rows != nil {
		s.Start = e.digests.Digest(m.Init.Rows)
	}
	m.Data.Table, m.Init.Rows, m.Steps, m.Stops = nil, nil, 0, nil
	if run.UsesLimit() {
		s.Tolerance = canonical.Unless(run.Limit.Tolerance, limit.DefaultTolerance)
		s.Effort, s.Trial, s.Discrete = run.Limit.Effort, run.Trial, run.Limit.Discrete
	}

	// A default that was typed counts as left out.
	m.Batch = canonical.Unless(m.Batch, 1)
	for _, factor := range []*float64{&m.OutputScale, &m.Rates.A, &m.Rates.B, &m.Rates.W, &s.Effort} {
		*factor = canonical.Unless(*factor, 1)
	}
	for _, seed := range []**uint64{&m.SampleSeed, &m.Init.Seed} {
		if *seed != nil && **seed == m.Seed {
			*seed = nil
		}
	}
	return s
}

// adopt makes the run observe what a setup says.
func (r *Run) adopt(setup store.Setup) {
	steps := func(times []float64) (found []int64) {
		for _, t := range times {
			found = append(found, int64(math.Round(t/r.Model.StepTime())))
		}
		return slices.Compact(found)
	}
	if !slices.Equal(setup.Times, r.Setup.Times) {
		r.Observe.Steps = steps(setup.Times)
		r.Model.Stops = r.Observe.Steps
	}
	r.Observe.RiskSamples, r.Observe.Tracers = setup.RiskSamples, setup.Tracers
	r.Setup = setup
}
