package study

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/internal/migrate"
	"github.com/meanfield/meanfield/internal/store"
)

// warnOfDamage says what the folder has lost, and what becomes of it.
func (s *Study) warnOfDamage() {
	var unsolved []string
	for _, shared := range s.limits {
		if shared.recorded {
			unsolved = append(unsolved, shared.key)
		}
	}
	finished := s.stored.Complete && s.experiment.Plan.Same(s.stored.Plan)
	if s.stored.Damaged > 0 && !s.complete {
		s.Log.Warn(fmt.Sprintf("state/journal has %s; what it held there is computed again",
			english.Plural(s.stored.Damaged, "damaged line", "")))
	} else if finished && len(s.jobs)+len(s.limits) > len(unsolved) {
		s.Log.Warn("state/journal has lost lines; what it held there is computed again")
	}
	// A folder that never kept its solutions has lost none.
	if len(unsolved) > 0 && migrate.KeepsSolutions(s.stored) {
		s.Log.Warn("missing from state/limits or damaged, and solved again: " + someOf(unsolved))
	}
	if finished && !s.settled {
		damaged := someOf(s.folder.DamagedOutputs())
		s.Log.Warn("deleted or changed; those that the program made are written again: " + damaged)
	}
	var lost []string
	for _, run := range s.experiment.Runs {
		lost = append(lost, s.lostFiles(run)...)
	}
	if len(lost) > 0 {
		s.Log.Warn("deleted or changed, and only to be had by training again with another --out: " + someOf(lost))
	}
}

// lostFiles lists what training wrote for a run that has finished, and is no longer as it was written.
func (s *Study) lostFiles(run *experiment.Run) (lost []string) {
	ended := s.stored.Ended[run.Key]
	if ended == nil || ended.Status != store.Finished || s.givenUp[run.Key] {
		return nil
	}
	dir, end := s.experiment.Plan.RunDir(s.folder.Path(), run.Key), ended.Summary.Steps
	check := func(path string, err error) {
		if err != nil {
			lost = append(lost, path)
		}
	}
	if run.Observe.Particles && end == run.Model.Steps {
		path := filepath.Join(dir, store.ParticlesName)
		check(path, ended.CheckParticles(path, end))
	}
	if run.Model.Every > 0 && end == run.Model.Steps && !s.mustCutSeries(run) {
		for i, name := range store.SeriesNames() {
			path := filepath.Join(dir, name)
			check(path, ended.SeriesSums[i].Check(path))
		}
	}
	if len(run.Observe.Snapshots) == 0 {
		return lost
	}
	found := store.Snapshots(dir)
	for _, step := range run.Observe.Snapshots {
		if step <= end {
			path := filepath.Join(dir, store.SnapshotName(step, run.Model.Steps))
			check(path, ended.CheckParticles(found[step], step))
		}
	}
	return lost
}

// someOf keeps a list of files to a line or two.
func someOf(names []string) string {
	const most = 8
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
