package limit

import (
	"context"
	"errors"
	"math"

	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
)

// Cost is what Solve and Clouds need.
type Cost struct {
	Seconds float64 // of one core
	Bytes   float64
}

// Estimate forecasts the cost. It solves with a small part of the budget, and carries on the pace at which the error
// fell with the work.
func Estimate(m *model.Model, times []float64, o Options) (Cost, error) {
	var reports []Progress
	o.Progress = func(p Progress) { reports = append(reports, p) }
	p, err := newProblem(m, times, o)
	if err != nil {
		return Cost{}, err
	}
	job := work.NewJob(context.Background(), o.Threads)
	defer job.Close()
	s, err := p.solve(job, min(policy.PilotBudget, p.budget()), 0)
	if errors.Is(err, work.ErrSpent) {
		return Cost{p.budget(), bytesFor(policy.Record)}, nil
	} else if err != nil {
		return Cost{}, explain(err)
	}
	growth := max(min(math.Pow(s.excess, 1/pace(reports)), policy.UsualShare*p.budget()/job.Spent), 1)
	s.fine.Spent = growth * job.Spent
	return Cost{s.fine.Spent + s.cloudCost(), bytesFor(policy.NodeCopies * p.nodeNumbers(s, growth))}, nil
}

// pace is the power of the work by which the error last fell.
func pace(reports []Progress) float64 {
	errorOf := func(p Progress) float64 { return max(p.RiskError, p.MeanError) }
	last, power := reports[len(reports)-1], policy.SlowestPower
	for _, earlier := range reports {
		if !math.IsInf(errorOf(earlier), 1) && earlier.Share*policy.PaceSpan <= last.Share {
			power = math.Log(errorOf(earlier)/errorOf(last)) / math.Log(last.Share/earlier.Share)
		}
	}
	if !(power > policy.SlowestPower) {
		return policy.SlowestPower
	}
	return min(power, policy.FastestPower)
}

// nodeNumbers is how many numbers the nodes will hold, when the work has grown so much beyond the pilot's.
func (p *problem) nodeNumbers(pilot *Solution, growth float64) float64 {
	width := p.space.Width()
	most := min(policy.Nodes.Most*width, policy.NodeNumbers)
	if !p.symmetric() && !p.diffuses() {
		most = min(most, len(p.model.Init.Rows))
	}
	// Unless they alone converge slowly, the nodes get about half of the turns.
	if pilot.fine.Scattered == 0 || pilot.Sampled || !p.summed() && !p.diffuses() {
		growth = math.Sqrt(growth)
	}
	return min(growth*float64(max(pilot.fine.nodeCount(), pilot.fine.Scattered)*width), float64(most))
}

// bytesFor is the memory for so many numbers, with the room that the garbage collector leaves itself.
func bytesFor(numbers float64) float64 {
	const numberBytes, collector = 8, 1.5
	return numberBytes * collector * (numbers + policy.CloudPoints)
}
