package rates

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/model"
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

// SolverRemedy says what makes a limit sharper.
func SolverRemedy(limit *store.Limit) string {
	switch {
	case limit.Trial:
		return "set limit.trial = false"
	case limit.Converged:
		return "lower limit.tolerance"
	}
	return "raise limit.effort"
}

func noError(Sample) float64 { return 0 }

func ofState(absent float64, read func(*store.LimitState) float64) Reading {
	return func(s Sample) float64 {
		if s.State == nil {
			return absent
		}
		return read(s.State)
	}
}

var (
	riskError = ofState(0, func(s *store.LimitState) float64 { return s.RiskError })
	// Format 1 has only the error of the means.
	predictionError = ofState(0, func(s *store.LimitState) float64 { return cmp.Or(s.PredictionError, s.MeanError) })
	tracerError     = ofState(0, func(s *store.LimitState) float64 { return cmp.Or(s.TracerError, s.MeanError) })
)

// Kind sorts the quantities.
type Kind int

// The kinds of quantity.
const (
	Score        Kind = iota // how well the network predicts
	StandardMean             // one of model.StandardMeans
	OwnMean                  // one that the experiment defines
)

// Quantity is a number that both a run and its limit have.
type Quantity struct {
	Key        string // its column in the CSV files
	Name       string
	Kind       Kind
	Run, Limit Reading
	Errors
}

// Risk is the first of the quantities.
func Risk() Quantity {
	return Quantity{
		Key: "risk", Name: "risk",
		Run:    func(s Sample) float64 { return s.Risk },
		Limit:  ofState(math.NaN(), func(s *store.LimitState) float64 { return s.Risk }),
		Errors: Errors{Sampling: func(s Sample) float64 { return s.RiskSE }, Solver: riskError},
	}
}

// Means lists the other quantities that the samples hold: the scores, the standard means, and the experiment's own.
func Means(samples []Sample) []Quantity {
	held := store.Means{}
	for _, s := range samples {
		maps.Copy(held, s.Means)
		if s.State != nil {
			maps.Copy(held, s.State.Means)
		}
	}
	var all []Quantity
	add := func(key, name string, kind Kind) {
		if _, found := held[key]; found {
			all = append(all, mean(key, name, kind))
			delete(held, key)
		}
	}
	add(store.TestRisk, "test risk", Score)
	add(store.Accuracy, "accuracy", Score)
	add(store.TestAccuracy, "test accuracy", Score)
	for _, m := range model.StandardMeans {
		add(m.Name, cmp.Or(m.Symbol, m.Name), StandardMean)
	}
	for _, key := range slices.Sorted(maps.Keys(held)) {
		add(key, key, OwnMean)
	}
	return all
}

func mean(key, name string, kind Kind) Quantity {
	read := func(means store.Means) float64 {
		if value, found := means[key]; found {
			return value
		}
		return math.NaN()
	}
	solver := ofState(0, func(s *store.LimitState) float64 {
		if own, known := s.MeanErrors[key]; known {
			return own
		}
		switch {
		case key == store.TestRisk:
			return s.RiskError
		case kind == Score:
			return 0 // an accuracy moves in steps, and the solver does not say how near one it is
		}
		return s.MeanError
	})
	return Quantity{
		Key: key, Name: name, Kind: kind,
		Run:    func(s Sample) float64 { return read(s.Means) },
		Limit:  ofState(math.NaN(), func(s *store.LimitState) float64 { return read(s.Means) }),
		Errors: Errors{Sampling: func(s Sample) float64 { return s.MeanSE[key] }, Solver: solver},
	}
}

// Gap reads the run's value minus the limit's.
func (q Quantity) Gap(s Sample) float64 { return q.Run(s) - q.Limit(s) }

// Distance is the size of the Gap.
func (q Quantity) Distance() Distance {
	size := func(s Sample) float64 { return dropRounding(math.Abs(q.Gap(s))) }
	return Distance{Key: q.Key, Name: "gap in " + q.Name, Value: size, Errors: q.Errors, OfMean: true}
}
