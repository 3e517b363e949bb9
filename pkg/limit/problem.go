package limit

import (
	"errors"
	"math"
	"slices"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/ode"
	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
	"github.com/meanfield/meanfield/pkg/limit/internal/transport"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/particles"
)

// problem is a model made ready for the solvers.
type problem struct {
	Options
	attempt
	model     *particles.Model
	clock     []float64
	data      data
	space     field.Space
	start     *transport.Start // nil if the start is given as rows
	scattered bool             // the nodes have equal weights, rather than those of Gauss rules
}

// detail is what a solution keeps of one run, for tracers and clouds.
type detail struct {
	path *transport.Path // at temperature 0
	mesh *transport.Mesh
	laws func(job *work.Job, keep keeper) // above it: shows the law at each time after 0
}

// solveFunc runs once, at the levels that the knobs have.
type solveFunc = func() (refine.Table, detail, error)

// validated returns a copy of the model in which what the limit does not read cannot be at fault.
func validated(m *particles.Model) (*particles.Model, error) {
	own := *m
	if own.Epsilon, own.N = 1, 1; m.Init.Rows != nil {
		own.N = len(m.Init.Rows) / m.Width()
	}
	return &own, own.Validate()
}

func newProblem(m *particles.Model, times []float64, o Options) (p *problem, err error) {
	if !(o.Tolerance > 0 && o.Effort > 0 && o.Resolution >= 0) {
		return nil, errors.New("the tolerance and the effort must be positive, and the resolution not negative")
	}
	p = &problem{Options: o, attempt: usual}
	if p.model, err = validated(m); err != nil {
		return nil, err
	}
	if p.clock, err = clockOf(m, times); err != nil {
		return nil, err
	}
	d, err := newData(p.model, m.Init.Rows == nil, o.Tolerance)
	if err != nil {
		return nil, err
	}
	if e, gaussian := d.(*expansion); gaussian && e.reduced.Head() > 2 { // only then are the target's integrals dear
		e.tolerance = max(e.tolerance, o.Resolution/10)
	}
	p.use(d)
	return p, nil
}

// use sets the data, and with them the space and the start.
func (p *problem) use(d data) {
	if p.data, p.space = d, d.space(); p.model.Init.Rows == nil {
		p.start = transport.NewStart(p.space, p.model.Init)
	}
	p.scattered = p.start == nil || p.space.Head() > transport.MaxPolarHead || len(p.start.Continuous()) > p.mostAxes()
}

// with returns the problem as an attempt sets it up, with every knob at its first level.
func (p problem) with(a attempt) *problem {
	p.attempt, p.scattered = a, p.scattered || a.sample == smallSample
	p.data = p.data.afresh(a)
	return &p
}

// reduced reports whether the problem has been cut to a few coordinates by its symmetry.
func (p *problem) reduced() bool {
	_, gaussian := p.data.(*expansion)
	return gaussian && p.start != nil && p.space.Head() <= transport.MaxPolarHead
}

// rough reports whether the drift jumps all over: a kinked unit does so at every row of a table.
func (p *problem) rough() bool {
	_, table := p.data.(*sums)
	return table && field.Kinks(p.model.Activation) != nil
}

// varying lists the columns of the space in which particles differ, now or later.
func (p *problem) varying() (columns []int) {
	d, width := p.dynamics(nil), p.space.Width()
	rows := p.model.Init.Rows
	if p.start != nil {
		rows = p.start.Scatter(64, 0)
	}
	for column := range width {
		differ := d.Trained(column)
		for i := column; i < len(rows) && !differ; i += width {
			differ = rows[i] != rows[column]
		}
		if differ {
			columns = append(columns, column)
		}
	}
	return columns
}

func (p *problem) dynamics(f field.Field) *transport.Dynamics {
	return &transport.Dynamics{Space: p.space, Field: f, Train: p.model.Train, Decay: p.model.Decay}
}

func constant(law particles.Law) bool { return law.Kind == particles.Constant || law.Scale == 0 }

// hasCusp reports whether every particle of a reduced problem keeps its bias on a kink of the unit.
func (p *problem) hasCusp() bool {
	m := p.model
	return p.reduced() && !m.Train.B && constant(m.Init.B) && m.Train.W && m.Init.W.Scale != 0 && slices.Contains(field.Kinks(m.Activation), m.Init.B.Mean)
}

// control returns the time stepping at a level. The least number of steps grows too, so that no
// two levels take the same steps.
func (p *problem) control(level int) ode.Control {
	steps := 2 * math.Pow(1.5, float64(level))
	if p.rough() {
		return ode.Control{Scheme: ode.Rough, Tolerance: 1e-3 * math.Pow(5, -float64(level)), Steps: 2 * steps}
	}
	return ode.Control{Scheme: ode.Smooth, Tolerance: 2e-4 * math.Pow(12, -float64(level)), Steps: steps}
}

// timeKnob sets the level of control.
func (p *problem) timeKnob() *refine.Knob {
	knob := &refine.Knob{Top: 9, Fall: refine.Uneven}
	if p.rough() {
		knob.Fall = refine.Random
	}
	return knob
}

// solver picks the solver, and returns its name, its knobs and a function that runs it.
func (p *problem) solver(job *work.Job) (string, []*refine.Knob, solveFunc) {
	if diffuses(p.model) {
		return p.noisySolver(job)
	}
	name, time, quadrature := "general", p.timeKnob(), p.nodes()
	if p.reduced() {
		name = "reduced"
	}
	return name, slices.Concat([]*refine.Knob{time}, p.data.knobs(), quadrature.knobs), func() (refine.Table, detail, error) {
		law, mesh := quadrature.make()
		if len(law.Weights) > 8*p.mostNodes() {
			return nil, detail{}, work.ErrSpent
		}
		job.Spent += 40 * float64(len(law.Rows))
		f, err := p.data.field(job, len(law.Weights))
		if err != nil {
			return nil, detail{}, err
		}
		run := transport.Run{Dynamics: p.dynamics(f), Control: p.control(time.Level), Clock: p.clock, Mesh: mesh}
		if p.hasCusp() {
			run.SetCusp(p.model.Init.B.Mean)
		}
		if p.rough() && !p.rounded && time.Level == 0 {
			run.MostSteps = chatterSteps
		}
		table := make(refine.Table, len(p.clock))
		path, err := run.Do(job, law, func(i int, law field.Nodes) { table[i] = summarise(job, p.space, f, law) })
		return table, detail{path: path, mesh: mesh}, err
	}
}

// chatterSteps is where particles that slide along the kinks of samples are better served by a rounded unit.
const chatterSteps = 250
