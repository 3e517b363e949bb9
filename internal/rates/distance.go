package rates

import (
	"math"
	"slices"

	"github.com/meanfield/meanfield/internal/store"
)

// Sample is a run at one observed time, beside its limit. Limit and State are nil without one.
type Sample struct {
	*store.Observation
	Limit *store.Limit
	State *store.LimitState
}

// Samples pairs a run's observations with its limit.
func Samples(run *store.Run, limit *store.Limit) []Sample {
	samples := make([]Sample, len(run.Observations))
	for i := range samples {
		samples[i].Observation = &run.Observations[i]
		if limit != nil && i < len(limit.States) {
			samples[i].Limit, samples[i].State = limit, &limit.States[i]
		}
	}
	return samples
}

// Reading takes one number from a sample, or NaN if the sample lacks it.
type Reading func(Sample) float64

// Distance is one way to measure how far a run lies from the limit.
type Distance struct {
	Key   string // its column in sweep.csv
	Label string
	Value Reading
	Floor Reading // what N independent draws from the limit would give; nil if that means nothing
	// Noise is the error of measuring the distance, and NoiseAdvice says what causes it. Both may be unset.
	Noise       Reading
	NoiseAdvice string
	// Order is set for a single term of the coupling, which has no other term to hide it.
	Order *Order
}

// Order says that a distance goes as N^Particles · ε^Epsilon.
type Order struct{ Particles, Epsilon float64 }

// Keys of the distances that a report treats specially.
const (
	CouplingKey    = "coupling"
	CouplingMaxKey = "coupling_max"
	NormKey        = "wasserstein2_norm"
	SlicedKey      = "sliced_wasserstein2"
	RiskGapKey     = "risk_gap"
)

// Distances lists the distances that the samples hold, the coupling first.
func Distances(samples []Sample) []Distance {
	all := []Distance{
		{Key: CouplingKey, Label: "coupling", Value: part(couplingOf, func(c *store.Coupling) float64 { return c.Mean })},
		{Key: CouplingMaxKey, Label: "largest coupling", Value: part(couplingOf, func(c *store.Coupling) float64 { return c.Max })},
	}
	seen := map[string]bool{}
	for _, s := range samples {
		for i := 0; s.Limit != nil && i < len(s.Limit.Coordinates); i++ {
			if c := s.Limit.Coordinates[i]; !seen[c.Key] {
				all, seen[c.Key] = append(all, Wasserstein(c)...), true
			}
		}
	}
	all = append(all, resolved(Distance{
		Key: SlicedKey, Label: "sliced W₂",
		Value: part(slicedOf, func(s *store.Sliced) float64 { return s.W2 }),
		Floor: part(slicedOf, func(s *store.Sliced) float64 { return s.Floor }),
	}), RiskGap())
	all = append(all, CouplingTerms()...)
	return slices.DeleteFunc(all, func(d Distance) bool {
		return !slices.ContainsFunc(samples, func(s Sample) bool { return !math.IsNaN(d.Value(s)) })
	})
}

// RiskGap is the size of the run's risk minus the limit's.
func RiskGap() Distance {
	return Distance{
		Key: RiskGapKey, Label: "risk gap",
		Value: part(func(s Sample) *store.Comparison { return s.Comparison },
			func(c *store.Comparison) float64 { return math.Abs(c.RiskGap) }),
		Noise: func(s Sample) float64 {
			if s.State == nil {
				return s.RiskSE
			}
			return math.Hypot(s.RiskSE, s.State.RiskError)
		},
		NoiseAdvice: "the sampling error of the risk or the solver's error (see observe.risk_samples and limit.effort)",
	}
}

// Wasserstein returns W₂ and W₁ between the laws of a coordinate.
func Wasserstein(c store.Coordinate) []Distance {
	of := func(s Sample) *store.Distance {
		if s.Limit == nil {
			return nil
		}
		i := slices.IndexFunc(s.Limit.Coordinates, func(other store.Coordinate) bool { return other.Key == c.Key })
		if i < 0 || i >= len(s.Comparison.Distances) {
			return nil
		}
		return &s.Comparison.Distances[i]
	}
	return []Distance{resolved(Distance{
		Key: "wasserstein2_" + c.Key, Label: "W₂ of " + c.Label,
		Value: part(of, func(d *store.Distance) float64 { return d.W2 }),
		Floor: part(of, func(d *store.Distance) float64 { return d.W2Floor }),
	}), resolved(Distance{
		Key: "wasserstein1_" + c.Key, Label: "W₁ of " + c.Label,
		Value: part(of, func(d *store.Distance) float64 { return d.W1 }),
		Floor: part(of, func(d *store.Distance) float64 { return d.W1Floor }),
	})}
}

// resolved gives a distance between laws its error: the limit is known only as a cloud of points.
// The solver estimates that for W₂ of ‖w‖, and the other distances take it in proportion to their floors.
func resolved(d Distance) Distance {
	d.NoiseAdvice = "the resolution of the limit's law"
	d.Noise = func(s Sample) float64 {
		floor := d.Floor(s)
		if math.IsNaN(floor) || s.State == nil || s.Comparison.Distances[0].W2Floor == 0 {
			return 0
		}
		return s.State.NormError * floor / s.Comparison.Distances[0].W2Floor
	}
	return d
}

// CouplingTerms returns the three links of the chain from SGD to the tracers.
func CouplingTerms() []Distance {
	of := func(s Sample) *store.Terms { return s.Comparison.Terms }
	return []Distance{
		{Key: "coupling_noise", Label: "sample-noise term", Order: &Order{0, 0.5}, Value: part(of, func(t *store.Terms) float64 { return t.Noise })},
		{Key: "coupling_time_step", Label: "time-step term", Order: &Order{0, 1}, Value: part(of, func(t *store.Terms) float64 { return t.TimeStep })},
		{Key: "coupling_particles", Label: "finite-N term", Order: &Order{-0.5, 0}, Value: part(of, func(t *store.Terms) float64 { return t.Particles })},
	}
}

func couplingOf(s Sample) *store.Coupling { return s.Comparison.Coupling }
func slicedOf(s Sample) *store.Sliced     { return s.Comparison.Sliced }

// dropRounding turns the dust that rounding leaves of a distance of 0, as at t = 0, back into 0.
// On a log axis it would dwarf everything else.
func dropRounding(distance float64) float64 {
	if distance < 1e-14 {
		return 0
	}
	return distance
}

// part reads a field from a part of the comparison that may be absent.
func part[T any](find func(Sample) *T, field func(*T) float64) Reading {
	return func(s Sample) float64 {
		if s.Comparison != nil {
			if found := find(s); found != nil {
				return dropRounding(field(found))
			}
		}
		return math.NaN()
	}
}
