package limit

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/meanfield/meanfield/pkg/limit/internal/quad"
	"github.com/meanfield/meanfield/pkg/particles"
)

// clockOf returns u(t) = ∫₀ᵗ ξ at each time. In u the limit does not see the schedule.
func clockOf(m *particles.Model, times []float64) ([]float64, error) {
	if len(times) == 0 || !slices.IsSorted(times) || !(times[0] >= 0) || math.IsInf(times[len(times)-1], 0) {
		return nil, errors.New("the times must be finite and must not decrease from 0")
	}
	xi, err := m.Xi()
	if err != nil {
		return nil, err
	}
	s := schedule{xi: xi}
	s.x, s.w = quad.Legendre(0, 1, 10)
	clock, t, u := make([]float64, len(times)), 0.0, 0.0
	for i, next := range times {
		switch {
		case next == t:
		case t == 0:
			u = s.fromZero(next)
		default:
			u += s.integral(t, next, s.panel(t, next), 0)
		}
		if !(u < math.Inf(1)) {
			return nil, fmt.Errorf("the schedule is negative or has no finite integral from t = 0 to %g, so there is no limit", next)
		}
		t, clock[i] = next, u
	}
	return clock, nil
}

type schedule struct {
	xi     func(t float64) float64
	x, w   []float64
	panels int
}

func (s *schedule) panel(from, to float64) (sum float64) {
	s.panels++
	for i, x := range s.x {
		value := s.xi(from + (to-from)*x)
		if value < 0 {
			return math.NaN()
		}
		sum += s.w[i] * value
	}
	return (to - from) * sum
}

// integral halves the interval until the rule agrees with itself.
func (s *schedule) integral(from, to, whole float64, depth int) float64 {
	const maxDepth, maxPanels = 40, 1 << 20
	middle := (from + to) / 2
	left, right := s.panel(from, middle), s.panel(middle, to)
	if depth >= 3 && !(math.Abs(left+right-whole) > 1e-13*whole) || depth == maxDepth || s.panels > maxPanels {
		return left + right
	}
	return s.integral(from, middle, left, depth+1) + s.integral(middle, to, right, depth+1)
}

// fromZero adds up octaves towards 0, where ξ may be singular like a power. Their sizes then fall
// geometrically, which gives the rest.
func (s *schedule) fromZero(to float64) (sum float64) {
	var before, last float64
	for range 100 {
		before, last = last, s.integral(to/2, to, s.panel(to/2, to), 0)
		sum, to = sum+last, to/2
	}
	if last == 0 {
		return sum
	}
	if last > (1-1e-6)*before {
		return math.Inf(1)
	}
	return sum + last*last/(before-last)
}
