// Package regress fits a linear model twice: exactly, by QR, and by one of the descent methods of pkg/sgd.
package regress

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/table"
	"github.com/meanfield/meanfield/pkg/sgd"
)

// Limits on the exact fit, whose cost is rows × features × the smaller of the two.
const (
	MaxRank = 2000 // of the rows or the features, whichever are fewer
	MaxWork = 1e12
)

// Line is a linear model in the data's own units.
type Line struct {
	Intercept    float64   `json:"intercept"`
	Coefficients []float64 `json:"coefficients"`
	MSE          float64   `json:"mse"` // the residual sum of squares over n
}

// Predict returns the model's value at one row of features.
func (l Line) Predict(x []float64) float64 { return l.Intercept + floats.Dot(l.Coefficients, x) }

func (l Line) finite() bool {
	return sgd.IsFinite(l.Intercept) && sgd.IsFinite(l.MSE) && sgd.IsFinite(floats.Norm(l.Coefficients, 1))
}

// Fit is where the iterative method ended.
type Fit struct {
	Line
	Method Method `json:"method"`
	Steps  int64  `json:"steps"`
	Batch  int    `json:"batch"`
	// Converged says that MSE is within the tolerance of the least, or differs from it only by rounding.
	Converged bool `json:"converged"`
}

// Result holds both fits.
type Result struct {
	Target   string   `json:"target"`
	Features []string `json:"features"`
	Rows     int      `json:"rows"`
	Rank     int      `json:"rank"` // coefficients that the data determine, the intercept included
	// R2 is the share of the target's variance that the exact fit explains, or of its mean square
	// without an intercept. It is nil when there is nothing to explain.
	R2    *float64 `json:"r2"`
	Exact Line     `json:"exact"`
	Fit   Fit      `json:"fit"`
	Notes []string `json:"notes"`

	History []Snapshot `json:"-"`
	design  *design
}

// Problem is a table and options that have passed every check.
type Problem struct {
	design  *design
	options Options
}

// NewProblem checks the input. Any error is the input's fault.
func NewProblem(t *table.Table, o Options) (*Problem, error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	rank := min(len(t.Y), len(t.Features))
	if rank > MaxRank || float64(len(t.X))*float64(rank) > MaxWork {
		const problem = "%d rows of %d features are too many for the exact fit: the smaller count may be %d at most, " +
			"and rows × features × the smaller %g; choose fewer with --features"
		return nil, fmt.Errorf(problem, len(t.Y), len(t.Features), MaxRank, MaxWork)
	}
	d, err := newDesign(t, !o.NoIntercept)
	if err != nil {
		return nil, err
	}
	return &Problem{d, o}, nil
}

// Solve computes both fits. Divergence is an error; stopping short of the tolerance is not.
func (p *Problem) Solve(ctx context.Context) (*Result, error) {
	d := p.design
	exact, err := d.solve(ctx)
	if err != nil {
		return nil, err
	}
	descent, err := newDescent(ctx, d, exact, p.options)
	if err != nil {
		return nil, err
	}
	converged, err := descent.run(ctx)
	if err != nil {
		return nil, err
	}
	r := &Result{
		Target: d.table.Targets[0], Features: d.table.Features, Rows: d.rows, Rank: exact.rank(),
		Exact: d.line(exact.beta.RawVector().Data, exact.mse), History: descent.history, design: d,
	}
	r.Fit = Fit{r.History[len(r.History)-1].Line, p.options.Method, descent.Steps, descent.batch, converged}
	if !r.Exact.finite() || !r.Fit.finite() {
		return nil, errors.New("the fit is too large for float64: rescale the columns")
	}
	// The first row of R takes up the mean; the others hold what is left to explain.
	rest := exact.y.RawVector().Data[d.ones:]
	if floats.Norm(rest, 2) > 0 {
		r.R2 = new(max(0, 1-exact.mse/floats.Dot(rest, rest)))
	}
	r.Notes = append([]string{}, slices.Concat(d.table.Notes, r.dataNotes(exact), r.fitNotes(p.options))...)
	return r, nil
}
