package store

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"codeberg.org/sbinet/npyio/npy"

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
	f, err := Claim(dir, plan)
	check(t, err)
	t.Cleanup(func() { f.Close() })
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
	refused := func(dir string, plan Plan, want string) {
		t.Helper()
		before, _ := os.ReadDir(dir)
		_, err := Claim(dir, plan)
		if refusal := (*RefusedError)(nil); !errors.As(err, &refusal) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if after, _ := os.ReadDir(dir); len(after) != len(before) {
			t.Errorf("a refusal changed %v to %v", before, after)
		}
	}
	foreign, dir := t.TempDir(), filepath.Join(t.TempDir(), "new", "results")
	check(t, os.WriteFile(filepath.Join(foreign, "thesis.tex"), nil, 0o666))
	refused(foreign, sweepOf("a"), `holds "thesis.tex"`)
	refused(filepath.Join(foreign, "thesis.tex"), sweepOf("a"), "cannot be used as a folder")

	f := claim(t, dir, sweepOf("a", "b"))
	refused(dir, sweepOf("a", "b"), "in use")
	check(t, errors.Join(f.MarkComplete(), f.Close()))
	refused(dir, sweepOf("a", "c"), "different experiment")
	refused(dir, Plan{Kind: KindLimit, Keys: []string{"a", "b"}}, "results of a sweep")

	if f = claim(t, dir, sweepOf("a", "b")); !f.Complete() {
		t.Error("the same plan is not complete")
	}
	check(t, f.Close())
	if f = claim(t, dir, sweepOf("c", "a", "b")); f.Complete() {
		t.Error("an extended plan is complete")
	}
	check(t, f.Close())
	check(t, os.WriteFile(f.Path(stampName), []byte(`{"format": 99, "version": "v9"}`), 0o666))
	refused(dir, sweepOf("a"), "version v9 in format 99")
}

func TestClaimOutwaitsAHolderThatIsDying(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		dying, err := Claim(dir, sweepOf("a"))
		check(t, err)
		time.AfterFunc(lockPatience/2, func() { dying.Close() })
		claim(t, dir, sweepOf("a"))
	})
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
	results, err := Read(dir)
	check(t, err)
	if len(results.Runs) != 2 || results.Runs[0].Key != "sound" || results.Runs[1].Key != "later" || results.Planned != 4 {
		t.Errorf("read %+v", results)
	}
}

func TestCheckpointDetectsEveryDamagedByte(t *testing.T) {
	f := claim(t, t.TempDir(), sweepOf("a"))
	for _, step := range []int64{9, 10} {
		c, err := f.SaveCheckpoint(Saved{Run: Run{Key: "a"}, Progress: particles.Progress{Step: step}}, func(w io.Writer) error {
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

func TestParticlesReadBack(t *testing.T) {
	path := filepath.Join(t.TempDir(), "particles.npy")
	check(t, WriteParticles(path, 3, 2, func(yield func([]float64, error) bool) {
		_ = yield([]float64{1, 2, 3, 4}, nil) && yield([]float64{5, 0.1}, nil)
	}))
	data := contents(t, path)
	reader, err := npy.NewReader(bytes.NewReader(data))
	check(t, err)
	var values []float64
	check(t, reader.Read(&values))
	if !slices.Equal(values, []float64{1, 2, 3, 4, 5, 0.1}) || !slices.Equal(reader.Header.Descr.Shape, []int{3, 2}) || len(data)%64 != 48 {
		t.Errorf("%v: %v in %d bytes", reader.Header, values, len(data))
	}
}

func TestSweepTable(t *testing.T) {
	plan := sweepOf("a", "b")
	plan.Axes = []Axis{{Key: "data.target", Values: []Value{{Text: "-x1, or so"}, {Text: "-1", Number: -1, Numeric: true}}}}
	f := claim(t, t.TempDir(), plan)
	check(t, f.WriteTables(plan.Results(map[string]*Run{
		"a": {Key: "a", N: 5, Epsilon: 0.5, Status: Finished, Observations: []Observation{{Step: 2, T: 1, Risk: 1.0 / 3}}},
		"b": {Key: "b", N: 5, Epsilon: 0.5, Status: Diverged, DivergedStep: 7},
	}, nil)))
	const want = `data.target,step,t,risk,risk_se,mean_norm,mean_norm2,mean_a,mean_b,mean_w1,coupling,wasserstein1_norm,wasserstein2_norm,run,status,particles,epsilon,diverged_step
"'-x1, or so",2,1,0.3333333333333333,0,0,0,0,0,0,,,,a,finished,5,0.5,
-1,,,,,,,,,,,,,b,diverged,5,0.5,7
`
	if got := string(contents(t, f.Path("sweep.csv"))); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
