package limit

import (
	"cmp"
	"math"
	"slices"

	"github.com/meanfield/meanfield/pkg/formula"
	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/quad"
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
	// labelError is the error that the knobs do not measure.
	labelError() float64
}

// newData picks the expansion for Gaussian data, and sums over rows for the rest. Only a law that is
// symmetric may be reduced.
func newData(m *particles.Model, symmetric bool, tolerance float64) (data, error) {
	e := &expansion{model: m, symmetric: symmetric, tolerance: tolerance}
	switch m.Data.Kind {
	case samples.TwoGaussians:
		e.reduced, e.classes = twoGaussians(m.Data)
		return e.withKnobs(), nil
	case samples.Gaussian:
		var err error
		if e.target, err = field.NewTarget(m.Data); err != nil {
			return nil, err
		}
		if e.reduced = e.target.Space; e.withKnobs().first.Exact || e.first.Top > 0 {
			return e, nil
		}
	}
	return newSums(m), nil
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
}

// ladder is a knob with a number at each level.
type ladder struct {
	refine.Knob
	rungs []int
}

func (l *ladder) value() int { return l.rungs[l.Level] }

// newLadder grows from first by the factor, in even steps, for as long as its values are allowed.
func newLadder(name string, first int, factor float64, allowed func(int) bool) ladder {
	l := ladder{Knob: refine.Knob{Name: name, Top: -1}}
	for value := first; allowed(value); value += 2 * int(math.Ceil(float64(value)*(factor-1)/2)) {
		l.rungs, l.Top = append(l.rungs, value), l.Top+1
	}
	return l
}

const (
	maxOrder    = 8192
	maxFeatures = 4e5
)

// orders returns the ladder for a series in so many signed coordinates and squared norms.
func (e *expansion) orders(name string, head, norms int, projected bool) ladder {
	allowed := func(order int) bool {
		features := field.Monomials(head+norms, order) / math.Pow(2, float64(norms))
		return order <= maxOrder && features <= maxFeatures && (!projected || e.target.Affordable(order))
	}
	if degree := len(e.model.Activation.Coefficients) - 1; e.model.Activation.Kind == particles.Polynomial && allowed(degree) {
		return ladder{refine.Knob{Name: name, Exact: true}, []int{degree}}
	}
	variables := min(max(head+norms, 1), 5) - 1
	return newLadder(name, []int{16, 10, 8, 6, 4}[variables], []float64{2, 1.6, 1.4, 1.3, 1.25}[variables], allowed)
}

func (e *expansion) withKnobs() *expansion {
	norms := len(e.reduced.Blocks)
	if !e.symmetric {
		norms, e.network = 0, e.orders("network order", 1, 0, false)
	}
	e.first = e.orders("order", e.reduced.Head(), norms, e.target != nil)
	if !e.symmetric && e.reduced.Head() == 0 { // the labels are constant in each class
		e.first = ladder{refine.Knob{Name: "order", Exact: true}, []int{0}}
	}
	return e
}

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
	if e.target != nil {
		class, err := e.target.Class(job, e.first.value(), e.tolerance)
		if err != nil {
			return nil, err
		}
		e.classes = []field.Class{class}
	}
	if e.symmetric {
		f := field.NewHermite(e.reduced, e.model.Activation, e.classes, e.first.value())
		if !e.model.Train.B && constant(e.model.Init.B) {
			f.FixBias(e.model.Init.B.Mean)
		}
		return f, nil
	}
	return field.NewFinite(e.reduced, e.model.Activation, e.classes, field.Orders{Labels: e.first.value(), Network: e.network.value()}, n), nil
}

func (e *expansion) labelError() float64 {
	if e.target == nil {
		return 0
	}
	return e.target.Error
}

// sums takes expectations as means over rows: all there are, or else a sample that doubles at each level.
type sums struct {
	model *particles.Model
	rows  ladder

	built field.Field
	level int
}

const maxTableNumbers = 32 << 20

// doubling returns the knob for a sample from so many items, which may be infinitely many.
// If they are few it takes all, and otherwise it stops at most items.
func doubling(name string, first, few, most int, all float64) ladder {
	l := ladder{Knob: refine.Knob{Name: name, Random: true}}
	for n := first; all > float64(few) && 1.4*float64(n) < all && (n <= most || len(l.rungs) < 2); n *= 2 {
		l.rungs = append(l.rungs, n)
	}
	if all <= float64(max(most, few)) {
		l.rungs, l.Exact = append(l.rungs, int(all)), true
	}
	l.Top = len(l.rungs) - 1
	return l
}

func newSums(m *particles.Model) *sums {
	all, most := math.Inf(1), maxTableNumbers/m.Data.Dim
	switch m.Data.Kind {
	case samples.File:
		all, most = float64(len(m.Data.Table.Y)), len(m.Data.Table.Y)
	case samples.Hypercube:
		all = math.Pow(2, float64(m.Data.Dim))
	}
	return &sums{model: m, rows: doubling("rows", 256, 2048, most, all)}
}

func (s *sums) space() field.Space    { return field.Whole(s.model.Data.Dim) }
func (s *sums) knobs() []*refine.Knob { return []*refine.Knob{&s.rows.Knob} }
func (s *sums) labelError() float64   { return 0 }

func (s *sums) field(job *work.Job, _ int) (field.Field, error) {
	if s.built != nil && s.level == s.rows.Level {
		return s.built, nil
	}
	law, n := s.model.Data, s.rows.value()
	job.Spent += 100 * float64(n*law.Dim)
	if law.Kind == samples.File {
		s.built, s.level = field.NewRows(stratified(law.Table, n), 0, s.model.Activation), s.rows.Level
		return s.built, nil
	}
	table, err := tabulate(law, n, s.rows.Exact && s.rows.Level == s.rows.Top)
	if err != nil {
		return nil, err
	}
	s.built, s.level = field.NewRows(table, law.Noise, s.model.Activation), s.rows.Level
	return s.built, nil
}

// stratified picks n rows evenly by the rank of their label, which keeps the labels' law.
func stratified(table *samples.Table, n int) *samples.Table {
	all := len(table.Y)
	if n == all {
		return table
	}
	order, dim, picked := field.Others(all, nil), len(table.X)/all, &samples.Table{}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(table.Y[i], table.Y[j]) })
	for _, rank := range quad.Pick(n, all) {
		row := order[rank]
		picked.X, picked.Y = append(picked.X, table.X[row*dim:][:dim]...), append(picked.Y, table.Y[row])
	}
	return picked
}

// tabulate labels all corners of the hypercube, or else n quasi-random samples in mirrored pairs.
func tabulate(law samples.Law, n int, all bool) (*samples.Table, error) {
	target, err := formula.ParseTarget(law.Target, law.Dim)
	if err != nil {
		return nil, err
	}
	table := &samples.Table{X: make([]float64, n*law.Dim)}
	half := table.X[:len(table.X)/2]
	if law.Kind == samples.Hypercube {
		quad.Corners(half, law.Dim, all)
	} else {
		points := quad.Scatter(n/2, law.Dim, uint64(n)+1)
		quad.Normalise(points)
		copy(half, points.RawMatrix().Data)
	}
	for i, x := range half {
		table.X[len(half)+i] = -x
	}
	for x := range slices.Chunk(table.X, law.Dim) {
		y := target.At(x)
		if !(y*y < math.Inf(1)) {
			return nil, field.ErrTarget
		}
		table.Y = append(table.Y, y)
	}
	return table, nil
}
