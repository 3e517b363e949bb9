package limit

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/stratify"
	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/flow"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
)

// setting is a validated model with what is derived from it. A solver and its solution both need it.
type setting struct {
	Options
	model *model.Model // as from modelOf, but N is the number of rows if the start is given so
	unit  *field.Unit
	clock *clock
	times []float64

	batches *batches         // nil unless the limit is discrete
	drawn   *field.DrawnRows // if set, several problems share their samples of a table

	space field.Space
	start *flow.Start // nil if the start is given as rows
}

func newSetting(m *model.Model, times []float64, o Options) (s setting, err error) {
	s = setting{Options: o.filled(), model: new(o.modelOf(m)), times: slices.Clone(times)}
	if !(s.Tolerance > 0 && s.Effort > 0) {
		return s, errors.New("the tolerance and the effort must be positive")
	}
	if err := s.model.ValidateLimit(); err != nil {
		return s, err
	}
	s.model.N = len(m.Init.Rows) / m.Width()
	if m.Init.Rows != nil && s.model.N == 0 {
		return s, errors.New("there must be at least one particle")
	}
	s.unit, err = field.NewUnit(m.Activation)
	if err != nil {
		return s, err
	}
	if o.Discrete && !(m.Epsilon > 0) {
		return s, errors.New("a discrete limit needs a positive epsilon")
	}
	s.clock, err = newClock(s.model, times)
	if err == nil && o.Discrete {
		s.batches, err = s.newBatches()
	}
	return s, err
}

// use sets the coordinates of the nodes, and describes ρ₀ in them.
func (s *setting) use(space field.Space) {
	s.space = space
	if s.symmetric() {
		s.start = flow.NewStart(space, s.model)
	}
}

// symmetric reports whether the law of w at the start is invariant under rotations. It is, unless rows are given.
func (s *setting) symmetric() bool { return s.model.Init.Rows == nil }

// diffuses reports whether noise moves the particles.
func (s *setting) diffuses() bool { return s.model.Temperature > 0 && s.model.Train != model.Groups{} }

func constant(law model.Law) bool { return law.Kind == model.Constant || law.Scale == 0 }

// needsFloat64 reports whether the particles' motion would be lost in the rounding of float32. That is so if w starts
// very near 0, or if α is so large that they hardly move.
func (s *setting) needsFloat64() bool {
	m := s.model
	scale := math.Abs(m.Init.W.Scale)
	if !s.symmetric() {
		scale = 0
		for row := range slices.Chunk(m.Init.Rows, m.Width()) {
			scale = max(scale, floats.Norm(m.Layout().W.Of(row), 2))
		}
	}
	return m.Sphere == 0 && scale > 0 && scale < policy.Float32Scale || m.Alpha()*policy.Float32Scale > 1
}

// sampleStart returns n quasi-random points of ρ₀ with equal weights. Different n give independent samples.
func (s *setting) sampleStart(n int) field.Nodes {
	m, width := s.model, s.space.Width()
	if s.symmetric() {
		return field.Equal(s.start.Scatter(n, uint64(n)), width)
	}
	picked := stratify.ByKey(n, m.N, uint64(n), func(i int) float64 { return s.space.Norm(m.Init.Rows[i*width:]) })
	return field.Equal(s.dynamics(nil).Constrain(gather(m.Init.Rows, width, picked)), width)
}

// weighted is sampleStart with importance sampling: it puts more points in the tails, with smaller weights. It is for a
// solver's own nodes, which need no equal weights.
func (s *setting) weighted(n int) field.Nodes {
	law := s.sampleStart(n)
	// A far, light node that runs away is held back by the residual too late for a step of finite size.
	if !s.symmetric() || s.Discrete && s.superquadratic() {
		return law
	}
	return s.start.Widen(law.Rows)
}

// gather returns the rows with the given indices.
func gather(rows []float64, width int, indices []int) []float64 {
	picked := make([]float64, 0, len(indices)*width)
	for _, i := range indices {
		picked = append(picked, rows[i*width:][:width]...)
	}
	return picked
}

func (s *setting) dynamics(f field.Field) *flow.Dynamics {
	return &flow.Dynamics{Model: s.model, Space: s.space, Field: f}
}

// build makes the field of a spec, and returns the dynamics that it drives. The level is that of the time step, along
// with which the search for a way out of a cusp is refined.
func (s *setting) build(job *work.Job, spec field.Spec, level int) *flow.Dynamics {
	m, d := s.model, s.dynamics(spec.Build(job, s.unit, s.model.Loss))
	properties := d.Field.Properties()
	d.Rounding = properties.Rounding
	// If the bias is fixed on a kink, the potential has a cusp at w = 0, where a free w can come to rest.
	free := m.Train.W && m.Sphere == 0 && m.Init.W.Scale != 0 && !s.diffuses()
	if free && properties.Cusp && s.space.Signed() <= flow.MaxPolarCoordinates {
		d.SetCusp(properties.CuspBias, level)
	}
	return d
}

// varying lists the columns of the space in which particles differ, now or later.
func (s *setting) varying() (columns []int) {
	width, rows := s.space.Width(), s.model.Init.Rows
	if s.symmetric() {
		rows = s.start.Scatter(policy.Nodes.First, 0)
	}
	for column := range width {
		differ := s.model.Rate(column) > 0
		for i := column; i < len(rows) && !differ; i += width {
			differ = rows[i] != rows[column]
		}
		if differ {
			columns = append(columns, column)
		}
	}
	return columns
}

func checkRows(m *model.Model, rows []float64) error {
	if len(rows)%m.Width() != 0 || !isFinite(rows) {
		return fmt.Errorf("the particles must be finite, with %d numbers each", m.Width())
	}
	return nil
}

func isFinite(values []float64) bool { return floats.Dot(values, values) < math.Inf(1) }
