package experiment

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// A folder in format 1 knows a run only by a hash of the Go structs of that time. This file rebuilds the runs that
// were hashed, by that time's rules for defaults, whose numbers must not change.

// migrate works out the Setups of a folder in format 1. It returns the experiment, with the pins that it needs to mean
// what it did then.
func (e *Experiment) migrate(stored *store.Stored) *Experiment {
	var tree map[string]any
	_ = toml.Unmarshal([]byte(stored.Experiment), &tree) // without it, the defaults of that time may still fit
	settings := flatten("", tree)
	for _, pins := range e.format1Pins() {
		pinned := e
		if pins != nil {
			pinned, _ = e.parse(pins...)
		}
		if pinned != nil && pinned.findFormat1(stored, settings) {
			return pinned
		}
	}
	return e
}

// format1Pins lists the ways in which the same file may have meant another run in format 1.
func (e *Experiment) format1Pins() [][]store.Pin {
	ways := [][]store.Pin{nil}
	add := func(pin store.Pin) {
		for _, way := range ways {
			ways = append(ways, append(slices.Clone(way), pin))
		}
	}
	if e.Runs[0].Model.Init.Rows != nil {
		add(store.Pin{Key: "data.seed", Value: `"seed"`}) // the samples did not depend on the start file
	}
	if features := e.Runs[0].WithRowLabels; features != nil {
		add(store.Pin{Key: "data.features", Value: encode(features)}) // row labels with a name were a feature
	}
	return ways
}

// Describe gives a folder in format 1 the Setups and Networks that a later plan has, and one in format 2 the layout of
// its table. If the files that the experiment read are gone or changed, only what the folder itself says is known.
func Describe(stored *store.Stored) error {
	lacksLayout := func(n store.Network) bool { return n.Columns.Features != nil && n.Columns.Layout == nil }
	if stored.Format > 1 && !slices.ContainsFunc(stored.Networks, lacksLayout) {
		return nil
	}
	path := filepath.Join(stored.Dir, store.ExperimentName)
	e, err := LoadFor(stored.Dir, path, nil)
	var continued *Continued
	if err == nil {
		continued, err = e.Continue(stored, stored.Kind)
	}
	if err == nil && (stored.Format == 1 || slices.Equal(continued.Plan.Keys, stored.Keys)) {
		stored.Setups, stored.Networks = continued.Plan.Setups, continued.Plan.Networks
		return nil
	}
	if stored.Format > 1 {
		return nil
	}
	var file struct {
		Data struct {
			Kind     samples.Kind
			Dim      int
			Features []string
		}
	}
	_ = toml.Unmarshal([]byte(stored.Experiment), &file) // Load reports it
	standIn := fmt.Sprintf(`data={ kind = "gaussian", dim = %d, target = 0 }`, file.Data.Dim)
	e, withoutFiles := Load(path, []string{standIn, "init={}"})
	if withoutFiles != nil || len(e.Runs) != len(stored.Keys) {
		return err
	}
	for j := len(file.Data.Features); j < file.Data.Dim && (samples.Law{Kind: file.Data.Kind}).IsTable(); j++ {
		file.Data.Features = append(file.Data.Features, fmt.Sprintf("x%d", j+1))
	}
	for _, run := range e.Runs {
		run.Columns.Features = file.Data.Features
	}
	e.describeNetworks()
	stored.Setups, stored.Networks = e.Plan.Setups, e.Plan.Networks
	return nil
}

// findFormat1 fills in the setups of the stored keys that belong to runs of e, and reports whether there are any.
func (e *Experiment) findFormat1(stored *store.Stored, settings map[string]any) (found bool) {
	places := map[string][]int{}
	stored.Setups = make([]store.Setup, len(stored.Keys))
	for i, key := range stored.Keys {
		places[key] = append(places[key], i)
		stored.Setups[i].Times = []float64{0} // of no family
	}
	for i, run := range e.Runs {
		values := e.Plan.ValuesAt(i)
		old := format1Run(run, func(key string) any {
			swept := slices.IndexFunc(e.Plan.Axes, func(axis store.Axis) bool { return axis.Key == key })
			if settings[sweepTable+"."+key] != nil && swept >= 0 {
				return decodeValue(values[swept].Text)
			}
			return settings[key]
		})
		key := format1Key(old, stored.Kind, e.digests)
		if len(places[key]) > 0 {
			stored.Setups[places[key][0]], places[key] = e.setupOf(old), places[key][1:]
			found = true
		}
	}
	return found
}

// decodeValue reads a value in TOML, and is nil if there is none.
func decodeValue(text string) any {
	var line struct{ Value any }
	_ = toml.Unmarshal([]byte("value = "+text), &line)
	return line.Value
}

// format1Run is the run as far as format 1 could express it, with the end, the observations and the limit's options
// of the stored experiment.toml. That leaves out a default on which the runs of a sweep differ.
func format1Run(run *Run, stored func(key string) any) *Run {
	m, data := &run.Model, run.Model.Data
	old := &Run{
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
		Observe: Observe{Particles: run.Observe.Particles, Limit: run.Observe.Limit, Terms: run.Observe.Terms},
	}
	number := func(key string, fallback float64) float64 {
		if value, ok := asReal(stored(key)); ok {
			return value
		}
		return fallback
	}
	old.Limit = limit.Options{Tolerance: number("limit.tolerance", 1e-6), Effort: number("limit.effort", 1)}
	old.Trial = stored("limit.trial") == true
	end := number("sgd.time", run.Time(int64(number("sgd.steps", float64(m.Steps)))))
	old.Model.Steps = int64(number("sgd.steps", math.Round(end/m.StepTime())))
	old.observeAsFormat1(end, stored, number)
	return old
}

// observeAsFormat1 counts a stored value as derived if it is what the rules of that time give.
func (r *Run) observeAsFormat1(end float64, stored func(string) any, number func(string, float64) float64) {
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
		grid = append(grid, tidy(end*float64(i)/float64(intervals)))
	}
	grid = append(grid, end)
	times, typed := asList(asReal)(stored("observe.times"))
	if !typed || slices.Equal(times, grid) {
		times, derived.Spacing = grid, evenSpacing
	}
	stepsAt := func(times []float64, steps ...int64) []int64 {
		for _, t := range times {
			steps = append(steps, int64(math.Round(t/m.StepTime())))
		}
		slices.Sort(steps)
		return slices.DeleteFunc(slices.Compact(steps), func(step int64) bool { return step > m.Steps })
	}
	snapshots, _ := asList(asReal)(stored("observe.snapshots"))
	o.Snapshots = append([]int64{}, stepsAt(snapshots)...)
	o.Steps = stepsAt(slices.Concat(times, snapshots), m.Steps)
	m.Stops = o.Steps

	riskSamples := int(min(max(budget/float64(len(o.Steps))-300, 200), 10_000)/100) * 100
	o.RiskSamples = int(number("observe.risk_samples", float64(riskSamples)))
	tracers := min(max(10_000_000/len(o.Steps)/m.Width(), 16), 2048)
	o.Tracers = int(number("observe.tracers", float64(tracers)))
	derived.RiskSamples, derived.Tracers = o.RiskSamples == riskSamples, o.Tracers == tracers
	o.Tracers = min(o.Tracers, m.N)
	if !o.Limit || m.Temperature > 0 {
		o.Tracers = 0
	}
}
