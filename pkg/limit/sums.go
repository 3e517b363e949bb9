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

// sums takes expectations as means over rows: all there are, or else a sample that doubles at each level.
type sums struct {
	model   *particles.Model
	rows    ladder
	byLabel []int // a file's rows in the order of their labels

	built map[int]field.Field // the last that was made, by level
	gaps  map[int]float64     // by level: the most that a risk on the sample and one on other rows were apart
}

const maxTableNumbers = 32 << 20

func newSums(m *particles.Model, first int) *sums {
	all, most := math.Inf(1), maxTableNumbers/m.Data.Dim
	switch m.Data.Kind {
	case samples.File:
		all, most = float64(len(m.Data.Table.Y)), len(m.Data.Table.Y)
	case samples.Hypercube:
		all = math.Pow(2, float64(m.Data.Dim))
	}
	return &sums{model: m, rows: doubling(first, 8*first, most, all), gaps: map[int]float64{}}
}

func (s *sums) space() field.Space    { return field.Whole(s.model.Data.Dim) }
func (s *sums) knobs() []*refine.Knob { return []*refine.Knob{&s.rows.Knob} }
func (s *sums) labelError() float64   { return s.gaps[s.rows.Level] }

func (s *sums) field(job *work.Job, _ int) (f field.Field, err error) {
	level := s.rows.Level
	if f = s.built[level]; f != nil {
		return f, nil
	}
	if f, err = s.sample(job, 0); err == nil && !s.whole() {
		var other field.Field
		other, err = s.sample(job, 1)
		f = checked{f, other, func(gap float64) { s.gaps[level] = max(s.gaps[level], gap) }}
	}
	s.built = map[int]field.Field{level: f}
	return f, err
}

func (s *sums) whole() bool { return s.rows.Exact && s.rows.Level == s.rows.Top }

func (s *sums) sample(job *work.Job, draw uint64) (field.Field, error) {
	law, n := s.model.Data, s.rows.value()
	seed := uint64(n) + 1 + 2*draw
	job.Spent += 100 * float64(n*law.Dim)
	if law.Kind == samples.File {
		if s.byLabel == nil && !s.whole() {
			s.byLabel = field.Others(len(law.Table.Y), nil)
			slices.SortFunc(s.byLabel, func(i, j int) int { return cmp.Or(cmp.Compare(law.Table.Y[i], law.Table.Y[j]), i-j) })
		}
		return field.NewRows(s.stratified(n, seed), 0, s.model.Activation), nil
	}
	table, err := tabulate(law, n, s.whole(), seed)
	if err != nil {
		return nil, err
	}
	return field.NewRows(table, law.Noise, s.model.Activation), nil
}

// checked trains on a sample, and takes the risk half on that and half on other rows. A network can
// fit a small sample at every level, so only the gap between the two shows that error.
type checked struct {
	field.Field
	other  field.Field
	report func(gap float64)
}

func (c checked) Risk(job *work.Job, law field.Nodes) float64 {
	own, other := c.Field.Risk(job, law), c.other.Risk(job, law)
	if job.Err() == nil {
		c.report(math.Abs(other - own))
	}
	return (own + other) / 2
}

// stratified picks n rows evenly by the rank of their label, which keeps the labels' law.
func (s *sums) stratified(n int, seed uint64) *samples.Table {
	table, dim, picked := s.model.Data.Table, s.model.Data.Dim, &samples.Table{}
	if s.whole() {
		return table
	}
	for _, rank := range quad.Pick(n, len(table.Y), seed) {
		row := s.byLabel[rank]
		picked.X, picked.Y = append(picked.X, table.X[row*dim:][:dim]...), append(picked.Y, table.Y[row])
	}
	return picked
}

// tabulate labels all corners of the hypercube, or else n quasi-random samples in mirrored pairs.
func tabulate(law samples.Law, n int, all bool, seed uint64) (*samples.Table, error) {
	target, err := formula.ParseTarget(law.Target, law.Dim)
	if err != nil {
		return nil, err
	}
	table := &samples.Table{X: make([]float64, n*law.Dim)}
	half := table.X[:len(table.X)/2]
	if law.Kind == samples.Hypercube {
		quad.Corners(half, law.Dim, all, seed)
	} else {
		points := quad.Scatter(n/2, law.Dim, seed)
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
