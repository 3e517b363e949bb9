package store

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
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
	for _, key := range slices.Sorted(maps.Keys(limits)) {
		results.Limits = append(results.Limits, limits[key])
	}
	if p.Kind == KindLimit {
		return results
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

// ValuesAt returns the swept values of run i of the grid.
func (p Plan) ValuesAt(i int) []Value {
	values := make([]Value, len(p.Axes))
	for k, axis := range slices.Backward(p.Axes) {
		values[k] = axis.Values[i%len(axis.Values)]
		i /= len(axis.Values)
	}
	return values
}
