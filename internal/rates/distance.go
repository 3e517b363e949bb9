package rates

import (
	"cmp"
	"math"
	"slices"

	"github.com/meanfield/meanfield/internal/observe"
)

// Distance reads the records of one measure of how far a run lies from the limit.
type Distance struct {
	Key   string // its column in sweep.csv; for the gap in a mean, that mean's
	Name  string
	Value Reading // never negative
	Floor Reading // what N independent draws from the limit would give; nil if that means nothing
	Errors
	Order  *observe.Order // set for a single term of the coupling, which has no other term to hide it
	OfMean bool           // it is the gap in one of the Means
	// Minor and Figure are as the quantity declares them.
	Minor  bool
	Figure observe.Figure
}

func distanceOf(q observe.Quantity) Distance {
	d := Distance{
		Key: q.Name, Name: q.Symbol, Order: q.Order, Minor: q.Minor, Figure: q.Figure,
		Value: func(s Sample) float64 { return dropRounding(math.Abs(s.Records.Value(q.Name))) },
		Errors: Errors{
			Sampling: func(s Sample) float64 { return s.Records[q.Name].Error },
			Solver:   func(s Sample) float64 { return s.Records[q.Name].LimitError },
		},
	}
	if q.FloorColumn != "" {
		d.Floor = func(s Sample) float64 {
			if floor := s.Records[q.Name].Floor; floor != nil {
				return dropRounding(*floor)
			}
			return math.NaN()
		}
	}
	return d
}

// DistanceNamed reads a distance that needs no coordinate, such as observe.Coupling.
func DistanceNamed(name string) Distance { return distanceOf(observe.Named(name)) }

// Distances lists the distances that the samples hold, the coupling first. The gaps in the scores and in the
// experiment's own means come last.
func Distances(samples []Sample) []Distance {
	quantities := held(samples)
	slices.SortStableFunc(quantities, func(a, b observe.Quantity) int { return cmp.Compare(a.Rank, b.Rank) })
	var all []Distance
	for _, q := range quantities {
		if q.Kind == observe.Distance {
			all = append(all, distanceOf(q))
		}
	}
	for _, q := range Means(samples) {
		compared := slices.ContainsFunc(samples, func(s Sample) bool { return !math.IsNaN(q.Gap(s)) })
		if compared && q.Kind != observe.StandardMean {
			all = append(all, q.Distance())
		}
	}
	return all
}

// Resolved is how many times its measuring error a distance must be, to be stated or fitted.
const Resolved = 3

// Lost reports whether the distance is too small to tell from the error of measuring it.
func (d Distance) Lost(s Sample) bool { return d.Value(s) < Resolved*dropRounding(d.Noise(s)) }

// roundingError is the most that rounding leaves of a distance of 0, as at t = 0.
const roundingError = 1e-14

// dropRounding turns such a distance back into 0. On a logarithmic axis it would dwarf everything else.
func dropRounding(distance float64) float64 {
	if distance < roundingError {
		return 0
	}
	return distance
}
