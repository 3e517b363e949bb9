package store

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Read loads the runs and limits that a folder has recorded, unfinished runs as of their
// checkpoints. It takes no lock.
func Read(dir string) (*Results, error) {
	found, err := existingStamp(dir)
	if err != nil {
		return nil, err
	}
	experiment, err := os.ReadFile(filepath.Join(dir, experimentName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	runs, limits := map[string]*Run{}, map[string]*Limit{}
	for _, path := range checkpointsOf(dir, "") {
		if saved, err := peekCheckpoint(path); err == nil {
			runs[saved.Run.Key] = &saved.Run
		}
	}
	err = readJournal(filepath.Join(dir, stateDir, journalName), func(r record) {
		if r.Run != nil {
			runs[r.Run.Key] = r.Run
		}
		if r.Limit != nil {
			limits[r.Limit.Key] = r.Limit
		}
	})
	results := found.Results(runs, limits)
	results.Version, results.Experiment = found.Version, string(experiment)
	return results, err
}

// Results arranges runs and limits, given by key, in the order of the plan.
func (p Plan) Results(runs map[string]*Run, limits map[string]*Limit) *Results {
	results := &Results{Kind: p.Kind, Axes: p.Axes}
	if p.Kind == KindLimit {
		results.Limits = p.labelled(limits)
		return results
	}
	for _, key := range slices.Sorted(maps.Keys(limits)) {
		results.Limits = append(results.Limits, limits[key])
	}
	results.Planned = len(p.Keys)
	for i, key := range p.Keys {
		if run := runs[key]; run != nil {
			results.Runs = append(results.Runs, *run)
			results.Runs[len(results.Runs)-1].Values = p.ValuesAt(i)
		}
	}
	return results
}

// labelled copies the limits of a KindLimit plan in its order, each with its Setting.
func (p Plan) labelled(limits map[string]*Limit) (ordered []*Limit) {
	shared := p.sharedValues(p.Keys)
	for _, known := range inOrderOfUse(limits, p.Keys) {
		limit := *known
		limit.Setting = Describe(p.Axes, shared[limit.Key])
		ordered = append(ordered, &limit)
	}
	return ordered
}

// inOrderOfUse lists each limit once, where its key first stands in uses.
func inOrderOfUse(limits map[string]*Limit, uses []string) (ordered []*Limit) {
	left := maps.Clone(limits)
	for _, key := range uses {
		if limit := left[key]; limit != nil {
			ordered = append(ordered, limit)
			delete(left, key)
		}
	}
	return ordered
}

// sharedValues finds, for each limit, the swept values that all of its points have in common, and
// leaves the others zero. uses holds the key of the limit at each point of the grid.
func (p Plan) sharedValues(uses []string) map[string][]Value {
	shared := map[string][]Value{}
	for i, key := range uses {
		values := p.ValuesAt(i)
		for k, earlier := range shared[key] {
			if earlier != values[k] {
				values[k] = Value{}
			}
		}
		shared[key] = values
	}
	return shared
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
