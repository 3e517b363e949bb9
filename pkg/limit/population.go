package limit

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
)

// Population takes expectations over the data for a network of given particles. It reads of a model only the data, the
// activation, the loss and α, and for Fit and Move the rule of the step. It is safe for concurrent use.
type Population struct {
	setting
	n      int
	biased bool // some b of the model's own rows is not 0

	lock     sync.Mutex
	labels   *labels
	field    field.Field // set by Fit
	estimate float64
}

// NewPopulation is for networks of n particles.
func NewPopulation(m *model.Model, n int, o Options) (*Population, error) {
	own := *m
	o.Discrete = false
	own.Init = model.Init{W: model.Law{Kind: model.Normal, Scale: 1}} // the start does not matter
	s, err := newSetting(&own, []float64{0}, o)
	if err != nil {
		return nil, err
	}
	s.space = field.WholeOf(m.Data)
	labels, err := newLabels(m.Data)
	return &Population{setting: s, n: max(n, 1), biased: !hasZeroBias(m, m.Init.Rows), labels: labels}, err
}

// newData sums over all rows of a table, and never over a sample of them.
func (p *Population) newData(needs fieldNeeds) (data, error) {
	needs.allRows, needs.ownRows = true, true
	return newData(&p.setting, p.labels, needs)
}

// Risk returns the risk of the rows, and an estimate of its error. That is exact for a file, and with closed kernels.
// Otherwise it is refined towards the tolerance for a fraction of a second.
func (p *Population) Risk(ctx context.Context, rows []float64) (risk, estimate float64, err error) {
	values, estimates, err := p.expect(ctx, rows, hasZeroBias(p.model, rows),
		func(job *work.Job, f field.Field, law field.Nodes) []float64 {
			return []float64{f.Risk(job, law)}
		})
	if err != nil {
		return 0, 0, err
	}
	return values[0], estimates[0], nil
}

// expectation computes some numbers from a field and a law, whose weights include α.
type expectation func(job *work.Job, f field.Field, law field.Nodes) []float64

// expect refines the field until the numbers settle, and returns them with their errors.
func (p *Population) expect(
	ctx context.Context, rows []float64, zeroBias bool, of expectation,
) (values, errs []float64, err error) {
	if err := checkRows(p.model, rows); err != nil {
		return nil, nil, err
	}
	p.lock.Lock()
	defer p.lock.Unlock()
	law := field.Equal(rows, p.model.Width()).Times(p.model.Alpha())
	d, err := p.newData(fieldNeeds{given: max(len(law.Weights), 1), zeroBias: zeroBias, precise: true})
	if err != nil {
		return nil, nil, err
	}
	job := work.NewJob(ctx, p.Threads)
	defer job.Close()
	goal := refine.Goal{Tolerance: p.Tolerance, Budget: policy.ExpectationShare * p.budget()}
	goal.Overdraft = math.Inf(1)
	const name = "expectation"
	result, err := refine.Run(job, d.parameters(), goal, func() (refine.Table, field.Spec, error) {
		specs, err := d.specs(job, len(law.Weights))
		if err != nil {
			return nil, nil, err
		}
		return refine.Table{name: of(job, specs[0].Build(job, p.unit, p.model.Loss), law)}, specs[0], job.Err()
	})
	if err != nil {
		return nil, nil, explain(err)
	}
	for q, value := range result.Values[name] {
		result.Errors[name][q] += (result.Detail.Describe().TargetError + policy.LeastError) * refine.Scale(value)
	}
	return result.Values[name], result.Errors[name], nil
}

// Fit chooses the field for Move. It refines the field while it moves a small network, the first few of the rows, up to
// a time. The choice then stays, so that its error cancels in the small distance between two motions.
func (p *Population) Fit(ctx context.Context, rows []float64, end float64) error {
	m := *p.model
	m.Init = model.Init{Rows: rows[:min(len(rows), policy.SubsetParticles*m.Width())]}
	m.Temperature = 0
	small, err := newSetting(&m, []float64{end}, p.Options)
	if err := errors.Join(err, checkRows(&m, rows)); err != nil {
		return err
	}
	p.lock.Lock()
	defer p.lock.Unlock()
	noBias := !m.Train.B && !p.biased && hasZeroBias(&m, rows)
	d, err := p.newData(fieldNeeds{given: p.n, zeroBias: noBias, precise: small.needsFloat64()})
	if err != nil {
		return err
	}
	job := work.NewJob(ctx, p.Threads)
	defer job.Close()
	problem := small.with(d)
	law := problem.sampleStart(small.model.N)
	if slices.ContainsFunc(d.parameters(), func(k *refine.Parameter) bool { return k.Level < k.MaxLevel }) {
		// The work grows with the particles, so a run of all of them then costs at most SubsetShare of the budget.
		budget := policy.SubsetShare * p.budget() * float64(small.model.N) / float64(max(p.n, small.model.N))
		goal := newGoal(p.Tolerance, budget, math.Inf(1))
		once := func() (refine.Table, run, error) { return problem.flow(job, law, nil, 1) }
		result, err := refine.Run(job, d.parameters(), goal, once)
		if err != nil {
			return explain(err)
		}
		problem.addOtherErrors(result)
		p.estimate = slices.Max(entries(result.Errors, goal.Controlled, 0))
	}
	specs, err := d.specs(job, p.n)
	if err != nil {
		return explain(err)
	}
	p.field = specs[0].Build(job, p.unit, m.Loss)
	return job.Err()
}

// Error estimates the error that Fit's field causes in the risk and the means of the small network, at Fit's time.
func (p *Population) Error() float64 { return p.estimate }

// Seconds is the work of one evaluation of the drift, after Fit.
func (p *Population) Seconds() float64 { return p.field.Cost(p.n) }

// Move returns where the rows at one time are at a later one, under the flow of their own population risk. The
// tolerance is for the error of one step, as a share of the rows' size over α. Fit must come first.
func (p *Population) Move(ctx context.Context, rows []float64, from, to, tolerance float64) ([]float64, error) {
	if p.field == nil {
		return nil, errors.New("the population has not been fitted")
	}
	mo, err := newMotion(ctx, p.model, rows, from, []float64{to}, p.Threads)
	if err != nil {
		return nil, err
	}
	defer mo.Close()
	return lastState(mo.flow(mo.under(p.field), tolerance))
}
