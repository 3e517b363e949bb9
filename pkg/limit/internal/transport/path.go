package transport

import (
	"cmp"
	"slices"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/ode"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// Path is the record of a run: its steps and the residual at every stage. Given the residuals each
// point moves alone, so any point can be replayed exactly as a node of no weight would have moved.
type Path struct {
	Legs  []Leg
	Start field.Nodes // the run's own nodes at time 0
	// Forgetful says that the record grew too large. The legs then have no residuals, and a replay finds them again.
	Forgetful bool
	// RowCost is the work of replaying one more row.
	RowCost float64

	dynamics  *Dynamics
	mayForget bool
	size      int
}

// Leg is one step.
type Leg struct {
	Step    ode.Step
	Opening field.Residual // at the step's start, if that differs from the last step's end
	Stages  []field.Residual
	Reach   float64 // the distance from which a cusp catches a row
}

// NewPath returns an empty path. It may forget if its nodes stay the same, and nothing but the flow moves them.
func NewPath(d *Dynamics, start field.Nodes, mayForget bool) *Path {
	return &Path{Start: start, dynamics: d, mayForget: mayForget}
}

// Attach gives a path that was saved its dynamics again.
func (p *Path) Attach(d *Dynamics) { p.dynamics = d }

func (l *Leg) forget() { l.Opening, l.Stages = nil, nil }

func (p *Path) forget() {
	p.Forgetful = true
	for i := range p.Legs {
		p.Legs[i].forget()
	}
}

// Follow is Replay from time 0, for any rows.
func (p *Path) Follow(job *work.Job, rows, clock []float64, observe func(i int, rows []float64)) {
	own := len(rows)
	if p.Forgetful {
		rows = slices.Concat(rows, p.Start.Rows)
	}
	p.Replay(job, rows, 0, clock, func(i int, rows []float64) { observe(i, rows[:own:own]) })
}

// Replay carries rows, which it overwrites, from the start of a leg to the clock's last time, and returns them there.
// On the way it shows them at each time to an observer, if there is one. If the path is Forgetful, the rows must end
// with its own nodes. Check the job's Err afterwards.
func (p *Path) Replay(
	job *work.Job, rows []float64, from float64, clock []float64, observe func(int, []float64),
) []float64 {
	seen, end := 0, clock[len(clock)-1]
	for ; observe != nil && seen < len(clock) && clock[seen] <= from; seen++ {
		observe(seen, slices.Clone(rows))
	}
	first, _ := slices.BinarySearchFunc(p.Legs, from, func(l Leg, u float64) int { return cmp.Compare(l.Step.From, u) })
	r := replay{Path: p, job: job, Stepper: ode.Stepper{Job: job, Y: rows}, stale: true}
	if first > 0 && !p.Forgetful {
		stages := p.Legs[first-1].Stages
		r.last = stages[len(stages)-1]
	}
	for _, leg := range p.Legs[first:] {
		if leg.Step.From >= end || job.Err() != nil {
			break
		}
		r.try(leg)
		for ; observe != nil && seen < len(clock) && clock[seen] <= leg.Step.To; seen++ {
			observe(seen, p.dynamics.Constrain(r.At(clock[seen])))
		}
		if leg.Step.To > end {
			return p.dynamics.Constrain(r.At(end))
		}
		r.Accept()
		r.stale = p.dynamics.settle(job, r.last, r.Y, leg.Reach)
	}
	return r.Y
}

// replay takes recorded steps.
type replay struct {
	*Path
	ode.Stepper
	job     *work.Job
	pending []field.Residual
	last    field.Residual
	stale   bool // the slope at Y must be computed again
}

func (r *replay) try(leg Leg) {
	if leg.Opening != nil {
		r.last, r.stale = leg.Opening, true
	}
	if r.stale {
		r.pending = []field.Residual{r.last}
		r.Reset(r.slope, r.Y)
	}
	r.pending = leg.Stages
	r.Try(r.slope, leg.Step)
}

func (r *replay) slope(rows, out []float64) {
	if r.Forgetful {
		own := field.Nodes{Rows: rows[len(rows)-len(r.Start.Rows):], Weights: r.Start.Weights}
		r.last = r.dynamics.Residual(r.job, own)
	} else {
		r.last, r.pending = r.pending[0], r.pending[1:]
	}
	r.dynamics.Velocity(r.job, r.last, rows, out)
}
