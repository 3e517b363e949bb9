// Package limit solves the N → ∞, ε → 0 limit of mean-field SGD, at the model's own finite dimension:
//
//	∂ₜρ = 2ξ(t) ∇·(ρ ∇Ψ_λ) + 2ξ(t) τ Δρ,    Ψ_λ(θ;ρ) = V(θ) + ∫U(θ,θ′) dρ(θ′) + λ‖θ‖²/2.
//
// [Solve] picks a solver, refines it to a tolerance and estimates the error that is left. Its
// [Solution] gives the law as points and moves tracers. [Flow] and [Descend] are the dynamics
// that stand between SGD and the tracers. [V], [U], [Potential], [Drift] and [Risk] are the
// quantities of the theory, and [LeastRisk] and [LeastRiskOf] are its statics.
//
// A particle is a row a, b, w1 … wd, and "rows" are particles one after another.
// Results depend neither on the number of threads nor on the machine's speed.
package limit

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/ode"
	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/particles"
)

// DefaultTolerance is the error that a solver aims for unless told otherwise.
const DefaultTolerance = 1e-6

// Options tunes a solver. The zero value is the default.
type Options struct {
	Tolerance float64 // the error to aim for; a quantity above 10 may have it times a tenth of its size
	Effort    float64 // multiplies the work after which a solver stops refining; 0 means 1
	// Resolution, if positive, is the share of a quantity's size below which the caller sees no
	// difference. Once its error is within that, a solver stops after a fraction of a second,
	// and otherwise after a second or two.
	Resolution float64
	Threads    int // 0 means all
}

func (o Options) filled() Options {
	o.Tolerance, o.Effort = cmp.Or(o.Tolerance, DefaultTolerance), cmp.Or(o.Effort, 1)
	return o
}

// Point describes the limit at one time.
type Point struct {
	T, Risk                                   float64
	MeanNorm, MeanNorm2, MeanA, MeanB, MeanW1 float64
	RiskError, MeanError                      float64 // estimates of the solver's error; MeanError holds for all five means
}

// Solution is the limit at the times that were asked for. It is safe for concurrent use.
type Solution struct {
	Solver     string // "reduced", "general", "grid" or "langevin"
	Converged  bool   // every error estimate is within the tolerance
	Points     []Point
	Projection particles.Projection
	Axes       []Axis   // the columns of Projection in which particles differ: the reduced space
	LeastRisk  *float64 // the least risk over all laws, where [LeastRisk] applies
	// Horizon, if positive, is the time at which the work ran out. Later Points repeat the law there,
	// with errors that grow.
	Horizon float64

	problem       *problem
	finest, quick detail
	spent         float64

	nearest []int // for each time, the nearest at which the problem was solved

	cloudLock sync.Mutex
	clouds    []Cloud
}

// Solve returns the limit at the given times, which must not decrease.
func Solve(ctx context.Context, m *particles.Model, times []float64, o Options) (*Solution, error) {
	s, err := solveAnyhow(ctx, m, times, o.filled())
	if err != nil {
		return nil, explain(err)
	}
	s.Converged = !slices.ContainsFunc(s.Points, func(p Point) bool {
		means := max(p.MeanNorm2, math.Abs(p.MeanA), math.Abs(p.MeanB))
		return p.RiskError > s.problem.Tolerance*refine.Scale(p.Risk) || p.MeanError > s.problem.Tolerance*refine.Scale(means)
	})
	if least, err := LeastRisk(ctx, m, o); err == nil {
		s.LeastRisk = &least
	} else if !errors.Is(err, ErrNotIsotropic) {
		return nil, err
	}
	return s, nil
}

// solve refines the problem, whose clock must be that of the anchors of the times.
func (p *problem) solve(job *work.Job, times []float64) (*Solution, error) {
	name, knobs, solve := p.solver(job)
	if job.Glance = glance * max(p.Effort, 1); diffuses(p.model) {
		job.Glance /= 4 // a run goes over the way four times
	}
	result, err := refine.Run(job, knobs, p.goal(name), solve)
	if err != nil {
		return nil, err
	}
	if p.hasWildTails() {
		p.doubtTails(job, result.Detail.path, result.Values, result.Errors)
	}
	s := &Solution{Solver: name, problem: p, finest: result.Detail, quick: result.Quick, spent: job.Spent}
	s.Projection, s.Axes = p.view()
	for i, t := range anchorsOf(p.model, times) {
		v, errs := result.Values[i], result.Errors[i]
		for q, value := range v {
			errs[q] += p.data.labelError() * refine.Scale(value)
		}
		s.Points = append(s.Points, Point{t, v[0], v[1], v[2], v[3], v[4], v[5], errs[0], slices.Max(errs[1:])})
	}
	return s, cmp.Or(job.Err(), s.interpolate(times))
}

// summarise returns the risk and the five means of a law, in the order of a Point.
func summarise(job *work.Job, space field.Space, f field.Field, law field.Nodes) []float64 {
	job.Spent += 20*float64(len(law.Weights)) + 2*float64(len(law.Rows))
	return append([]float64{f.Risk(job, law)}, means(space, law)...)
}

func means(space field.Space, law field.Nodes) []float64 {
	values, width := make([]float64, 5), space.Width()
	for i, weight := range law.Weights {
		row := law.Rows[i*width:]
		norm := space.Norm(row)
		for j, x := range [...]float64{norm, norm * norm, row[particles.ColumnA], row[particles.ColumnB], space.Component(row, 0)} {
			values[j] += weight * x
		}
	}
	return values
}

// meanSquare is about E‖θ‖², from the values of summarise.
func meanSquare(v []float64) float64 { return v[2] + v[3]*v[3] + v[4]*v[4] }

func explain(err error) error {
	switch {
	case errors.Is(err, work.ErrSpent):
		return errors.New("even the coarsest solution of the limit takes too much work: " +
			"shorten the time, scale the data down, or raise the effort")
	case errors.Is(err, ode.ErrBlowUp):
		return errors.New("the limit blows up: its particles or its risk leave the range of a float64")
	}
	return err
}

// Key is equal for two calls of Solve that give the same Solution. It does not depend on the seed,
// the step size, the batch or whether a file is cycled through, nor on N unless the start is rows.
func Key(m *particles.Model, times []float64, o Options) string {
	data, start, o := m.Data, m.Init, o.filled()
	arrays := [][]float64{times, start.Rows}
	if data.Table != nil {
		arrays = append(arrays, data.Table.X, data.Table.Y)
	}
	if data.Table, data.Cyclic = nil, false; start.Rows != nil {
		start = particles.Init{}
	}
	hash := sha256.New()
	fmt.Fprintf(hash, "%#v", []any{data, start, m.Activation, m.Train, cmp.Or(m.Schedule, "1"), m.Decay, m.Temperature, o.Tolerance, o.Effort, o.Resolution})
	for _, array := range arrays {
		fmt.Fprintln(hash, len(array))
		for chunk := range slices.Chunk(array, 1<<12) {
			_ = binary.Write(hash, binary.LittleEndian, chunk) // a hash never fails
		}
	}
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}
