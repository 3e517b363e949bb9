package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Format numbers the layout of a folder. Raise it when the last release would misread a folder or a checkpoint, and
// convert the earlier ones in package migrate.
const Format = 3

// manifest is meanfield.json.
type manifest struct {
	Format   int    `json:"format"`
	Version  string `json:"version"`
	Complete bool   `json:"complete"`
	// Outputs has the files of a complete folder that can be written again from its records.
	Outputs map[string]Checksum `json:"checksums,omitempty"`
	Plan
}

func existingManifest(dir string) (manifest, error) {
	if _, err := os.Stat(filepath.Join(dir, ManifestName)); err != nil {
		return manifest{}, &RefusedError{dir, "is not a result folder: it has no " + ManifestName}
	}
	return readManifest(dir)
}

// readManifest returns a zero manifest for a folder that is empty or not there.
func readManifest(dir string) (manifest, error) {
	var found manifest
	data, err := os.ReadFile(filepath.Join(dir, ManifestName))
	if err != nil {
		return found, checkEmpty(dir)
	}
	err = json.Unmarshal(data, &found)
	switch {
	case found.Format > Format || err == nil && found.Format < Format && converter == nil:
		const reason = "was written by version %s in format %d; this one reads up to format %d"
		return found, &RefusedError{dir, fmt.Sprintf(reason, found.Version, found.Format, Format)}
	case err != nil || !found.sound():
		return found, &RefusedError{dir, "has a damaged " + ManifestName}
	}
	if found.Format < Format {
		found.Outputs = converter.Outputs(dir, data)
	}
	return found, nil
}

// sound checks what the program relies on, since a manifest has no checksum.
func (s manifest) sound() bool {
	return s.Format > 0 && (s.Setups == nil || len(s.Setups) == len(s.Keys)) &&
		!slices.ContainsFunc(s.Keys, func(key string) bool { return key == "" || strings.ContainsAny(key, `./\`) }) &&
		!slices.ContainsFunc(s.Axes, func(axis Axis) bool { return len(axis.Values) == 0 }) &&
		!slices.ContainsFunc(s.Setups, func(setup Setup) bool {
			return len(setup.Times) == 0 || setup.Inherited < 0 || setup.Inherited > len(setup.Times) ||
				s.Format == Format && (setup.Settings == nil || setup.Columns < 0 || setup.Columns >= len(s.Columns))
		})
}

func checkEmpty(dir string) error {
	name, err := firstEntry(dir)
	if err != nil {
		return &RefusedError{dir, "cannot be used as a folder: " + err.Error()}
	}
	if name != "" {
		return &RefusedError{dir, fmt.Sprintf("is not a result folder and holds %q; choose a new or empty --out", name)}
	}
	return nil
}

// firstEntry names something in a folder that is neither harmless nor ignored, if there is any.
func firstEntry(dir string, ignored ...string) (string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	ignored = append(ignored, lockName, temporaryOf(ManifestName), "lost+found", ".DS_Store")
	for _, entry := range entries {
		if !slices.Contains(ignored, entry.Name()) {
			return entry.Name(), nil
		}
	}
	return "", nil
}

// holdsNoWork reports whether a folder with a manifest holds no work at all, so that any experiment may take it.
func (s manifest) holdsNoWork(dir string) bool {
	name, err := firstEntry(dir, ManifestName, ExperimentName, temporaryOf(ExperimentName))
	return !s.Complete && name == "" && err == nil
}
