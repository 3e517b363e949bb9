package rates

import (
	"cmp"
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
		if state := limit.At(samples[i].T); state != nil {
			samples[i].Limit, samples[i].State = limit, state
		}
	}
	return samples
}

// Reading takes one number from a sample, or NaN if the sample lacks it.
type Reading func(Sample) float64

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

// Means lists what both a run and its limit may have, but for the risk: the other scores, the standard means, and the
// experiment's own.
func Means(samples []Sample) (means []Quantity) {
	for _, q := range held(samples) {
		if q.Name != observe.Risk && q.Kind != observe.Distance && q.Kind != observe.Reference {
			means = append(means, Quantity{Quantity: q})
		}
	}
	return means
}

// Distances lists the distances that the samples hold, the coupling first. The gaps in the scores and in the
// experiment's own means come last.
func Distances(samples []Sample) (all []Quantity) {
	for _, q := range held(samples) {
		if q.Kind == observe.Distance {
			all = append(all, Quantity{Quantity: q})
		}
	}
	slices.SortStableFunc(all, func(a, b Quantity) int { return cmp.Compare(a.Rank, b.Rank) })
	for _, q := range Means(samples) {
		compared := slices.ContainsFunc(samples, func(s Sample) bool { return !math.IsNaN(q.Gap(s)) })
		if compared && q.Kind != observe.StandardMean {
			q.Symbol = "gap in " + q.Symbol
			all = append(all, q)
		}
	}
	return all
}
