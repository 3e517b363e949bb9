package limit

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/interp"

	"github.com/meanfield/meanfield/pkg/particles"
)

const maxAnchors = 128

// anchorsOf returns the times at which to solve. With noise each costs a whole step, so of
// very many only some are kept, more of them early on, and the rest are interpolated.
func anchorsOf(m *particles.Model, times []float64) []float64 {
	if !diffuses(m) || len(times) <= maxAnchors || !slices.IsSorted(times) {
		return times
	}
	anchors := make([]float64, maxAnchors)
	for i := range anchors {
		x := float64(i) / (maxAnchors - 1)
		anchors[i] = times[int(math.Round(x*x*float64(len(times)-1)))]
	}
	return slices.Compact(anchors)
}

func (p *Point) fields() []*float64 {
	return []*float64{&p.Risk, &p.MeanNorm, &p.MeanNorm2, &p.MeanA, &p.MeanB, &p.MeanW1}
}

// interpolate turns the Points at the anchors into Points at all times. A cubic gives the values,
// and its distance from a straight line counts as error.
func (s *Solution) interpolate(times []float64) error {
	anchors, at := s.Points, make([]float64, len(s.Points))
	for i, anchor := range anchors {
		at[i], s.nearest = anchor.T, append(s.nearest, i)
	}
	if len(anchors) == len(times) {
		return nil
	}
	s.Points, s.nearest = make([]Point, len(times)), make([]int, len(times))
	for i, t := range times {
		next, _ := slices.BinarySearch(at, t)
		before := max(next-1, 0)
		if s.nearest[i] = next; t-at[before] < at[next]-t {
			s.nearest[i] = before
		}
		s.Points[i] = anchors[next]
		s.Points[i].T = t
	}
	for q := 0; q < len(anchors[0].fields()) && len(anchors) > 2; q++ {
		values := make([]float64, len(anchors))
		for i := range anchors {
			values[i] = *anchors[i].fields()[q]
		}
		var cubic interp.FritschButland
		var straight interp.PiecewiseLinear
		if err := errors.Join(cubic.Fit(at, values), straight.Fit(at, values)); err != nil {
			return err
		}
		for i, t := range times {
			p, estimate := &s.Points[i], &s.Points[i].MeanError
			if q == 0 {
				estimate = &p.RiskError
			}
			*p.fields()[q] = cubic.Predict(t)
			*estimate += math.Abs(cubic.Predict(t) - straight.Predict(t))
		}
	}
	return nil
}
