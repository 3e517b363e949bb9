package limit

import (
	"math"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/flow"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// series takes Gaussian expectations by Hermite series. The risk is E y² + 2∫V dρ + ∬U dρ dρ, where V couples a unit to
// the labels and U couples two units. For a symmetric law ρ one series gives both. Given particles have no symmetry, so
// U then has a series of its own or a closed kernel, and only V is taken in reduced coordinates.
type series struct {
	*setting
	*labels
	given       bool
	closedPairs bool
	order       *refine.Parameter // of the one series, or of V for given particles
	pairOrder   *refine.Parameter // of U for given particles
	class       field.Class       // the longest expansion of the target so far
}

func newSeries(s *setting, l *labels, needs fieldNeeds) *series {
	e := &series{setting: s, labels: l, given: needs.given > 0, class: field.Class{Order: -1}}
	signed := l.reduced.Signed()
	if e.given {
		e.order, e.pairOrder = e.orders(signed, 0, l.target), e.orders(1, 0, nil)
		if signed == 0 { // the labels are constant in each class
			e.order = refine.Fixed(0)
		}
		e.closedPairs = needs.ownRows && !e.pairOrder.Exact && s.hasClosedPairs(needs)
		if e.closedPairs {
			e.pairOrder = refine.Fixed(0)
		}
		return e
	}
	e.order = e.orders(signed, len(l.reduced.Blocks), l.target)
	return e
}

// orders returns the parameter for the order of a series in so many signed coordinates and squared norms. It stops
// where the series, or the expansion of the target if there is one, would cost too much.
func (e *series) orders(signed, norms int, target *field.Target) *refine.Parameter {
	allowed := func(order int) bool {
		features := field.Monomials(signed+norms, order) / math.Pow(2, float64(norms))
		if features > policy.Features || e.unit.NeedsQuadrature() && order > policy.QuadratureOrder {
			return false
		}
		return target == nil || target.Affordable(order)
	}
	if degree := len(e.unit.Polynomial) - 1; degree >= 0 && allowed(degree) {
		return refine.Fixed(degree)
	}
	return refine.Sequence(policy.Orders[min(max(signed+norms, 1), len(policy.Orders))-1], refine.Geometric, allowed)
}

func (e *series) summed() bool         { return false }
func (e *series) sampled() bool        { return false }
func (e *series) exactlyReduced() bool { return !e.given }

func (e *series) space() field.Space {
	if e.given {
		return field.Whole(e.reduced.Dim)
	}
	return e.reduced
}

func (e *series) parameters() []*refine.Parameter {
	if e.given {
		return []*refine.Parameter{e.order, e.pairOrder}
	}
	return []*refine.Parameter{e.order}
}

func (e *series) specs(job *work.Job, n int) ([]field.Spec, error) {
	spec := field.SeriesSpec{Space: e.space(), Classes: e.classes, Order: e.order.Value()}
	if e.target != nil {
		if spec.Order > e.class.Order {
			tolerance := e.Tolerance
			if !e.given && e.reduced.Signed() > flow.MaxPolarCoordinates {
				tolerance = max(tolerance, policy.SampledNodesTolerance)
			}
			class, err := e.target.Class(job, spec.Order, policy.TargetShare*tolerance)
			if err != nil {
				return nil, err
			}
			e.class = class
		}
		spec.Classes = []field.Class{e.class}
	}
	if e.given {
		return []field.Spec{field.FiniteSpec{
			Space: spec.Space, Labels: e.reduced, Classes: spec.Classes,
			Order: spec.Order, PairOrder: e.pairOrder.Value(), Particles: max(n, 1), ClosedPairs: e.closedPairs,
		}}, nil
	}
	spec.Fixed, spec.Bias = !e.model.Train.B && constant(e.model.Init.B), e.model.Init.B.Mean
	return []field.Spec{spec}, nil
}
