package limit

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/interp"

	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/model"
)

// clock converts the time t to u = ∫₀ᵗ ξ. The schedule only scales the velocity, so in u the flow has no schedule.
// The clock of a discrete limit only rounds t to a whole step, since the steps have the schedule in their sizes.
type clock struct {
	u *integral
	// heat divides ∫τ du over a step into the parts that are added before and after its flow. The variance of the noise
	// grows with it.
	heat func(from, to float64) (early, late float64)
	// uneven says that the schedule or the temperature has kinks or narrow features.
	uneven bool
	// breaks are the times u between which the temperature is smooth, if they are so few that steps can end there.
	breaks []float64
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
	if m.Epsilon > 0 {
		heat := func(_, to float64) (early, late float64) { return 0, tau(to) * m.Epsilon * xi(to) }
		return &clock{u: &integral{step: m.Epsilon}, heat: heat}, nil
	}
	end := times[len(times)-1]
	edges, xiErr := smoothPieces("schedule", m.Schedule, end)
	c := &clock{u: &integral{}, uneven: edges != nil}
	c.heat = func(from, to float64) (early, late float64) {
		half := m.Temperature * (to - from) / 2
		return half, half
	}
	var err error
	if m.Schedule != "" {
		c.u, err = newIntegral("schedule", xi, times, edges)
	}
	if err != nil || m.Cooling == "" || end == 0 {
		return c, cmp.Or(err, xiErr)
	}
	own, tauErr := smoothPieces("temperature", m.Cooling, end)
	edges = slices.Compact(slices.Sorted(slices.Values(append(edges, own...))))
	c.uneven = edges != nil
	if len(edges) <= policy.MostNoisyTimes {
		c.breaks = c.at(edges)
	}
	return c, cmp.Or(c.setHeat(func(t float64) float64 { return xi(t) * tau(t) }, times, edges), xiErr, tauErr)
}

// setHeat takes the heat in unit time t. Each moment's heat is shared between the two ends of its step by how near it
// is to them, which keeps the splitting of second order however the temperature changes within the step.
func (c *clock) setHeat(rate func(t float64) float64, times, edges []float64) error {
	total, err := newIntegral("temperature", rate, times, edges)
	if err != nil {
		return err
	}
	moment, err := newIntegral("temperature", func(t float64) float64 { return c.u.at(t) * rate(t) }, times, edges)
	c.heat = func(from, to float64) (early, late float64) {
		start, end := c.u.inverse(from), c.u.inverse(to)
		heat := total.at(end) - total.at(start)
		if !(heat > 0 && to > from) {
			return 0, 0
		}
		late = min(max((moment.at(end)-moment.at(start)-from*heat)/(to-from), 0), heat)
		return heat - late, late
	}
	return err
}

// meanSchedule returns the mean of ξ between two times u, or nil if there is no schedule. It fails if ξ² has no
// integral.
func (c *clock) meanSchedule(m *model.Model, times []float64) (func(from, to float64) float64, error) {
	const points = 1 << 12 // at which the integral is tabulated, since the inverse of u is slow
	if c.u.f == nil {
		return nil, nil
	}
	edges, _ := smoothPieces("schedule", m.Schedule, times[len(times)-1]) // the clock has checked it
	square, err := newIntegral("schedule", func(t float64) float64 { return math.Pow(c.u.f(t), 2) }, times, edges)
	if err != nil {
		return nil, err
	}
	us, sums, parts := []float64{0}, []float64{0}, 1+points/len(square.knots)
	for i, from := range square.knots[:len(square.knots)-1] {
		for _, t := range floats.Span(make([]float64, parts+1), from, square.knots[i+1])[1:] {
			if u := c.u.at(t); u > us[len(us)-1] {
				us, sums = append(us, u), append(sums, square.at(t))
			}
		}
	}
	if len(us) == 1 { // ξ is 0 throughout
		return nil, nil
	}
	var table interp.PiecewiseLinear
	err = table.Fit(us, sums)
	return func(from, to float64) float64 {
		return (table.Predict(to) - table.Predict(from)) / (to - from + math.SmallestNonzeroFloat64)
	}, err
}

func (c *clock) at(times []float64) []float64 {
	stops := make([]float64, len(times))
	for i, t := range times {
		stops[i] = c.u.at(t)
	}
	return stops
}
