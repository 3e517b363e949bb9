package limit

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/meanfield/meanfield/internal/numeric"
	"github.com/meanfield/meanfield/pkg/formula"
	"github.com/meanfield/meanfield/pkg/limit/internal/quad"
)

// errTooFast comes with the best clock that could be made. That serves only to replay what an earlier release stored.
var errTooFast = errors.New("changes too often for the limit")

// smoothPieces returns the times, in order, that cut a formula in t into pieces without kinks or narrow features.
// It returns nil if it has none before the end.
func smoothPieces(name, text string, end float64) (edges []float64, err error) {
	const (
		bends      = 16 // over the whole time, which steps of the usual length follow
		mostPieces = 1 << 19
		// A piece with so little at stake, in each unit of time, is left whole. All such together may have the second.
		negligible, mostUnresolved = 1e-15, 1e-9
	)
	f, err := formula.Parse(cmp.Or(text, "1"), "t")
	if err != nil || len(f.Uses()) == 0 || end == 0 {
		return nil, err
	}
	pieces, unresolved := quad.Partition{
		Formula: f, Directions: [][]float64{{1}}, Negligible: negligible * end, Most: mostPieces,
		Gentle: func(quad.Box) float64 { return bends / end },
		Stake: func(piece quad.Box, values formula.Interval) float64 {
			return piece[0].Width() * min(values.Width(), 1/negligible)
		},
	}.Divide(quad.Box{{Hi: end}})
	if unresolved > mostUnresolved*end {
		const problem = "the %s %w: it takes over %d smooth pieces to reach t = %g"
		err = fmt.Errorf(problem, name, errTooFast, mostPieces, end)
	}
	t := []float64{0}
	for _, piece := range pieces {
		edges = append(edges, piece[0].Lo)
		for _, kink := range f.Kinks() {
			side := func(at float64) int { t[0] = at; return cmp.Compare(kink(t), 0) }
			if first := side(piece[0].Lo); first != side(piece[0].Hi) {
				_, at := numeric.Bisect(piece[0].Lo, piece[0].Hi, func(at float64) bool { return side(at) == first })
				edges = append(edges, at)
			}
		}
	}
	edges = slices.DeleteFunc(edges, func(t float64) bool { return t < negligible*end || t == end })
	if len(edges) == 0 {
		return nil, err
	}
	slices.Sort(edges)
	return slices.Compact(edges), err
}

// integral is ∫₀ᵗ f, for an f that is not negative and may be singular at 0 like a power.
type integral struct {
	f           func(t float64) float64 // nil stands for 1
	knots, sums []float64               // times, and the integral up to each
	halvings    int
	step        float64 // if set, f is 1 and t is rounded to a multiple of this
}

const (
	// Below the first time, the integral is summed over so many octaves [t/2, t]. Near 0 the function is a power, so
	// their integrals fall geometrically, and the rest is the sum of that series.
	octaves = 100
	// slowestFall is the ratio of two octaves above which the series is taken to diverge.
	slowestFall = 1 - 1e-6
	// A panel is halved until its halves agree with it, which takes long only beside a singular point.
	agreement, mostDepth = 1e-13, 40
	mostHalvings         = 1 << 16 // in all, since rounding may keep them from ever agreeing
	panelPoints          = 10
)

var panelX, panelW = quad.Legendre(0, 1, panelPoints)

// newIntegral tabulates the integral up to the times. Between the edges f must be smooth. The name is for errors.
func newIntegral(name string, f func(float64) float64, times, edges []float64) (*integral, error) {
	first, _ := slices.BinarySearch(times, math.SmallestNonzeroFloat64)
	if first == len(times) {
		return &integral{}, nil
	}
	ends := slices.Concat(times[first:], edges)
	for octave, least := octaves, slices.Min(ends); octave > 0; octave-- {
		ends = append(ends, math.Ldexp(least, -octave))
	}
	slices.Sort(ends)
	ends = slices.Compact(ends)
	s := &integral{f: f, knots: []float64{0, ends[0]}, sums: []float64{0, 0}}
	nearest, next := s.panel(ends[0], ends[1]), s.panel(ends[1], ends[2])
	if nearest > slowestFall*next {
		s.sums[1] = math.Inf(1)
	} else if nearest > 0 {
		s.sums[1] = nearest * nearest / (next - nearest)
	}
	for i, t := range ends[1:] {
		s.extend(t, s.panel(ends[i], t), 0)
		if _, observed := slices.BinarySearch(times, t); observed && !(s.sums[len(s.sums)-1] < math.Inf(1)) {
			const problem = "the %s is negative or has no finite integral from t = 0 to %g, so there is no limit"
			return nil, fmt.Errorf(problem, name, t)
		}
	}
	return s, nil
}

// extend adds knots up to a time, so that one panel is exact between any two. The whole is that of a single panel.
func (s *integral) extend(to, whole float64, depth int) {
	from, sum := s.knots[len(s.knots)-1], s.sums[len(s.sums)-1]
	middle := (from + to) / 2
	left, right := s.panel(from, middle), s.panel(middle, to)
	if math.Abs(left+right-whole) > agreement*(sum+whole) && depth < mostDepth && s.halvings < mostHalvings {
		s.halvings++
		s.extend(middle, left, depth+1)
		s.extend(to, right, depth+1)
		return
	}
	s.knots, s.sums = append(s.knots, to), append(s.sums, sum+left+right)
}

func (s *integral) at(t float64) float64 {
	if s.step > 0 {
		return math.Round(t/s.step) * s.step
	}
	if s.f == nil {
		return t
	}
	i, found := slices.BinarySearch(s.knots, t)
	switch {
	case found:
		return s.sums[i]
	case i == 1:
		return s.sums[1] * t / s.knots[1]
	}
	sum := s.sums[i-1] + s.panel(s.knots[i-1], t)
	if i < len(s.sums) {
		sum = min(sum, s.sums[i])
	}
	return sum
}

// inverse returns a time at which the integral has the given value.
func (s *integral) inverse(sum float64) float64 {
	if s.f == nil {
		return sum
	}
	i, found := slices.BinarySearch(s.sums, sum)
	if found || i == 0 || i == len(s.sums) {
		return s.knots[min(i, len(s.sums)-1)]
	}
	_, t := numeric.Bisect(s.knots[i-1], s.knots[i], func(t float64) bool { return s.at(t) < sum })
	return t
}

// panel integrates by one Gauss–Legendre rule. It is NaN if f is negative at any of its nodes.
func (s *integral) panel(from, to float64) (sum float64) {
	for i, x := range panelX {
		value := s.f(from + (to-from)*x)
		if value < 0 {
			return math.NaN()
		}
		sum += panelW[i] * value
	}
	return (to - from) * sum
}
