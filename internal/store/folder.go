package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/meanfield/meanfield/internal/version"
)

// Format numbers the layout of a folder. Raise it when a folder or checkpoint of the last
// release would be misread.
const Format = 1

const (
	stampName      = "meanfield.json"
	lockName       = ".lock"
	experimentName = "experiment.toml"
	stateDir       = "state" // what the program resumes and redraws from
)

// lockPatience covers the moment for which a coordinator that was just killed still holds its lock.
const lockPatience = 750 * time.Millisecond

// RefusedError says that a folder cannot be used. Nothing in it was changed.
type RefusedError struct{ Dir, Reason string }

func (e *RefusedError) Error() string { return e.Dir + " " + e.Reason }

// Plan is the work that a folder is for.
type Plan struct {
	Kind Kind     `json:"kind"`
	Keys []string `json:"keys"` // of the runs, or of the limits, in the order of the grid
	// Axes span the grid; the last one changes fastest.
	Axes []Axis `json:"axes,omitempty"`
}

type stamp struct {
	Format   int    `json:"format"`
	Version  string `json:"version"`
	Complete bool   `json:"complete"`
	Plan
}

// Folder is a result folder that this process alone may write, until Close.
type Folder struct {
	dir     string
	lock    *flock.Flock
	stamp   stamp
	journal journal
}

// Claim opens dir for the plan. The folder must be new, empty, or stamped with a plan of the
// same kind whose keys are all in this one; anything else is a *RefusedError.
func Claim(dir string, plan Plan) (*Folder, error) {
	if _, err := stampFor(dir, plan); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, &RefusedError{dir, "cannot be made: " + err.Error()}
	}
	f, err := lock(dir)
	if err != nil {
		return nil, err
	}
	// Another process may have filled the folder before the lock was ours.
	f.stamp, err = stampFor(dir, plan)
	if err == nil && (f.stamp.Format == 0 || !slices.Equal(f.stamp.Keys, plan.Keys)) {
		f.stamp = stamp{Format: Format, Version: version.String(), Plan: plan}
		err = WriteJSON(f.Path(stampName), f.stamp)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	f.stamp.Plan = plan
	return f, nil
}

// Open opens a folder that holds results already.
func Open(dir string) (*Folder, error) {
	found, err := existingStamp(dir)
	if err != nil {
		return nil, err
	}
	f, err := lock(dir)
	if err != nil {
		return nil, err
	}
	f.stamp = found
	return f, nil
}

func lock(dir string) (*Folder, error) {
	f := &Folder{dir: dir, lock: flock.New(filepath.Join(dir, lockName), flock.SetPermissions(0o666))}
	f.journal.path = f.Path(stateDir, journalName)
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	switch _, err := f.lock.TryLockContext(ctx, lockPatience/25); {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, &RefusedError{dir, "is in use by another coordinator"}
	case err != nil:
		return nil, &RefusedError{dir, "cannot be locked: " + err.Error()}
	}
	return f, nil
}

// stampFor returns the folder's stamp if the plan may use it, and a zero stamp if it is empty.
func stampFor(dir string, plan Plan) (stamp, error) {
	found, err := readStamp(dir)
	if err != nil || found.Format == 0 {
		return found, err
	}
	const advice = "; choose another --out"
	if found.Kind != plan.Kind {
		return found, &RefusedError{dir, fmt.Sprintf("holds the results of a %s, not of a %s%s", found.Kind, plan.Kind, advice)}
	}
	planned := make(map[string]bool, len(plan.Keys))
	for _, key := range plan.Keys {
		planned[key] = true
	}
	if !slices.ContainsFunc(found.Keys, func(key string) bool { return !planned[key] }) {
		return found, nil
	}
	const changed = "holds a different experiment: a setting differs from its experiment.toml, or a data or start file has changed"
	reason := "holds results for other flags or data"
	switch plan.Kind {
	case KindRun, KindLimit:
		reason = changed
	case KindSweep:
		reason = changed + ", or swept values were taken away"
	}
	return found, &RefusedError{dir, reason + advice}
}

func existingStamp(dir string) (stamp, error) {
	if _, err := os.Stat(filepath.Join(dir, stampName)); err != nil {
		return stamp{}, &RefusedError{dir, "is not a result folder: it has no " + stampName}
	}
	return readStamp(dir)
}

func readStamp(dir string) (stamp, error) {
	var found stamp
	data, err := os.ReadFile(filepath.Join(dir, stampName))
	switch {
	case err != nil:
		return found, checkEmpty(dir)
	case json.Unmarshal(data, &found) != nil || found.Format == 0:
		return found, &RefusedError{dir, "has a damaged " + stampName}
	case found.Format != Format:
		return found, &RefusedError{dir, fmt.Sprintf("was written by version %s in format %d; this is format %d", found.Version, found.Format, Format)}
	}
	return found, nil
}

func checkEmpty(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return &RefusedError{dir, "cannot be used as a folder: " + err.Error()}
	}
	harmless := []string{lockName, draftOf(stampName), "lost+found", ".DS_Store"}
	for _, entry := range entries {
		if !slices.Contains(harmless, entry.Name()) {
			return &RefusedError{dir, fmt.Sprintf("is not a result folder and holds %q; choose a new or empty --out", entry.Name())}
		}
	}
	return nil
}

// Path joins names to the folder's path.
func (f *Folder) Path(names ...string) string {
	return filepath.Join(append([]string{f.dir}, names...)...)
}

// Complete reports whether MarkComplete was called for the present plan.
func (f *Folder) Complete() bool { return f.stamp.Complete }

// MarkComplete records that every output has been written.
func (f *Folder) MarkComplete() error {
	if err := f.journal.close(); err != nil {
		return err
	}
	f.stamp.Complete = true
	return WriteJSON(f.Path(stampName), f.stamp)
}

// WriteExperiment writes experiment.toml.
func (f *Folder) WriteExperiment(text string) error {
	return WriteBytes(f.Path(experimentName), []byte(text))
}

// Close releases the folder.
func (f *Folder) Close() error { return errors.Join(f.journal.close(), f.lock.Close()) }
