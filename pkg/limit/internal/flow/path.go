package flow

import (
	"cmp"
	"math"
	"slices"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/ode"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// Path is the record of a run: its steps, and the residual at every stage of each. Particles interact only through the
// residual, so any point can be replayed later exactly as a node of no weight would have moved. A replay can start at
// any step, so a pass backwards in time can recover the nodes step by step.
//
// The names of the exported fields are stored in saved solutions.
type Path struct {
	Legs  []Entry     // one for each step
	Start field.Nodes // the run's own nodes at time 0
	// Forgetful says that the residuals took too much memory and were dropped. A replay then computes them again, by
	// moving the run's own nodes beside the points.
	Forgetful bool
	// RowCost is the work of replaying one more row.
	RowCost float64

	equation Equation
	descent  *Descent    // if set, the legs are its explicit steps
	room     int         // if set, residuals of more numbers than this are dropped
	size     int         // of the residuals, in numbers
	onAdd    func(Entry) // if set, it sees each step before its residuals can be dropped
}

// Entry is the record of one step.
type Entry struct {
	Step    ode.Step
	Opening field.Residual // at the step's start, if that differs from the one at the end of the step before
	Stages  []field.Residual
	Reach   float64 // the distance from which a cusp catches a row at the step's end
}

// NewPath returns an empty record, which keeps all its residuals.
func NewPath(e Equation, start field.Nodes) *Path { return &Path{Start: start, equation: e} }

// Attach gives a path that was loaded its equation again.
func (p *Path) Attach(e Equation) { p.equation = e }

// Descent returns the one whose steps the path records, or nil if it records a flow.
func (p *Path) Descent() *Descent { return p.descent }

// add records a step, and the work of replaying one row through it.
func (p *Path) add(entry Entry, rowCost float64) error {
	if p.onAdd != nil {
		p.onAdd(entry)
	}
	p.size += (len(entry.Stages) + 1) * len(entry.Stages[0])
	p.Legs, p.RowCost = append(p.Legs, entry), p.RowCost+rowCost
	switch {
	case p.Forgetful:
		p.dropResiduals(len(p.Legs) - 1)
	case p.room > 0 && p.size > p.room:
		p.dropResiduals(0)
	case p.size > policy.NeededRecord:
		return work.ErrSpent
	}
	return nil
}

func (p *Path) dropResiduals(fromStep int) {
	p.Forgetful = true
	for i := fromStep; i < len(p.Legs); i++ {
		p.Legs[i].Opening, p.Legs[i].Stages = nil, nil
	}
}

// Follow replays any rows from time 0, and shows them at each of the times. It overwrites the rows. Check the job's
// Err afterwards.
func (p *Path) Follow(job *work.Job, rows, times []float64, observe func(i int, rows []float64)) {
	own := len(rows)
	if p.Forgetful {
		rows = slices.Concat(rows, p.Start.Rows)
	}
	// A replay fails only if its job does.
	_ = Integrate(job, p.newReplay(job, rows, 0), times, func(i int, law field.Nodes) {
		observe(i, law.Rows[:own:own])
	})
}

// Replay moves rows, which it overwrites, from the start of a step to any later time, and returns them there. If the
// path has dropped its residuals, the rows must end with the run's own nodes. Check the job's Err afterwards.
func (p *Path) Replay(job *work.Job, rows []float64, from, to float64) []float64 {
	r := p.newReplay(job, rows, from)
	if advance(job, r, to) == nil && r.Time() > to {
		return r.At(to).Rows
	}
	r.accept()
	return r.Y
}

// Interpolant holds the slopes of one replayed step, from which any time in it costs no further drift. It is safe for
// concurrent use.
type Interpolant struct{ step replay }

// Interpolate replays rows, which it keeps, through the step that starts at a time. The rows are as for Replay. Check
// the job's Err afterwards.
func (p *Path) Interpolate(job *work.Job, rows []float64, from float64) *Interpolant {
	r := p.newReplay(job, rows, from)
	_ = r.Step(0) // a replay's step never fails
	return &Interpolant{*r}
}

// At returns what Replay would, for a time after the step's start and up to its end.
func (in *Interpolant) At(job *work.Job, u float64) []float64 {
	r := in.step
	r.Job = job
	if r.open == nil || u < r.time {
		return r.At(u).Rows
	}
	r.Next = slices.Clone(r.Next)
	r.accept()
	return r.Y
}

// replay is the Rule that takes recorded steps under recorded residuals. Its particles have no weights.
type replay struct {
	ode.Stepper
	path *Path
	time float64
	todo []Entry
	open *Entry // as in Adaptive

	pending []field.Residual // for the slopes that the open step has yet to compute
	last    field.Residual   // of the latest slope
	stale   bool             // the slope at Y must be computed again
}

func (p *Path) newReplay(job *work.Job, rows []float64, from float64) *replay {
	byStart := func(e Entry, u float64) int { return cmp.Compare(e.Step.From, u) }
	first, _ := slices.BinarySearchFunc(p.Legs, from, byStart)
	r := &replay{path: p, time: from, todo: p.Legs[first:], stale: true}
	r.Stepper = ode.Stepper{Job: job, Slope: r.slope, Y: rows}
	if first > 0 {
		r.last = last(p.Legs[first-1].Stages)
	}
	return r
}

func (r *replay) slope(u float64, rows, out []float64) {
	d := r.path.equation.At(u)
	d.Velocity(r.Job, r.next(d, rows), rows, out)
}

// next returns the next residual of the record, or else computes it from the run's own nodes, which end the rows.
func (r *replay) next(d *Dynamics, rows []float64) field.Residual {
	if start := r.path.Start; r.path.Forgetful {
		r.last = d.Residual(r.Job, field.Nodes{Rows: rows[len(rows)-len(start.Rows):], Weights: start.Weights})
	} else {
		r.last, r.pending = r.pending[0], r.pending[1:]
	}
	return r.last
}

// descend takes an explicit step. It has no inside, so it is not left open.
func (r *replay) descend(leg Entry) {
	if r.Next == nil {
		r.Next = make([]float64, len(r.Y))
	}
	d := r.path.equation.At(leg.Step.From)
	r.pending, r.todo, r.time = leg.Stages, r.todo[1:], leg.Step.To
	r.path.descent.move(r.Job, d, r.next(d, r.Y), leg.Step, r.Y, r.Next)
}

// Time implements Rule.
func (r *replay) Time() float64 { return r.time }

// Step implements Rule. A time may lie past the record by rounding, so there the rows stay where they are.
func (r *replay) Step(float64) error {
	r.accept()
	if len(r.todo) == 0 {
		r.time = math.Inf(1)
		return nil
	}
	if r.path.descent != nil {
		r.descend(r.todo[0])
		return nil
	}
	r.open, r.todo = &r.todo[0], r.todo[1:]
	if r.open.Opening != nil {
		r.last, r.stale = r.open.Opening, true
	}
	if r.stale {
		r.pending = []field.Residual{r.last}
		r.Reset(r.open.Step.From, r.Y)
	}
	r.pending, r.time = r.open.Stages, r.open.Step.To
	r.Try(r.open.Step)
	return nil
}

func (r *replay) accept() {
	if r.open == nil {
		return
	}
	r.Accept()
	r.stale = r.path.equation.At(r.time).settle(r.Job, r.last, r.Y, r.open.Reach)
	r.open = nil
}

// At implements Rule.
func (r *replay) At(u float64) field.Nodes {
	if r.open == nil {
		return field.Nodes{Rows: slices.Clone(r.Y)}
	}
	return field.Nodes{Rows: r.path.equation.At(u).Constrain(r.Stepper.At(u))}
}
