package diffuse

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/flow"
	"github.com/meanfield/meanfield/pkg/limit/internal/ode"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// How Plan chooses steps. Finer runs halve them, so these need only be of the right size. Every bound on a step must
// tighten with the fineness, or refining would leave its error unseen.
const (
	maxChange  = 0.4 // the relative change of the velocity in one step
	leastSteps = 16
	growth     = 0.5     // of a step over the one before
	firstShare = 1. / 64 // of the longest step, since a narrow start spreads fast
	firstMoves = 10      // times the time in which the flow would move the law by its own size
	// shortest is a share of the time so far. It is needed because a drift that jumps changes within any step.
	shortest = 1e-3
	// sameTime is the relative distance within which a break counts as lying on the end of a step.
	sameTime = 1e-10
)

// Plan is Do with steps that it chooses on the way, and it also returns their ends. They meet the Tolerance if there is
// one. Otherwise they bound the change of the velocity, and a greater fineness shortens them in proportion.
func (r Run) Plan(
	job *work.Job, law field.Nodes, fineness float64, observe flow.Observer,
) (path *flow.Path, ends []float64, err error) {
	p := &planner{run: r, job: job, fineness: fineness, path: flow.NewPath(r.Dynamics, law), law: law}
	p.longest = r.Clock[len(r.Clock)-1] / leastSteps / fineness
	p.first = min(firstShare*p.longest, firstMoves*r.moveTime(job, law))
	p.length = p.first
	err = flow.Integrate(job, p, r.Clock, observe)
	return p.path, p.ends, err
}

// moveTime is the time in which the flow would move a law by its own size.
func (r Run) moveTime(job *work.Job, law field.Nodes) float64 {
	velocity := make([]float64, len(law.Rows))
	r.Velocity(job, r.Residual(job, law), law.Rows, velocity)
	if time := 1 / flow.NewNorm(job, r.Space, law).Size(law.Rows, velocity); time > 0 {
		return time
	}
	return math.Inf(1)
}

// planner is the Rule that chooses its own steps of the splitting.
type planner struct {
	run            Run
	job            *work.Job
	fineness       float64
	first, longest float64 // lengths of steps

	path   *flow.Path
	ends   []float64
	law    field.Nodes
	time   float64
	length float64 // of the next step
	rate   float64 // at which the velocity changed in the step just tried, relative to its size
}

// Time implements Rule.
func (p *planner) Time() float64 { return p.time }

// At implements Rule.
func (p *planner) At(float64) field.Nodes { return p.law.Clone() }

// Step implements Rule. If the step turns out far too long, it is undone and the Time stays.
func (p *planner) Step(wanted float64) error {
	if next, _ := slices.BinarySearch(p.run.Breaks, p.time*(1+sameTime)); next < len(p.run.Breaks) {
		if at := p.run.Breaks[next]; at > 0 && at*(1+sameTime) < wanted {
			wanted = at
		}
	}
	from, to := p.time, wanted
	if parts := math.Ceil((wanted - from) / p.length); parts > 1 {
		to = from + (wanted-from)/parts
	}
	if !(to > from) {
		return ode.ErrBlowUp
	}
	before := *p.path
	next, err := p.run.Step(p.job, p.move, p.law.Clone(), from, to)
	if err != nil {
		return err
	}
	ideal := max(p.ideal(next, from, to), shortest*(from+p.first))
	p.length = min((1+growth/p.fineness)*p.length, p.longest, ideal)
	if to-from > 2*p.length {
		p.length, *p.path = min(p.length, (to-from)/4), before
		return nil
	}
	p.law, p.time, p.ends = next, to, append(p.ends, to)
	return nil
}

// move is a Mover that also measures the rate.
func (p *planner) move(law field.Nodes, from, to float64) ([]float64, error) {
	rule := p.run.flow(p.job, p.path, law, from, to)
	opening := slices.Clone(rule.Velocity())
	rows, err := rule.Finish()
	if err != nil {
		return nil, err
	}
	speed := (rule.Size(rows, opening) + rule.Size(rows, rule.Velocity())) / 2
	floats.Sub(opening, rule.Velocity())
	p.rate = 0
	if speed > 0 {
		p.rate = rule.Size(rows, opening) / speed / (to - from)
	}
	return rows, nil
}

// ideal is the length that the step just tried should have had.
//
// Where the velocity changes at the rate k and the noise adds the variance q in unit time, a step h leaves the variance
// wrong by about q·k·h²/6. So under a Tolerance, weak noise allows long steps.
func (p *planner) ideal(law field.Nodes, from, to float64) float64 {
	r := p.run
	if r.Tolerance == 0 {
		return maxChange / p.fineness / p.rate
	}
	early, late := r.Heat(from, to)
	q := flow.NewNorm(p.job, r.Space, law).Variance(law.Rows, r.deviations(early+late)) / (to - from)
	return math.Sqrt(6 * r.Tolerance / (q * p.rate))
}

// Halve returns the ends of steps that are halved so many times.
func Halve(ends []float64, times int) []float64 {
	for range times {
		u, halves := 0.0, make([]float64, 0, 2*len(ends))
		for _, end := range ends {
			halves, u = append(halves, (u+end)/2, end), end
		}
		ends = halves
	}
	return ends
}
