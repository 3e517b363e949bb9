package limit

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"

	"github.com/meanfield/meanfield/pkg/limit/internal/convex"
	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
	"github.com/meanfield/meanfield/pkg/limit/internal/transport"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/samples"
)

// ErrNotIsotropic says that the statics do not apply to a model.
var ErrNotIsotropic = errors.New("the statics need two-Gaussian data with every coordinate informative, and constant a and b with only w trained")

// LeastRisk returns the infimum of the risk over all laws of w. The risk is convex in ρ and does not
// change under rotations, so a law of ‖w‖ attains it, and that is a convex problem on a line.
func LeastRisk(ctx context.Context, m *particles.Model, o Options) (float64, error) {
	risk, _, err := bestLaw(work.NewJob(ctx, o.Threads), m, o.filled())
	return risk, err
}

func isotropic(m *particles.Model) bool {
	return m.Data.Kind == samples.TwoGaussians && m.Data.Informative == m.Data.Dim && m.Train == particles.Groups{W: true} &&
		m.Init.Rows == nil && constant(m.Init.A) && constant(m.Init.B)
}

func bestLaw(job *work.Job, m *particles.Model, o Options) (float64, field.Nodes, error) {
	if !isotropic(m) {
		return 0, field.Nodes{}, ErrNotIsotropic
	}
	m, err := validated(m)
	if err != nil {
		return 0, field.Nodes{}, err
	}
	space, classes := twoGaussians(m.Data)
	orders := (&expansion{model: m}).orders(0, 1, false)
	goal := refine.Goal{Tolerance: o.Tolerance, Budget: 0.5e9 * o.Effort, First: math.Inf(1)}
	result, err := refine.Run(job, []*refine.Knob{&orders.Knob}, goal, func() (refine.Table, field.Nodes, error) {
		f := field.NewHermite(space, m.Activation, classes, orders.value())
		f.FixBias(m.Init.B.Mean)
		risk, law := bestNorms(job, f, m.Init.A.Mean, m.Init.B.Mean)
		return refine.Table{{risk}}, law, job.Err()
	})
	if err != nil {
		return 0, field.Nodes{}, explain(err)
	}
	return result.Values[0][0], result.Detail, nil
}

// bestNorms minimises the risk over laws on a grid of norms, and again on finer grids around those
// that got mass. A law's residual is the mixture of its points' residuals.
func bestNorms(job *work.Job, f *field.Hermite, a, b float64) (risk float64, law field.Nodes) {
	const (
		least, most = 1e-4, 1e7
		coarse      = 256
		rounds      = 4
	)
	norms := append(floats.LogSpan(make([]float64, coarse), least, most), 0)
	var residuals [][]float64
	for round, ratio := 0, norms[1]/norms[0]; round < rounds && job.Err() == nil; round++ {
		for _, norm := range norms[len(residuals):] {
			residuals = append(residuals, f.Residual(job, field.Nodes{Rows: []float64{a, b, norm}, Weights: []float64{1}}))
		}
		nearest := convex.Nearest(job, residuals)
		risk, law, ratio = f.RiskOf(nearest.Point), field.Nodes{Weights: nearest.Weights}, math.Pow(ratio, 0.25)
		for _, i := range nearest.Indices {
			law.Rows = append(law.Rows, a, b, norms[i])
			for _, power := range []float64{-3, -2, -1, 1, 2, 3} {
				norms = append(norms, norms[i]*math.Pow(ratio, power))
			}
		}
	}
	return risk, law
}

// LeastRiskOf returns the least risk that L-BFGS finds for n particles, started from the best law.
// The problem is not convex, so this bounds their least risk from above, as [LeastRisk] does from
// below. The two differ by at most C/n. Time grows as n².
func LeastRiskOf(ctx context.Context, m *particles.Model, n int, o Options) (float64, error) {
	const order, iterations = 256, 100
	if n < 1 {
		return 0, errors.New("there must be at least one particle")
	}
	job := work.NewJob(ctx, o.Threads)
	_, best, err := bestLaw(job, m, o.filled())
	if err != nil {
		return 0, err
	}
	space, classes := twoGaussians(m.Data)
	f, width := field.NewFinite(space, m.Activation, classes, field.Orders{Network: order}, n), m.Width()
	rows := drawFrom(best, n, m.Data.Dim)
	result, err := optimize.Minimize(optimize.Problem{
		Func: func(rows []float64) float64 { return f.Risk(job, transport.Equal(rows, width)) },
		Grad: func(gradient, rows []float64) {
			f.Drift(job, f.Residual(job, transport.Equal(rows, width)), rows, gradient)
			floats.Scale(-2/float64(n), gradient)
			for row := range slices.Chunk(gradient, width) {
				clear(row[:particles.ColumnW])
			}
		},
		Status: func() (optimize.Status, error) { return optimize.NotTerminated, job.Err() },
	}, rows, &optimize.Settings{MajorIterations: iterations}, &optimize.LBFGS{})
	if result == nil || job.Err() != nil {
		return 0, errors.Join(err, job.Err())
	}
	return Risk(ctx, m, result.X) // a line search that stalls still leaves its best point
}

// drawFrom returns n particles with norms at the quantiles of a law of a, b and ‖w‖, in random directions.
func drawFrom(law field.Nodes, n, dim int) (rows []float64) {
	random, cumulative := rand.New(rand.NewPCG(5, 6)), floats.CumSum(make([]float64, len(law.Weights)), law.Weights)
	for i := range n {
		atom, _ := slices.BinarySearch(cumulative, (float64(i)+0.5)/float64(n))
		row, w := law.Rows[3*atom:], make([]float64, dim)
		for j := range w {
			w[j] = random.NormFloat64()
		}
		// Far out a bounded unit is flat in ‖w‖, and a descent would not come back.
		floats.Scale(min(row[particles.ColumnW], 30)/floats.Norm(w, 2), w)
		rows = append(append(rows, row[:particles.ColumnW]...), w...)
	}
	return rows
}
