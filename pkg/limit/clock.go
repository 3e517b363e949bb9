package limit

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/meanfield/meanfield/internal/numeric"
	"github.com/meanfield/meanfield/pkg/limit/internal/quad"
	"github.com/meanfield/meanfield/pkg/model"
)

// clock converts the time t to u = ∫₀ᵗ ξ. The schedule only scales the velocity, so in u the flow has no schedule.
type clock struct {
	u *integral
	// heat is the integral of the temperature, ∫τ du, up to a time u. The variance of the noise grows with it.
	heat func(u float64) float64
}

func newClock(m *model.Model, times []float64) (*clock, error) {
	if len(times) == 0 || !slices.IsSorted(times) || !(times[0] >= 0) || math.IsInf(times[len(times)-1], 0) {
		return nil, errors.New("the times must be finite and must not decrease from 0")
	}
	xi, xiErr := m.Xi()
	tau, tauErr := m.Tau()
	if err := errors.Join(xiErr, tauErr); err != nil {
		return nil, err
	}
	u, err := newIntegral("schedule", xi, m.Schedule == "", times)
	if err != nil || m.Cooling == "" {
		return &clock{u, func(u float64) float64 { return m.Temperature * u }}, err
	}
	heat, err := newIntegral("temperature", func(t float64) float64 { return xi(t) * tau(t) }, false, times)
	return &clock{u, func(at float64) float64 { return heat.at(u.inverse(at)) }}, err
}

func (c *clock) at(times []float64) []float64 {
	stops := make([]float64, len(times))
	for i, t := range times {
		stops[i] = c.u.at(t)
	}
	return stops
}

// integral is ∫₀ᵗ f, for an f that is not negative and may be singular at 0 like a power.
type integral struct {
	f           func(t float64) float64 // nil stands for 1
	knots, sums []float64               // times, and the integral up to each
}

const (
	// Below the first time, the integral is summed over so many octaves [t/2, t]. Near 0 the function is a power, so
	// their integrals fall geometrically, and the rest is the sum of that series.
	octaves = 100
	// slowestFall is the ratio of two octaves above which the series is taken to diverge.
	slowestFall = 1 - 1e-6
	// An interval is halved until the rule agrees with itself, and at least a few times, so as to find a bump.
	agreement, leastDepth, mostDepth = 1e-13, 3, 40
	mostPanels                       = 1 << 14
	panelPoints                      = 10
)

var panelX, panelW = quad.Legendre(0, 1, panelPoints)

// newIntegral tabulates the integral up to the times. isOne says that f is 1 throughout, and the name is for errors.
func newIntegral(name string, f func(float64) float64, isOne bool, times []float64) (*integral, error) {
	first, _ := slices.BinarySearch(times, math.SmallestNonzeroFloat64)
	if isOne || first == len(times) {
		return &integral{}, nil
	}
	s := &integral{f: f, knots: []float64{0}}
	for octave := octaves; octave > 0; octave-- {
		s.knots = append(s.knots, math.Ldexp(times[first], -octave))
	}
	s.knots = slices.Compact(append(s.knots, times[first:]...))
	nearest, next := s.between(s.knots[1], s.knots[2]), s.between(s.knots[2], s.knots[3])
	s.sums = []float64{0, 0}
	if nearest > slowestFall*next {
		s.sums[1] = math.Inf(1)
	} else if nearest > 0 {
		s.sums[1] = nearest * nearest / (next - nearest)
	}
	for i, t := range s.knots[2:] {
		s.sums = append(s.sums, s.sums[i+1]+s.between(s.knots[i+1], t))
		if t >= times[first] && !(s.sums[i+2] < math.Inf(1)) {
			const problem = "the %s is negative or has no finite integral from t = 0 to %g, so there is no limit"
			return nil, fmt.Errorf(problem, name, t)
		}
	}
	return s, nil
}

func (s *integral) at(t float64) float64 {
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
	sum := s.sums[i-1] + s.between(s.knots[i-1], t)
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

// between integrates by adaptive Gauss–Legendre panels. It is NaN if f is negative at any of their nodes.
func (s *integral) between(from, to float64) float64 {
	panels := 0
	panel := func(from, to float64) (sum float64) {
		panels++
		for i, x := range panelX {
			value := s.f(from + (to-from)*x)
			if value < 0 {
				return math.NaN()
			}
			sum += panelW[i] * value
		}
		return (to - from) * sum
	}
	var halve func(from, to, whole float64, depth int) float64
	halve = func(from, to, whole float64, depth int) float64 {
		middle := (from + to) / 2
		left, right := panel(from, middle), panel(middle, to)
		agreed := depth >= leastDepth && !(math.Abs(left+right-whole) > agreement*whole)
		if agreed || depth == mostDepth || panels > mostPanels {
			return left + right
		}
		return halve(from, middle, left, depth+1) + halve(middle, to, right, depth+1)
	}
	return halve(from, to, panel(from, to), 0)
}
