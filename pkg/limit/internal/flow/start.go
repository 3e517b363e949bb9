package flow

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/quad"
	"github.com/meanfield/meanfield/pkg/model"
)

// MaxPolarCoordinates is the most signed coordinates of w for which a Start has polar axes.
const MaxPolarCoordinates = 3

// Start is the starting law ρ₀ as a product of independent axes: a, b, ‖w‖ and the angles of w. It uses polar
// coordinates because the flow is smooth in them, even where ‖w‖ or a ReLU has its kink at w = 0.
type Start struct {
	Space field.Space
	// Axes lists those in which particles differ. With too many signed coordinates it lacks those of w.
	Axes []*quad.Axis

	init      model.Init
	places    []func(x float64, row []float64) // for each axis, what its value does to a row
	base      []float64                        // the row before any of them
	outerAxes int                              // the number that belong to a and b; they come first
	balanced  bool                             // a and −a are equally likely, and ŷ must begin at exactly 0
	noisy     bool
}

// NewStart reads the laws of a, b and w.
func NewStart(space field.Space, m *model.Model) *Start {
	init := m.Init
	if m.Sphere > 0 {
		init.W = model.Law{Kind: model.Sphere, Scale: m.Sphere}
	}
	s := &Start{Space: space, init: init, base: make([]float64, space.Width()), noisy: m.Temperature > 0}
	layout := space.Layout()
	for column, law := range s.laws()[:layout.W.From] {
		s.base[column] = law.Mean
		if axis := axisOf(law); axis != nil {
			s.add(axis, func(x float64, row []float64) { row[column] += law.Scale * x })
		}
	}
	if init.Mirror && init.A.Mean != 0 {
		s.add(quad.Signs(), func(x float64, row []float64) { floats.Scale(x, layout.A.Of(row)) })
	}
	s.outerAxes = len(s.Axes)
	s.balanced = init.Mirror || largeUnits(m) && init.A.Mean == 0 && axisOf(init.A) != nil
	if space.Signed() <= MaxPolarCoordinates && init.W.Scale != 0 {
		s.addPolar()
	}
	return s
}

// largeUnits reports whether α, or the size of a file's features, makes each unit large beside the mean of all. The
// error of a sample in ŷ is then large too, unless it cancels between mirrored pairs.
func largeUnits(m *model.Model) bool {
	if m.Alpha() > 1 || m.Data.Table == nil {
		return m.Alpha() > 1
	}
	x := m.Data.Table.X
	return floats.Dot(x, x) > policy.LargeValue*policy.LargeValue*float64(len(x))
}

// axisOf returns nil for a constant.
func axisOf(law model.Law) *quad.Axis {
	switch {
	case law.Kind == model.Constant || law.Scale == 0:
		return nil
	case law.Kind == model.Normal:
		return quad.Normal()
	case law.Kind == model.Uniform:
		return quad.Uniform(-1, 1)
	}
	return quad.Signs()
}

func (s *Start) add(axis *quad.Axis, place func(float64, []float64)) {
	s.Axes, s.places = append(s.Axes, axis), append(s.places, place)
}

// addPolar starts with all of ‖w‖ in w's first column, and lets each angle rotate a part of it into another.
func (s *Start) addPolar() {
	w := s.Space.Layout().W.From
	space, signed := s.Space, s.Space.Signed()
	rotate := func(to int) func(float64, []float64) {
		return func(angle float64, row []float64) {
			sin, cos := math.Sincos(angle)
			row[w], row[to] = row[w]*cos, row[w]*sin
		}
	}
	s.base[w] = math.Abs(s.init.W.Scale)
	if s.init.W.Kind == model.Normal {
		s.add(quad.Chi(space.Dim), func(x float64, row []float64) { row[w] *= x / math.Sqrt(float64(space.Dim)) })
	}
	last := len(space.Blocks) - 1
	if last >= 0 && space.BlockDim(last) < space.Dim {
		far := space.BlockDim(last)
		s.add(quad.Angle(space.Dim-far, far, signed == 1), rotate(space.Width()-1))
	} else if signed == 1 {
		s.add(quad.Signs(), func(x float64, row []float64) { row[w] *= x })
	}
	for j := signed - 1; j >= 3; j-- {
		s.add(quad.Angle(1, j, true), func(x float64, row []float64) { rotate(w+j)(math.Pi/2-x, row) })
	}
	if signed >= 3 {
		s.add(quad.Uniform(-1, 1), func(x float64, row []float64) { rotate(w+2)(math.Asin(x), row) })
	}
	if signed >= 2 {
		s.add(quad.Circle(), rotate(w+1))
	}
}

// Append adds the row at a point of the axes to rows.
func (s *Start) Append(rows, point []float64) []float64 {
	rows = append(rows, s.base...)
	for i, place := range s.places {
		place(point[i], rows[len(rows)-len(s.base):])
	}
	return rows
}

// Continuous counts the axes that take more than a finite set of values.
func (s *Start) Continuous() (axes int) {
	for _, axis := range s.Axes {
		if !axis.Atomic() {
			axes++
		}
	}
	return axes
}
