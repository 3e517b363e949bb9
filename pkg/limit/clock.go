package limit

import (
	"cmp"
	"errors"
	"math"
	"slices"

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

func (c *clock) at(times []float64) []float64 {
	stops := make([]float64, len(times))
	for i, t := range times {
		stops[i] = c.u.at(t)
	}
	return stops
}
