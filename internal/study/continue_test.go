package study

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/model"
)

const unobserved = "observe.limit=false"

var errCrash = errors.New("crash")

// crashWhen makes training fail before the first stretch at which the condition holds.
func crashWhen(condition func(m *model.Model, step int64) bool) *spy {
	return &spy{before: func(m *model.Model, step int64) error {
		if condition(m, step) {
			return errCrash
		}
		return nil
	}}
}

func refused(t *testing.T, dir, want string, overrides ...string) {
	t.Helper()
	_, err := Open(load(t, overrides...), dir, Options{})
	var refusal *store.RefusedError
	if !errors.As(err, &refusal) || !strings.Contains(err.Error(), want) {
		t.Errorf("%v: got %v, want a refusal with %q", overrides, err, want)
	}
}

func TestALaterEndContinuesARun(t *testing.T) {
	settings := []string{"observe.every=125", "observe.snapshots=[0.25]"}
	long := t.TempDir()
	want := finish(t, long, settings...).Runs[0]
	for name, c := range map[string]struct {
		edit func(dir string) error
		from int64
	}{
		"from its particles": {func(string) error { return nil }, 500},
		"without them":       {func(dir string) error { return os.Remove(filepath.Join(dir, "particles.npy")) }, 0},
		"with other ones": {func(dir string) error {
			return os.WriteFile(filepath.Join(dir, "particles.npy"), contents(t, long, "particles.npy"), 0o666)
		}, 0},
		"without its series": {func(dir string) error { return os.Truncate(filepath.Join(dir, "moments.csv"), 99) }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			first := finish(t, dir, append(settings, "sgd.time=0.5")...).Runs[0]
			rows := contents(t, dir, "trajectory.csv")
			check(t, c.edit(dir))
			got := finish(t, dir, settings...).Runs[0]
			if got.Summary.ResumedFromStep != c.from || got.Key != first.Key {
				t.Errorf("%s went on from step %d as %s", first.Key, got.Summary.ResumedFromStep, got.Key)
			}
			if !bytes.HasPrefix(contents(t, dir, "trajectory.csv"), rows) {
				t.Error("the earlier rows have changed")
			}
			distance := floats.Distance(array(t, dir, "particles.npy"), array(t, long, "particles.npy"), math.Inf(1))
			risk := func(run store.Run) float64 { return run.Observations[3].Records.Value(observe.Risk) }
			if gap := risk(got) - risk(want); !(distance < 1e-6 && math.Abs(gap) < 1e-6) {
				t.Errorf("the particles are %g from those of one long run, and the risk %g", distance, gap)
			}
			array(t, dir, "snapshots", "step-0250.npy")
			if lines := bytes.Count(contents(t, dir, "moments.csv"), []byte("\n")); lines != 10 {
				t.Errorf("moments.csv has %d lines", lines)
			}
		})
	}
}

func TestALaterEndContinuesASweep(t *testing.T) {
	for kept, from := range map[string]int64{"observe.particles=true": 400, "observe.particles=false": 0} {
		dir, grid := t.TempDir(), "sweep.seed=[1, 2]"
		first := finish(t, dir, grid, kept, "sgd.steps=400")
		got, want := finish(t, dir, grid, kept), finish(t, t.TempDir(), grid, kept)
		for i, run := range got.Runs {
			if !reflect.DeepEqual(run.Observations[:3], first.Runs[i].Observations) || len(run.Observations) != 5 {
				t.Fatalf("%s: the earlier rows have changed", kept)
			}
			gap := run.Observations[4].Records.Value("mean_w1") - want.Runs[i].Observations[3].Records.Value("mean_w1")
			if !(math.Abs(gap) < 1e-6) || run.Summary.ResumedFromStep != from {
				t.Errorf("%s: from step %d, and %g from one long run", kept, run.Summary.ResumedFromStep, gap)
			}
		}
		if len(got.Limits) != 1 {
			t.Errorf("%s: %d limits", kept, len(got.Limits))
		}
		refused(t, dir, "has reached t = 1", grid, kept, "sgd.time=0.9")
		refused(t, dir, "new time before t = 1", grid, kept, "sgd.time=2", "observe.times=[0.7]")
	}
}

func TestAContinuationThatNeverFinishedMayBeGivenUp(t *testing.T) {
	dir, settings := t.TempDir(), []string{unobserved, "observe.every=250"}
	finish(t, dir, settings...)
	files := map[string][]byte{}
	for _, name := range []string{"trajectory.csv", "particles.npy", "moments.csv"} {
		files[name] = contents(t, dir, name)
	}
	late := crashWhen(func(_ *model.Model, step int64) bool { return step >= 2000 })
	_, err := attempt(t.Context(), t, dir, late, append(settings, "sgd.time=1e4", "observe.snapshots=[1.5]")...)
	if !errors.Is(err, errCrash) {
		t.Fatal(err)
	}
	finish(t, dir, settings...)
	for name, want := range files {
		if !bytes.Equal(contents(t, dir, name), want) {
			t.Errorf("%s has changed", name)
		}
	}
	if left := store.Snapshots(dir); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestAContinuationThatDivergedMayBeGivenUp(t *testing.T) {
	for name, c := range map[string]struct{ settings, files []string }{
		"run": {
			[]string{"observe.every=250"}, []string{"trajectory.csv", "limit.csv", "particles.npy", "moments.csv"},
		},
		"sweep": {[]string{"sweep.seed=[1, 2]"}, []string{"sweep.csv", "limit.csv"}},
	} {
		t.Run(name, func(t *testing.T) {
			dir, settings := t.TempDir(), append(c.settings, `sgd.schedule="1+1e6*max(t-1.5,0)"`, "limit.effort=0.02")
			first := finish(t, dir, settings...)
			files := map[string][]byte{}
			for _, name := range c.files {
				files[name] = contents(t, dir, name)
			}
			_, err := attempt(t.Context(), t, dir, &spy{}, append(settings, "sgd.time=2")...)
			if err == nil || !strings.Contains(err.Error(), "diverged") {
				t.Fatalf("the continuation gave %v", err)
			}
			refused(t, dir, "has reached t = 1,", append(settings, "sgd.time=0.9")...)
			finish(t, dir, settings...)
			for name, want := range files {
				if !bytes.Equal(contents(t, dir, name), want) {
					t.Errorf("%s has changed", name)
				}
			}
			if _, err := store.ReadSolution(dir, first.Runs[0].LimitKey); err != nil {
				t.Errorf("the limit of the old end is lost: %v", err)
			}
			finish(t, dir, append(settings, "sgd.time=1.25")...)
		})
	}
}

func TestASweptValueMayBeDroppedUntilItFinishes(t *testing.T) {
	dir, grid := t.TempDir(), "sweep.init.a=[1, 2]"
	finish(t, dir, unobserved, grid)
	table := contents(t, dir, "sweep.csv")
	for mistake, backend := range map[string]*spy{
		"3":    crashWhen(func(_ *model.Model, step int64) bool { return step > 0 }),
		"1e15": {}, // which diverges
	} {
		_, err := attempt(t.Context(), t, dir, backend, unobserved, "sweep.init.a=[1, 2, "+mistake+"]")
		if err == nil {
			t.Fatalf("%s finished", mistake)
		}
	}
	finish(t, dir, unobserved, grid)
	if left, _ := filepath.Glob(filepath.Join(dir, "state", "checkpoint*")); left != nil ||
		!bytes.Equal(table, contents(t, dir, "sweep.csv")) {
		t.Errorf("sweep.csv has changed, or %v is left", left)
	}
	refused(t, dir, "init.a = 2", unobserved, "sweep.init.a=[1]")
}

func TestAValueWhoseContinuationDivergedStays(t *testing.T) {
	dir, rising := t.TempDir(), "sgd.schedule=1+1e4*max(t-1,0)"
	finish(t, dir, unobserved, rising, "sweep.seed=[1, 2]")
	_, err := attempt(t.Context(), t, dir, &spy{}, unobserved, rising, "sweep.seed=[1, 2]", "sgd.time=2")
	if err == nil {
		t.Fatal("no run diverged")
	}
	refused(t, dir, "cannot be taken away", unobserved, rising, "sweep.seed=[1]", "sgd.time=2")
}

func TestCheckpointsOfAnotherExperimentAreKept(t *testing.T) {
	dir, grid := t.TempDir(), "sweep.seed=[1, 2]"
	slow := crashWhen(func(_ *model.Model, step int64) bool { return step > 0 })
	if _, err := attempt(t.Context(), t, dir, slow, unobserved, grid); err == nil {
		t.Fatal("the sweep finished")
	}
	refused(t, dir, "different experiment", unobserved, grid, "sgd.decay=0.1")
	refused(t, dir, "different experiment", unobserved, "sweep.data.noise=[0.1]")
	refused(t, dir, "different experiment", unobserved, "sweep.seed=[7]", "data.dim=5")
}

func TestAFolderKeepsTheDefaultsThatItBeganWith(t *testing.T) {
	dir := t.TempDir()
	finish(t, dir, unobserved)
	manifest := contents(t, dir, "meanfield.json")
	other := bytes.Replace(manifest, []byte(`"tracers": 0`), []byte(`"tracers": 7`), 1)
	if bytes.Equal(manifest, other) {
		t.Fatalf("no tracers in %s", manifest)
	}
	check(t, os.WriteFile(filepath.Join(dir, "meanfield.json"), other, 0o666))
	s, err := Open(load(t, unobserved), dir, Options{})
	check(t, err)
	if tracers := s.experiment.Runs[0].Observe.Tracers; !s.Complete() || tracers != 7 {
		t.Errorf("complete: %t, with %d tracers", s.Complete(), tracers)
	}
	check(t, s.Close())
	refused(t, dir, "observe.risk_samples differs", unobserved, "observe.risk_samples=600")
	refused(t, dir, "observe.times differs", unobserved, "observe.times=[0, 0.25]")
}

func TestWhatAFolderLosesIsComputedAgainOrNamed(t *testing.T) {
	dir, settings := t.TempDir(), []string{"sweep.seed=[1, 2]", "observe.particles=true"}
	key := finish(t, dir, settings...).Runs[0].Key
	table, journal := contents(t, dir, "sweep.csv"), filepath.Join(dir, "state", "journal")
	damage := func(kind string) func() error {
		return func() error {
			return os.WriteFile(journal, bytes.Replace(contents(t, journal), []byte(kind), []byte("??"), 1), 0o666)
		}
	}
	remove := func(names ...string) func() error {
		return func() error { return os.RemoveAll(filepath.Join(dir, filepath.Join(names...))) }
	}
	for _, c := range []struct {
		lose   func() error
		said   string
		trains int64
	}{
		{damage(`,"limit":`), "1 damaged line", 0},
		{damage(`,"run":`), "1 damaged line", 1},
		{remove("state", "journal"), "has lost lines", 2},
		{remove("sweep.csv"), "written again: sweep.csv", 0},
		{remove("figures"), "written again: figures/", 0},
		{remove("runs", key, "particles.npy"), filepath.Join(key, "particles.npy"), 0},
	} {
		check(t, c.lose())
		backend := &spy{}
		_, err := attempt(t.Context(), t, dir, backend, settings...)
		check(t, err)
		said := backend.log.String()
		if !strings.Contains(said, c.said) || backend.opened.Load() != c.trains {
			t.Errorf("trained %d runs and said %q, want %d and %q", backend.opened.Load(), said, c.trains, c.said)
		}
		if !bytes.Equal(table, contents(t, dir, "sweep.csv")) {
			t.Errorf("%s: sweep.csv has changed", c.said)
		}
	}
}

func TestACoordinatorLeavesAFolderThatWasReused(t *testing.T) {
	dir, want := filepath.Join(t.TempDir(), "results"), map[string]string{}
	listing := func() map[string]string {
		files := map[string]string{}
		check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				files[path] = string(contents(t, path))
			}
			return err
		}))
		return files
	}
	_, err := attempt(t.Context(), t, dir, &spy{before: func(_ *model.Model, step int64) error {
		if step >= 250 && len(want) == 0 {
			check(t, os.RemoveAll(dir))
			finish(t, dir, unobserved, "seed=2")
			want = listing()
		}
		return nil
	}}, unobserved, "observe.snapshots=[0.5]")
	if err == nil || !strings.Contains(err.Error(), "has stopped writing") || !reflect.DeepEqual(listing(), want) {
		t.Errorf("the first coordinator ended with %v, and may have changed the second's files", err)
	}
}

func TestAFailureSavesTheStepsTaken(t *testing.T) {
	dir := t.TempDir()
	obstacle := filepath.Join(dir, ".particles.npy.draft", "in the way")
	blocked := &spy{every: 1 << 50, before: func(*model.Model, int64) error { return os.MkdirAll(obstacle, 0o777) }}
	if _, err := attempt(t.Context(), t, dir, blocked, unobserved); err == nil {
		t.Fatal("the particles were written")
	}
	check(t, os.RemoveAll(filepath.Dir(obstacle)))
	if from := finish(t, dir, unobserved).Runs[0].Summary.ResumedFromStep; from != 1000 {
		t.Errorf("resumed from step %d", from)
	}
}

func TestAContinuationThatCannotBeRecordedLeavesTheEarlierParticles(t *testing.T) {
	dir := t.TempDir()
	finish(t, dir, unobserved)
	journal, kept := filepath.Join(dir, "state", "journal"), filepath.Join(t.TempDir(), "journal")
	want := contents(t, dir, "particles.npy")
	// A folder in the journal's place makes adding to it fail, as a full disk does.
	block := sync.OnceValue(func() error { return errors.Join(os.Rename(journal, kept), os.Mkdir(journal, 0o777)) })
	s, err := Open(load(t, unobserved, "sgd.time=2"), dir, optionsFor(t, &spy{
		before: func(*model.Model, int64) error { return block() },
	}))
	check(t, err)
	if _, err := s.Run(t.Context()); err == nil || !strings.Contains(err.Error(), "journal") {
		t.Fatalf("the continuation gave %v", err)
	}
	check(t, errors.Join(s.Close(), os.Remove(journal), os.Rename(kept, journal)))
	if !bytes.Equal(contents(t, dir, "particles.npy"), want) {
		t.Error("the particles of the earlier end are gone")
	}
	finish(t, dir, unobserved)
	if from := finish(t, dir, unobserved, "sgd.time=2").Runs[0].Summary.ResumedFromStep; from != 1000 {
		t.Errorf("went on from step %d", from)
	}
}

func TestParticlesThatWereRecordedButNotPlacedAreFound(t *testing.T) {
	dir := t.TempDir()
	finish(t, dir, unobserved)
	earlier := contents(t, dir, "particles.npy")
	finish(t, dir, unobserved, "sgd.time=2")
	path, want := filepath.Join(dir, "particles.npy"), contents(t, dir, "particles.npy")
	check(t, os.Rename(path, filepath.Join(dir, ".particles.npy.draft")))
	check(t, os.WriteFile(path, earlier, 0o666))
	finish(t, dir, unobserved, "sgd.time=2")
	if !bytes.Equal(contents(t, path), want) {
		t.Error("the earlier particles stand under the later time")
	}
}

type choosy struct{ Embedded }

func (choosy) Admit(_ context.Context, m *model.Model, _ bool) error {
	if m.N > 50 {
		return errors.New("too many")
	}
	return nil
}

func TestARunThatIsNotAdmittedLeavesTheFolderUsable(t *testing.T) {
	dir := t.TempDir()
	for _, grid := range []string{"network.particles=51", "sweep.network.particles=[50, 51]"} {
		s, err := Open(load(t, unobserved, grid), dir, Options{Backend: choosy{}})
		check(t, err)
		_, err = s.Run(t.Context())
		if err == nil || !strings.Contains(err.Error(), "network.particles: too many") {
			t.Errorf("%s: %v", grid, err)
		}
		check(t, s.Close())
		finish(t, dir, unobserved, "sweep.network.particles=[50]")
	}
}
