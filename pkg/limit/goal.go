package limit

import (
	"math"

	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
)

// Budgets, in the units of package work.
const (
	reducedBudget = 20e9
	generalBudget = 50e9
	tracerBudget  = 25e9
	patience      = 3.5e9
	haste         = 0.3e9 // for a caller whose Resolution is met
	firstBudget   = 25e9  // for one turn of each knob
	glance        = 2e9   // for a first run that leaves room to refine
)

// brief scales the budget of a side task by the effort, and cuts it for a caller with a Resolution.
func (p *problem) brief(budget float64) float64 {
	if p.Resolution > 0 {
		budget = min(budget, haste/3)
	}
	return budget * p.Effort
}

func (p *problem) goal(solver string) refine.Goal {
	goal := refine.Goal{Tolerance: p.Tolerance, Budget: generalBudget * p.Effort, First: firstBudget * max(p.Effort, 1), Quick: p.quick}
	_, table := p.data.(*sums)
	length := min(max(p.clock[len(p.clock)-1], 0.25), 4) // a short run is worth less work
	switch {
	case p.sample == smallSample:
		goal.First *= 2
	case solver == "langevin":
		goal.Growth = 1600 * length * p.Effort
	case table:
		goal.Growth = 3000 * length * p.Effort
	case solver != "general":
		goal.Budget = reducedBudget * p.Effort
	}
	// The last digit of the default tolerance is not worth a long wait, but one that was asked for is.
	if p.Tolerance >= DefaultTolerance && (solver != "general" || table || p.sample == smallSample) {
		goal.Enough, goal.Patience = 10*DefaultTolerance, patience*p.Effort
	}
	if p.Resolution > 0 {
		goal.Suffices, goal.Haste, goal.Budget = p.resolved, haste*p.Effort, 4*haste*p.Effort
	}
	return goal
}

// quick is how far from the finest a run may be for clouds to follow it: well within the law's spread.
func (p *problem) quick(values refine.Table) float64 {
	var variance float64 // of ‖w‖
	for _, v := range values {
		variance = max(variance, v[2]-v[1]*v[1])
	}
	return max(1e-4, p.Resolution/30) * min(1, 5*math.Sqrt(variance))
}

// resolved reports whether errors are within the Resolution. Their columns are those of summarise.
func (p *problem) resolved(values, errors refine.Table) bool {
	if p.hasWildTails() { // more work would not settle them
		return true
	}
	var worst, square float64
	for _, v := range values {
		worst, square = max(worst, v[0]), max(square, meanSquare(v))
	}
	size := math.Sqrt(square)
	for i, row := range errors {
		// Predictions that move by δ move the risk by about δ√R + δ².
		risk := math.Sqrt(values[i][0]*worst) + p.Resolution*worst
		for q, scale := range [...]float64{risk, size, square, size, size, size} {
			if row[q]+p.data.labelError()*refine.Scale(values[i][q]) > p.Resolution*scale {
				return false
			}
		}
	}
	return true
}
