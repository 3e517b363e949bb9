package limit

import (
	"math"

	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
)

// Bottleneck says what keeps the largest error of the risk and the standard means from being smaller, and so which
// setting lessens it, if any does. It is the zero value in a solution that a release before format 3 saved.
type Bottleneck struct {
	Cause Cause `json:"cause"`
	// Parameter is the discretisation that causes the largest error, if the cause concerns one.
	Parameter Parameter `json:"parameter,omitempty"`
	// Effort, if more of it helps, is an effort at which the solver gets further.
	Effort float64 `json:"effort,omitempty"`
}

// Cause is a kind of [Bottleneck]. Its values are stored in result folders.
type Cause string

// A lower tolerance helps with the first cause, more effort with the next two, and neither with the others.
const (
	ByTolerance Cause = "tolerance" // it was met, with work to spare
	ByBudget    Cause = "budget"    // the next refinement of the parameter would overspend it
	// ByNoCheck says that the budget did not last for any estimate, so that the errors are as large as the values.
	ByNoCheck Cause = "unchecked"

	ByFinestLevel   Cause = "finest level"  // the parameter has no finer level, or none that fits in memory
	ByBlowUp        Cause = "blow-up"       // a run at the parameter's next level did not stay finite
	ByRounding      Cause = "rounding"      // of float32 or float64, which a large α magnifies
	ByTarget        Cause = "target"        // its numerical integrals are no more accurate
	ByTails         Cause = "tails"         // a particle from beyond all nodes may run away and take over the fit
	ByInterpolation Cause = "interpolation" // with temperature, only some of very many times are solved for
)

// Parameter names what a solver discretises, in words that fit a sentence.
type Parameter string

// The three things that are discretised.
const (
	OfNodes Parameter = "the nodes that stand for the law"
	OfData  Parameter = "the expectation over the data"
	OfTime  Parameter = "the time step"
)

// named gives some discretisation parameters their name.
func named(name Parameter, parameters ...*refine.Parameter) []*refine.Parameter {
	for _, p := range parameters {
		p.Name = string(name)
	}
	return parameters
}

// effortStep is the least factor by which more effort is worth asking for: it about halves the error of a sample.
const effortStep = 4

// blame follows the errors as further ones are added to those of the refinement, and keeps their main cause.
type blame struct {
	Bottleneck
	largest float64
}

// blameRefinement begins with the reason for which the refinement stopped.
func (p *problem) blameRefinement(result refine.Result[run]) *blame {
	stop := result.Stop
	b := &blame{Bottleneck{Parameter: Parameter(stop.Parameter)}, largestError(result.Values, result.Errors)}
	switch stop.Reason {
	case refine.Unchecked:
		// The first runs may use the overdraft, which does not shrink with a low effort. So that must grow too.
		b.Cause, b.Effort = ByNoCheck, effortStep*p.Effort*p.overdraft()/p.budget()
	case refine.Met:
		b.Cause = ByTolerance
	case refine.Spent:
		b.Cause, b.Effort = ByBudget, p.Effort*max(effortStep, math.Ceil(2*(1+stop.Lacking/p.budget())))
	case refine.Finest:
		b.Cause = ByFinestLevel
	case refine.BlewUp:
		b.Cause = ByBlowUp
	}
	return b
}

// after notes that errors of a cause were added. It becomes the main one if they outweigh all that came before.
func (b *blame) after(cause Cause, values, errs refine.Table) {
	before := b.largest
	b.largest = largestError(values, errs)
	if b.largest > 2*before && b.Cause != ByNoCheck {
		b.Bottleneck = Bottleneck{Cause: cause}
	}
}

// largestError is that of the risk and the standard means, in the units of the tolerance.
func largestError(values, errs refine.Table) (largest float64) {
	for _, name := range controlled() {
		for i, value := range values[name] {
			largest = max(largest, errs[name][i]/refine.Scale(value))
		}
	}
	return largest
}
