package limit

import (
	"math"
	"slices"

	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
	"github.com/meanfield/meanfield/pkg/model"
)

// Point describes the limit at one time. Each error is the solver's own estimate.
type Point struct {
	T float64
	// Values holds the results by name: "risk", the model's means over particles and over the data, and each
	// [Observable]. A result that is not finite, or cannot be had, is absent.
	Values map[string]Estimate

	// The risk and the standard means, copied from Values for convenience.
	Risk, RiskError                           float64
	MeanNorm, MeanNorm2, MeanA, MeanB, MeanW1 float64
	// MeanError is the largest error of the standard means.
	MeanError float64

	// PredictionError is the root mean square of ‖ŷ's error‖ over the data, and TracerError the mean error of a tracer.
	// The other errors include a safety margin. These two are typical values, as a standard error is.
	PredictionError, TracerError float64
	// WorstTracerError is the error of the tracers that are most off, among a few thousand.
	WorstTracerError float64
}

// PredictionBound is PredictionError with the safety margin of the other errors.
func (p Point) PredictionBound() float64 { return policy.RandomMargin * p.PredictionError }

// newPoint returns the point that has the given values.
func newPoint(t float64, values map[string]Estimate) Point {
	point := Point{
		T: t, Values: values, Risk: values[riskName].Value, RiskError: values[riskName].Error,
		MeanNorm: values["mean_norm"].Value, MeanNorm2: values["mean_norm2"].Value,
		MeanA: values["mean_a"].Value, MeanB: values["mean_b"].Value, MeanW1: values["mean_w1"].Value,
	}
	for _, mean := range model.StandardMeans {
		point.MeanError = max(point.MeanError, values[mean.Name].Error)
	}
	return point
}

// pointAt returns the point at the i-th time, from the results of the finest run and their errors.
func (p *problem) pointAt(i int, values, errs refine.Table) Point {
	names := append(meanNames(p.model.Means()), riskName)
	for _, observable := range p.observables {
		names = append(names, observable.Name)
	}
	estimates := map[string]Estimate{}
	for _, name := range names {
		if value := values[name][i]; math.Abs(value) < math.Inf(1) {
			estimates[name] = Estimate{value, errs[name][i]}
		}
	}
	point := newPoint(p.times[i], estimates)
	p.addTypicalErrors(&point, errs, i)
	return point
}

// entries returns the named results at the i-th time. One that the table lacks is NaN.
func entries(table refine.Table, names []string, i int) []float64 {
	values := slices.Repeat([]float64{math.NaN()}, len(names))
	for k, name := range names {
		if series, found := table[name]; found {
			values[k] = series[i]
		}
	}
	return values
}
