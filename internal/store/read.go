package store

import (
	"encoding/json"
	"errors"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path/filepath"
)

// Stored is what a folder holds. For a folder that holds no work it is empty, and its Format is 0.
type Stored struct {
	Dir        string
	Format     int
	Version    string
	Complete   bool
	Experiment string // the text of experiment.toml
	Plan

	Ended  map[string]*Run // the runs that finished, perhaps at an earlier end than is now planned, or diverged
	Paused map[string]*Run // the runs that have a checkpoint, as of that
	Limits map[string]*Limit

	// BeforeDiverging holds the finished records of the runs that were then continued, and diverged.
	BeforeDiverging map[string]*Run

	Checkpointed []string // the keys of Paused, and of the runs whose checkpoints are out of date
	Damaged      int      // lines of the journal that fail their checksums
}

// Load reads what the folder holds.
func (f *Folder) Load() (*Stored, error) { return load(f.dir, f.manifest) }

// Load is Folder.Load without the lock.
func Load(dir string) (*Stored, error) {
	found, err := existingManifest(dir)
	if err != nil {
		return nil, err
	}
	return load(dir, found)
}

func load(dir string, found manifest) (*Stored, error) {
	experiment, err := os.ReadFile(filepath.Join(dir, ExperimentName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	s := &Stored{
		Dir: dir, Format: found.Format, Version: found.Version, Complete: found.Complete, Plan: found.Plan,
		Experiment: string(experiment),
		Ended:      map[string]*Run{}, Paused: map[string]*Run{}, Limits: map[string]*Limit{},
		BeforeDiverging: map[string]*Run{},
	}
	if err := s.readRecords(); err != nil {
		return nil, err
	}
	// A crash just after a run ended leaves its checkpoint behind.
	maps.DeleteFunc(s.Paused, func(key string, paused *Run) bool {
		ended := s.Ended[key]
		return ended != nil && (ended.Status == Diverged || len(paused.Observations) < len(ended.Observations))
	})
	return s, nil
}

// readRecords reads the headers of the checkpoints, and then the journal.
func (s *Stored) readRecords() (err error) {
	var records []Record
	var earlier [][]byte // the records of earlier formats are converted together, since a run may need its limit
	var places []int
	read := func(text []byte) error {
		records = append(records, Record{})
		if inPresentFormat(text) || converter == nil {
			return json.Unmarshal(text, &records[len(records)-1])
		}
		earlier, places = append(earlier, text), append(places, len(records)-1)
		return nil
	}
	for _, path := range checkpointsOf(s.Dir, "") {
		c, err := openCheckpoint(path)
		if err != nil {
			continue // the run says so when it resumes
		}
		if err := errors.Join(read(c.header), c.Close()); err != nil {
			return err
		}
	}
	checkpoints := len(records)
	s.Damaged, err = readJournal(filepath.Join(s.Dir, stateDir, journalName), read)
	if err == nil && earlier != nil {
		var converted []Record
		converted, err = converter.Records(earlier)
		for i, record := range converted {
			records[places[i]] = record
		}
	}
	if err != nil {
		return err
	}
	for i, r := range records {
		switch {
		case i < checkpoints:
			s.Paused[r.Run.Key], s.Checkpointed = r.Run, append(s.Checkpointed, r.Run.Key)
		case r.Run != nil:
			s.add(r.Run)
		case r.Limit != nil:
			s.Limits[r.Limit.Key] = r.Limit
		}
	}
	return nil
}

// add takes the next record of the journal.
func (s *Stored) add(run *Run) {
	earlier := s.Ended[run.Key]
	s.Ended[run.Key] = run
	if run.Status != Diverged {
		delete(s.BeforeDiverging, run.Key)
	} else if earlier != nil && earlier.Status == Finished {
		s.BeforeDiverging[run.Key] = earlier
	}
}

// GiveUpDiverged puts back the earlier result of each run whose continuation diverged past the end that a plan gives
// it. It returns the keys of those runs.
func (s *Stored) GiveUpDiverged(plan Plan) map[string]bool {
	givenUp := map[string]bool{}
	for i, key := range plan.Keys {
		if earlier := s.BeforeDiverging[key]; earlier != nil && plan.Setups[i].Steps < s.Ended[key].DivergedStep {
			s.Ended[key], givenUp[key] = earlier, true
		}
	}
	return givenUp
}

// Latest returns what is known of each run of a plan. One that finished before its planned end is running again.
func (s *Stored) Latest(plan Plan) map[string]*Run {
	runs := map[string]*Run{}
	for i, key := range plan.Keys {
		ended, paused := s.Ended[key], s.Paused[key]
		beforeEnd := func(run *Run) bool { return plan.Setups != nil && run.Summary.Steps < plan.Setups[i].Steps }
		pastEnd := func(run *Run) bool { return plan.Setups != nil && run.Summary.Steps > plan.Setups[i].Steps }
		switch {
		case ended != nil && (ended.Status == Diverged || !beforeEnd(ended)):
			runs[key] = ended
		case paused != nil && !pastEnd(paused):
			runs[key] = paused
		case ended != nil:
			runs[key] = new(*ended)
			runs[key].Status = Running
		}
	}
	return runs
}

// Results arranges runs and limits, given by key, in the order of the plan. It leaves out the limits that no run uses.
func (p Plan) Results(runs map[string]*Run, limits map[string]*Limit) *Results {
	results := &Results{Kind: p.Kind, Axes: p.Axes}
	uses := p.Keys // the key of the limit at each point of the grid
	if p.Kind != KindLimit {
		results.Planned, uses = len(p.Keys), make([]string, len(p.Keys))
		for i, key := range p.Keys {
			if runs[key] != nil {
				run := *runs[key]
				run.LimitKey = p.LimitOf(i, &run, limits)
				run.Values, run.Settings, uses[i] = p.ValuesAt(i), p.settingsAt(i), run.LimitKey
				results.Runs = append(results.Runs, run)
			}
		}
	}
	var shared map[string][]Value
	if p.Kind == KindLimit {
		shared = p.sharedValues(uses)
	}
	for i, known := range inOrderOfUse(limits, uses) {
		limit := *known
		limit.Settings = p.settingsAt(i)
		if shared != nil {
			limit.Setting = Describe(p.Axes, shared[limit.Key])
		}
		results.Limits = append(results.Limits, &limit)
	}
	return results
}

// inOrderOfUse yields each limit once, with the place at which its key first stands in uses.
func inOrderOfUse(limits map[string]*Limit, uses []string) iter.Seq2[int, *Limit] {
	return func(yield func(int, *Limit) bool) {
		left := maps.Clone(limits)
		for i, key := range uses {
			if left[key] != nil && !yield(i, left[key]) {
				return
			}
			delete(left, key)
		}
	}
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
