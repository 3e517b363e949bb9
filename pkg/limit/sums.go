package limit

import (
	"math"
	"slices"

	"github.com/meanfield/meanfield/pkg/formula"
	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/quad"
	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
	"github.com/meanfield/meanfield/pkg/limit/internal/transport"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/samples"
)

// sums takes expectations as means over rows: all there are, or else a sample that doubles at each level.
type sums struct {
	model    *particles.Model
	rows     ladder
	rounding *refine.Knob // if set, the unit's kinks are rounded off, less at each level
	argument float64      // the scale of the rounding

	built map[int][]*field.Rows // the last that was made, by level
	gaps  map[int]float64       // by level: the most that a risk on the sample and one on other rows were apart
}

const maxTableNumbers = 32 << 20

func newSums(m *particles.Model, a attempt) *sums {
	all, most := math.Inf(1), maxTableNumbers/m.Data.Dim
	switch m.Data.Kind {
	case samples.File:
		all, most = float64(len(m.Data.Table.Y)), len(m.Data.Table.Y)
	case samples.Hypercube:
		all = math.Pow(2, float64(m.Data.Dim))
	}
	first := a.rows
	for first >= usualRows && first < 4*usualRows && first < 8*m.Data.Dim { // too few rows for each feature are fitted, not learnt
		first *= 2
	}
	s := &sums{model: m, rows: doubling(first, 8*first, most, all), gaps: map[int]float64{}}
	if a.rounded {
		s.rounding = &refine.Knob{Top: 12, Fall: refine.Uneven}
	}
	return s
}

func (s *sums) space() field.Space    { return field.Whole(s.model.Data.Dim) }
func (s *sums) afresh(a attempt) data { return newSums(s.model, a) }
func (s *sums) labelError() float64   { return s.gaps[s.rows.Level] }

func (s *sums) knobs() []*refine.Knob {
	if s.rounding != nil {
		return []*refine.Knob{&s.rows.Knob, s.rounding}
	}
	return []*refine.Knob{&s.rows.Knob}
}

func (s *sums) field(job *work.Job, _ int) (field.Field, error) {
	level := s.rows.Level
	if s.built[level] == nil {
		var built []*field.Rows
		for len(built) < 2 && (built == nil || !s.whole()) {
			f, err := s.sample(job, uint64(len(built)))
			if err != nil {
				return nil, err
			}
			built = append(built, f)
		}
		s.built = map[int][]*field.Rows{level: built}
	}
	built, width := s.built[level], 0.0
	if s.rounding != nil {
		if s.argument == 0 {
			s.argument = s.argumentSize(built[0])
		}
		width = 0.03 * s.argument * math.Pow(3, -float64(s.rounding.Level))
	}
	if s.whole() {
		return built[0].Rounded(width), nil
	}
	return checked{built[0].Rounded(width), built[1].Rounded(width), func(gap float64) { s.gaps[level] = max(s.gaps[level], gap) }}, nil
}

// argumentSize is the least of the scales on which ⟨w,x⟩ + b matters: that at the start, that
// which would give the labels, and the gaps between kinks.
func (s *sums) argumentSize(f *field.Rows) float64 {
	m, rows := s.model, s.model.Init.Rows
	if rows == nil {
		rows = transport.NewStart(s.space(), m.Init).Scatter(smallSample, 0)
	}
	start, fitted := f.Arguments(pickRows(rows, m.Width(), smallSample))
	sizes, kinks := []float64{start, fitted}, field.Kinks(m.Activation)
	for i := 1; i < len(kinks); i++ {
		sizes = append(sizes, kinks[i]-kinks[i-1])
	}
	if sizes = slices.DeleteFunc(sizes, func(size float64) bool { return !(size > 0 && size < math.Inf(1)) }); len(sizes) == 0 {
		return 1
	}
	return slices.Min(sizes)
}

func (s *sums) whole() bool { return s.rows.Exact && s.rows.Level == s.rows.Top }

func (s *sums) sample(job *work.Job, draw uint64) (*field.Rows, error) {
	law, n := s.model.Data, s.rows.value()
	seed := uint64(n) + 1 + 2*draw
	job.Spent += 100 * float64(n*law.Dim)
	if law.Kind == samples.File {
		return field.NewRows(s.stratified(n, seed), 0, s.model.Activation), nil
	}
	table, err := tabulate(job, law, n, s.whole(), seed)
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
		c.report(math.Abs(other-own) / refine.Scale(min(own, other)))
	}
	return (own + other) / 2
}

// stratified picks n rows evenly by the rank of their label, which keeps the labels' law.
func (s *sums) stratified(n int, seed uint64) *samples.Table {
	table, dim, picked := s.model.Data.Table, s.model.Data.Dim, &samples.Table{}
	if s.whole() {
		return table
	}
	for _, row := range quad.Stratify(n, len(table.Y), seed, func(row int) float64 { return table.Y[row] }) {
		picked.X, picked.Y = append(picked.X, table.X[row*dim:][:dim]...), append(picked.Y, table.Y[row])
	}
	return picked
}

// tabulate labels all corners of the hypercube, or else n quasi-random samples in mirrored pairs.
func tabulate(job *work.Job, law samples.Law, n int, all bool, seed uint64) (*samples.Table, error) {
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
		if len(table.Y)%256 == 0 && job.Err() != nil {
			return nil, job.Err()
		}
		y := target.At(x)
		if !(y*y < math.Inf(1)) {
			return nil, field.ErrTarget
		}
		table.Y = append(table.Y, y)
	}
	return table, nil
}
