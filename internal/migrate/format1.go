package migrate

import (
	"math"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"github.com/meanfield/meanfield/internal/canonical"
	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/internal/table"
	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// A folder in format 1 knows a run only by a hash of the Go structs of that time. This file rebuilds the runs that
// were hashed, by that time's rules for defaults, whose numbers must not change.

// findFormat1 works out the Setups of a folder in format 1. It returns the experiment, with the pins that it needs to
// mean what it did then.
func findFormat1(e *experiment.Experiment, stored *store.Stored) *experiment.Experiment {
	for _, pins := range format1Pins(e) {
		pinned, err := e.WithPins(pins)
		if err == nil && fillFormat1Setups(pinned, stored) {
			stored.Pinned = pins
			return pinned
		}
	}
	return e
}

// format1Pins lists the ways in which the same file may have meant another run in format 1.
func format1Pins(e *experiment.Experiment) [][]store.Pin {
	ways := [][]store.Pin{nil}
	add := func(pin store.Pin) {
		for _, way := range ways {
			ways = append(ways, append(slices.Clone(way), pin))
		}
	}
	if e.Runs[0].Model.Init.Rows != nil {
		add(store.Pin{Key: "data.seed", Value: `"seed"`}) // the samples did not depend on the start file
	}
	if features := withRowLabels(e.Runs[0].Columns); features != nil {
		add(experiment.Pin("data.features", features)) // row labels with a name were a feature
	}
	return ways
}

// withRowLabels lists the features and the named row labels, if those labels are all that was left out, or else nil.
func withRowLabels(columns table.Schema) []string {
	all := slices.DeleteFunc(slices.Clone(columns.Layout), func(name string) bool {
		return name == "" || slices.Contains(columns.Targets, name)
	})
	others := slices.DeleteFunc(slices.Clone(all), table.NamesRowLabels)
	if len(others) == len(all) || !slices.Equal(others, columns.Features) {
		return nil
	}
	return all
}

// fillFormat1Setups fills in the setups of the stored keys that belong to runs of e, and reports whether there are any.
func fillFormat1Setups(e *experiment.Experiment, stored *store.Stored) (found bool) {
	var tables map[string]any
	_ = toml.Unmarshal([]byte(stored.Experiment), &tables) // without it, the defaults of that time may still fit
	valueIn := func(table, name string) any {
		values, _ := tables[table].(map[string]any)
		return values[name]
	}
	places, digests := map[string][]int{}, new(canonical.Memo)
	stored.Setups = make([]store.Setup, len(stored.Keys))
	for i, key := range stored.Keys {
		places[key] = append(places[key], i)
		stored.Setups[i].Times = []float64{0} // and no Settings, so that it equals no run
	}
	for i, run := range e.Runs {
		old := format1Run(run, func(table, name string) any {
			key := table + "." + name
			swept := slices.IndexFunc(e.Plan.Axes, func(axis store.Axis) bool { return axis.Key == key })
			if valueIn("sweep", key) != nil && swept >= 0 {
				return experiment.DecodeValue(e.Plan.ValuesAt(i)[swept].Text)
			}
			return valueIn(table, name)
		})
		key := format1Key(old, stored.Kind, digests)
		if len(places[key]) > 0 {
			stored.Setups[places[key][0]], places[key] = e.SetupOf(old), places[key][1:]
			found = true
		}
	}
	return found
}

// storedValues looks a key up in the stored experiment.toml. It returns nil for one that is not there.
type storedValues func(table, name string) any

func (s storedValues) number(table, name string, fallback float64) float64 {
	return asNumber(s(table, name), fallback)
}

func (s storedValues) numbers(table, name string) (numbers []float64, found bool) {
	items, found := s(table, name).([]any)
	for _, item := range items {
		numbers = append(numbers, asNumber(item, 0))
	}
	return numbers, found
}

func asNumber(value any, fallback float64) float64 {
	switch number := value.(type) {
	case int64:
		return float64(number)
	case float64:
		return number
	}
	return fallback
}

// format1Run is the run as far as format 1 could express it, with the end, the observations and the limit's options
// of the stored experiment.toml. That leaves out a default on which the runs of a sweep differ.
func format1Run(run *experiment.Run, stored storedValues) *experiment.Run {
	m, data := &run.Model, run.Model.Data
	old := &experiment.Run{
		Model: model.Model{
			Seed: m.Seed, N: m.N, Train: m.Train, Epsilon: m.Epsilon, Schedule: m.Schedule, Batch: m.BatchSize(),
			Decay: m.Decay, Temperature: m.Temperature, Every: m.Every,
			Data: samples.Law{
				Kind: data.Kind, Dim: data.Dim, Delta: data.Delta, Informative: data.Informative,
				Target: data.Target, Noise: data.Noise, Table: data.Table, Cyclic: data.Cyclic,
			},
			Activation: model.Activation{
				Kind: m.Activation.Kind, Knots: m.Activation.Knots, Coefficients: m.Activation.Coefficients,
			},
			Init: model.Init{A: m.Init.A, B: m.Init.B, W: m.Init.W, Rows: m.Init.Rows},
		},
		Observe: experiment.Observe{
			Particles: run.Observe.Particles, Limit: run.Observe.Limit, Terms: run.Observe.Terms,
		},
	}
	old.Limit = limit.Options{
		Tolerance: stored.number("limit", "tolerance", 1e-6), Effort: stored.number("limit", "effort", 1),
	}
	old.Trial = stored("limit", "trial") == true
	end := stored.number("sgd", "time", run.Time(int64(stored.number("sgd", "steps", float64(m.Steps)))))
	old.Model.Steps = int64(stored.number("sgd", "steps", math.Round(end/m.StepTime())))
	observeAsFormat1(old, end, stored)
	return old
}

// observeAsFormat1 counts a stored value as derived if it is what the rules of that time give.
func observeAsFormat1(r *experiment.Run, end float64, stored storedValues) {
	m, o, derived := &r.Model, &r.Observe, &r.Setup.Derived
	budget := max(0.25*float64(m.Steps)*float64(m.Batch), 5e9/float64(m.N)/float64(m.Data.Dim+16))
	intervals := 1
	for _, finer := range []int{5, 10, 20} {
		if float64(finer+1)*1300 <= budget {
			intervals = finer
		}
	}
	var grid []float64
	for i := range intervals {
		grid = append(grid, experiment.RoundTime(end*float64(i)/float64(intervals)))
	}
	grid = append(grid, end)
	times, typed := stored.numbers("observe", "times")
	if !typed || slices.Equal(times, grid) {
		times, derived.Spacing = grid, "even"
	}
	stepsAt := func(times []float64, steps ...int64) []int64 {
		for _, t := range times {
			steps = append(steps, int64(math.Round(t/m.StepTime())))
		}
		slices.Sort(steps)
		return slices.DeleteFunc(slices.Compact(steps), func(step int64) bool { return step > m.Steps })
	}
	snapshots, _ := stored.numbers("observe", "snapshots")
	o.Snapshots = append([]int64{}, stepsAt(snapshots)...)
	o.Steps = stepsAt(slices.Concat(times, snapshots), m.Steps)
	m.Stops = o.Steps

	riskSamples := int(min(max(budget/float64(len(o.Steps))-300, 200), 10_000)/100) * 100
	o.RiskSamples = int(stored.number("observe", "risk_samples", float64(riskSamples)))
	tracers := min(max(10_000_000/len(o.Steps)/m.Layout().Width(), 16), 2048)
	o.Tracers = int(stored.number("observe", "tracers", float64(tracers)))
	derived.RiskSamples, derived.Tracers = o.RiskSamples == riskSamples, o.Tracers == tracers
	o.Tracers = min(o.Tracers, m.N)
	if !o.Limit || m.Temperature > 0 {
		o.Tracers = 0
	}
}
