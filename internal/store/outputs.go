package store

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// This file knows where the outputs of a folder lie.

const (
	runsDir      = "runs"
	snapshotsDir = "snapshots"
	// ParticlesName is the file of a run's final particles, in its RunDir.
	ParticlesName = "particles.npy"
)

// RunDir is where the files of one run go: the folder itself, or in a sweep a folder of its own.
func (f *Folder) RunDir(key string) string { return f.manifest.RunDir(f.dir, key) }

// RunDir is Folder.RunDir, for the folder dir that has this plan.
func (p Plan) RunDir(dir, key string) string {
	if p.Kind == KindSweep {
		return filepath.Join(dir, runsDir, key)
	}
	return dir
}

// SnapshotName is the file of a step's particles, in its RunDir. The names of a run of so many steps sort by step.
func SnapshotName(step, steps int64) string {
	return filepath.Join(snapshotsDir, fmt.Sprintf("step-%0*d.npy", len(strconv.FormatInt(steps, 10)), step))
}

// Snapshots finds a run's snapshots by their steps.
func Snapshots(runDir string) map[int64]string {
	paths := map[int64]string{}
	entries, _ := os.ReadDir(filepath.Join(runDir, snapshotsDir)) // a folder that is not there has none
	for _, entry := range entries {
		digits, hasPrefix := strings.CutPrefix(entry.Name(), "step-")
		digits, hasSuffix := strings.CutSuffix(digits, ".npy")
		step, err := strconv.ParseInt(digits, 10, 64)
		if hasPrefix && hasSuffix && err == nil {
			paths[step] = filepath.Join(runDir, snapshotsDir, entry.Name())
		}
	}
	return paths
}

// MoveEnd fits a run's snapshots to a new number of steps: it removes those past the step that the run goes on from,
// and renames the others.
func (f *Folder) MoveEnd(key string, from, steps int64) error {
	dir := f.RunDir(key)
	for step, path := range Snapshots(dir) {
		err := f.Check()
		if err == nil && step > from {
			err = os.Remove(path)
		} else if err == nil {
			err = os.Rename(path, filepath.Join(dir, SnapshotName(step, steps)))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// KeepAsSnapshot turns a run's final particles, if there are any, into a snapshot of their step.
func (f *Folder) KeepAsSnapshot(key string, step, steps int64) error {
	dir := f.RunDir(key)
	if !exists(filepath.Join(dir, ParticlesName)) {
		return nil
	}
	if err := f.Check(); err != nil {
		return err
	}
	return errors.Join(
		os.MkdirAll(filepath.Join(dir, snapshotsDir), 0o777),
		os.Rename(filepath.Join(dir, ParticlesName), filepath.Join(dir, SnapshotName(step, steps))))
}

// SeriesNames lists the files of a Series.
func SeriesNames() []string { return slices.Clone(seriesFiles[:]) }

// The files that come from the records, and not from training, as patterns. The user's own files are none of them.
var (
	reportFiles = []string{"report.html", "rates.json", "figures/*.svg", "figures/*.pdf", "figures/*.csv"}
	tableFiles  = []string{ExperimentName, summaryName, "trajectory.csv", "sweep.csv", "limit.csv"}
)

// noteOutputs writes a manifest with the present checksums of the files that match some patterns.
func (f *Folder) noteOutputs(next manifest, patterns []string) error {
	sums := map[string]Checksum{}
	maps.Copy(sums, next.Outputs)
	for _, pattern := range patterns {
		maps.DeleteFunc(sums, func(name string, _ Checksum) bool {
			matches, _ := path.Match(pattern, name) // the patterns are well formed
			return matches
		})
		names, _ := fs.Glob(os.DirFS(f.dir), pattern)
		for _, name := range names {
			sum, err := ChecksumOf(f.Path(name), WholeFile)
			if err != nil {
				return err
			}
			sums[name] = sum
		}
	}
	next.Outputs = sums
	return f.writeManifest(next)
}

// DamagedOutputs lists the files of a complete folder that are gone or changed, and can be written again.
func (f *Folder) DamagedOutputs() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f.manifest.Outputs)), func(name string) bool {
		return f.manifest.Outputs[name].Check(f.Path(name)) == nil
	})
}

// KeepsParticlesAt reports whether a path is one at which some result folder keeps particles, or may come to.
func KeepsParticlesAt(file string) bool {
	dir, _ := filepath.Abs(filepath.Dir(file)) // without a working folder, nothing can be written there either
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	// Some file systems ignore the case of letters.
	if strings.EqualFold(filepath.Base(dir), snapshotsDir) {
		dir = filepath.Dir(dir)
	} else if !strings.EqualFold(filepath.Base(file), ParticlesName) {
		return false
	}
	inSweep := strings.EqualFold(filepath.Base(filepath.Dir(dir)), runsDir)
	return exists(filepath.Join(dir, ManifestName)) || inSweep && exists(filepath.Join(dir, "..", "..", ManifestName))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// removeTemporaries frees the room of files that were never finished. That of a checkpoint may hold gigabytes.
func (f *Folder) removeTemporaries() error {
	if err := f.Check(); err != nil {
		return err
	}
	return fs.WalkDir(os.DirFS(f.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && strings.HasPrefix(entry.Name(), ".") && strings.HasSuffix(name, temporarySuffix) {
			return os.Remove(f.Path(name))
		}
		return nil // what cannot be read, such as lost+found, holds no file of ours
	})
}
