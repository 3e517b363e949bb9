package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/meanfield/meanfield/internal/version"
)

const (
	// ExperimentName is the file that repeats a folder's experiment.
	ExperimentName = "experiment.toml"
	// ManifestName is the file that marks a result folder, and holds its format, its plan and checksums.
	ManifestName = "meanfield.json"
	lockName     = ".lock"
	stateDir     = "state" // what the program resumes and redraws from
)

// RefusedError says that a folder cannot be used. Nothing in it was changed.
type RefusedError struct{ Dir, Reason string }

func (e *RefusedError) Error() string { return e.Dir + " " + e.Reason }

// Refuse is the error for a folder that holds other work.
func Refuse(dir, format string, args ...any) error {
	return &RefusedError{dir, fmt.Sprintf(format, args...) + "; choose another --out"}
}

// Folder is a result folder that this process alone may write, until Close.
type Folder struct {
	dir      string
	lock     *lock
	manifest manifest // zero while the folder holds no work
	journal  journal
}

// Take locks a folder that is new, or holds no work, or holds work of this kind. Anything else is a *RefusedError.
// It changes nothing: Load says what is there, and Begin gives the folder its plan.
func Take(dir string, kind Kind) (*Folder, error) {
	if _, err := manifestFor(dir, kind); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, &RefusedError{dir, "cannot be made: " + err.Error()}
	}
	return lockFolder(dir, func() (manifest, error) { return manifestFor(dir, kind) })
}

// Open locks a folder that holds results already.
func Open(dir string) (*Folder, error) {
	if _, err := existingManifest(dir); err != nil {
		return nil, err
	}
	return lockFolder(dir, func() (manifest, error) { return existingManifest(dir) })
}

// Claim takes a folder for one piece of work that cannot be extended. Any of the keys names it.
func Claim(dir string, kind Kind, keys ...string) (*Folder, error) {
	f, err := Take(dir, kind)
	if err != nil {
		return nil, err
	}
	if f.manifest.Format == 0 {
		err = f.Begin(Plan{Kind: kind, Keys: keys[:1]})
	} else if len(f.manifest.Keys) != 1 || !slices.Contains(keys, f.manifest.Keys[0]) {
		err = Refuse(dir, "holds results for other flags or data")
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// lockFolder reads the manifest under the lock, since another process may have filled the folder before that was ours.
func lockFolder(dir string, read func() (manifest, error)) (*Folder, error) {
	held, err := takeLock(dir)
	if err != nil {
		return nil, err
	}
	found, err := read()
	if err != nil {
		return nil, errors.Join(err, held.close())
	}
	f := &Folder{dir: dir, lock: held, manifest: found}
	f.journal.path = f.Path(stateDir, journalName)
	return f, nil
}

// manifestFor returns the folder's manifest if work of this kind may go on there, and a zero one if it holds no work.
func manifestFor(dir string, kind Kind) (manifest, error) {
	found, err := readManifest(dir)
	switch {
	case err != nil || found.Format == 0 || found.holdsNoWork(dir):
		return manifest{}, err
	case found.Kind != kind:
		return found, Refuse(dir, "holds the results of a %s, not of a %s", found.Kind, kind)
	}
	return found, nil
}

// Begin writes the plan into the manifest, and removes the temporary files that a killed process left.
func (f *Folder) Begin(plan Plan) error {
	if err := f.removeTemporaries(); err != nil {
		return err
	}
	return f.writeManifest(manifest{Format: Format, Version: version.String(), Plan: plan})
}

func (f *Folder) writeManifest(next manifest) error {
	if err := f.Write(f.Path(ManifestName), AsJSON(next)); err != nil {
		return err
	}
	f.manifest = next
	return nil
}

// Check fails once the folder has been deleted, emptied, moved or taken over.
func (f *Folder) Check() error {
	ours := f.lock.held()
	if ours && f.manifest.Format != 0 {
		_, err := os.Stat(f.Path(ManifestName))
		ours = err == nil
	}
	if !ours {
		return fmt.Errorf("%s was deleted, moved or taken over, so this coordinator has stopped writing to it", f.dir)
	}
	return nil
}

// Path joins names to the folder's path.
func (f *Folder) Path(names ...string) string {
	return filepath.Join(append([]string{f.dir}, names...)...)
}

// Complete reports whether MarkComplete was called, and the outputs are still as they were then.
func (f *Folder) Complete() bool { return f.manifest.Complete && len(f.DamagedOutputs()) == 0 }

// MarkComplete records that every output has been written. It knows the names of the report, and of the files that
// this package writes; the caller names any others.
func (f *Folder) MarkComplete(others ...string) error {
	if err := f.journal.close(); err != nil {
		return err
	}
	complete := f.manifest
	complete.Complete, complete.Outputs = true, nil
	return f.noteOutputs(complete, slices.Concat(reportFiles, tableFiles, others))
}

// MarkRedrawn records that the report has been written again. It leaves the manifest of an earlier format as it is.
func (f *Folder) MarkRedrawn() error {
	if !f.manifest.Complete || f.manifest.Format < Format {
		return nil
	}
	return f.noteOutputs(f.manifest, reportFiles)
}

// WriteExperiment writes experiment.toml.
func (f *Folder) WriteExperiment(text string) error {
	return f.Write(f.Path(ExperimentName), asBytes([]byte(text)))
}

// Close releases the folder.
func (f *Folder) Close() error { return errors.Join(f.journal.close(), f.lock.close()) }
