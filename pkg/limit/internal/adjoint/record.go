package adjoint

import (
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/numeric"
	"github.com/meanfield/meanfield/pkg/limit/internal/diffuse"
	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/flow"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// Record holds the nodes at every time of a flow. A flow cannot be run backwards to find them, since it contracts.
type Record struct {
	dynamics *flow.Dynamics
	start    field.Nodes
	segments []segment
	numbers  int           // that it holds
	descent  *flow.Descent // if set, the segments are its steps
}

// segment is a part of the flow that no noise interrupts.
type segment struct {
	from, to float64
	steps    []step
	weights  []float64
	// If there is noise before and after the segment, these go back through it.
	before, after pullback
	end           field.Nodes // after that
}

// step holds the rows at evenly spaced times of a step of the flow, through which a cubic is laid.
type step struct {
	from, to float64
	rows     [stepPoints][]float64
}

const stepPoints = 4

func (s step) times() []float64 { return floats.Span(make([]float64, stepPoints), s.from, s.to) }

var cubic = numeric.NewLagrange(step{to: 1}.times()...)

// Replay records the nodes of a run at temperature 0.
func Replay(job *work.Job, d *flow.Dynamics, path *flow.Path) (*Record, error) {
	r := &Record{dynamics: d, start: path.Start}
	if len(path.Legs) == 0 {
		return r, nil
	}
	s, times := segment{to: path.Legs[len(path.Legs)-1].Step.To, weights: path.Start.Weights}, []float64{}
	for _, leg := range path.Legs {
		own := step{from: leg.Step.From, to: leg.Step.To}
		s.steps, times = append(s.steps, own), append(times, own.times()...)
	}
	r.numbers = len(times) * len(path.Start.Rows)
	if r.numbers > policy.NeededRecord {
		return nil, work.ErrSpent
	}
	path.Follow(job, slices.Clone(path.Start.Rows), times, func(i int, rows []float64) {
		s.steps[i/stepPoints].rows[i%stepPoints], s.end = rows, field.Nodes{Rows: rows, Weights: s.weights}
	})
	r.segments = []segment{s}
	return r, job.Err()
}

// NoisyFlow moves a law with temperature and records it, in steps with the given ends. The run's Diffuser must be a
// Grid of one axis, or a Langevin that is not matched.
func NoisyFlow(job *work.Job, run diffuse.Run, law field.Nodes, ends []float64) (*Record, error) {
	r, noise := &Record{dynamics: run.Dynamics, start: law}, &noise{Dynamics: run.Dynamics, Diffuser: run.Diffuser}
	run.Diffuser = noise
	move := func(law field.Nodes, from, to float64) ([]float64, error) {
		rule := flow.NewAdaptive(job, run.Dynamics, run.Control, law, from, to)
		rule.H = to - from
		return r.add(rule, law.Weights)
	}
	from := 0.0
	for _, to := range ends {
		next, err := run.Step(job, move, law, from, to)
		if err != nil {
			return nil, err
		}
		s := &r.segments[len(r.segments)-1]
		s.before, s.after, s.end = noise.pullbacks[0], noise.pullbacks[1], next
		law, from, noise.pullbacks = next, to, nil
	}
	return r, nil
}

// add takes all steps of a rule as one segment, and returns the rows at its end.
func (r *Record) add(rule *flow.Adaptive, weights []float64) ([]float64, error) {
	s := segment{from: rule.Time(), to: rule.End, weights: weights}
	for rule.Time() < s.to {
		own := step{from: rule.Time()}
		if err := rule.Step(s.to); err != nil {
			return nil, err
		}
		own.to = rule.Time()
		for k, u := range own.times() {
			own.rows[k] = rule.At(u).Rows
			r.numbers += 2 * len(own.rows[k]) // the noise keeps about as many
		}
		if r.numbers > policy.NeededRecord {
			return nil, work.ErrSpent
		}
		s.steps = append(s.steps, own)
	}
	r.segments = append(r.segments, s)
	return rule.Finish()
}

// Size is about how many numbers the record holds.
func (r *Record) Size() int { return r.numbers }

// At returns the law at a time. With noise, that must be the end of a step. Do not change its rows.
func (r *Record) At(u float64) field.Nodes {
	if u == 0 {
		return r.start
	}
	s := &r.segments[r.segmentAt(u)]
	if u == s.to {
		return s.end
	}
	return r.within(s, u)
}

// segmentAt is the index of the first segment that reaches the time u.
func (r *Record) segmentAt(u float64) int {
	return sort.Search(len(r.segments)-1, func(i int) bool { return r.segments[i].to >= u })
}

func (r *Record) within(s *segment, u float64) field.Nodes {
	own := &s.steps[sort.Search(len(s.steps)-1, func(i int) bool { return s.steps[i].to >= u })]
	var weights [stepPoints]float64
	cubic.Weights(weights[:], (u-own.from)/(own.to-own.from))
	rows := make([]float64, len(own.rows[0]))
	for k, weight := range weights {
		floats.AddScaled(rows, weight, own.rows[k])
	}
	return field.Nodes{Rows: r.dynamics.Constrain(rows), Weights: s.weights}
}
