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
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
)

// ErrNotIsotropic says that a model lacks the symmetry that LeastRisk and LeastRiskOf need.
var ErrNotIsotropic = errors.New("the statics need two-Gaussian data with every coordinate informative, " +
	"the square loss, constant a and b, and only a free w trained")

// LeastRisk returns the infimum of the risk over all laws ρ of w. The risk is convex in ρ and does not change under
// rotations, so it is enough to search the rotation-invariant laws. That is a convex problem in the law of ‖w‖.
func LeastRisk(ctx context.Context, m *model.Model, o Options) (float64, error) {
	job := work.NewJob(ctx, o.Threads)
	defer job.Close()
	risk, _, err := bestLaw(job, m, o)
	return risk, err
}

func isotropic(m *model.Model) bool {
	data := m.Data.IsGaussian() && !m.Data.HasTarget() && m.Data.Informative == m.Data.Dim && m.Loss == model.Square
	start := m.Init.Rows == nil && constant(m.Init.A) && constant(m.Init.B) && !m.Init.Mirror
	return data && start && m.Train == model.Groups{W: true} && m.Sphere == 0
}

// bestLaw returns the least risk and a law that attains it. In that law, a is multiplied by α.
func bestLaw(job *work.Job, m *model.Model, o Options) (float64, field.Nodes, error) {
	if m.Data.Validate() != nil || !isotropic(m) {
		return 0, field.Nodes{}, ErrNotIsotropic
	}
	o.Discrete = false
	s, err := newSetting(m, []float64{0}, o)
	if err != nil {
		return 0, field.Nodes{}, err
	}
	labels, _ := newLabels(m.Data) // two Gaussians have no target that could fail
	orders := newSeries(&s, labels, fieldNeeds{}).order
	goal := refine.Goal{Tolerance: s.Tolerance, Budget: s.sideBudget(), Overdraft: math.Inf(1)}
	result, err := refine.Run(job, []*refine.Parameter{orders}, goal, func() (refine.Table, field.Nodes, error) {
		f := field.NewHermite(labels.reduced, s.unit, labels.classes, orders.Value())
		f.FixBias(m.Init.B.Mean)
		risk, law := bestNorms(job, f, m.Alpha()*m.Init.A.Mean, m.Init.B.Mean)
		return refine.Table{riskName: {risk}}, law, job.Err()
	})
	if err != nil {
		return 0, field.Nodes{}, explain(err)
	}
	return result.Values[riskName][0], result.Detail, nil
}

// bestNorms minimises the risk over the laws on a grid of norms, and then refines the grid around the norms that got
// mass. The residual is linear in the law and the risk is its squared length, so the best law corresponds to the point
// nearest to 0 in the convex hull of the residuals of single norms.
func bestNorms(job *work.Job, f *field.Hermite, a, b float64) (risk float64, law field.Nodes) {
	const (
		least, most = 1e-4, 1e7
		coarse      = 256
		rounds      = 4
		finer       = 4 // how many parts each round divides a cell into
	)
	norms := append(floats.LogSpan(make([]float64, coarse), least, most), 0)
	var residuals [][]float64
	for round, ratio := 0, norms[1]/norms[0]; round < rounds && job.Err() == nil; round++ {
		for _, norm := range norms[len(residuals):] {
			atom := field.Nodes{Rows: []float64{a, b, norm}, Weights: []float64{1}}
			residuals = append(residuals, f.Residual(job, atom))
		}
		nearest := convex.Nearest(job, residuals)
		risk, law, ratio = f.RiskOf(nearest.Point), field.Nodes{Weights: nearest.Weights}, math.Pow(ratio, 1.0/finer)
		for _, i := range nearest.Indices {
			law.Rows = append(law.Rows, a, b, norms[i])
			for power := 1.0; power < finer; power++ {
				norms = append(norms, norms[i]*math.Pow(ratio, power), norms[i]/math.Pow(ratio, power))
			}
		}
	}
	return risk, law
}

// LeastRiskOf returns the least risk that L-BFGS finds for n particles, started from the best law.
// The problem is not convex, so this bounds their least risk from above, as [LeastRisk] does from
// below. The two differ by at most C/n. Time grows as n².
func LeastRiskOf(ctx context.Context, m *model.Model, n int, o Options) (float64, error) {
	const order, iterations = 256, 100
	if n < 1 {
		return 0, errors.New("there must be at least one particle")
	}
	job := work.NewJob(ctx, o.Threads)
	defer job.Close()
	_, best, err := bestLaw(job, m, o)
	if err != nil {
		return 0, err
	}
	unit, _ := field.NewUnit(m.Activation) // the model is valid
	space, width := field.SpaceOf(m.Data, m.Data.Symmetry()), m.Width()
	spec := field.FiniteSpec{Space: field.Whole(space.Dim), Labels: space, Particles: n, PairOrder: order}
	spec.Classes = field.Classes(m.Data, space)
	f := spec.Build(job, unit, model.Square)
	rows := drawFrom(best, n, m.Data.Dim)
	result, err := optimize.Minimize(optimize.Problem{
		Func: func(rows []float64) float64 { return f.Risk(job, field.Equal(rows, width)) },
		Grad: func(gradient, rows []float64) {
			f.Drift(job, f.Residual(job, field.Equal(rows, width)), rows, gradient)
			floats.Scale(-2/float64(n), gradient)
			for row := range slices.Chunk(gradient, width) {
				clear(row[:m.Layout().W.From]) // only w is trained
			}
		},
		Status: func() (optimize.Status, error) { return optimize.NotTerminated, job.Err() },
	}, rows, &optimize.Settings{MajorIterations: iterations}, &optimize.LBFGS{})
	if result == nil || job.Err() != nil {
		return 0, errors.Join(err, job.Err())
	}
	// A line search that stalls still leaves its best point.
	return Risk(ctx, &model.Model{Data: m.Data, Activation: m.Activation}, result.X)
}

// drawFrom returns n particles with norms at the quantiles of a law of a, b and ‖w‖, in random directions.
func drawFrom(law field.Nodes, n, dim int) (rows []float64) {
	// Far out a bounded unit is flat in ‖w‖, and a descent would not come back.
	const mostNorm = 30
	reduced := model.NewLayout(1, 1)
	random := rand.New(rand.NewPCG(5, 6))
	cumulative := floats.CumSum(make([]float64, len(law.Weights)), law.Weights)
	for i := range n {
		atom, _ := slices.BinarySearch(cumulative, (float64(i)+0.5)/float64(n))
		a, b, norm := reduced.Split(reduced.Row(law.Rows, atom))
		w := make([]float64, dim)
		for j := range w {
			w[j] = random.NormFloat64()
		}
		floats.Scale(min(norm[0], mostNorm)/floats.Norm(w, 2), w)
		rows = append(rows, slices.Concat(a, b, w)...)
	}
	return rows
}
