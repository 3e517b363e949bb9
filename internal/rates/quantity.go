package rates

import (
	"math"
	"slices"

	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/store"
)

// Sample is a run at one observed time, beside its limit. Limit and State are nil without one.
type Sample struct {
	*store.Observation
	Run   *store.Run
	Limit *store.Limit
	State *store.LimitState
}

// Samples pairs a run's observations with its limit.
func Samples(run *store.Run, limit *store.Limit) []Sample {
	samples := make([]Sample, len(run.Observations))
	for i := range samples {
		samples[i] = Sample{Observation: &run.Observations[i], Run: run}
		if limit != nil && i < len(limit.States) {
			samples[i].Limit, samples[i].State = limit, &limit.States[i]
		}
	}
	return samples
}

// Reading takes one number from a sample, or NaN if the sample lacks it.
type Reading func(Sample) float64

// Errors are those of measuring something. They read 0 where there is none, or none is known.
type Errors struct {
	Sampling Reading // the standard error that comes of taking only some samples of the data
	Solver   Reading // the limit's own error
}

// Noise is both errors together.
func (e Errors) Noise(s Sample) float64 { return math.Hypot(e.Sampling(s), e.Solver(s)) }

// Cause names the larger of the errors.
func (e Errors) Cause(s Sample) string {
	if e.Sampling(s) >= e.Solver(s) {
		return "the sampling error"
	}
	return "the limit's own error"
}

// Remedy says what lessens the larger of the errors.
func (e Errors) Remedy(s Sample) string {
	if e.Sampling(s) >= e.Solver(s) {
		return "raise observe.risk_samples"
	}
	return SolverRemedy(s.Limit)
}

// SolverRemedy says which setting lessens a limit's error.
func SolverRemedy(limit *store.Limit) string {
	switch {
	case limit.Trial:
		return "set limit.trial = false"
	case limit.Converged:
		return "lower limit.tolerance"
	}
	return "raise limit.effort"
}

// ofLimit is the limit's record of a quantity, or observe.Absent.
func (s Sample) ofLimit(name string) observe.Record {
	if s.State == nil {
		return observe.Absent
	}
	return s.State.Records.Get(name)
}

// held lists the quantities that the runs or the limits of some samples have.
func held(samples []Sample) []observe.Quantity {
	var records []observe.Records
	var coordinates []observe.Coordinate
	for _, s := range samples {
		records = append(records, s.Records)
		if s.State == nil {
			continue
		}
		records = append(records, s.State.Records)
		for _, c := range s.Limit.Coordinates {
			if !slices.Contains(coordinates, c) {
				coordinates = append(coordinates, c)
			}
		}
	}
	return observe.Held(coordinates, records...)
}

// Quantity reads the records of a number that both a run and its limit have.
type Quantity struct {
	Key        string // its column in the CSV files
	Name       string
	Kind       observe.Kind
	Run, Limit Reading
	Errors
}

func quantityOf(q observe.Quantity) Quantity {
	return Quantity{
		Key: q.Name, Name: q.Symbol, Kind: q.Kind,
		Run:   func(s Sample) float64 { return s.Records.Value(q.Name) },
		Limit: func(s Sample) float64 { return s.ofLimit(q.Name).Value },
		Errors: Errors{
			Sampling: func(s Sample) float64 { return s.Records[q.Name].Error },
			Solver:   func(s Sample) float64 { return s.ofLimit(q.Name).Error },
		},
	}
}

// Risk is the first of the quantities.
func Risk() Quantity { return quantityOf(observe.Named(observe.Risk)) }

// Means lists the other quantities that the samples hold: the scores, the standard means, and the experiment's own.
func Means(samples []Sample) []Quantity {
	var means []Quantity
	for _, q := range held(samples) {
		if q.Name != observe.Risk && q.Kind != observe.Distance && q.Kind != observe.Reference {
			means = append(means, quantityOf(q))
		}
	}
	return means
}

// Gap reads the run's value minus the limit's.
func (q Quantity) Gap(s Sample) float64 { return q.Run(s) - q.Limit(s) }

// Distance is the size of the Gap.
func (q Quantity) Distance() Distance {
	size := func(s Sample) float64 { return dropRounding(math.Abs(q.Gap(s))) }
	return Distance{Key: q.Key, Name: "gap in " + q.Name, Value: size, Errors: q.Errors, OfMean: true}
}
