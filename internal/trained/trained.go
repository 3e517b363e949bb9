// Package trained uses what a result folder holds: it predicts with the network and with its limit, and draws from the
// limit's law. It needs nothing outside the folder, and takes no lock.
package trained

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/meanfield/meanfield/internal/migrate"
	"github.com/meanfield/meanfield/internal/shell"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/internal/table"
	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
)

// Choice says which of a folder's results is meant.
type Choice struct {
	Time    *float64 // an observed time; nil is the last
	Where   []string // key=value, for swept keys or for "run"
	Only    string   // Network or Limit, to spare the work of the other; anything else chooses both
	Threads int
}

// The values of Choice.Only.
const Network, Limit = "network", "limit"

// Result is a folder's network and limit at one time. It has the Only one that was chosen, or else at least one.
type Result struct {
	Dim     int
	Outputs int          // of the network
	Classes bool         // each output is a class
	Columns table.Schema // how a row of a table becomes an x, and the names of several outputs
	T       float64
	// NoNetwork and NoLimit say why the folder cannot give one, and what to do. They are nil if it can.
	NoNetwork, NoLimit error

	model     *model.Model
	threads   int
	particles string // the path of the network's file
	n         int
	solution  *limit.Solution
}

// Open finds what was chosen. Every error is the input's fault.
func Open(dir string, choice Choice) (*Result, error) {
	stored, err := migrate.Load(dir)
	if err != nil {
		return nil, err
	}
	if !stored.Kind.HasExperiment() {
		return nil, fmt.Errorf("%s holds the results of %s, not of run or limit", dir, stored.Kind)
	}
	f := folder{Stored: stored, runs: stored.Latest(stored.Plan)}
	if err := f.choosePoints(choice.Where); err != nil {
		return nil, err
	}
	setup := stored.Setups[f.points[0]]
	m := &setup.Settings.Model
	r := &Result{
		Dim: m.Data.Dim, Outputs: m.Outputs(), Classes: m.Data.Classes, Columns: stored.Columns[setup.Columns],
		model: m, threads: choice.Threads,
	}
	if r.Outputs > 1 && len(r.Columns.Outputs()) != r.Outputs {
		return nil, fmt.Errorf("%s has a damaged %s", dir, store.ManifestName)
	}
	r.T, err = f.chooseTime(choice.Time)
	if err != nil {
		return nil, err
	}
	if choice.Only != Limit {
		r.particles, r.n, r.NoNetwork = f.findParticles(r.T)
	}
	if choice.Only != Network {
		r.solution, r.NoLimit = f.loadLimit(choice.Threads)
	}
	if choice.Only == Network || choice.Only == Limit {
		return r, cmp.Or(r.NoNetwork, r.NoLimit)
	}
	if r.NoNetwork != nil && r.NoLimit != nil {
		return nil, fmt.Errorf("%w; and %w", r.NoNetwork, r.NoLimit)
	}
	return r, nil
}

// folder narrows what is stored down to some points of its grid.
type folder struct {
	*store.Stored
	runs   map[string]*store.Run
	points []int
}

func (f *folder) choosePoints(conditions []string) error {
	points, err := Points(f.Stored, conditions)
	if err != nil {
		return err
	}
	f.points = slices.DeleteFunc(points, func(i int) bool { return len(f.observed(i)) == 0 })
	if len(f.points) == 0 {
		return fmt.Errorf("%s has observed nothing yet", f.Dir)
	}
	return nil
}

// observed lists the times that point i has reached.
func (f *folder) observed(i int) (times []float64) {
	if run := f.runs[f.Keys[i]]; run != nil {
		for _, o := range run.Observations {
			times = append(times, o.T)
		}
		return times
	}
	return slices.DeleteFunc(f.Limits[f.Keys[i]].Times(), func(t float64) bool { return t > f.Setups[i].End() })
}

// chooseTime rounds a time to a whole step, as the experiment's times were.
func (f *folder) chooseTime(asked *float64) (float64, error) {
	times, setup := f.observed(f.points[0]), f.Setups[f.points[0]]
	if asked == nil {
		return times[len(times)-1], nil
	}
	distance := func(t float64) float64 { return math.Abs(t - *asked) }
	nearest := slices.MinFunc(times, func(a, b float64) int { return cmp.Compare(distance(a), distance(b)) })
	step := setup.End() / float64(max(setup.Steps, 1))
	if distance(nearest) <= step/2 {
		return nearest, nil
	}
	const problem = "--time %g was not observed in %s; the nearest time is %g, and the last %g"
	return 0, fmt.Errorf(problem, *asked, f.Dir, nearest, times[len(times)-1])
}

// only returns the one key that the points share, or else says how to choose among several.
func (f *folder) only(what string, keyOf func(i int) string) (string, error) {
	first := f.points[0]
	other := slices.IndexFunc(f.points, func(i int) bool { return keyOf(i) != keyOf(first) })
	if other < 0 {
		return keyOf(first), nil
	}
	values, others := f.ValuesAt(first), f.ValuesAt(f.points[other])
	axis := 0
	for axis < len(values)-1 && values[axis] == others[axis] {
		axis++
	}
	const problem = "%s holds several %s: choose one, as with --where %s"
	return "", fmt.Errorf(problem, f.Dir, what, shell.Quote(f.Axes[axis].Key+"="+values[axis].Text))
}

func (f *folder) findParticles(t float64) (path string, n int, err error) {
	if f.Kind == store.KindLimit {
		return "", 0, fmt.Errorf("%s holds no network, only limits", f.Dir)
	}
	key, err := f.only("runs", func(i int) string { return f.Keys[i] })
	if err != nil {
		return "", 0, err
	}
	run, dir := f.runs[key], f.RunDir(f.Dir, key)
	step := run.Observations[slices.Index(f.observed(f.points[0]), t)].Step
	path = store.Snapshots(dir)[step]
	ended := f.Ended[key]
	if path == "" && ended != nil && ended.Status == store.Finished && ended.Summary.Steps == step {
		run, path = ended, filepath.Join(dir, store.ParticlesName) // the run may since have been continued
	}
	if _, err := os.Stat(path); err != nil {
		const problem = "%s holds no particles of t = %g (observe.particles and observe.snapshots keep them)"
		return "", 0, fmt.Errorf(problem, f.Dir, t)
	}
	migrate.AddParticleChecksums(run, dir)
	return path, run.N, run.CheckParticles(path, step)
}

func (f *folder) loadLimit(threads int) (*limit.Solution, error) {
	key, err := f.only("limits", func(i int) string {
		if run := f.runs[f.Keys[i]]; run != nil {
			return f.LimitOf(i, run, f.Limits)
		}
		return f.Keys[i]
	})
	if err != nil {
		return nil, err
	}
	solution, err := store.LoadSolution(f.Dir, key, limit.Options{Threads: threads})
	if err == nil {
		return solution, nil
	}
	if key == "" || errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s holds no solved limit", f.Dir)
	}
	const advice = "%w: make one with `coordinator limit %s --out NEW`, and use NEW"
	return nil, fmt.Errorf(advice, err, shell.Quote(filepath.Join(f.Dir, "experiment.toml")))
}
