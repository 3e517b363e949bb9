package store

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/meanfield/meanfield/pkg/model"
)

// Means holds means over the particles or over the data, each under the name of its column: the
// model.StandardMeans, the user's own, and those below where they apply.
type Means map[string]float64

// The means over the data that need no formula.
const (
	TestRisk     = "test_risk"
	Accuracy     = "accuracy"
	TestAccuracy = "test_accuracy"
)

// Names lists the standard means in their order, and then the others by name.
func (m Means) Names() []string {
	standard := standardNames()
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(m)), func(name string) bool {
		return slices.Contains(standard, name)
	})
	standard = slices.DeleteFunc(standard, func(name string) bool {
		_, found := m[name]
		return !found
	})
	return append(standard, others...)
}

func standardNames() []string { return namesOf(model.StandardMeans) }

func namesOf(means []model.Mean) []string {
	names := make([]string, len(means))
	for i, mean := range means {
		names[i] = mean.Name
	}
	return names
}

// IsColumn reports whether the CSV files may have a column of this name, which a user's mean then cannot take.
func IsColumn(name string) bool {
	fixed := []string{
		"run", "status", "seed", "particles", "epsilon", "diverged_step",
		"limit_risk", "static_risk", "risk_error", "mean_error", "risk_gap", "risk_gap_se",
		"function_distance", "function_distance_se", "sliced_wasserstein2", "sliced_floor2",
		"coupling_max", "coupling_noise", "coupling_time_step", "coupling_particles",
		TestRisk, Accuracy, TestAccuracy,
	}
	family, _, _ := strings.Cut(name, "_")
	return slices.Contains(append(fixed, firstColumns()...), name) ||
		slices.Contains([]string{"wasserstein1", "wasserstein2", "floor1", "floor2"}, family)
}

// UnmarshalJSON also reads format 1.
func (o *Observation) UnmarshalJSON(data []byte) error {
	type plain Observation
	return unmarshalWithMeans(data, (*plain)(o), &o.Means)
}

// UnmarshalJSON also reads format 1.
func (s *LimitState) UnmarshalJSON(data []byte) error {
	type plain LimitState
	return unmarshalWithMeans(data, (*plain)(s), &s.Means)
}

// unmarshalWithMeans reads a record. One of format 1 has its five means among its other fields.
func unmarshalWithMeans(data []byte, record any, means *Means) error {
	if err := json.Unmarshal(data, record); err != nil || *means != nil {
		return err
	}
	var fields map[string]any
	if err := json.Unmarshal(data, &fields); err != nil {
		return err
	}
	for _, name := range []string{"mean_norm", "mean_norm2", "mean_a", "mean_b", "mean_w1"} {
		value, found := fields[name].(float64)
		if !found {
			continue
		}
		if *means == nil {
			*means = Means{}
		}
		(*means)[name] = value
	}
	return nil
}
