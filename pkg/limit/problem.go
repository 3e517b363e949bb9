package limit

import (
	"math"
	"slices"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/ode"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
	"github.com/meanfield/meanfield/pkg/limit/internal/transport"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
)

// problem is a setting, and a way to take expectations over its data.
type problem struct {
	setting
	data data
	// anchors are the times at which it is solved, and stops the same in u.
	anchors, stops []float64
	runs           uint64 // so far
	lastResort     bool   // the first run took too much work, so there is only one more, with long steps

	observables []Observable
	tests       *testPoints // nil if the errors of predictions and tracers are not wanted
}

// solveFunc runs once, at the levels that the knobs have.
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
	return s.with(d), nil
}

func (s setting) with(d data) *problem {
	s.use(d.space())
	p := &problem{setting: s, data: d, anchors: s.times}
	if p.diffuses() {
		p.anchors = anchorsOf(s.times)
	}
	p.stops = s.clock.at(p.anchors)
	return p
}

// rough reports whether the drift jumps all over: a kinked unit makes it do so at every point of a sum.
func (p *problem) rough() bool {
	return p.data.summed() && p.unit.Kinked() && !p.unit.Averages(p.space)
}

// roundingError is the relative error that no refinement removes.
func (p *problem) roundingError() float64 {
	if !p.data.summed() || p.delicate() {
		return policy.LeastError * max(p.model.Alpha(), 1)
	}
	if p.unit.Splined() || p.unit.Averages(p.space) {
		return policy.SplineError * max(p.model.Alpha(), 1)
	}
	return policy.Rounding32 * max(p.model.Alpha(), 1)
}

// control returns the time stepping at a level. Under a large α particles move little, and are held to that.
func (p *problem) control(level int) ode.Control {
	scheme, stepping := ode.Smooth, policy.SmoothSteps
	switch {
	case p.lastResort:
		scheme, stepping = ode.Rough, policy.SketchSteps
	// Where nodes gather on the corners of a cube, they catch on its kinks even so.
	case p.rough() || p.unit.Kinked() && p.model.Data.IsFinite():
		scheme, stepping = ode.Rough, policy.RoughSteps
	}
	return ode.Control{
		Scheme:    scheme,
		Tolerance: stepping.Tolerance * math.Pow(stepping.Fall, -float64(level)) / max(p.model.Alpha(), 1),
		Steps:     stepping.Steps * math.Pow(policy.StepsGrowth, float64(level)),
	}
}

// solver picks the solver, and returns its name, its knobs and a function that runs it.
func (p *problem) solver(job *work.Job) (string, []*refine.Parameter, solveFunc) {
	if p.diffuses() {
		return p.noisySolver(job)
	}
	name, time, nodes := "general", refine.UpTo(policy.TimeTurns), p.nodes()
	if p.symmetric() && p.data.exactlyReduced() && p.space.Head() <= transport.MaxPolarHead {
		name = "reduced"
	}
	parameters := slices.Concat(nodes.knobs, p.data.parameters(), []*refine.Parameter{time})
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

// flow runs once at temperature 0.
func (p *problem) flow(job *work.Job, law field.Nodes, mesh *transport.Mesh, level int) (refine.Table, run, error) {
	o, err := p.newObserver(job, len(law.Weights))
	if err != nil {
		return nil, run{}, err
	}
	start := func() []float64 { return law.Rows }
	if mesh != nil {
		start = func() []float64 { return mesh.Nodes().Rows }
	}
	table := refine.Table{}
	flow := transport.Run{Dynamics: o.Dynamics, Control: p.control(level), Clock: p.stops, Mesh: mesh}
	path, err := flow.Do(job, law, func(i int, now field.Nodes) {
		o.observe(job, table, i, snapshot{nodes: now, smooth: now, start: start})
	})
	if err != nil {
		return nil, run{}, err
	}
	p.tests.trace(job, path, p.stops, table)
	var ends []float64
	for _, leg := range path.Legs {
		ends = append(ends, leg.Step.To)
	}
	o.run.Nodes.Size, o.run.Passes = len(path.Start.Weights), []pass{{Path: path, Ends: ends, Weight: 1}}
	return table, o.run, nil
}
