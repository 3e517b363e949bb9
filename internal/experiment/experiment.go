// Package experiment reads an experiment file into the runs that it asks for. It checks all of
// them before anything is computed, and every fault is an *Error that names the key and line.
package experiment

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/meanfield/meanfield/examples"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/particles"
)

// Experiment is one run, or the grid of a sweep.
type Experiment struct {
	Runs  []*Run     // in the order of Plan.Keys
	Plan  store.Plan // what the result folder is for
	Text  string     // the file with its defaults filled in
	Notes []string   // what the user should know about how data files were read

	document *document
	used     map[string]any // the values that Text shows
}

// Run is one training run and what to record of it.
type Run struct {
	Key     string // a digest of the rest, and of the contents of the files that it reads
	Model   particles.Model
	Observe Observe
	Limit   limit.Options
	Trial   bool // if the run is small, its limit may stop short of the tolerance

	identity
}

type identity struct{}

// Load reads an experiment file, and applies overrides of the form key=value.
func Load(path string, overrides []string) (*Experiment, error) {
	file, err := os.Open(path)
	if err != nil {
		problem := errors.Unwrap(err).Error()
		if name := strings.TrimSuffix(filepath.Base(path), ".toml"); isExample(name) {
			problem += fmt.Sprintf("; for the built-in example, first run: coordinator example %[1]s > %[1]s.toml", name)
		}
		return nil, &Error{Where: path, Problem: problem}
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileBytes+1))
	if err != nil {
		return nil, &Error{Where: path, Problem: err.Error()}
	}
	return Parse(path, text, overrides)
}

func isExample(name string) bool {
	return slices.ContainsFunc(examples.List(), func(e examples.Example) bool { return e.Name == name })
}

// Parse is Load for the text of the file at path.
func Parse(path string, text []byte, overrides []string) (*Experiment, error) {
	if len(text) > maxFileBytes {
		return nil, &Error{Where: path, Problem: fmt.Sprintf("is larger than the limit of %d MiB for an experiment file", maxFileBytes>>20)}
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, &Error{Where: path, Problem: err.Error()}
	}
	d, err := parseDocument(path, text)
	if err != nil {
		return nil, err
	}
	for _, assignment := range overrides {
		if err := d.set(assignment); err != nil {
			return nil, err
		}
	}
	e := &Experiment{Plan: store.Plan{Kind: store.KindRun}, document: d}
	if err := e.expand(&inputs{dir: dir}); err != nil {
		return nil, err
	}
	return e, nil
}

func (r *reader) run(inSweep bool) *Run {
	run := &Run{Model: r.model()}
	if r.err != nil {
		return nil
	}
	run.Observe = r.observe(&run.Model, inSweep)
	run.Limit.Tolerance = r.positive("limit.tolerance", limit.DefaultTolerance)
	run.Limit.Effort = r.positive("limit.effort", 1)
	run.Trial = r.flag("limit.trial", !inSweep && !r.has("limit.tolerance"))
	r.checkUnused()
	r.identify(run)
	return run
}

func (r *reader) identify(run *Run) { run.Key = run.digest(r.inputs) }

func (r *Run) digest(in *inputs) string {
	plain, hash := *r, sha256.New()
	plain.Model.Data.Table, plain.Model.Init.Rows = nil, nil
	_ = json.NewEncoder(hash).Encode(plain) // only numbers that were refused already can fail
	if t := r.Model.Data.Table; t != nil {
		hash.Write(slices.Concat(in.digest(t.X), in.digest(t.Y)))
	}
	hash.Write(in.digest(r.Model.Init.Rows))
	return fmt.Sprintf("r%x", hash.Sum(nil)[:8])
}

// Errorf blames a key of run i for something that only the caller can know.
func (e *Experiment) Errorf(i int, key, format string, args ...any) error {
	point := settings{}
	_ = e.document.point(i, point) // Parse has accepted it
	return &Error{cmp.Or(point[key].where, e.document.name), key, fmt.Sprintf(format, args...)}
}
