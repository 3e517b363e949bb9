package limit

import (
	"math"
	"slices"

	"github.com/meanfield/meanfield/pkg/limit/internal/diffuse"
	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/flow"
	"github.com/meanfield/meanfield/pkg/limit/internal/ode"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
)

// problem is the state of one call of Solve: a setting, and the way in which expectations over its data are taken.
type problem struct {
	setting
	labels *labels
	data   data
	// solvedTimes are the times at which each run is observed. They are all the setting's times, except as thinTimes
	// says. stops are the same times in the variable u = ∫ξ dt, in which the ODE is integrated.
	solvedTimes, stops []float64
	runs               uint64 // counts the runs so far
	timeLevel          int    // of the present run, at temperature 0
	firstNodes         int    // the least size of the first quasi-random sample of nodes
	lastResort         bool   // the first run took too much work, so there is only one more, with long steps
	lastNodes          int    // of a discrete limit's latest run
	diverged           bool   // an earlier refinement of a discrete limit did

	observables []Observable
	tests       *testPoints // nil if the errors of predictions and tracers are not wanted
	check       *blockCheck // nil unless the space is approximate
}

// solveFunc makes one run, at the levels that the discretisation parameters have when it is called.
type solveFunc = func() (refine.Table, run, error)

func newProblem(m *model.Model, times []float64, o Options) (*problem, error) {
	s, err := newSetting(m, times, o)
	if err != nil {
		return nil, err
	}
	labels, err := newLabels(s.model.Data)
	if err != nil {
		return nil, err
	}
	d, err := newData(&s, labels, s.needs())
	if err != nil {
		return nil, err
	}
	p := s.with(d)
	p.labels = labels
	return p, nil
}

// with returns the problem in which expectations are taken in the given way.
func (s setting) with(d data) *problem {
	s.use(d.space())
	p := &problem{setting: s, data: d, solvedTimes: s.times}
	if p.diffuses() && !s.clock.uneven && !s.Discrete {
		p.solvedTimes = thinTimes(s.times, policy.MostNoisyTimes)
	}
	p.stops = s.clock.at(p.solvedTimes)
	// With noise each stop ends a step, and there is no room for one between two times that differ only by rounding.
	const rounding = 1e-12
	for i := len(p.stops) - 1; i > 0 && p.diffuses(); i-- {
		if p.stops[i]-p.stops[i-1] <= rounding*p.stops[i] {
			p.stops[i-1] = p.stops[i]
		}
	}
	return p
}

// discontinuous reports whether the drift has jumps everywhere. In a sum over samples, a kinked unit makes it jump
// whenever one sample crosses the kink.
func (p *problem) discontinuous() bool {
	return p.data.summed() && p.unit.Kinked() && !p.unit.Averages(p.space)
}

// roundingError is the relative error that no refinement removes.
func (p *problem) roundingError() float64 {
	rounding := policy.Rounding32
	switch {
	case !p.data.summed() && !p.Discrete || p.needsFloat64():
		rounding = policy.LeastError
	case p.unit.Splined() || p.unit.Averages(p.space):
		rounding = policy.SplineError
	}
	return rounding * max(p.model.Alpha(), 1)
}

// control returns the settings of the ODE solver at a level. Under a large α the particles move only by about 1/α, so
// the tolerance of a step shrinks by that factor.
func (p *problem) control(level int) ode.Control {
	scheme, stepping := ode.FifthOrder, policy.SmoothSteps
	switch {
	case p.lastResort:
		scheme, stepping = ode.ThirdOrder, policy.LastResortSteps
	// Under finite data the drift still has jumps where it is averaged over a block, and nodes gather on them.
	case p.discontinuous() || p.unit.Kinked() && p.model.Data.IsFinite():
		scheme, stepping = ode.ThirdOrder, policy.DiscontinuousSteps
	}
	return ode.Control{
		Scheme:    scheme,
		Tolerance: stepping.Tolerance * math.Pow(stepping.Factor, -float64(level)) / max(p.model.Alpha(), 1),
		Steps:     stepping.Steps * math.Pow(policy.StepsGrowth, float64(level)),
	}
}

// solver picks the solver. It returns its name, its discretisation parameters, and a function that runs it.
func (p *problem) solver(job *work.Job) (string, []*refine.Parameter, solveFunc) {
	named(OfData, p.data.parameters()...)
	if p.Discrete {
		return p.discreteSolver(job)
	}
	if p.diffuses() {
		return p.noisySolver(job)
	}
	name, time, nodes := "general", refine.UpTo(policy.TimeLevels), p.nodes()
	if p.symmetric() && p.data.exactlyReduced() && p.space.Signed() <= flow.MaxPolarCoordinates {
		name = "reduced"
	}
	parameters := slices.Concat(named(OfNodes, nodes.parameters...), p.data.parameters(), named(OfTime, time))
	return name, parameters, func() (refine.Table, run, error) {
		law, mesh := nodes.make()
		most := max(policy.NodeNumbers, len(p.model.Init.Rows))
		if nodes.kind == quadratureNodes && len(law.Rows) > most {
			return nil, run{}, work.ErrSpent
		}
		job.Spent += policy.NodeCost * float64(len(law.Rows))
		table, r, err := p.flow(job, law, mesh, time.Level)
		r.Nodes.Kind = nodes.kind
		return table, r, err
	}
}

// integrate moves a law by a run. That of a discrete limit takes the steps of SGD, with the noise of any temperature.
func (p *problem) integrate(
	job *work.Job, r flow.Run, noise diffuse.Diffuser, law field.Nodes, observe flow.Observer,
) (*flow.Path, error) {
	if p.Discrete {
		r.Descent = p.descent()
	}
	if !p.diffuses() {
		return r.Do(job, law, observe)
	}
	noisy := p.splitting(r.Dynamics, noise, r.Control)
	noisy.Descent = r.Descent
	return noisy.Descend(job, law, observe)
}

// flow makes one run from the given nodes, at a level of the time step. Only a discrete limit may have a temperature.
func (p *problem) flow(job *work.Job, law field.Nodes, mesh *flow.Mesh, level int) (refine.Table, run, error) {
	p.timeLevel = level
	o, err := p.newObserver(job, len(law.Weights))
	if err != nil {
		return nil, run{}, err
	}
	start := func() []float64 { return law.Rows }
	if mesh != nil {
		start = func() []float64 { return mesh.Nodes().Rows }
	}
	table := refine.Table{}
	flow := flow.Run{Dynamics: o.Dynamics, Control: p.control(level), Clock: p.stops, Mesh: mesh}
	p.tests.trace(&flow, table)
	path, err := p.integrate(job, flow, ownNoise(o.Dynamics, len(law.Weights)), law, func(i int, now field.Nodes) {
		o.observe(job, table, i, snapshot{nodes: now, smooth: now, start: start})
	})
	if err != nil {
		return nil, run{}, err
	}
	var ends []float64
	for _, leg := range path.Legs {
		ends = append(ends, leg.Step.To)
	}
	o.run.Nodes.Size, o.run.Passes = len(path.Start.Weights), []pass{{Path: path, Ends: ends, Weight: 1}}
	return table, o.run, nil
}
