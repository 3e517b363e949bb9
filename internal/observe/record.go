// Package observe declares every quantity that is observed, and measures them on a network and on its limit.
//
// A [Quantity] says what a number is called and how it is found; quantities.go and distances.go list them all.
// Measuring gives [Records], which hold each value with its own error under the quantity's name. The result folder
// stores those records, and its CSV files, the rates and the report read nothing else.
package observe

import (
	"math"
	"slices"

	"github.com/meanfield/meanfield/pkg/compare"
	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
)

// Record is the value of one quantity at one time. Every number in a stored record is finite.
type Record struct {
	Value float64 `json:"value"`
	// Error is the error of this very value. For a network it is the standard error that comes from sampling the
	// data, and for the limit it is the solver's estimate.
	Error float64 `json:"error,omitempty"`
	// Unchecked says that the error is not known, as for some values of the limit that an earlier release stored.
	Unchecked bool `json:"unchecked,omitempty"`
	// LimitError is how far the limit's own error may move a distance to the limit. It comes on top of Error.
	LimitError float64 `json:"limit_error,omitempty"`
	// Floor is the distance that independent draws from the limit would have, where that means something.
	Floor *float64 `json:"floor,omitempty"`
	// Variance, in a record of the limit, says how the values of networks scatter about this one. It is nil unless
	// the quantity Spreads, and in a limit that was solved without it.
	Variance *limit.Variance `json:"variance,omitempty"`
	// ExpectedSD, in a record of a network, is the deviation that this Variance gives it. A run that is extended gets
	// a new limit, and its rows must not change with that.
	ExpectedSD *float64 `json:"expected_sd,omitempty"`
}

// Bound is an error that holds for a distance to the limit: from sampling and from the limit together.
func (r Record) Bound() float64 { return compare.ErrorMargin*r.Error + r.LimitError }

// Absent is the record of a quantity that does not apply. It is never stored.
var Absent = Record{Value: math.NaN()}

func recordOf(e compare.Estimate) Record { return Record{Value: e.Value, Error: e.SE} }

// Records holds what was observed at one time, by the names of the quantities.
type Records map[string]Record

// Has reports whether a quantity was observed.
func (r Records) Has(name string) bool {
	_, found := r[name]
	return found
}

// Value returns the value of a quantity, or NaN if it was not observed.
func (r Records) Value(name string) float64 { return r.Get(name).Value }

// Get returns the record of a quantity, or Absent.
func (r Records) Get(name string) Record {
	if record, found := r[name]; found {
		return record
	}
	return Absent
}

// put leaves out a record that is not finite, such as the mean of log(a) where some a < 0.
func (r Records) put(name string, record Record) {
	if finite(record.Value, record.Error, record.LimitError) {
		r[name] = record
	}
}

// AddSpread gives the limit's records their variances.
func (r Records) AddSpread(spread limit.Spread) {
	for name, record := range r {
		if variance, found := spread[name]; found {
			record.Variance = &variance
			r[name] = record
		}
	}
}

// MeanError is the largest error among the standard means.
func (r Records) MeanError() (largest float64) {
	for _, mean := range model.StandardMeans {
		largest = max(largest, r[mean.Name].Error)
	}
	return largest
}

func (r Records) hasStandardMeans() bool {
	return !slices.ContainsFunc(model.StandardMeans, func(mean model.Mean) bool { return !r.Has(mean.Name) })
}

func finite(values ...float64) bool {
	for _, x := range values {
		if math.IsNaN(x) || math.IsInf(x, 0) {
			return false
		}
	}
	return true
}
