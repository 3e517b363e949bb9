package store

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/pkg/particles"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func claim(t *testing.T, dir string, plan Plan) *Folder {
	t.Helper()
	f, err := Take(dir, plan.Kind)
	check(t, err)
	t.Cleanup(func() { f.Close() })
	check(t, f.Begin(plan))
	return f
}

func contents(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return data
}

func sweepOf(keys ...string) Plan { return Plan{Kind: KindSweep, Keys: keys} }

func TestClaim(t *testing.T) {
	refused := func(dir string, kind Kind, key, want string) {
		t.Helper()
		before, _ := os.ReadDir(dir)
		_, err := Claim(dir, kind, key)
		var refusal *RefusedError
		if !errors.As(err, &refusal) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if after, _ := os.ReadDir(dir); len(after) != len(before) {
			t.Errorf("a refusal changed %v to %v", before, after)
		}
	}
	foreign, dir := t.TempDir(), filepath.Join(t.TempDir(), "new", "results")
	check(t, os.WriteFile(filepath.Join(foreign, "thesis.tex"), nil, 0o666))
	refused(foreign, "fit", "a", `holds "thesis.tex"`)
	refused(filepath.Join(foreign, "thesis.tex"), "fit", "a", "cannot be used as a folder")

	check(t, claim(t, dir, sweepOf("never begun")).Close())
	f, err := Claim(dir, "fit", "a")
	check(t, err)
	refused(dir, "fit", "a", "in use")
	check(t, errors.Join(WriteJSON(f.Path("fit.json"), 1), f.MarkComplete("fit.json"), f.Close()))
	refused(dir, "fit", "b", "other flags")
	refused(dir, KindLimit, "a", "results of a fit")

	f, err = Claim(dir, "fit", "b", "a")
	check(t, err)
	if !f.Complete() || os.Remove(f.Path("fit.json")) != nil || f.Complete() {
		t.Error("a folder is complete if, and only if, it has its outputs")
	}
	check(t, f.Close())
	check(t, os.WriteFile(f.Path(ManifestName), []byte(`{"format": 99, "version": "v9"}`), 0o666))
	refused(dir, "fit", "a", "version v9 in format 99")
}

func TestTakeOutwaitsAHolderThatIsDying(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		dying, err := Take(dir, KindSweep)
		check(t, err)
		time.AfterFunc(lockPatience/2, func() { dying.Close() })
		claim(t, dir, sweepOf("a"))
	})
}

// playFileSystem replaces the file system's answer to a lock.
func playFileSystem(t *testing.T, answer func(flag int) error) {
	usual := tryLock
	t.Cleanup(func() { tryLock = usual })
	tryLock = func(_ context.Context, _ string, flag int) (func() error, error) {
		return func() error { return nil }, answer(flag)
	}
}

func TestTheLockIsTakenForWritingAsNFSDemands(t *testing.T) {
	playFileSystem(t, func(flag int) error {
		if flag&os.O_RDWR == 0 {
			return syscall.EBADF
		}
		return nil
	})
	claim(t, t.TempDir(), sweepOf("a"))
}

func TestAHeartbeatStandsInForLocks(t *testing.T) {
	for _, answer := range []error{syscall.ENOLCK, syscall.ENOSYS, syscall.EOPNOTSUPP} {
		playFileSystem(t, func(int) error { return &fs.PathError{Op: "Flock", Err: answer} })
		synctest.Test(t, func(t *testing.T) {
			dir := t.TempDir()
			first := claim(t, dir, sweepOf("a"))
			if _, err := Take(dir, KindSweep); err == nil || !strings.Contains(err.Error(), "in use") {
				t.Fatalf("%v: a second coordinator got %v", answer, err)
			}
			check(t, errors.Join(first.Check(), first.Close()))

			began := time.Now()
			frozen := claim(t, dir, sweepOf("a"))
			if waited := time.Since(began); waited > 0 {
				t.Errorf("waited %s for a folder that was released", waited)
			}
			check(t, os.WriteFile(frozen.lock.path, []byte("the token of one that was then killed"), 0o666))
			check(t, claim(t, dir, sweepOf("a")).Check())
			if frozen.Check() == nil || frozen.WriteExperiment("") == nil {
				t.Error("a coordinator goes on after losing its folder")
			}
		})
	}
}

func TestBeginRemovesDrafts(t *testing.T) {
	dir := t.TempDir()
	f := claim(t, dir, sweepOf("a"))
	temporaries := []string{
		temporaryOf(f.Path(stateDir, "checkpoint-a-7")), temporaryOf(f.Path(runsDir, "a", ParticlesName)),
	}
	for _, draft := range temporaries {
		check(t, WriteBytes(draft, nil))
	}
	check(t, f.Close())
	claim(t, dir, sweepOf("a"))
	if slices.ContainsFunc(temporaries, exists) {
		t.Error("a draft is left")
	}
}

func TestTheSummaryNamesEveryKernel(t *testing.T) {
	resumed := Summary{Kernel: "go"}
	resumed.AddKernel("avx2+go")
	runs := []Run{{Summary: resumed}, {Summary: Summary{Kernel: "avx512"}}}
	if got := summarise(&Results{Runs: runs}).Kernel; got != "avx2+avx512+go" {
		t.Errorf("got %q", got)
	}
}

func TestFailedWriteKeepsTheOldFile(t *testing.T) {
	path, full := filepath.Join(t.TempDir(), "file"), errors.New("disk full")
	check(t, WriteBytes(path, []byte("old")))
	err := WriteFile(path, func(w io.Writer) error {
		_, _ = w.Write(make([]byte, 1<<20))
		return full
	})
	entries, _ := os.ReadDir(filepath.Dir(path))
	if !errors.Is(err, full) || string(contents(t, path)) != "old" || len(entries) != 1 {
		t.Errorf("error %v, files %v", err, entries)
	}
}

func TestJournalSkipsDamagedRecords(t *testing.T) {
	dir, plan := t.TempDir(), sweepOf("flipped", "sound", "torn", "later")
	f := claim(t, dir, plan)
	for _, key := range plan.Keys[:3] {
		check(t, f.AddRun(&Run{Key: key, N: 100}))
	}
	check(t, f.Close())
	data := bytes.Replace(contents(t, f.journal.path), []byte(":100"), []byte(":101"), 1)
	check(t, os.WriteFile(f.journal.path, data[:len(data)-5], 0o666))
	check(t, claim(t, dir, plan).AddRun(&Run{Key: "later"}))
	stored, err := Load(dir)
	check(t, err)
	if len(stored.Ended) != 2 || stored.Ended["sound"] == nil || stored.Ended["later"] == nil || stored.Damaged != 2 {
		t.Errorf("read %+v", stored)
	}
}

func TestCheckpointDetectsEveryDamagedByte(t *testing.T) {
	f := claim(t, t.TempDir(), sweepOf("a"))
	for _, step := range []int64{9, 10} {
		c, err := f.SaveCheckpoint(&Run{Key: "a"}, particles.Progress{Step: step}, func(w io.Writer) error {
			_, err := io.WriteString(w, "state\n")
			return err
		})
		check(t, err)
		check(t, c.Close())
	}
	c, err := f.LoadCheckpoint("a")
	check(t, err)
	state, err := io.ReadAll(io.NewSectionReader(c.Start().State, 0, 100))
	if err != nil || string(state) != "state\n" || c.Start().Step != 10 {
		t.Fatalf("state %q at step %d, %v", state, c.Start().Step, err)
	}
	check(t, errors.Join(f.DropCheckpoints("a", c), c.Close()))
	paths := checkpointsOf(f.dir, "a")
	if len(paths) != 1 {
		t.Fatalf("kept %v", paths)
	}
	sound := contents(t, paths[0])
	for i := range sound {
		flipped := slices.Clone(sound)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{flipped, sound[:i]} {
			check(t, os.WriteFile(paths[0], damaged, 0o666))
			if _, err := f.LoadCheckpoint("a"); err == nil {
				t.Fatalf("damage at byte %d went unnoticed", i)
			}
		}
	}
}

func TestSweepTable(t *testing.T) {
	plan := sweepOf("a", "b")
	values := []Value{{Text: "-x1, or so"}, {Text: "-1", Number: -1, Numeric: true}}
	plan.Axes = []Axis{{Key: "data.target", Values: values}}
	f := claim(t, t.TempDir(), plan)
	check(t, f.WriteTables(plan.Results(map[string]*Run{
		"a": {Key: "a", N: 5, Epsilon: 0.5, Status: Finished,
			Observations: []Observation{{Step: 2, T: 1, Records: observe.Records{observe.Risk: {Value: 1.0 / 3}}}}},
		"b": {Key: "b", N: 5, Epsilon: 0.5, Status: Diverged, DivergedStep: 7},
	}, nil)))
	const want = `data.target,step,t,risk,risk_se,mean_norm,mean_norm2,mean_a,mean_b,mean_w1,` +
		`coupling,wasserstein1_norm,wasserstein2_norm,run,status,particles,epsilon,diverged_step
"'-x1, or so",2,1,0.3333333333333333,0,,,,,,,,,a,finished,5,0.5,
-1,,,,,,,,,,,,,b,diverged,5,0.5,7
`
	if got := string(contents(t, f.Path("sweep.csv"))); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
