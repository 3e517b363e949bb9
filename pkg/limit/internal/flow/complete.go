package flow

import (
	"math"
	"slices"

	"github.com/meanfield/meanfield/pkg/limit/internal/quad"
	"github.com/meanfield/meanfield/pkg/model"
)

// ForInterpolation returns the same start with axes for all of w, however many signed coordinates it has. A normal w
// gets an axis for each column in the place of polar ones, because an interpolant is then exact at time 0.
func (s *Start) ForInterpolation() *Start {
	full := *s
	full.base = slices.Clone(s.base)
	full.Axes, full.places = slices.Clone(s.Axes[:s.outerAxes]), slices.Clone(s.places[:s.outerAxes])
	if s.init.W.Scale == 0 {
		return &full
	}
	if s.init.W.Kind != model.Normal {
		full.addPolar()
		return &full
	}
	space, deviation := s.Space, math.Abs(s.init.W.Scale)/math.Sqrt(float64(s.Space.Dim))
	for column := space.Layout().W.From; column < space.Width(); column++ {
		axis := quad.Normal()
		if column >= space.FirstBlock() {
			axis = quad.Chi(space.BlockDim(column - space.FirstBlock()))
		}
		full.add(axis, func(x float64, row []float64) { row[column] = deviation * x })
	}
	return &full
}

// MirrorAxis is the atomic axis that negates a in a mirrored start, or −1 if there is none.
func (s *Start) MirrorAxis() int {
	switch {
	case s.init.Mirror && s.init.A.Mean != 0:
		return s.outerAxes - 1
	case s.init.Mirror && s.init.A.Kind == model.Signs && s.init.A.Scale != 0 && s.Space.Layout().A.Len() == 1:
		return 0
	}
	return -1
}
