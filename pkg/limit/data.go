package limit

import (
	"cmp"
	"errors"
	"slices"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// This file chooses how expectations over the data are taken.

// data is one way to take expectations over the data: closed kernels, a series or sums. It makes fields that are as
// accurate as the current levels of its discretisation parameters ask.
type data interface {
	// space gives the coordinates in which the fields take a particle.
	space() field.Space
	parameters() []*refine.Parameter
	// specs describes the field for a law of about n nodes. If that field sums over a sample, a second one follows, on
	// an independent validation sample. The risk is taken on that, since the particles may overfit the first.
	specs(job *work.Job, n int) ([]field.Spec, error)
	// summed reports whether expectations are sums over points.
	summed() bool
	// sampled reports whether those points are now a random sample, as opposed to all atoms or a Gauss rule.
	sampled() bool
	// exactlyReduced reports whether the space uses a symmetry that the data have exactly.
	exactlyReduced() bool
}

// labels is what the series and the closed kernels need to know about the labels of a Gaussian law.
// It is not safe for concurrent use.
type labels struct {
	reduced field.Space   // its signed coordinates are the directions that the labels depend on
	target  *field.Target // nil if the law has classes instead
	classes []field.Class // nil if it has a target
}

// newLabels returns nil unless the law is Gaussian.
func newLabels(law samples.Law) (*labels, error) {
	if !law.IsGaussian() {
		return nil, nil
	}
	if !law.HasTarget() {
		space := field.SpaceOf(law, law.Symmetry())
		return &labels{reduced: space, classes: field.Classes(law, space)}, nil
	}
	space, err := field.Directions(law)
	if err != nil {
		return nil, err
	}
	target, err := field.NewTarget(law, space)
	return &labels{reduced: space, target: target}, err
}

// fieldNeeds says what a field must serve. That decides which ways to take expectations are possible, and cheapest.
type fieldNeeds struct {
	given    int  // the number of particles if they are given as rows, or 0 if they follow a symmetric law
	zeroBias bool // every b is 0, and its drift is not wanted
	precise  bool // sums must be in float64
	noisy    bool // noise spreads each given particle into many
	allRows  bool // a table must not be sampled
	ownRows  bool // the field serves no other particles than the given ones, whose biases are known
	discrete bool // many nodes keep all their coordinates, and the field only observes them
}

func (s *setting) needs() fieldNeeds {
	m := s.model
	zeroBias := !m.Train.B && hasZeroBias(m, m.Init.Rows)
	needs := fieldNeeds{given: m.N, zeroBias: zeroBias, precise: s.needsFloat64(), noisy: s.diffuses()}
	if s.Discrete {
		needs.given, needs.discrete = cmp.Or(m.N, policy.Nodes.Most), true
	}
	return needs
}

func hasZeroBias(m *model.Model, rows []float64) bool {
	for row := range slices.Chunk(rows, m.Width()) {
		if row[m.Layout().B.From] != 0 {
			return false
		}
	}
	return true
}

// newData prefers closed kernels, which are exact, and then a series that can be refined far enough. Both need a
// Gaussian law and the square loss. Sums serve every other case.
func newData(s *setting, l *labels, needs fieldNeeds) (data, error) {
	m := s.model
	if m.Loss != model.Square && m.Data.LabelNoise() != 0 {
		return nil, errTwoValues
	}
	// Without a symmetry, a series that does not end goes pair by pair, which is too slow for many nodes.
	if l == nil || m.Loss != model.Square || needs.discrete && s.unit.Polynomial == nil {
		return newSums(s, l, needs)
	}
	whole := field.Whole(m.Data.Dim)
	if s.hasClosedPairs(needs) {
		if l.target == nil {
			return closed{field.ClosedSpec{Space: whole, Classes: field.Classes(m.Data, whole)}}, nil
		}
		if teachers := l.target.Teachers(); teachers != nil {
			classes := []field.Class{{Teachers: teachers, Noise: m.Data.Noise}}
			return closed{field.ClosedSpec{Space: whole, Classes: classes}}, nil
		}
	}
	if e := newSeries(s, l, needs); e.order.Exact || e.order.MaxLevel >= policy.SeriesLevels {
		return e, nil
	}
	return newSums(s, l, needs)
}

// hasClosedPairs reports whether closed kernels give the product of two particles' units, and are the cheapest way.
func (s *setting) hasClosedPairs(needs fieldNeeds) bool {
	_, ridge := s.unit.Ridge()
	return ridge && needs.zeroBias && needs.given > 0 && needs.given <= policy.ClosedParticles && !needs.noisy
}

var errTwoValues = errors.New("this loss needs labels that are −1 or +1, with no noise")

// closed takes expectations by formulas for the product of two units, such as the arc-cosine kernel of ReLU.
type closed struct{ spec field.ClosedSpec }

func (c closed) space() field.Space                         { return c.spec.Space }
func (c closed) parameters() []*refine.Parameter            { return nil }
func (c closed) specs(*work.Job, int) ([]field.Spec, error) { return []field.Spec{c.spec}, nil }
func (c closed) summed() bool                               { return false }
func (c closed) sampled() bool                              { return false }
func (c closed) exactlyReduced() bool                       { return false }
