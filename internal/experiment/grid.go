package experiment

import (
	"cmp"
	"maps"
	"runtime"
	"slices"
	"sync"

	"github.com/meanfield/meanfield/internal/store"
)

// expand resolves every point of the grid.
func (e *Experiment) expand(in *inputs) error {
	size, err := e.document.size()
	if err != nil {
		return err
	}
	for _, a := range e.document.axes {
		described, err := a.describe()
		if err != nil {
			return err
		}
		e.Plan.Kind, e.Plan.Axes = store.KindSweep, append(e.Plan.Axes, described...)
	}
	e.Runs, e.Plan.Keys = make([]*Run, size), make([]string, size)
	shared := map[string]any{}
	// Most faults lie in one value, so the grid's edges, which hold every value, come before the rest.
	edges, rest := e.document.edges(size)
	for _, points := range [][]int{edges[:1], edges[1:], rest} {
		if err := e.resolveAll(points, in, shared); err != nil {
			return err
		}
	}
	e.used, e.Text, e.Notes = shared, e.document.text(shared, in), in.notes()
	return nil
}

// CheckSweptSeed refuses to train seeds that decide nothing: their runs would be the same, and every interval far too
// narrow. A sweep that the folder dir holds already may go on, since the first release allowed it.
func (e *Experiment) CheckSweptSeed(dir string) error {
	key, reason := e.unusedSeed()
	if key == "" {
		return nil
	}
	stored, err := store.Load(dir)
	swept := func(axis store.Axis) bool { return axis.Key == key && len(axis.Values) > 1 }
	if err == nil && len(stored.Ended)+len(stored.Paused) > 0 && slices.ContainsFunc(stored.Axes, swept) {
		return nil
	}
	return e.document.axes[e.document.axisOf(key)].errorf("has no effect, since %s", reason)
}

// unusedSeed finds a swept seed that decides nothing, if there is one.
func (e *Experiment) unusedSeed() (key, reason string) {
	d := e.document
	pinned := func(key string) bool { return d.settings[key].value != nil && d.settings[key].value != "seed" }
	noisy := func(run *Run) bool { return run.Model.Temperature > 0 }
	draws := func(run *Run) bool { return !run.Model.Flows() && !run.Model.Data.Cyclic }
	drawn, undrawn := slices.ContainsFunc(e.Runs, draws), `data.order = "cyclic" draws no samples`
	if isFull(d.settings["sgd.batch"].value) {
		undrawn = `sgd.batch = "full" draws no samples`
	}
	if e.Runs[0].Model.Flows() {
		undrawn = "sgd.epsilon = 0 takes no samples"
	}
	swept := func(key string) bool { return d.axisOf(key) >= 0 && len(d.axes[d.axisOf(key)].values) > 1 }
	given := func(key string) bool { return d.settings[key].value != nil || d.axisOf(key) >= 0 }
	tested := func(run *Run) bool { return run.Test != nil }
	chosen := (given("data.holdout") || given("data.samples")) && slices.ContainsFunc(e.Runs, tested)
	if swept("data.rows_seed") && !chosen {
		return "data.rows_seed", "no rows are held out"
	}
	if slices.ContainsFunc(e.Runs, noisy) {
		return "", ""
	}
	drawn = drawn || chosen && !given("data.rows_seed") // the seed of the samples then chooses the rows too
	if swept("data.seed") && !drawn {
		return "data.seed", undrawn
	}
	if !swept("seed") || chosen && d.settings["data.rows_seed"].value == "seed" {
		return "", ""
	}
	samples := "data.seed decides the samples"
	if !pinned("data.seed") {
		if drawn {
			return "", ""
		}
		samples = undrawn
	}
	for _, start := range []string{"init.seed", "init.file"} {
		if pinned(start) {
			return "seed", samples + " and " + start + " decides the start"
		}
	}
	return "", ""
}

// resolveAll resolves points on all cores, and returns the fault of the first that has one.
func (e *Experiment) resolveAll(points []int, in *inputs, shared map[string]any) error {
	parts := min(runtime.GOMAXPROCS(0), len(points))
	used, faults := make([]map[string]any, parts), make([]error, parts)
	var group sync.WaitGroup
	for k := range parts {
		used[k] = map[string]any{}
		part := points[k*len(points)/parts : (k+1)*len(points)/parts]
		group.Go(func() { faults[k] = e.resolve(part, in, used[k]) })
	}
	group.Wait()
	for _, values := range used {
		mergeUsed(shared, values)
	}
	return cmp.Or(faults...)
}

// resolve fills in the runs of some points, and merges the values that they use into shared.
func (e *Experiment) resolve(points []int, in *inputs, shared map[string]any) error {
	r := &reader{file: e.document.name, settings: settings{}, inputs: in, used: map[string]any{}}
	for _, i := range points {
		clear(r.used)
		if err := e.document.point(i, r.settings); err != nil {
			return err
		}
		run := r.run(e.Plan.Kind == store.KindSweep)
		if r.err == nil && len(e.Runs)*len(run.Observe.Steps) > maxObservations {
			const problem = "has %d times for each of %d runs; the limit is %d in all"
			r.failf("observe.times", problem, len(run.Observe.Steps), len(e.Runs), maxObservations)
		}
		if r.err != nil {
			return r.err
		}
		mergeUsed(shared, r.used)
		e.Runs[i], e.Plan.Keys[i] = run, run.Key
	}
	return nil
}

// size is the number of points in the grid.
func (d *document) size() (int, error) {
	size := 1
	for _, a := range d.axes {
		size *= len(a.values)
		if size > maxRuns {
			return 0, a.errorf("makes the sweep larger than the limit of %d runs", maxRuns)
		}
	}
	return size, nil
}

// edges parts the points of the grid into those that differ from the first in one key at most, and the rest.
func (d *document) edges(size int) (edges, rest []int) {
	for i := range size {
		moved, left := 0, i
		for _, a := range slices.Backward(d.axes) {
			moved, left = moved+min(left%len(a.values), 1), left/len(a.values)
		}
		if moved <= 1 {
			edges = append(edges, i)
		} else {
			rest = append(rest, i)
		}
	}
	return edges, rest
}

// point replaces the settings with those of run i of the grid, in which the last axis changes fastest.
func (d *document) point(i int, s settings) error {
	clear(s)
	maps.Copy(s, d.settings)
	for _, a := range slices.Backward(d.axes) {
		for k, value := range a.values[i%len(a.values)] {
			if err := s.put(a.keys[k], entry{value, a.where, true}); err != nil {
				return err
			}
		}
		i /= len(a.values)
	}
	return nil
}
