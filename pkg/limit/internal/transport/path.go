package transport

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/ode"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// The most numbers that a Path holds. Only a run on a mesh cannot do without them.
const maxRecord, maxMeshRecord = 8 << 20, 24 << 20

// Path is the record of a run: its steps and the residual at every stage. Given the residuals each
// point moves alone, so any point can be replayed exactly as a node of no weight would have moved.
type Path struct {
	*Dynamics
	// RowCost is the work of replaying one more row.
	RowCost float64

	legs []leg
	size int
	// If the record grew too large, the legs have no residuals, and a replay moves these nodes again.
	nodes field.Nodes
}

type leg struct {
	ode.Step
	opening field.Residual // at the step's start, if that differs from the last step's end
	stages  []field.Residual
	reach   float64
}

// Observer is shown the nodes at the i-th time of a clock, and may keep their rows.
type Observer func(i int, law field.Nodes)

// Run is one integration of the limit.
type Run struct {
	*Dynamics
	Control ode.Control
	Clock   []float64 // the times u to observe, which must not decrease
	Mesh    *Mesh     // if set, it made the nodes and refines them on the way
	// MostSteps, if set, is the number of steps after which the run gives up with work.ErrSpent.
	MostSteps int
}

// Do carries the law to the end of the clock.
func (r Run) Do(job *work.Job, law field.Nodes, observe Observer) (*Path, error) {
	path, system := &Path{Dynamics: r.Dynamics}, NewSystem(job, r.Dynamics, law)
	driver := &ode.Driver{Control: r.Control, System: system, End: r.Clock[len(r.Clock)-1]}
	driver.Reset(system.Slope, slices.Clone(law.Rows))
	r.refine(driver, system, path)
	seen := 0
	for ; seen < len(r.Clock) && r.Clock[seen] == 0; seen++ {
		observe(seen, field.Nodes{Rows: slices.Clone(driver.Y), Weights: system.Weights})
	}
	for seen < len(r.Clock) {
		var next leg
		if n := len(system.Residuals); n > 0 {
			next.opening = system.Residuals[n-1]
		}
		before := job.Spent
		step, err := driver.Advance()
		if err != nil {
			return nil, err
		}
		path.RowCost += (job.Spent - before) / float64(2*len(system.Weights))
		for ; seen < len(r.Clock) && r.Clock[seen] <= step.To; seen++ {
			observe(seen, field.Nodes{Rows: r.Clamp(driver.At(r.Clock[seen])), Weights: system.Weights})
		}
		driver.Accept()
		job.Pass(step.To)
		_, scale := system.scales(driver.Y)
		next.Step, next.reach = step, scale*math.Sqrt(r.Control.Tolerance)
		next.stages = slices.Clone(system.Residuals[len(system.Residuals)-step.Evaluations():])
		system.Residuals = nil
		if path.add(next); r.Mesh == nil && path.size > maxRecord {
			path.forget(law)
		} else if path.size > maxMeshRecord || len(path.legs) == r.MostSteps {
			return nil, work.ErrSpent
		}
		if r.settle(job, next.stages[len(next.stages)-1], driver.Y, next.reach) {
			driver.Reset(system.Slope, driver.Y)
		}
		if seen < len(r.Clock) {
			r.refine(driver, system, path)
		}
	}
	return path, job.Err()
}

func (p *Path) add(next leg) {
	if p.nodes.Rows != nil {
		next.opening, next.stages = nil, nil
	} else {
		p.size += (len(next.stages) + 1) * len(next.stages[0])
	}
	p.legs = append(p.legs, next)
}

func (p *Path) forget(start field.Nodes) {
	p.nodes, p.size = start, 0
	for i := range p.legs {
		p.legs[i].opening, p.legs[i].stages = nil, nil
	}
}

// refine splits cells until the mesh resolves the nodes, bringing new ones up from time 0.
func (r Run) refine(driver *ode.Driver, system *System, path *Path) {
	for r.Mesh != nil && system.Err() == nil {
		_, scale := system.scales(driver.Y)
		// Look ahead by the time in which the nodes move a fair part of their size, or to the end.
		horizon := min(0.3/system.Size(driver.Y, driver.Velocity()), (driver.End-driver.U)/4)
		ahead := floats.AddScaledTo(make([]float64, len(driver.Y)), driver.Y, horizon, driver.Velocity())
		system.Spent += 8 * float64(len(ahead))
		kept, added := r.Mesh.split(field.Nodes{Rows: driver.Y, Weights: system.Weights}, r.Clamp(ahead), scale)
		if added.Rows == nil {
			return
		}
		system.Weights = append(kept.Weights, added.Weights...)
		driver.Reset(system.Slope, append(kept.Rows, path.Replay(system.Job, added.Rows, nil, nil)...))
	}
}

// Replay carries rows, which it overwrites, from time 0 to the path's end, and returns them there.
// On the way it shows them at each time of the clock. Check the job's Err afterwards.
func (p *Path) Replay(job *work.Job, rows, clock []float64, observe func(i int, rows []float64)) []float64 {
	seen := 0
	for ; seen < len(clock) && clock[seen] == 0; seen++ {
		observe(seen, slices.Clone(rows))
	}
	var pending []field.Residual
	var last field.Residual
	own := len(rows)
	slope := func(rows, out []float64) {
		if p.nodes.Rows != nil {
			last = p.Field.Residual(job, field.Nodes{Rows: rows[own:], Weights: p.nodes.Weights})
		} else {
			last, pending = pending[0], pending[1:]
		}
		p.Velocity(job, last, rows, out)
	}
	stepper, stale := ode.Stepper{Y: append(slices.Clip(rows), p.nodes.Rows...)}, true
	for _, next := range p.legs {
		if job.Err() != nil {
			break
		}
		if next.opening != nil {
			last, stale = next.opening, true
		}
		if stale {
			pending = []field.Residual{last}
			stepper.Reset(slope, stepper.Y)
		}
		pending = next.stages
		stepper.Try(slope, next.Step)
		for ; seen < len(clock) && clock[seen] <= next.To; seen++ {
			observe(seen, p.Clamp(stepper.At(clock[seen])[:own]))
		}
		stepper.Accept()
		stale = p.settle(job, last, stepper.Y, next.reach)
	}
	return stepper.Y[:own]
}
