package limit

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/adjoint"
	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// This file shares the work of finding variances among the quantities.

// Spread returns, for each of the Points, how far a network should lie from the limit. It trains nothing. The model is
// the one that was solved, since a loaded solution may lack some rows of its file. The test rows may be nil.
//
// Each quantity and time takes a pass of its own, which costs about two runs of the solver. Two digits are enough,
// though, so the passes follow coarse solutions of their own. Together they take at most the [Options.SpreadBudget].
func (s *Solution) Spread(ctx context.Context, m *model.Model, test *samples.Table) ([]Spread, error) {
	job := work.NewJob(ctx, s.Threads)
	defer job.Close()
	budget := s.SpreadBudget(s.fine.Spent)
	return s.spread(job, m, s.quantities(test), budget)
}

// startsTied reports whether all outputs start equal under the cross-entropy, which is then log k for any particles.
func startsTied(m *model.Model) bool {
	return m.Loss == model.CrossEntropy && m.Init.Rows == nil && m.Init.A.Kind == model.Constant
}

// spread shares a budget among the quantities. What one leaves goes to those after it.
func (s *Solution) spread(job *work.Job, m *model.Model, quantities []quantity, budget float64) ([]Spread, error) {
	own := s.setting
	own.model, own.Tolerance = new(s.modelOf(m)), policy.SpreadLimitTolerance
	own.model.N, own.drawn = s.model.N, new(field.DrawnRows)
	labels, err := newLabels(m.Data)
	if err != nil {
		return nil, err
	}
	schedule, singular := s.clock.meanSchedule(own.model, s.times)
	spreads, claims := make([]Spread, len(s.times)), 0.0
	for i := range spreads {
		spreads[i] = Spread{}
	}
	for _, q := range quantities {
		claims += q.claim()
	}
	// A quantity that does not change takes next to no work, so those go first, while some is surely left.
	slices.SortStableFunc(quantities, func(a, b quantity) int {
		return cmp.Compare(min(a.claim(), 1), min(b.claim(), 1))
	})
	records := map[string]*adjoint.Record{}
	var byHalves map[string][]Variance
	if own.needsHalves() {
		b, err := own.newBackward(quantity{}, labels, nil)
		if err != nil {
			return nil, err
		}
		moving := slices.DeleteFunc(slices.Clone(quantities), func(q quantity) bool {
			return q.absent != "" || q.fixed
		})
		byHalves = s.halfSample(job, b, moving, budget)
	}
	for _, q := range quantities {
		variances := repeated(absent(q.absent), len(s.times))
		if byHalves[q.name] != nil {
			variances = byHalves[q.name]
		} else if q.absent == "" {
			b, err := own.newBackward(q, labels, schedule)
			if err != nil {
				return nil, err
			}
			left := budget - job.Spent
			b.records = records
			variances = s.variances(job, b, left*q.claim()/claims, left)
		}
		claims -= q.claim()
		for i, v := range variances {
			if !s.symmetric() && !s.diffuses() { // nothing is drawn
				v.Particles = Part{}
			}
			if s.times[i] == 0 && startsTied(own.model) && (q.name == riskName || q.name == testRiskName) {
				v.Particles = Part{} // the pass backwards would find only its own rounding
			}
			if s.times[i] == 0 || q.fixed || s.Discrete {
				v.Samples = Part{}
			} else if singular != nil && q.absent == "" {
				v.Samples = Part{Absent: SingularSchedule}
			}
			spreads[i][q.name] = v
		}
	}
	return spreads, job.Err()
}

// claim is the quantity's share of the work.
func (q quantity) claim() float64 {
	switch {
	case q.absent != "":
		return 0
	case q.fixed:
		return 0.1
	case q.name == riskName:
		return 4
	case q.name == testRiskName:
		return 2
	}
	return 1
}

func (s setting) newBackward(q quantity, l *labels, schedule func(from, to float64) float64) (*backward, error) {
	s.times = thinTimes(s.times, policy.MostSpreadTimes)
	if q.fixed {
		s.times = []float64{0}
	}
	d, err := newData(&s, l, s.needs())
	if err != nil {
		return nil, err
	}
	b := &backward{problem: s.with(d), quantity: q, feature: 1, schedule: schedule}
	if s.space.Unread != nil { // the solver found that a block does not stand for the corners
		b.problem, err = b.onCorners(false)
	} else if !d.summed() {
		b.points, err = newSmoothSums(&s, l)
	}
	if table := s.model.Data.Table; table != nil {
		b.feature = floats.Norm(table.X, 2) / math.Sqrt(float64(len(table.X)))
	}
	return b, err
}
