package migrate

import (
	"bytes"
	"crypto/sha256"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/internal/table"
)

// Continue is Experiment.Continue for a folder of any format.
//
// Formats 1 and 2 stored only a digest of each run's settings. A stored run gets the Settings of the experiment's run
// that has the same digest, and then the checksums that it lacks.
func Continue(e *experiment.Experiment, stored *store.Stored, kind store.Kind) (*experiment.Continued, error) {
	continued, err := continueRuns(e, stored, kind)
	if err != nil {
		return nil, err
	}
	for _, run := range continued.Runs {
		key, dir := run.Key, stored.RunDir(stored.Dir, run.Key)
		for _, record := range []*store.Run{stored.Ended[key], stored.Paused[key], stored.BeforeDiverging[key]} {
			if record != nil && record.Status != store.Diverged {
				addSeriesChecksums(record, dir, run.Model.Every)
			}
			if record != nil && (run.Observe.Particles || len(run.Observe.Snapshots) > 0) {
				AddParticleChecksums(record, dir)
			}
		}
	}
	return continued, nil
}

func continueRuns(e *experiment.Experiment, stored *store.Stored, kind store.Kind) (*experiment.Continued, error) {
	switch stored.Format {
	case 1:
		e = findFormat1(e, stored)
	case 2:
		if pinned, err := e.WithPins(stored.Pinned); err == nil { // otherwise Continue refuses the folder
			e = pinned
		}
		if err := findFormat2(e, stored); err != nil {
			return nil, err
		}
	}
	return e.Continue(stored, kind)
}

// Load is store.Load with what predicting needs of each run's Settings, whatever the folder's format.
func Load(dir string) (*store.Stored, error) {
	stored, err := store.Load(dir)
	if err != nil || stored.Format == store.Format || !stored.Kind.HasExperiment() {
		return stored, err
	}
	if stored.Format == 2 {
		// Format 2 did not store the layout of a training table, which only the table itself can tell.
		lacksLayout := func(s table.Schema) bool { return s.Features != nil && s.Layout == nil }
		if err := useFormat2Networks(stored); err != nil || !slices.ContainsFunc(stored.Columns, lacksLayout) {
			return stored, err
		}
	}
	plan, err := planWithFiles(stored)
	if err != nil && stored.Format == 2 {
		return stored, nil
	}
	if err != nil {
		var found bool
		plan, found = planWithoutFiles(stored)
		if !found {
			return nil, err
		}
	}
	stored.Setups, stored.Columns = plan.Setups, plan.Columns
	return stored, nil
}

// Read loads the runs and limits that a folder of any format has recorded, unfinished runs as of their checkpoints.
// It takes no lock.
func Read(dir string) (*store.Results, error) {
	stored, err := store.Load(dir)
	if err != nil {
		return nil, err
	}
	runs := stored.Latest(stored.Plan)
	if stored.Format < store.Format && stored.Kind.HasExperiment() {
		stored.Setups = reportedSetups(stored)
	}
	results := stored.Results(runs, stored.Limits)
	results.Version, results.Experiment, results.Damaged = stored.Version, stored.Experiment, stored.Damaged
	results.Changed = experiment.Changed(stored.Experiment)
	return results, nil
}

// KeepsSolutions reports whether the folder's format stores solved limits, so that one which is missing was lost.
func KeepsSolutions(stored *store.Stored) bool { return stored.Format > 1 }

// LacksLimitKeys reports whether an earlier release left a swept key empty in limit.csv, so that a merge with
// sweep.csv would lose rows. The tables must then be written again.
func LacksLimitKeys(stored *store.Stored) bool {
	if stored.Format >= store.Format {
		return false
	}
	text, _ := os.ReadFile(filepath.Join(stored.Dir, "limit.csv")) // a table that is lost or damaged is found elsewhere
	rows, _ := csv.NewReader(bytes.NewReader(text)).ReadAll()
	return slices.ContainsFunc(rows, func(row []string) bool {
		return slices.Contains(row[:max(slices.Index(rows[0], "t"), 0)], "")
	})
}

// ClaimKey is the key that format 1 gave the folder of descend or regress with this identity.
func ClaimKey(identity []any) (string, error) {
	encoded, err := json.Marshal(identity)
	return fmt.Sprintf("%x", sha256.Sum256(encoded)), err
}
