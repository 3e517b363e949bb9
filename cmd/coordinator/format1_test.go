package main

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
)

// keeps checks that every cell of some earlier rows is still in a file. Only floors may go: a start file has none.
func (w workspace) keeps(name string, earlier []map[string]string) {
	w.Helper()
	now := w.rows(name)
	for _, row := range earlier {
		if !slices.ContainsFunc(now, func(other map[string]string) bool {
			for column, cell := range row {
				if kept, found := other[column]; kept != cell && (found || !strings.Contains(column, "floor")) {
					return false
				}
			}
			return true
		}) {
			w.Errorf("%s has lost the row %v", name, row)
		}
	}
}

// sameParticles allows for the rounding of other kernels. Another stream of samples is 10⁻³ away, or more.
func (w workspace) sameParticles(name, other string) {
	w.Helper()
	if distance := floats.Distance(w.array(name), w.array(other), math.Inf(1)); !(distance < 3e-5) {
		w.Errorf("%s is %g away from %s", name, distance, other)
	}
}

func TestFormat1FoldersAreReported(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	for _, input := range []string{"rows.csv", "labelled.csv", "start.npy"} {
		w.check(os.Remove(filepath.Join(w.dir, input)))
	}
	for _, name := range []string{"finished", "stopped", "started", "sweep", "limit"} {
		w.do("report @" + name)
		if !bytes.Contains(w.read(name+"/report.html"), []byte("<svg")) {
			t.Errorf("the report of %s has no figure", name)
		}
	}
	manifest := w.read("finished/meanfield.json")
	for _, line := range []string{
		"run @finished.toml --out @finished", "run @finished/experiment.toml --out @finished",
		"run @sweep.toml --out @sweep", "limit @finished.toml --out @limit",
	} {
		if printed := w.do(line); !strings.Contains(printed, "nothing to do") {
			t.Errorf("%s printed %s", line, printed)
		}
	}
	if !bytes.Equal(manifest, w.read("finished/meanfield.json")) {
		t.Error("a finished folder was changed")
	}
	manifest = w.read("descend/verdict.json")
	w.do("descend batch --out @descend")
	if !bytes.Equal(manifest, w.read("descend/verdict.json")) {
		t.Error("a finished study of descent was changed")
	}
}

func TestFormat1RunsResume(t *testing.T) {
	for name, from := range map[string]int64{"stopped": 111144, "started": 97272, "ramp": 75912} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorkspace(t)
			earlier, line := w.rows(name+"/trajectory.csv"), "run @"+name+".toml --out @"+name
			w.do(line)
			if got := w.results(name).Runs[0].Summary.ResumedFromStep; got != from {
				t.Errorf("resumed from step %d, want %d", got, from)
			}
			w.keeps(name+"/trajectory.csv", earlier)
			w.sameParticles(name+"/particles.npy", "whole/"+name+".npy")
			for _, again := range []string{line, "run @" + name + "/experiment.toml --out @" + name} {
				if printed := w.do(again); !strings.Contains(printed, "nothing to do") {
					t.Errorf("%s printed %s", again, printed)
				}
			}
		})
	}
}

// No step at which these were stopped is a multiple of 19, so each goes on from inside a block.
func TestEarlierCheckpointsResumeUnderOtherBlocks(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"stopped", "ramp"} {
		w := newWorkspace(t)
		w.says("run @"+name+".toml --block 19 --out @"+name, "resuming from step")
		w.sameParticles(name+"/particles.npy", "whole/"+name+".npy")
	}
	// This activation has kinks. Over a long run, rounding puts some sample on the other side of one, which moves a
	// particle by a whole step. So the run ends soon, and is compared with one that keeps its blocks.
	const short = "run @stopped.toml --set sgd.time=0.03 --out @stopped"
	kept, other := workspaceOf(t, format2), workspaceOf(t, format2)
	kept.says(short, "resuming from step")
	other.says(short+" --block 19", "resuming from step")
	other.near("the particles", other.array("stopped/particles.npy"), kept.array("stopped/particles.npy"), 1e-7)
}

func TestFormat1FoldersExtend(t *testing.T) {
	for _, c := range []struct {
		name, settings, table string
		last                  string // the step of the last row
		alike                 string // a file that one long run writes too
	}{
		{"finished", "--set sgd.time=1", "trajectory.csv", "1000", "particles.npy"},
		{"labelled", "--set sgd.time=0.004", "trajectory.csv", "400", ""},
		{"started", "--set sgd.time=3.5", "trajectory.csv", "350000", ""},
		{"sweep", "--set sweep.seed=[3,1,2]", "sweep.csv", "200", ""},
		{"sweep", "--set sgd.time=0.3", "sweep.csv", "300", ""},
		{"varied", "--set sweep.network.particles=[4,8,3000] --set sgd.steps=30", "sweep.csv", "30", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := newWorkspace(t)
			table := c.name + "/" + c.table
			earlier, line := w.rows(table), "run @"+c.name+".toml "+c.settings+" --out @"
			if printed := w.do(line + c.name); strings.Contains(printed, "damaged") {
				t.Errorf("a sound folder is called damaged: %s", printed)
			}
			w.keeps(table, earlier)
			if rows := w.rows(table); len(rows) <= len(earlier) || rows[len(rows)-1]["step"] != c.last {
				t.Errorf("%d rows have become %d, and the last is %v", len(earlier), len(rows), rows[len(rows)-1])
			}
			if c.alike != "" {
				w.do(line + "long")
				w.sameParticles(c.name+"/"+c.alike, "long/"+c.alike)
			}
		})
	}
}

// The first release allowed a sweep of seeds that decide nothing.
func TestFormat1SweepsOfIdleSeedsGoOn(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	earlier := w.rows("cyclic/sweep.csv")
	const more = ".toml --set sweep.seed=[1,2,3]"
	const stored = "/experiment.toml --set observe.limit=false" // which allows the keys that then have no effect
	for _, rest := range []string{".toml", stored, more, more + " --set sgd.time=0.03"} {
		w.do("run --out @cyclic @cyclic" + rest)
		w.keeps("cyclic/sweep.csv", earlier)
	}
	if rows := len(w.rows("cyclic/sweep.csv")); rows != 3*3 {
		t.Errorf("sweep.csv has %d rows", rows)
	}
	for _, out := range []string{"new", "finished"} {
		w.refuses("run @cyclic.toml --out @"+out, "sweep.seed: has no effect")
	}
	w.refuses("run @cyclic.toml --out @sweep", "different experiment")
}

func TestFormat1FoldersRefuseOtherExperiments(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	start := w.read("start.npy")
	start[len(start)-3] ^= 1
	w.check(os.WriteFile(filepath.Join(w.dir, "start.npy"), start, 0o666))
	w.check(os.WriteFile(filepath.Join(w.dir, "rows.csv"), append(w.read("rows.csv"), "1,2,0.5\n"...), 0o666))
	for _, line := range []string{
		"run @started.toml --out @started",
		"run @stopped.toml --out @stopped",
		"run @finished.toml --out @finished --set seed=2",
		"run @finished.toml --out @finished --set sgd.time=0.15",
		"run @finished.toml --out @finished --set observe.risk_samples=300",
		"run @finished.toml --out @finished --set limit.tolerance=1e-4",
		"run @sweep.toml --out @sweep --set sweep.seed=[1]",
		"limit @finished.toml --out @limit --set data.noise=0.2",
	} {
		w.refuses(line, "choose another --out")
	}
}
