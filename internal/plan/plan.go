// Package plan says which width N and step ε keep a network within a tolerance of its limit.
//
// At each observed time the gap has a part of first order, whose variance A/N + B·ε/batch the limit gives, and parts of
// second order, which are fitted to the runs in a result folder. From these, many seeds are simulated at any N and ε
// without training, and the pair with the fewest particles × steps that keeps 19 in 20 within the tolerance is advised.
// docs/plan.md has the method.
package plan

import (
	"fmt"
	"math"

	"github.com/meanfield/meanfield/internal/experiment"
)

// Question asks for a run whose gap stays within a tolerance.
type Question struct {
	Dir    string   // a folder with a finished run or sweep
	Where  []string // key=value, for swept keys
	Of     string   // the name of a quantity
	Within float64
}

// Advice is the run that answers a Question.
type Advice struct {
	// Settings turn the folder's experiment into that run. The last two are N and ε.
	Settings []Setting
	// Experiment is the folder's under those settings. It has several runs if it sweeps the seed.
	Experiment *experiment.Experiment

	*evidence
	size     size
	forecast *forecast
}

// size is the width and the step of a run.
type size struct {
	n       int
	epsilon float64
}

// Advise answers a question. Every error is the input's fault.
func Advise(q Question) (*Advice, error) {
	if !(q.Within > 0) || math.IsInf(q.Within, 0) {
		return nil, fmt.Errorf("--within must be a positive number, not %g", q.Within)
	}
	e, err := gather(q)
	if err != nil {
		return nil, err
	}
	f := newForecast(e)
	if coarsest := f.coarsestLimit(); q.Within <= coarsest.limitError {
		const problem = "--within %g is below the limit's own error in %s, which is %.2g at t = %.4g, " +
			"so no run can be shown to meet it%s"
		return nil, fmt.Errorf(problem, q.Within, q.Of, coarsest.limitError, coarsest.t, e.limitRemedy())
	}
	best, err := e.cheapest(func(s size) bool { return f.holds(e.termsAt(s), q.Within) })
	if err != nil {
		return nil, err
	}
	a := &Advice{evidence: e, size: best, forecast: f}
	return a, a.chooseSettings()
}

// limitRemedy says how to get a limit that is finer than the tolerance, if that is known.
func (e *evidence) limitRemedy() string {
	remedy := e.quantity.LimitRemedy(e.finest[0], e.Within)
	if remedy == "" {
		return ""
	}
	return " (" + remedy + ")"
}
