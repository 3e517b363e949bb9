package limit

import (
	"math"
	"slices"
	"sync"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/flow"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
)

// The names of two results of every run. The means and the caller's observables bring their own.
const (
	riskName = "risk"
	// sampleGapName is how far the risk on the sample that drives the dynamics lies from that on an independent one.
	sampleGapName = "sample gap"
)

func meanNames(means []model.Mean) (names []string) {
	for _, mean := range means {
		names = append(names, mean.Name)
	}
	return names
}

// controlled names the results that must meet the tolerance.
func controlled() []string { return append(meanNames(model.StandardMeans), riskName) }

// observer holds the fields of one run of a solver, and computes that run's results.
type observer struct {
	*flow.Dynamics
	problem *problem
	run     run

	validation field.Field // if set, an independent sample of the data, on which the risk is taken
	startRatio float64     // of the risk on that sample to the risk on the run's own, at time 0
	means      *means
	directions func() []float64 // for the observables
}

// newObserver builds the fields at the parameters' current levels, for laws of about n nodes.
func (p *problem) newObserver(job *work.Job, n int) (*observer, error) {
	specs, err := p.data.specs(job, n)
	if err != nil {
		return nil, err
	}
	p.space = p.data.space() // its grid, if it has one, is refined
	// Each run draws other directions within the blocks, so that their error shows in the changes between runs.
	p.runs++
	seed := p.runs
	o := &observer{Dynamics: p.build(job, specs[0], p.timeLevel), problem: p, means: p.newMeans(seed), startRatio: 1}
	o.directions = sync.OnceValue(func() []float64 { return p.randomDirections(job, seed) })
	o.run = run{Field: field.Stored{Spec: specs[0]}, Sampled: p.data.sampled(), TimeLevel: p.timeLevel}
	o.run.Sharpness = p.unit.Sharpness
	if len(specs) > 1 {
		o.validation = specs[1].Build(job, p.unit, p.model.Loss)
	}
	file := p.model.Data.Table
	everyTime := len(p.solvedTimes) == len(p.times)
	if file != nil && !o.run.Sampled && everyTime && len(file.Y)*len(p.times) <= policy.Record {
		o.run.Fitted = make([][]float64, len(p.times))
	}
	return o, nil
}

// observe enters the results at the i-th time in a table.
func (o *observer) observe(job *work.Job, table refine.Table, i int, law snapshot) {
	p := o.problem
	set := func(name string, value float64) {
		if table[name] == nil {
			table[name] = slices.Repeat([]float64{math.NaN()}, len(p.stops))
		}
		table[name][i] = value
	}
	weighted := law.nodes.Times(p.model.Alpha())
	risk, gap := o.risk(job, i, weighted)
	set(riskName, risk)
	set(sampleGapName, gap)
	for name, value := range o.means.of(job, law.smooth) {
		set(name, value)
	}
	job.Unbilled(func() {
		if rough := o.means.rough(); law.dense != nil && rough.list != nil {
			for name, value := range rough.of(job, law.dense()) {
				set(name, value)
			}
		}
		for name, value := range p.tests.predict(job, weighted) {
			set(name, value)
		}
		view := p.newView(job, law, o.directions)
		for _, observable := range p.observables {
			set(observable.Name, observable.Of(view))
		}
	})
}

// risk returns the risk at the i-th time of a law whose weights include α, and the gap between two samples of the data.
func (o *observer) risk(job *work.Job, i int, law field.Nodes) (risk, gap float64) {
	if o.run.Fitted != nil {
		o.run.Fitted[i], risk = o.Field.Fitted(job, law)
		return risk, 0
	}
	own := o.Field.Risk(job, law)
	if o.validation == nil {
		return own, 0
	}
	risk = o.validation.Risk(job, law)
	// At time 0 nothing has been fitted, so the two differ only by chance. That part does not count as a gap.
	if o.problem.stops[i] == 0 && own > 0 {
		o.startRatio = risk / own
	}
	return risk, math.Abs(risk - own*o.startRatio)
}
