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

// Estimate forecasts the cost by solving with a small part of the budget. It counts on errors that fall as 1/work.
func Estimate(m *model.Model, times []float64, o Options) (Cost, error) {
	o.Progress = nil
	p, err := newProblem(m, times, o)
	if err != nil {
		return Cost{}, err
	}
	job := work.NewJob(context.Background(), o.Threads)
	defer job.Close()
	// A solver stops before the run that would overspend, so on average it leaves a part of the budget.
	const usualShare = 0.75
	cost := Cost{Seconds: usualShare * p.budget()}
	s, err := p.solve(job, min(p.sideBudget(), policy.SideShare*policy.Budget))
	if errors.Is(err, work.ErrSpent) {
		cost.Bytes = bytesFor(policy.Record)
		return cost, nil
	} else if err != nil {
		return Cost{}, explain(err)
	}
	excess := 1.0
	for _, point := range s.Points {
		excess = max(excess, max(point.RiskError, point.MeanError)/p.Tolerance)
	}
	growth := min(excess, cost.Seconds/job.Spent)
	nodes := float64(max(s.fine.nodeCount(), s.fine.Scattered) * p.space.Width())
	most := float64(min(policy.Nodes.Most*p.space.Width(), policy.NodeNumbers))
	if s.fine.Scattered > 0 && !s.Sampled && p.symmetric() {
		growth = min(growth, max(1, policy.LeastGrowth*most/nodes))
	}
	cost.Seconds = growth*job.Spent + float64(s.cloudSize(policy.MostCloud, s.quick.Path.RowCost))*s.quick.Path.RowCost
	// Where there are other knobs, the nodes get about half of the turns.
	if s.fine.Scattered == 0 || len(p.data.knobs()) > 1 || s.Sampled {
		growth = math.Sqrt(growth)
	}
	if !p.symmetric() && !p.diffuses() {
		most = min(most, float64(len(m.Init.Rows)))
	}
	cost.Bytes = bytesFor(policy.NodeCopies * min(growth*nodes, most))
	return cost, nil
}

// bytesFor is the memory for so many numbers, with the room that the garbage collector leaves itself.
func bytesFor(numbers float64) float64 {
	const numberBytes, collector = 8, 1.5
	return numberBytes * collector * (numbers + policy.CloudPoints)
}
