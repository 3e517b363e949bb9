package limit

import (
	"errors"
	"math"
	"slices"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// This file solves a hypercube of which the target leaves many coordinates unread.
//
// Flipping the signs of those changes nothing, so the residual depends only on the others. Rotating them does change
// the law, but often so little that they can be treated as a block, whose nodes cost a hundredth as much. Over a long
// time it can matter greatly, since the weights may turn towards the cube's axes. No refinement of a block shows that.

// corners takes expectations for nodes that keep all coordinates, over all signs of the unread ones.
type corners struct {
	*sums // over the corners of the coordinates that are read
	whole field.Space
	grid  *refine.Parameter // the size of the grid for the unread coordinates' part of ⟨w,x⟩
}

func (c corners) space() field.Space {
	c.whole.Grid = c.grid.Value()
	return c.whole
}

func (c corners) parameters() []*refine.Parameter { return []*refine.Parameter{c.rows, c.grid} }

func (c corners) specs(job *work.Job, n int) ([]field.Spec, error) {
	specs, err := c.sums.specs(job, n)
	for i, spec := range specs {
		specs[i] = field.SumsSpec{Space: c.space(), Table: spec.Describe().Table, Precise: c.precise}
	}
	return specs, err
}

// onCorners returns the same problem with nodes that keep all coordinates. If rotated, their unit is still averaged as
// over a block.
func (p *problem) onCorners(rotated bool) (*problem, error) {
	read, err := newSums(&p.setting, nil, p.needs())
	if err != nil {
		return nil, err
	}
	read.cosines = nil // the grid takes their place
	whole := field.Whole(p.space.Dim)
	whole.Unread, whole.Rotated = p.space.Blocks[0], rotated
	other := p.with(corners{read, whole, refine.Sequence(policy.SignPoints, refine.Geometric, nil)})
	other.observables = p.observables
	other.tests, err = other.newTestPoints()
	return other, err
}

// approximate reports whether the problem's space rests on a symmetry that the data do not quite have.
func (p *problem) approximate() bool {
	return p.space.Blocks != nil && p.model.Data.Symmetry().Approximate
}

// solveChecked is solve within the whole budget. If the space is approximate, the errors include what that changes.
// Where this is most of them, the work that is left goes to the corners, and the smaller error wins.
func (p *problem) solveChecked(job *work.Job) (*Solution, error) {
	if !p.approximate() {
		return p.solve(job, p.budget(), p.overdraft())
	}
	check, err := p.checkBlock(job)
	if err != nil && !errors.Is(err, work.ErrSpent) {
		return nil, err
	}
	p.check = &check
	overdraft := p.overdraft() - max(job.Spent-policy.CheckShare*p.budget(), 0)
	s, err := p.solve(job, (1-policy.CheckShare)*p.budget(), max(overdraft, policy.LeastOverdraft))
	left := p.budget() - job.Spent
	if err != nil || s.Converged || check.size() < s.largestError()/2 || left <= 0 {
		return s, err
	}
	exact, err := p.onCorners(false)
	if err != nil {
		return nil, err
	}
	// The nodes that end on different axes make the error of a small sample large, so those sizes are skipped.
	exact.firstNodes = check.Detail.Nodes.Size / policy.CornerStart
	other, err := exact.solve(job, left, 0)
	switch {
	case errors.Is(err, work.ErrSpent):
		return s, job.Err()
	case err != nil || other.largestError() < s.largestError():
		return other, err
	}
	return s, nil
}

// largestError is that of the risk and the standard means, over all times and in the units of the tolerance.
func (s *Solution) largestError() (largest float64) {
	for _, point := range s.Points {
		for _, name := range controlled() {
			largest = max(largest, point.Values[name].Error/refine.Scale(point.Values[name].Value))
		}
	}
	return largest
}

// blockCheck holds, as its values, how much each result changes when the corners take the place of the block.
type blockCheck struct{ refine.Result[run] }

// checkBlock moves the same nodes, with the same noise, once under the block and once under the corners. Their
// sampling errors mostly cancel in the difference, so a few nodes do. The other discretisations follow their number.
func (p *problem) checkBlock(job *work.Job) (blockCheck, error) {
	block, err := p.onCorners(true)
	exact, otherErr := p.onCorners(false)
	if err := errors.Join(err, otherErr); err != nil {
		return blockCheck{}, err
	}
	levels := policy.CheckNodes
	levels.Most = min(levels.Most, policy.NodeNumbers/exact.space.Width())
	count := refine.Sample(levels, 0, math.Inf(1))
	goal := newGoal(policy.CheckAim*p.Tolerance, policy.CheckShare*p.budget(), p.overdraft())
	goal.Square = "" // a difference of risks is none
	result, err := refine.Run(job, []*refine.Parameter{count}, goal, func() (refine.Table, run, error) {
		level := count.Level / policy.CheckDoublings
		for _, k := range slices.Concat(block.data.parameters(), exact.data.parameters()) {
			k.Level = min(level, k.MaxLevel)
		}
		once := func(p *problem, ends []float64) (refine.Table, run, error) {
			if p.diffuses() {
				return p.stochasticRun(job, count.Value(), level, ends)
			}
			return p.flow(job, p.weighted(count.Value()), nil, level)
		}
		before, r, err := once(block, nil)
		if err != nil {
			return nil, r, err
		}
		after, _, err := once(exact, r.Passes[0].Ends)
		return after.Map(func(name string, i int) float64 { return after[name][i] - before[name][i] }), r, err
	})
	return blockCheck{result}, err
}

// measured reports whether the work lasted for an estimate.
func (c *blockCheck) measured() bool { return c.Stop.Reason != refine.Unchecked }

// size is the largest change in the risk and the standard means. It is 0 if there is no estimate.
func (c *blockCheck) size() float64 {
	if c == nil || !c.measured() {
		return 0
	}
	sizes := c.Values.Map(func(name string, i int) float64 { return math.Abs(c.Values[name][i]) })
	return largestError(c.Values, sizes)
}

// widen adds the error of the block to those of a result, and notes if it is the main one.
func (c *blockCheck) widen(p *problem, goal refine.Goal, result refine.Result[run], b *blame) {
	if c == nil {
		return
	}
	unknown := goal.Unknown(result.Values)
	for name, errs := range result.Errors {
		for i, own := range errs {
			if !c.measured() {
				errs[i] = max(own, unknown[name][i])
				continue
			}
			change := math.Abs(c.Values[name][i])
			if slices.Contains(goal.Pooled, name) { // their margin is taken off again
				change *= policy.RandomMargin
			}
			errs[i] = change + math.Hypot(own, c.Errors[name][i])
		}
	}
	// More effort makes the check sharper, and lets the corners serve.
	b.after(ByBudget, result.Values, result.Errors)
	if !c.measured() {
		b.Bottleneck = Bottleneck{Cause: ByNoCheck, Effort: effortStep * p.Effort * p.overdraft() / p.budget()}
	} else if b.Cause == ByBudget && b.Effort == 0 || b.Cause == ByTolerance && b.largest > p.Tolerance {
		b.Bottleneck = Bottleneck{ByBudget, OfData, effortStep * p.Effort}
	}
}
