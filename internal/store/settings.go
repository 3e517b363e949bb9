package store

import (
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// Settings is everything that decides a run, apart from its end and how densely it is observed, which are in its Setup.
// Formulas in N and d have been evaluated, and a setting at its default is zero, so two runs are the same if their
// Settings are equal. A new field must be zero by default, or stored runs would no longer equal their experiments.
type Settings struct {
	// Model has no Steps and no Stops, and holds none of the numbers that were read from files.
	Model model.Model `json:"model"`

	// These are digests of the numbers in the training table, in the test rows and in init.file. Each is empty if the
	// run has no such file.
	Table string `json:"table,omitzero"`
	Test  string `json:"test,omitzero"`
	Start string `json:"start,omitzero"`

	// DrawnFrom is the law from which data.samples drew the table.
	DrawnFrom *samples.Law `json:"drawn_from,omitzero"`

	// The keys of [observe] with these names.
	Particles bool `json:"particles,omitzero"`
	Limit     bool `json:"limit,omitzero"`
	Terms     bool `json:"terms,omitzero"`

	// The keys of [limit], if they have an effect.
	Tolerance float64 `json:"tolerance,omitzero"`
	Effort    float64 `json:"effort,omitzero"`
	Trial     bool    `json:"trial,omitzero"`
	Discrete  bool    `json:"discrete,omitzero"`
}
