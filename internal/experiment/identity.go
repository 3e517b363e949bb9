package experiment

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/meanfield/meanfield/internal/canonical"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// A run's identity has two parts. Its family is a canonical digest of the whole Run, so a field that is added must be
// zero by default, or be tagged `identity:"-"`. The rest stands in a store.Setup as plain values: the end, which may
// move, and the settings whose defaults the program derives, which a folder keeps when the rule for them changes.

// identity is how a result folder knows a Run.
type identity struct {
	Seed  uint64 // as typed; the model's may also depend on the start file
	Setup store.Setup
}

// identify notes what only the reader knows. Experiment.name does the rest.
func (r *reader) identify(run *Run) {
	seed, _ := r.used["seed"].(int64)
	run.Seed = uint64(seed)
	run.Setup.Derived = store.Derived{RiskSamples: !r.has("observe.risk_samples"), Tracers: !r.has("observe.tracers")}
	if !r.has("observe.times") {
		spacing, _ := r.used["observe.spacing"].(string)
		run.Setup.Derived.Spacing = cmp.Or(spacing, evenSpacing)
	}
}

const evenSpacing = "even"

// name gives each run its Setup and its Key.
func (e *Experiment) name() {
	e.Plan.Setups = make([]store.Setup, len(e.Runs))
	for i, run := range e.Runs {
		run.Setup = e.setupOf(run)
		plain := run.Setup
		plain.Derived = store.Derived{}
		run.Key = "r" + canonical.Digest(plain)
		e.Plan.Keys[i], e.Plan.Setups[i] = run.Key, run.Setup
	}
}

func (e *Experiment) setupOf(run *Run) store.Setup {
	setup := store.Setup{
		Family: e.family(*run), Steps: run.Model.Steps, Times: run.Times(),
		RiskSamples: run.Observe.RiskSamples, Tracers: run.Observe.Tracers, Derived: run.Setup.Derived,
	}
	for _, step := range run.Observe.Snapshots {
		setup.Snapshots = append(setup.Snapshots, run.Time(step))
	}
	return setup
}

// family digests a run without what its Setup holds, and with every default as zero.
func (e *Experiment) family(run Run) string {
	m, o := &run.Model, &run.Observe
	run.Key, m.Steps, m.Stops = "", 0, nil
	o.Steps, o.Snapshots, o.RiskSamples, o.Tracers = nil, nil, 0, 0

	m.Batch = canonical.Unless(m.Batch, 1)
	run.Limit.Tolerance = canonical.Unless(run.Limit.Tolerance, limit.DefaultTolerance)
	for _, factor := range []*float64{&m.OutputScale, &m.Rates.A, &m.Rates.B, &m.Rates.W, &run.Limit.Effort} {
		*factor = canonical.Unless(*factor, 1)
	}
	for _, seed := range []**uint64{&m.SampleSeed, &m.Init.Seed} {
		if *seed != nil && **seed == m.Seed {
			*seed = nil
		}
	}
	if !run.UsesLimit() {
		run.Limit, run.Trial = limit.Options{}, false
	}
	return e.digests.Digest(struct {
		Model       model.Model
		Observe     Observe
		Limit       limit.Options
		Trial, Flow bool
		Test        *samples.Table
	}{*m.Stepped(), *o, run.Limit, run.Trial, m.Flows(), run.Test})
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

// LimitKeys names the limit at each point of the grid, by limit.Key and the test rows.
func (e *Experiment) LimitKeys() []string {
	keys, known := make([]string, len(e.Runs)), map[string]string{}
	for i, run := range e.Runs {
		// Runs share the arrays that were read from files, so their addresses spare hashing them again for each seed.
		bare, times := run.Model, run.Times()
		bare.Data.Table, bare.Init.Rows = nil, nil
		same := fmt.Sprintf("%s %p %p", limit.Key(&bare, times, run.Limit), run.Model.Data.Table, run.Model.Init.Rows)
		if known[same] == "" {
			known[same] = limit.Key(&run.Model, times, run.Limit)
		}
		keys[i] = known[same]
		if run.Test != nil { // the limit's record holds its test risk
			keys[i] += "-" + e.digests.Digest(run.Test)
		}
	}
	return keys
}
