package limit

import (
	"errors"
	"math"
	"slices"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
	"github.com/meanfield/meanfield/pkg/limit/internal/transport"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// data is a way to take expectations over the samples, with knobs for its accuracy.
type data interface {
	space() field.Space
	knobs() []*refine.Parameter
	// specs returns the field at the knobs' levels, for laws of about n nodes. A second one, if any, judges the risk.
	specs(job *work.Job, n int) ([]field.Spec, error)
	// sampled reports whether, at the knobs' levels, expectations are over a sample.
	sampled() bool
	// gaussian reports whether the space is reduced by the symmetry of Gaussian data.
	gaussian() bool
}

// labels is what is known of the labels of Gaussian or two-Gaussian data. It serves one goroutine.
type labels struct {
	reduced field.Space   // has what they read as its head
	target  *field.Target // nil for two Gaussians
	classes []field.Class // nil if there is a target
}

// newLabels returns nil unless the law is Gaussian.
func newLabels(law samples.Law) (*labels, error) {
	if !law.IsGaussian() {
		return nil, nil
	}
	if !law.HasTarget() {
		space := field.SpaceOf(law.Dim, law.Symmetry())
		return &labels{reduced: space, classes: field.Classes(law, space)}, nil
	}
	space, err := field.Directions(law)
	if err != nil {
		return nil, err
	}
	target, err := field.NewTarget(law, space)
	return &labels{reduced: space, target: target}, err
}

// crowd describes the particles that a field is for.
type crowd struct {
	given    int  // their number, if they have no symmetry
	unbiased bool // every b is 0, and its drift is not wanted
	precise  bool // sums must be in float64
	copied   bool // noise spreads each given particle into many
}

func (s *setting) crowd() crowd {
	m := s.model
	noBias := !m.Train.B && unbiased(m, m.Init.Rows)
	return crowd{given: m.N, unbiased: noBias, precise: s.delicate(), copied: s.diffuses()}
}

func unbiased(m *model.Model, rows []float64) bool {
	for row := range slices.Chunk(rows, m.Width()) {
		if row[model.ColumnB] != 0 {
			return false
		}
	}
	return true
}

// newData picks closed kernels if they exist, else a series if that is affordable, and else sums.
func newData(s *setting, l *labels, c crowd) (data, error) {
	m := s.model
	if m.Loss != model.Square && m.Data.LabelNoise() != 0 {
		return nil, errTwoValues
	}
	if l == nil || m.Loss != model.Square {
		return newSums(s, l, c)
	}
	whole := field.Whole(m.Data.Dim)
	_, ridge := s.unit.Ridge()
	if ridge && c.unbiased && c.given > 0 && c.given <= policy.ClosedParticles && !c.copied {
		if l.target == nil {
			return closed{field.ClosedSpec{Space: whole, Classes: field.Classes(m.Data, whole)}}, nil
		}
		if teachers := l.target.Teachers(); teachers != nil {
			classes := []field.Class{{Teachers: teachers, Noise: m.Data.Noise}}
			return closed{field.ClosedSpec{Space: whole, Classes: classes}}, nil
		}
	}
	if e := newSeries(s, l, c); e.order.Exact || e.order.MaxLevel >= policy.SeriesTurns {
		return e, nil
	}
	return newSums(s, l, c)
}

var errTwoValues = errors.New("this loss needs labels that are −1 or +1, with no noise")

// closed takes expectations by closed kernels.
type closed struct{ spec field.ClosedSpec }

func (c closed) space() field.Space                         { return c.spec.Space }
func (c closed) knobs() []*refine.Parameter                 { return nil }
func (c closed) specs(*work.Job, int) ([]field.Spec, error) { return []field.Spec{c.spec}, nil }
func (c closed) sampled() bool                              { return false }
func (c closed) gaussian() bool                             { return false }

// series takes Gaussian expectations by Hermite series.
type series struct {
	*setting
	*labels
	given     bool
	order     *refine.Parameter // of everything, or without symmetry that of V
	pairOrder *refine.Parameter // without symmetry, that of U
	class     field.Class       // the longest expansion of the target so far
}

func newSeries(s *setting, l *labels, c crowd) *series {
	e := &series{setting: s, labels: l, given: c.given > 0, class: field.Class{Order: -1}}
	head := l.reduced.Head()
	if e.given {
		e.order, e.pairOrder = e.orders(head, 0, l.target), e.orders(1, 0, nil)
		if head == 0 { // the labels are constant in each class
			e.order = refine.Fixed(0)
		}
		return e
	}
	e.order = e.orders(head, len(l.reduced.Blocks), l.target)
	return e
}

// orders returns the knob for a series in so many signed coordinates and squared norms, and of a target if one is
// given.
func (e *series) orders(head, norms int, target *field.Target) *refine.Parameter {
	allowed := func(order int) bool {
		features := field.Monomials(head+norms, order) / math.Pow(2, float64(norms))
		if features > policy.Features || e.unit.NeedsQuadrature() && order > policy.QuadratureOrder {
			return false
		}
		return target == nil || target.Affordable(order)
	}
	if degree := len(e.unit.Polynomial) - 1; degree >= 0 && allowed(degree) {
		return refine.Fixed(degree)
	}
	return refine.Sequence(policy.Orders[min(max(head+norms, 1), len(policy.Orders))-1], refine.Geometric, allowed)
}

func (e *series) sampled() bool  { return false }
func (e *series) gaussian() bool { return !e.given }

func (e *series) space() field.Space {
	if e.given {
		return field.Whole(e.reduced.Dim)
	}
	return e.reduced
}

func (e *series) knobs() []*refine.Parameter {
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
			if !e.given && e.reduced.Head() > transport.MaxPolarHead {
				tolerance = max(tolerance, policy.ScatteredTolerance)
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
			Order: spec.Order, PairOrder: e.pairOrder.Value(), Particles: max(n, 1),
		}}, nil
	}
	spec.Fixed, spec.Bias = !e.model.Train.B && constant(e.model.Init.B), e.model.Init.B.Mean
	return []field.Spec{spec}, nil
}
