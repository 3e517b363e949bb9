package rates

import (
	"math"

	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/store"
)

// Quantity is a declared quantity, with the methods that read it from a Sample.
type Quantity struct {
	observe.Quantity
	// Derive is set for a quantity that is not stored. It makes its record from the others, a run's or a limit's.
	Derive func(observe.Records, *store.Run) observe.Record
}

// Named returns a quantity that needs no coordinate, such as observe.Coupling.
func Named(name string) Quantity { return Quantity{Quantity: observe.Named(name)} }

// Risk is the first of the quantities.
func Risk() Quantity { return Named(observe.Risk) }

func (q Quantity) in(records observe.Records, run *store.Run) observe.Record {
	if q.Derive != nil {
		return q.Derive(records, run)
	}
	return records.Get(q.Name)
}

func (q Quantity) ofLimit(s Sample) observe.Record {
	if s.State == nil {
		return observe.Absent
	}
	return q.in(s.State.Records, s.Run)
}

// Run reads the network's value.
func (q Quantity) Run(s Sample) float64 { return q.in(s.Records, s.Run).Value }

// Limit reads the limit's value.
func (q Quantity) Limit(s Sample) float64 { return q.ofLimit(s).Value }

// Gap reads the network's value minus the limit's.
func (q Quantity) Gap(s Sample) float64 { return q.Run(s) - q.Limit(s) }

// Distance reads how far the network lies from its limit: the size of a stored distance, or else of the Gap.
func (q Quantity) Distance(s Sample) float64 {
	if q.Kind == observe.Distance {
		return dropRounding(math.Abs(q.Run(s)))
	}
	return dropRounding(math.Abs(q.Gap(s)))
}

// Floor reads the distance that N independent draws from the limit would have, or NaN where that means nothing.
func (q Quantity) Floor(s Sample) float64 {
	if floor := s.Records[q.Name].Floor; floor != nil && q.FloorColumn != "" {
		return dropRounding(*floor)
	}
	return math.NaN()
}

// Sampling reads the standard error that comes of taking only some samples of the data. It is 0 if there is none.
func (q Quantity) Sampling(s Sample) float64 { return q.in(s.Records, s.Run).Error }

// Solver reads the limit's own error. It is 0 if none is known.
func (q Quantity) Solver(s Sample) float64 {
	if q.Kind == observe.Distance {
		return s.Records[q.Name].LimitError
	}
	return q.ofLimit(s).Error
}

// Unchecked reports whether the limit's value has no known error, as in some folders of earlier releases.
func (q Quantity) Unchecked(s Sample) bool { return q.ofLimit(s).Unchecked }

// Noise reads both errors together.
func (q Quantity) Noise(s Sample) float64 { return math.Hypot(q.Sampling(s), q.Solver(s)) }

// Resolved is how many times its measuring error a distance must be, to be stated or fitted.
const Resolved = 3

// Lost reports whether the Distance is too small to tell from the error of measuring it.
func (q Quantity) Lost(s Sample) bool { return q.Distance(s) < Resolved*dropRounding(q.Noise(s)) }

// roundingError is the most that rounding leaves of a distance of 0, as at t = 0.
const roundingError = 1e-14

// dropRounding turns such a distance back into 0. On a logarithmic axis it would dwarf everything else.
func dropRounding(distance float64) float64 {
	if distance < roundingError {
		return 0
	}
	return distance
}
