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
	fallback  []store.Pin // with which the table could be read
}

// Load reads an experiment file, and applies overrides of the form key=value. The path "-" is standard input, in which
// paths are relative to the working directory.
//
// If the table at data.path cannot be read as the file stands, each of the fallbacks is tried in turn.
func Load(path string, overrides []string, fallbacks ...[]store.Pin) (*Experiment, error) {
	if path == "-" {
		return decode("standard input", os.Stdin, overrides, fallbacks)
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
	return decode(path, file, overrides, fallbacks)
}

func decode(path string, file io.Reader, overrides []string, fallbacks [][]store.Pin) (*Experiment, error) {
	text, err := io.ReadAll(io.LimitReader(table.Decode(file), maxFileBytes+1))
	if err != nil {
		return nil, &Error{Where: path, Problem: err.Error()}
	}
	return Parse(path, text, overrides, fallbacks...)
}

func isExample(name string) bool {
	return slices.ContainsFunc(examples.List(), func(e examples.Example) bool { return e.Name == name })
}

// Parse is Load for the text of the file at path.
func Parse(path string, text []byte, overrides []string, fallbacks ...[]store.Pin) (*Experiment, error) {
	if len(text) > maxFileBytes {
		problem := fmt.Sprintf("is larger than the limit of %d MiB for an experiment file", maxFileBytes>>20)
		return nil, &Error{Where: path, Problem: problem}
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, &Error{Where: path, Problem: err.Error()}
	}
	attempt := func(fallback []store.Pin) (*Experiment, error) {
		return source{path, text, overrides, &inputs{dir: dir}, new(canonical.Memo), fallback}.parse()
	}
	e, err := attempt(nil)
	var fault *Error
	if !errors.As(err, &fault) || fault.Key != "data.path" {
		return e, err
	}
	for _, fallback := range fallbacks {
		if e, again := attempt(fallback); again == nil {
			return e, nil
		}
	}
	return nil, err
}

// Pin gives a key a value that it takes if the experiment leaves it out.
func Pin(key string, value any) store.Pin { return store.Pin{Key: key, Value: encode(value)} }

// WithPins returns the experiment as it reads under some pins.
func (e *Experiment) WithPins(pins []store.Pin) (*Experiment, error) {
	if slices.Equal(pins, e.Plan.Pinned) {
		return e, nil
	}
	return e.parse(pins...)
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
	for _, pin := range slices.Concat(pins, s.fallback) {
		_, typed := d.settings[pin.Key]
		if typed {
			continue
		}
		d.settings[pin.Key] = entry{value: DecodeValue(pin.Value), where: s.path}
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
