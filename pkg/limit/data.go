package limit

import (
	"math"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/samples"
)

// data is a way to take expectations over the samples, with knobs for its accuracy.
type data interface {
	space() field.Space
	knobs() []*refine.Knob
	// field returns the field at the knobs' levels, for laws of about n nodes.
	field(job *work.Job, n int) (field.Field, error)
	// labelError is the error that the knobs do not measure, in units of a quantity's refine.Scale.
	labelError() float64
	// afresh returns the same data for an attempt, with new knobs.
	afresh(a attempt) data
}

// newData picks the expansion for Gaussian data, and sums over rows for the rest. Only a law that is
// symmetric may be reduced.
func newData(m *particles.Model, symmetric bool, tolerance float64) (data, error) {
	e := &expansion{model: m, symmetric: symmetric, tolerance: tolerance}
	switch m.Data.Kind {
	case samples.TwoGaussians:
		e.reduced, e.classes = twoGaussians(m.Data)
		return e.withKnobs(), nil
	case samples.Hypercube:
		if c := newCube(m); c != nil && symmetric {
			return c, nil
		}
	case samples.Gaussian:
		var err error
		if e.target, err = field.NewTarget(m.Data); err != nil {
			return nil, err
		}
		if e.reduced = e.target.Space; e.withKnobs().first.Exact || e.first.Top > 0 {
			return e, nil
		}
	}
	return newSums(m, usual), nil
}

func twoGaussians(law samples.Law) (field.Space, []field.Class) {
	space, all := field.Space{Dim: law.Dim}, field.Others(law.Dim, nil)
	classes := []field.Class{{Labels: []float64{1}, Square: 1}, {Labels: []float64{-1}, Square: 1}}
	for i, block := range [][]int{all[:law.Informative], all[law.Informative:]} {
		if len(block) == 0 {
			continue
		}
		space.Blocks = append(space.Blocks, block)
		for c, class := range classes {
			classes[c].Deviations = append(class.Deviations, math.Abs(1+float64(1-i)*class.Labels[0]*law.Delta))
		}
	}
	return space, classes
}

// expansion takes Gaussian expectations by Hermite series.
type expansion struct {
	model     *particles.Model
	symmetric bool
	tolerance float64
	reduced   field.Space
	classes   []field.Class
	target    *field.Target // gives the one class of Gaussian data

	first   ladder // the order of everything, or without symmetry that of V
	network ladder // without symmetry, the order of U
	ahead   int    // how many levels higher the order of the risk is
}

const (
	maxOrder    = 1 << 15
	maxFeatures = 4e5
)

// orders returns the ladder for a series in so many signed coordinates and squared norms.
func (e *expansion) orders(head, norms int, projected bool) ladder {
	allowed := func(order int) bool {
		features := field.Monomials(head+norms, order) / math.Pow(2, float64(norms))
		return order <= maxOrder && features <= maxFeatures && (!projected || e.target.Affordable(order))
	}
	if degree := len(e.model.Activation.Coefficients) - 1; e.model.Activation.Kind == particles.Polynomial && allowed(degree) {
		return ladder{refine.Knob{Exact: true}, []int{degree}}
	}
	variables := min(max(head+norms, 1), 5) - 1
	return newLadder([]int{12, 10, 8, 6, 4}[variables], []float64{2, 1.6, 1.4, 1.3, 1.25}[variables], allowed)
}

func (e *expansion) withKnobs() *expansion {
	norms := len(e.reduced.Blocks)
	if !e.symmetric {
		norms, e.network = 0, e.orders(1, 0, false)
	}
	e.first = e.orders(e.reduced.Head(), norms, e.target != nil)
	if e.symmetric && e.target != nil && field.Kinks(e.model.Activation) != nil && e.first.Top > 6 {
		e.ahead = 2
		e.first.Top -= e.ahead
	}
	if !e.symmetric && e.reduced.Head() == 0 { // the labels are constant in each class
		e.first = ladder{refine.Knob{Exact: true}, []int{0}}
	}
	return e
}

func (e *expansion) afresh(attempt) data { return new(*e).withKnobs() }

func (e *expansion) space() field.Space {
	if e.symmetric {
		return e.reduced
	}
	return field.Whole(e.reduced.Dim)
}

func (e *expansion) knobs() []*refine.Knob {
	if e.symmetric {
		return []*refine.Knob{&e.first.Knob}
	}
	return []*refine.Knob{&e.first.Knob, &e.network.Knob}
}

func (e *expansion) field(job *work.Job, n int) (field.Field, error) {
	order := e.first.rungs[e.first.Level+e.ahead]
	if e.target != nil {
		class, err := e.target.Class(job, order, e.tolerance)
		if err != nil {
			return nil, err
		}
		e.classes = []field.Class{class}
	}
	switch {
	case !e.symmetric:
		return field.NewFinite(e.reduced, e.model.Activation, e.classes, field.Orders{Labels: order, Network: e.network.value()}, n), nil
	case e.ahead == 0:
		return e.series(order), nil
	}
	return sharpRisk{e.series(e.first.value()), e.series(order)}, nil
}

func (e *expansion) series(order int) field.Field {
	f := field.NewHermite(e.reduced, e.model.Activation, e.classes, order)
	if !e.model.Train.B && constant(e.model.Init.B) {
		f.FixBias(e.model.Init.B.Mean)
	}
	return f
}

// sharpRisk takes the risk from a longer series than the drift. With a kinked unit the risk needs
// far more terms, and it is wanted far less often.
type sharpRisk struct {
	field.Field
	longer field.Field
}

func (s sharpRisk) Risk(job *work.Job, law field.Nodes) float64 { return s.longer.Risk(job, law) }

func (e *expansion) labelError() float64 {
	if e.target == nil {
		return 0
	}
	return e.target.Error
}
