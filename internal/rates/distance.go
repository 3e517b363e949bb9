package rates

import (
	"math"
	"slices"

	"github.com/meanfield/meanfield/internal/store"
)

// Distance is one way to measure how far a run lies from the limit.
type Distance struct {
	Key   string // its column in sweep.csv; for the gap in a mean, that mean's
	Name  string
	Value Reading
	Floor Reading // what N independent draws from the limit would give; nil if that means nothing
	Errors
	// Order is set for a single term of the coupling, which has no other term to hide it.
	Order  *Order
	OfMean bool // it is the gap in one of the Means
}

// Order says that a distance goes as N^Particles · ε^Epsilon.
type Order struct{ Particles, Epsilon float64 }

// Keys of the distances that a report treats specially.
const (
	CouplingKey    = "coupling"
	CouplingMaxKey = "coupling_max"
	FunctionKey    = "function_distance"
	NormKey        = "wasserstein2_norm"
	SlicedKey      = "sliced_wasserstein2"
	RiskGapKey     = "risk_gap"
)

// Resolved is how many times its measuring error a distance must be, to be stated or fitted.
const Resolved = 3

// Lost reports whether the distance is too small to tell from the error of measuring it.
func (d Distance) Lost(s Sample) bool { return d.Value(s) < Resolved*dropRounding(d.Noise(s)) }

// Distances lists the distances that the samples hold, the coupling first.
func Distances(samples []Sample) []Distance {
	all := []Distance{Coupling(), largestCoupling(), Function()}
	seen := map[string]bool{}
	for _, s := range samples {
		for i := 0; s.Limit != nil && i < len(s.Limit.Coordinates); i++ {
			if c := s.Limit.Coordinates[i]; !seen[c.Key] {
				all, seen[c.Key] = append(all, Wasserstein(c)...), true
			}
		}
	}
	all = slices.Concat(all, []Distance{sliced(), RiskGap()}, CouplingTerms())
	for _, q := range Means(samples) {
		if q.Kind != StandardMean {
			all = append(all, q.Distance())
		}
	}
	return slices.DeleteFunc(all, func(d Distance) bool {
		return !slices.ContainsFunc(samples, func(s Sample) bool { return !math.IsNaN(d.Value(s)) })
	})
}

// tracerErrors are those of a distance to the tracers.
var tracerErrors = Errors{Sampling: noError, Solver: tracerError}

// Coupling is the mean distance from a particle to its tracer.
func Coupling() Distance {
	value := part(couplingOf, func(c *store.Coupling) float64 { return c.Mean })
	return Distance{Key: CouplingKey, Name: "coupling", Value: value, Errors: tracerErrors}
}

func largestCoupling() Distance {
	value := part(couplingOf, func(c *store.Coupling) float64 { return c.Max })
	return Distance{Key: CouplingMaxKey, Name: "largest coupling", Value: value, Errors: tracerErrors}
}

// Function is the L² distance between the predictions of the run and of the limit.
func Function() Distance {
	of := func(s Sample) *store.Estimate { return s.Comparison.Function }
	return Distance{
		Key: FunctionKey, Name: "function distance",
		Value:  part(of, func(e *store.Estimate) float64 { return e.Value }),
		Errors: Errors{orZero(part(of, func(e *store.Estimate) float64 { return e.SE })), predictionError},
	}
}

// RiskGap is the size of the run's risk minus the limit's.
func RiskGap() Distance {
	of := func(s Sample) *store.Comparison { return s.Comparison }
	sampling := func(s Sample) float64 {
		if s.Comparison != nil && s.Comparison.RiskGapSE != nil {
			return *s.Comparison.RiskGapSE
		}
		return s.RiskSE
	}
	return Distance{
		Key: RiskGapKey, Name: "risk gap",
		Value:  part(of, func(c *store.Comparison) float64 { return math.Abs(c.RiskGap) }),
		Errors: Errors{Sampling: sampling, Solver: riskError},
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
	resolution := part(of, func(d *store.Distance) float64 { return d.Resolution })
	return []Distance{betweenLaws(resolution, Distance{
		Key: "wasserstein2_" + c.Key, Name: "W₂ of " + c.Symbol,
		Value: part(of, func(d *store.Distance) float64 { return d.W2 }),
		Floor: part(of, func(d *store.Distance) float64 { return d.W2Floor }),
	}), betweenLaws(noError, Distance{
		Key: "wasserstein1_" + c.Key, Name: "W₁ of " + c.Symbol,
		Value: part(of, func(d *store.Distance) float64 { return d.W1 }),
		Floor: part(of, func(d *store.Distance) float64 { return d.W1Floor }),
	})}
}

func sliced() Distance {
	of := func(s Sample) *store.Sliced { return s.Comparison.Sliced }
	return betweenLaws(noError, Distance{
		Key: SlicedKey, Name: "sliced W₂",
		Value: part(of, func(s *store.Sliced) float64 { return s.W2 }),
		Floor: part(of, func(s *store.Sliced) float64 { return s.Floor }),
	})
}

// betweenLaws gives a distance the resolution of the limit's law as its error. Where none was recorded for the
// distance itself, it takes that of W₂ of ‖w‖, in proportion to the two floors.
func betweenLaws(recorded Reading, d Distance) Distance {
	floorOf := d.Floor
	resolution := func(s Sample) float64 {
		if own := recorded(s); own > 0 {
			return own
		}
		if s.State == nil || s.Comparison == nil || len(s.Comparison.Distances) == 0 {
			return 0
		}
		norm := s.Comparison.Distances[0]
		if norm.W2Floor == 0 {
			return max(norm.Resolution, s.State.NormError)
		}
		return max(norm.Resolution, s.State.NormError) * floorOf(s) / norm.W2Floor
	}
	d.Errors = Errors{Sampling: noError, Solver: orZero(resolution)}
	return d
}

// CouplingTerms returns the three steps of the chain from SGD to the tracers.
func CouplingTerms() []Distance {
	term := func(key, name string, order Order, solver Reading, read func(*store.Terms) float64) Distance {
		value := part(func(s Sample) *store.Terms { return s.Comparison.Terms }, read)
		return Distance{Key: key, Name: name, Order: &order, Value: value, Errors: Errors{noError, solver}}
	}
	return []Distance{
		term("coupling_noise", "sample-noise term", Order{0, 0.5}, noError,
			func(t *store.Terms) float64 { return t.Noise }),
		term("coupling_time_step", "time-step term", Order{0, 1}, noError,
			func(t *store.Terms) float64 { return t.TimeStep }),
		term("coupling_particles", "finite-N term", Order{-0.5, 0}, tracerError,
			func(t *store.Terms) float64 { return t.Particles }),
	}
}

func couplingOf(s Sample) *store.Coupling { return s.Comparison.Coupling }

// roundingDust is the most that rounding leaves of a distance of 0, as at t = 0.
const roundingDust = 1e-14

// dropRounding turns such dust back into 0. On a log axis it would dwarf everything else.
func dropRounding(distance float64) float64 {
	if distance < roundingDust {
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

func orZero(read Reading) Reading {
	return func(s Sample) float64 {
		if value := read(s); !math.IsNaN(value) {
			return value
		}
		return 0
	}
}
