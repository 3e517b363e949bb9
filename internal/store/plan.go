package store

import (
	"slices"
	"strings"

	"github.com/meanfield/meanfield/internal/table"
)

// Plan is the work that a folder is for.
type Plan struct {
	Kind Kind `json:"kind"`
	// Keys name the runs, or the limits, in the order of the grid. A run keeps its key when it is continued.
	Keys []string `json:"keys"`
	// LimitKeys names the limit that is planned at each point of the grid. See LimitOf.
	LimitKeys []string `json:"limits,omitempty"`
	// Axes span the grid; the last one changes fastest.
	Axes []Axis `json:"axes,omitempty"`
	// Setups has one entry for each key.
	Setups []Setup `json:"setups,omitempty"`
	// Columns says, for each training table, how a row becomes an x. The entry for generated data is zero.
	Columns []table.Schema `json:"columns,omitempty"`
	// Pinned holds settings under which the experiment means what it did when an earlier release began the folder.
	Pinned []Pin `json:"pinned,omitempty"`
}

// Pin is a setting that stands in for a default.
type Pin struct {
	Key   string `json:"key"`
	Value string `json:"value"` // in TOML
}

// Setup is a run as the folder knows it: its settings, its end and what it observes.
type Setup struct {
	Settings *Settings `json:"settings"`

	Steps     int64     `json:"steps"`
	Times     []float64 `json:"times"` // observed; the last is the end
	Snapshots []float64 `json:"snapshots,omitempty"`
	// Inherited is how many of the Times were observed before the end was last moved.
	Inherited   int `json:"inherited,omitempty"`
	RiskSamples int `json:"risk_samples"`
	Tracers     int `json:"tracers"`

	Derived Derived `json:"derived"`
	Columns int     `json:"columns,omitempty"` // its place in the plan's Columns
}

// Derived says which settings of a Setup the program chose. Another version may choose otherwise.
type Derived struct {
	Spacing     string `json:"spacing,omitempty"` // of the Times; empty if they were typed
	RiskSamples bool   `json:"risk_samples,omitempty"`
	Tracers     bool   `json:"tracers,omitempty"`
}

// End is the time at which the run ends.
func (s Setup) End() float64 { return s.Times[len(s.Times)-1] }

// Same reports whether two plans ask for the same runs, to the same ends and under the same labels.
func (p Plan) Same(other Plan) bool {
	sameEnd := func(a, b Setup) bool { return a.End() == b.End() }
	sameAxis := func(a, b Axis) bool { return a.Key == b.Key && slices.Equal(a.Values, b.Values) }
	return p.Kind == other.Kind && slices.Equal(p.Keys, other.Keys) &&
		slices.EqualFunc(p.Setups, other.Setups, sameEnd) && slices.EqualFunc(p.Axes, other.Axes, sameAxis) &&
		slices.Equal(p.outputNames(), other.outputNames())
}

// outputNames lists the names of several outputs, or of two classes. A run's key does not depend on them.
func (p Plan) outputNames() (names []string) {
	for _, columns := range p.Columns {
		if outputs := columns.Outputs(); len(outputs) > 1 {
			names = append(names, strings.Join(outputs, "\n"))
		}
	}
	return slices.Compact(names)
}

// settingsAt returns the settings of run i of the grid, or nil if the plan has none.
func (p Plan) settingsAt(i int) *Settings {
	if p.Setups == nil {
		return nil
	}
	return p.Setups[i].Settings
}

// LimitOf is the key of the limit that goes with the run at point i of the grid. If later runs have brought new times,
// the limit that is planned for all of them takes the place of the run's own, once it is solved.
func (p Plan) LimitOf(i int, run *Run, solved map[string]*Limit) string {
	if run.LimitKey != "" && i < len(p.LimitKeys) && solved[p.LimitKeys[i]] != nil {
		return p.LimitKeys[i]
	}
	return run.LimitKey
}

// ValuesAt returns the swept values of run i of the grid.
func (p Plan) ValuesAt(i int) []Value {
	values := make([]Value, len(p.Axes))
	for k, axis := range slices.Backward(p.Axes) {
		values[k] = axis.Values[i%len(axis.Values)]
		if !axis.Follows {
			i /= len(axis.Values)
		}
	}
	return values
}

// Describe writes swept values as "key = value, …", without the zero ones.
func Describe(axes []Axis, values []Value) string {
	var pairs []string
	for k, axis := range axes {
		if values[k] != (Value{}) {
			pairs = append(pairs, axis.Key+" = "+values[k].Text)
		}
	}
	return strings.Join(pairs, ", ")
}
