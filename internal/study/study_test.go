package study

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"codeberg.org/sbinet/npyio/npy"
	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/cluster/worker"
	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/internal/migrate"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/progress"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

// linear has σ(z) = z and y = x1, so every particle of the limit moves by (1 − e^(−2t))·e1.
const linear = `
data = { kind = "gaussian", dim = 3, target = "x1" }
network = { particles = 50, activation = "polynomial", coefficients = [0, 1] }
sgd = { epsilon = 1e-3, time = 1 }
observe = { times = [0, 0.25, 0.5], risk_samples = 500 }
limit = { tolerance = 1e-4, effort = 0.1, spread = false }`

// spy counts the runs that are opened, and calls a hook before each Advance.
type spy struct {
	Embedded
	opened atomic.Int64
	before func(m *model.Model, step int64) error
	// exportTakes is added to each Export, if there is a hook.
	exportTakes time.Duration
	every       time.Duration // between checkpoints, if there is a hook; 0 is at every chance
	block       int64         // for Options.Block
	log         bytes.Buffer
}

type spied struct {
	Session
	before      func(step int64) error
	exportTakes time.Duration
}

func (s *spy) Open(
	ctx context.Context, m *model.Model, start particles.Start, p particles.Progress, serial bool,
) (Session, error) {
	s.opened.Add(1)
	session, err := s.Embedded.Open(ctx, m, start, p, serial)
	if s.before == nil {
		return session, err
	}
	return spied{session, func(step int64) error { return s.before(m, step) }, s.exportTakes}, err
}

func (s spied) Advance(ctx context.Context, stop int64) error {
	if err := s.before(s.Step()); err != nil {
		return err
	}
	return s.Session.Advance(ctx, stop)
}

func (s spied) Export(ctx context.Context, span model.Span) ([]byte, error) {
	time.Sleep(s.exportTakes)
	return s.Session.Export(ctx, span)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(t *testing.T, overrides ...string) *experiment.Experiment {
	t.Helper()
	e, err := experiment.Parse("linear.toml", []byte(linear), overrides)
	check(t, err)
	return e
}

func optionsFor(t *testing.T, backend *spy) Options {
	t.Helper()
	device, err := worker.CPU("", 2, math.MaxInt64)
	check(t, err)
	backend.Device = device
	every := time.Hour
	if backend.before != nil {
		every = cmp.Or(backend.every, time.Nanosecond)
	}
	log := progress.NewLogger(&backend.log)
	return Options{Backend: backend, Threads: 2, Block: backend.block, CheckpointEvery: every, Log: log}
}

// attempt runs a study, and returns what its folder then holds.
func attempt(ctx context.Context, t *testing.T, dir string, backend *spy, overrides ...string) (*store.Results, error) {
	t.Helper()
	s, err := Open(load(t, overrides...), dir, optionsFor(t, backend))
	check(t, err)
	defer s.Close()
	_, err = s.Run(ctx)
	if err == nil {
		err = s.Verdict()
	}
	results, readErr := migrate.Read(dir)
	check(t, readErr)
	return results, err
}

func finish(t *testing.T, dir string, overrides ...string) *store.Results {
	t.Helper()
	results, err := attempt(t.Context(), t, dir, &spy{}, overrides...)
	check(t, err)
	return results
}

func contents(t *testing.T, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	check(t, err)
	return data
}

func array(t *testing.T, path ...string) (values []float64) {
	t.Helper()
	check(t, npy.Read(bytes.NewReader(contents(t, path...)), &values))
	return values
}

func TestObservationsMatchTheClosedForm(t *testing.T) {
	dir := t.TempDir()
	results := finish(t, dir, "observe.snapshots=[0]", "observe.terms=true")
	start, end := array(t, dir, "snapshots", "step-0000.npy"), array(t, dir, "particles.npy")
	var norm, coupling, finiteN float64
	meanStart := make([]float64, 3)
	for i := range 50 {
		w0, w := start[5*i+2:][:3], end[5*i+2:][:3]
		floats.AddScaled(meanStart, 1.0/50, w0)
		norm += floats.Norm(w, 2) / 50
		coupling += floats.Distance(w, []float64{w0[0] + 1 - math.Exp(-2), w0[1], w0[2]}, 2) / 50
	}
	finiteN = floats.Norm(meanStart, 2) * (1 - math.Exp(-2))
	first, last := results.Runs[0].Observations[0], results.Runs[0].Observations[3]
	for name, pair := range map[string][2]float64{
		"mean norm":     {last.Records.Value("mean_norm"), norm},
		"coupling":      {last.Records.Value(observe.Coupling), coupling},
		"at the start":  {first.Records.Value(observe.CouplingMax), 0},
		"finite-N term": {last.Records.Value(observe.CouplingParticles), finiteN},
		"limit's risk":  {last.Records.Value(observe.Risk) - last.Records.Value(observe.RiskGap), math.Exp(-4)},
	} {
		if math.Abs(pair[0]-pair[1]) > 1e-4 {
			t.Errorf("%s is %g, want %g", name, pair[0], pair[1])
		}
	}
	for _, c := range results.Limits[0].Coordinates {
		names := observe.WassersteinNames(c.Key)
		w1, w2 := first.Records[names[0]], first.Records[names[1]]
		if w1.Value > w2.Value || w2.Value < *w2.Floor/3 || w2.Value/3 > *w2.Floor {
			t.Errorf("in %s, W1 = %g and W2 = %g; the floor is %g", c.Key, w1.Value, w2.Value, *w2.Floor)
		}
	}
}

func TestResumingGivesTheSameFiles(t *testing.T) {
	settings, undisturbed := []string{"observe.every=125", "observe.snapshots=[0.25]"}, t.TempDir()
	finish(t, undisturbed, settings...)
	damage := func(pattern string) func(string) {
		return func(dir string) {
			paths, _ := filepath.Glob(filepath.Join(dir, pattern))
			check(t, os.Truncate(paths[0], int64(len(contents(t, paths[0]))-9)))
		}
	}
	for name, c := range map[string]struct {
		at        int64
		interrupt bool
		after     func(dir string)
		resumes   bool
	}{
		"crash before the limit": {125, false, func(string) {}, true},
		"crash":                  {625, false, func(string) {}, true},
		"interrupt":              {125, true, func(string) {}, true},
		"damaged checkpoint":     {625, false, damage("state/checkpoint-*"), false},
		"lost rows":              {625, false, damage("moments.csv"), false},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			dir, crash := t.TempDir(), errors.New("crash")
			stopped, err := attempt(ctx, t, dir, &spy{before: func(_ *model.Model, step int64) error {
				if step >= c.at && c.interrupt {
					cancel()
				} else if step >= c.at {
					return crash
				}
				return nil
			}}, settings...)
			if err == nil || stopped.Runs[0].Status != store.Running {
				t.Fatalf("the run was not stopped: %v", err)
			}
			c.after(dir)
			if from := finish(t, dir, settings...).Runs[0].Summary.ResumedFromStep; (from >= c.at) != c.resumes {
				t.Errorf("resumed from step %d", from)
			}
			for _, file := range []string{
				"particles.npy", "snapshots/step-0250.npy", "trajectory.csv", "limit.csv", "moments.csv",
				"histograms.csv",
			} {
				if !bytes.Equal(contents(t, dir, file), contents(t, undisturbed, file)) {
					t.Errorf("%s differs", file)
				}
			}
			if n := bytes.Count(contents(t, dir, "state", "journal"), []byte(`"limit":{`)); n != 1 {
				t.Errorf("the limit is stored %d times", n)
			}
			if left, _ := filepath.Glob(filepath.Join(dir, "state", "*checkpoint*")); left != nil {
				t.Errorf("left %v", left)
			}
		})
	}
}

func TestAResumedRunKeepsItsBlocks(t *testing.T) {
	const block, alone = 7, "observe.limit=false" // no model of costs chooses 7
	usual, undisturbed, dir, crash := t.TempDir(), t.TempDir(), t.TempDir(), errors.New("crash")
	finish(t, usual, alone)
	_, err := attempt(t.Context(), t, undisturbed, &spy{block: block}, alone)
	check(t, err)
	crashing := &spy{block: block, before: func(_ *model.Model, step int64) error {
		if step >= 250 {
			return crash
		}
		return nil
	}}
	if _, err := attempt(t.Context(), t, dir, crashing, alone); !errors.Is(err, crash) {
		t.Fatalf("the run was not stopped: %v", err)
	}
	if from := finish(t, dir, alone).Runs[0].Summary.ResumedFromStep; from < 250 {
		t.Errorf("resumed from step %d", from)
	}
	got := contents(t, dir, "particles.npy")
	if !bytes.Equal(got, contents(t, undisturbed, "particles.npy")) {
		t.Error("the resumed run differs")
	}
	if bytes.Equal(got, contents(t, usual, "particles.npy")) {
		t.Error("the length of a block had no effect")
	}
}

func TestAnInterruptedRunSavesForAsLongAsItsEngineAnswers(t *testing.T) {
	threeChunks := fmt.Sprint("network.particles=", 3*model.ChunkRows(5))
	for exportTakes, saves := range map[time.Duration]bool{grace * 2 / 3: true, 2 * grace: false} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			dir, backend := t.TempDir(), &spy{exportTakes: exportTakes, before: func(*model.Model, int64) error {
				cancel()
				return nil
			}}
			_, err := attempt(ctx, t, dir, backend, threeChunks,
				"sgd.steps=2", "observe.times=[1e-3]", "observe.limit=false")
			saved, _ := filepath.Glob(filepath.Join(dir, "state", "checkpoint-*"))
			if !errors.Is(err, context.Canceled) || (saved != nil) != saves {
				t.Errorf("with %s for a chunk: %v, and the checkpoints %v", exportTakes, err, saved)
			}
		})
	}
}

func TestSweepResumesExtendsAndMatchesSingleRuns(t *testing.T) {
	dir, grid := t.TempDir(), []string{"sweep.sgd.epsilon=[1e-2, 1e-3]", "sweep.seed=[1, 2]"}
	stopped, err := attempt(t.Context(), t, dir, &spy{before: func(m *model.Model, _ int64) error {
		if m.Epsilon == 1e-2 && m.Seed == 2 {
			return errors.New("crash")
		}
		return nil
	}}, grid...)
	done := len(slices.DeleteFunc(stopped.Runs, func(run store.Run) bool { return run.Status != store.Finished }))
	if err == nil || done == 0 {
		t.Fatalf("%d runs were done before the error %v", done, err)
	}
	var results *store.Results
	for _, c := range []struct {
		seeds string
		opens int
	}{{"[1, 2]", 4 - done}, {"[1, 2]", 0}, {"[3, 1, 2]", 2}} {
		backend := &spy{}
		results, err = attempt(t.Context(), t, dir, backend, grid[0], "sweep.seed="+c.seeds)
		if opened := int(backend.opened.Load()); err != nil || opened != c.opens {
			t.Errorf("seeds %s: trained %d runs, want %d (%v)", c.seeds, opened, c.opens, err)
		}
	}
	if len(results.Runs) != 6 || len(results.Limits) != 1 {
		t.Fatalf("%d runs and %d limits", len(results.Runs), len(results.Limits))
	}
	alone := finish(t, t.TempDir(), "seed=2").Runs[0].Observations
	for i := range alone {
		o := &alone[i] // a sweep keeps no pictures
		o.Bars, o.Cloud, o.Particles, o.Tracers = nil, nil, nil, nil
	}
	if swept := results.Runs[5].Observations; !reflect.DeepEqual(swept, alone) {
		t.Errorf("in the sweep\n%+v\nalone\n%+v", swept, alone)
	}
}

func TestADivergedRunIsMarkedAndTheOthersFinish(t *testing.T) {
	results, err := attempt(t.Context(), t, t.TempDir(), &spy{},
		"sgd.steps=1000", "observe.limit=false", "sweep.sgd.epsilon=[5, 1e-3]")
	if err == nil || !strings.Contains(err.Error(), "1 of 2 runs failed") ||
		!strings.Contains(err.Error(), "sgd.epsilon = 5") {
		t.Errorf("verdict: %v", err)
	}
	bad, good := results.Runs[0], results.Runs[1]
	if bad.Status != store.Diverged || bad.DivergedStep == 0 ||
		len(bad.Observations) != 1 || good.Status != store.Finished {
		t.Errorf("runs: %+v", results.Runs)
	}
}

func TestDivergenceNamesItsRemedy(t *testing.T) {
	for remedy, overrides := range map[string][]string{
		"step 6: lower sgd.epsilon":     {"sgd.epsilon=10", "sgd.steps=6"}, // which ends before any overflow
		"step 5: lower sgd.epsilon":     {"sgd.epsilon=10", "sgd.steps=5", "sgd.decay=1e-4"},
		"step 0: the network overflows": {"init.w.scale=1e15", "init.a=1e15"},
	} {
		results, err := attempt(t.Context(), t, t.TempDir(), &spy{}, overrides...)
		if err == nil || !strings.Contains(err.Error(), remedy) || len(results.Limits) > 0 {
			t.Errorf("%v: got %v after solving %d limits, want %q", overrides, err, len(results.Limits), remedy)
		}
	}
}

func TestAStartThatOverflowsTheSeriesDoesNotStopASweep(t *testing.T) {
	results, _ := attempt(t.Context(), t, t.TempDir(), &spy{},
		"observe.every=100", "observe.limit=false", "sweep.init.w.scale=[1e15, 1]")
	if runs := results.Runs; len(runs) != 2 || runs[0].Status != store.Diverged || runs[1].Status != store.Finished {
		t.Errorf("runs: %+v", runs)
	}
}

func TestManyTimesAreComparedWithoutKeepingTheirLaws(t *testing.T) {
	times := make([]string, 129)
	for i := range times {
		times[i] = fmt.Sprint(float64(i) / 200)
	}
	many := finish(t, t.TempDir(), "observe.times=["+strings.Join(times, ",")+"]").Runs[0].Observations
	few := finish(t, t.TempDir()).Runs[0].Observations
	got, want := many[50].Records, few[1].Records // at t = 0.25, which keeps no pictures among many
	for _, name := range []string{observe.NormW2, observe.SlicedW2} {
		if !(math.Abs(got.Value(name)-want.Value(name)) <= 0.02) {
			t.Errorf("among many times %+v, among few %+v", got, want)
		}
	}
	if many[50].Bars != nil || many[len(many)-1].Bars == nil {
		t.Error("the wrong times are pictured")
	}
}

func TestTrainingOutlivesALimitThatCannotBeSolved(t *testing.T) {
	dir := t.TempDir()
	results, err := attempt(t.Context(), t, dir, &spy{}, "sgd.schedule=0.1/t") // whose integral from 0 is infinite
	run := results.Runs[0]
	if err == nil || run.LimitFailure == "" || len(run.Observations) != 4 ||
		len(array(t, dir, "particles.npy")) != 250 {
		t.Errorf("%v, with %d observations", err, len(run.Observations))
	}
}

func TestCheckCostBlamesTheKey(t *testing.T) {
	embedded, remote := Options{Backend: Embedded{}, Threads: 2}, Options{Backend: &Cluster{}, Threads: 2}
	large := load(t, "network.particles=1e7", "data.dim=40")
	check(t, CheckCost(large, embedded, 6<<30))
	check(t, CheckCost(large, remote, 300e6))
	for want, err := range map[string]error{
		"network.particles: needs": CheckCost(large, embedded, 1<<30),
		"sgd.batch: needs":         CheckCost(load(t, "data.samples=1e6", "sgd.batch=full"), embedded, 1<<30),
		"observe.terms: needs":     CheckCost(load(t, "network.particles=1e7", "observe.terms=true"), remote, 1<<30),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("in 1 GiB: got %v, want %q", err, want)
		}
	}
}
