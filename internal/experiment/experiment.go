// Package experiment reads an experiment file into the runs that it asks for. It checks all of
// them before anything is computed, and every fault is an *Error that names the key and line.
package experiment

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/meanfield/meanfield/examples"
	"github.com/meanfield/meanfield/internal/canonical"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/internal/table"
)

// Experiment is one run, or the grid of a sweep.
type Experiment struct {
	Runs  []*Run     // in the order of Plan.Keys
	Plan  store.Plan // what the result folder is for
	Text  string     // the file with its defaults filled in
	Notes []string   // what the user should know about how data files were read

	source
	document *document
	used     map[string]any // the values that Text shows
}

// source is what an Experiment was parsed from.
type source struct {
	path      string
	typed     []byte
	overrides []string
	inputs    *inputs
	digests   *canonical.Memo
	inherited []store.Pin // from the result folder, for keys that were left out
}

// Load reads an experiment file, and applies overrides of the form key=value. The path "-" is standard input, in which
// paths are relative to the working directory.
func Load(path string, overrides []string) (*Experiment, error) { return LoadFor("", path, overrides) }

// LoadFor is Load for an experiment that may have been begun in a result folder. Where the file alone leaves its table
// in doubt, the table is read as it was for that folder.
func LoadFor(folder, path string, overrides []string) (*Experiment, error) {
	if path == "-" {
		return decode(folder, "standard input", os.Stdin, overrides)
	}
	file, err := os.Open(path)
	if err != nil {
		problem := errors.Unwrap(err).Error()
		if name := strings.TrimSuffix(filepath.Base(path), ".toml"); isExample(name) {
			const advice = "; for the built-in example, first run: coordinator example %[1]s > %[1]s.toml"
			problem += fmt.Sprintf(advice, name)
		}
		return nil, &Error{Where: path, Problem: problem}
	}
	defer file.Close()
	return decode(folder, path, file, overrides)
}

func decode(folder, path string, file io.Reader, overrides []string) (*Experiment, error) {
	text, err := io.ReadAll(io.LimitReader(table.Decode(file), maxFileBytes+1))
	if err != nil {
		return nil, &Error{Where: path, Problem: err.Error()}
	}
	e, err := Parse(path, text, overrides)
	var fault *Error
	if folder == "" || !errors.As(err, &fault) || fault.Key != "data.path" {
		return e, err
	}
	for _, pins := range tablePins(folder) {
		if e, again := Parse(path, text, overrides, pins...); again == nil {
			return e, nil
		}
	}
	return nil, err
}

// tablePins lists the settings with which a folder's table may have been read.
func tablePins(folder string) [][]store.Pin {
	text, _ := os.ReadFile(filepath.Join(folder, store.ExperimentName)) // a new folder has none
	var stored struct {
		Data struct {
			Target string
			Header bool
		}
		Network struct{ Loss string }
	}
	if toml.Unmarshal(text, &stored) != nil || stored.Data.Target == "" {
		return nil
	}
	target := store.Pin{Key: "data.target", Value: encode(stored.Data.Target)}
	if stored.Data.Header || stored.Network.Loss == "" { // format 1 names no loss, and always had a header
		return [][]store.Pin{{target}, {target, {Key: "data.header", Value: "true"}}}
	}
	return [][]store.Pin{{target}}
}

func isExample(name string) bool {
	return slices.ContainsFunc(examples.List(), func(e examples.Example) bool { return e.Name == name })
}

// Parse is Load for the text of the file at path.
func Parse(path string, text []byte, overrides []string, inherited ...store.Pin) (*Experiment, error) {
	if len(text) > maxFileBytes {
		problem := fmt.Sprintf("is larger than the limit of %d MiB for an experiment file", maxFileBytes>>20)
		return nil, &Error{Where: path, Problem: problem}
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, &Error{Where: path, Problem: err.Error()}
	}
	return source{path, text, overrides, &inputs{dir: dir}, new(canonical.Memo), inherited}.parse()
}

// parse reads no data file a second time. The pins stand in for keys that were left out.
func (s source) parse(pins ...store.Pin) (*Experiment, error) {
	d, err := parseDocument(s.path, s.typed)
	if err != nil {
		return nil, err
	}
	for _, assignment := range s.overrides {
		if err := d.set(assignment); err != nil {
			return nil, err
		}
	}
	for _, pin := range slices.Concat(pins, s.inherited) {
		_, typed := d.settings[pin.Key]
		if typed {
			continue
		}
		d.settings[pin.Key] = entry{value: decodeValue(pin.Value), where: s.path}
	}
	e := &Experiment{Plan: store.Plan{Kind: store.KindRun, Pinned: pins}, source: s, document: d}
	if err := e.expand(s.inputs); err != nil {
		return nil, err
	}
	e.name()
	return e, nil
}

// Errorf blames a key of run i for something that only the caller can know.
func (e *Experiment) Errorf(i int, key, format string, args ...any) error {
	point := settings{}
	_ = e.document.point(i, point) // Parse has accepted it
	return &Error{cmp.Or(point[key].where, e.document.name), key, fmt.Sprintf(format, args...)}
}
