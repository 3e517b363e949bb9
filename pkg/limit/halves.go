package limit

import (
	"cmp"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/adjoint"
	"github.com/meanfield/meanfield/pkg/limit/internal/diffuse"
	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/flow"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// This file finds A by half-sampling, where a discrete limit has no pass backwards.
//
// Such a pass smooths the unit's kink, and is right only to first order in the jump that the kink causes in a step.
// With large steps, or with samples that come back, its deviation can be off by half.
//
// So n nodes are split at random into two halves, and each takes the steps under its own residual. To first order, a
// quantity then differs between the two with the variance 4A/n. The halves lie on opposite sides of the limit, so the
// second order cancels.

// needsHalves reports whether a step jumps, and a network is random at all.
func (s *setting) needsHalves() bool {
	return s.Discrete && s.unit.Kinked() && (s.symmetric() || s.diffuses())
}

// halfSample returns the variances of the quantities at every time, by name. Of b it uses only the problem.
func (s *Solution) halfSample(job *work.Job, b *backward, quantities []quantity, budget float64) map[string][]Variance {
	job.Allowed = job.Spent + budget
	defer func() { job.Allowed = math.Inf(1) }()
	squares, risks, err := b.meanSquares(job, quantities)
	variances := map[string][]Variance{}
	for j, q := range quantities {
		variances[q.name] = repeated(absent(Unresolved), len(s.times))
		if err != nil {
			continue
		}
		errs := floats.ScaleTo(make([]float64, len(risks)), policy.RandomMargin*math.Sqrt(2./policy.Splits), squares[j])
		for i, risk := range risks {
			if !s.hasRisk(b.times[i], risk) {
				errs[i] = math.Inf(1)
			}
		}
		zeros := make([]float64, len(risks))
		variances[q.name] = s.atAllTimes(b.times,
			refine.Table{deviationNames[0]: squares[j], deviationNames[1]: zeros},
			refine.Table{deviationNames[0]: errs, deviationNames[1]: zeros})
	}
	return variances
}

// meanSquares returns A for each quantity and stop, and the mean risk at each stop. It takes as many nodes as the job
// allows, by the work of a first split.
func (b *backward) meanSquares(job *work.Job, quantities []quantity) (squares [][]float64, risks []float64, err error) {
	for _, rows := range b.data.parameters() {
		rows.Level = rows.MaxLevel // a sample of a file would keep the noise of its labels
		if !b.model.Data.IsTable() {
			rows.Level = min(policy.SplitDataLevel, rows.MaxLevel)
		}
	}
	n := max(policy.LeastSplitNodes, 2*b.stableNodes(math.Inf(1)))
	l, err := b.linearised(job, n, 0)
	before := job.Spent
	if err == nil {
		_, _, err = b.split(job, l, quantities, n, 0)
	}
	// The tenth to spare is for an estimate that is a little short.
	share := (job.Spent - before) * policy.Splits / (0.9 * (job.Allowed - job.Spent))
	if err != nil || share > 1 {
		return nil, nil, cmp.Or(err, work.ErrSpent)
	}
	for ; 2*share <= 1 && 2*n <= policy.MostSplitNodes; share *= 2 {
		n *= 2
	}
	squares, risks = make([][]float64, len(quantities)), make([]float64, len(b.stops))
	for j := range squares {
		squares[j] = make([]float64, len(b.stops))
	}
	for seed := range uint64(policy.Splits) {
		differences, own, err := b.split(job, l, quantities, n, seed)
		if err != nil {
			return nil, nil, err
		}
		floats.AddScaled(risks, 1./policy.Splits, own)
		for j, each := range differences {
			floats.Mul(each, each)
			floats.AddScaled(squares[j], 1./policy.Splits, each)
		}
	}
	return squares, risks, nil
}

// split moves two random halves of n nodes. It returns how each quantity differs between them at each stop, scaled to
// have the variance A, and the risk of both together.
func (b *backward) split(
	job *work.Job, l adjoint.Linearised, quantities []quantity, n int, seed uint64,
) (differences [][]float64, risks []float64, err error) {
	width, both := b.space.Width(), make([][]float64, len(b.stops))
	for side, half := range b.randomHalves(job, n, seed) {
		noise := diffuse.Langevin{Dynamics: l.Dynamics, Seed: 2*seed + uint64(side)}
		keep := func(i int, law field.Nodes) { both[i] = append(both[i], law.Rows...) }
		steps := flow.Run{Dynamics: l.Dynamics, Clock: b.stops}
		if _, err := b.integrate(job, steps, noise, field.Equal(half, width), keep); err != nil {
			return nil, nil, err
		}
	}
	differences = make([][]float64, len(quantities))
	for _, rows := range both {
		law := field.Equal(rows, width)
		risks = append(risks, l.Field.Risk(job, law.Times(b.model.Alpha())))
		for j, q := range quantities {
			// The derivative at the midpoint of two laws gives their difference to second order.
			phi, half := q.derivative(job, l, law).U, len(law.Weights)/2
			difference := (floats.Sum(phi[:half]) - floats.Sum(phi[half:])) / float64(half)
			if math.Abs(difference) <= policy.LeastError*floats.Norm(phi, math.Inf(1)) {
				difference = 0 // a symmetry makes it so
			}
			differences[j] = append(differences[j], difference*math.Sqrt(float64(half)/2))
		}
	}
	return differences, risks, job.Err()
}

// randomHalves draws n quasi-random nodes and splits them. A mirrored pair stays together. Given rows are in both
// halves, which then differ by their noise alone.
func (s *setting) randomHalves(job *work.Job, n int, seed uint64) [2][]float64 {
	unit := s.space.Width()
	job.Spent += policy.NodeCost * float64(n*unit)
	if !s.symmetric() {
		rows := s.sampleStart(s.copies(n / 2)).Rows
		return [2][]float64{rows, rows}
	}
	rows := s.start.Scatter(n, seed)
	if s.model.Init.Mirror {
		unit *= 2
	}
	rows = gather(rows, unit, rand.New(rand.NewPCG(seed, drawsKey)).Perm(len(rows)/unit))
	return [2][]float64{rows[:len(rows)/2], rows[len(rows)/2:]}
}
