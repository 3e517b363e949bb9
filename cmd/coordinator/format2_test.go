package main

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// These tests know only the commands and the files that the user docs describe, so that all beneath them may change.

const format2 = "testdata/format2"

var format2Folders = []string{"finished", "stopped", "sweep", "limit", "noisy", "table", "started", "flow"}

// format2Command is the command that made a folder, and the table that it fills.
func format2Command(name string) (line, table string) {
	switch name {
	case "limit":
		return "limit @limit.toml --out @limit", "limit/limit.csv"
	case "sweep":
		return "run @sweep.toml --out @sweep", "sweep/sweep.csv"
	}
	return "run @" + name + ".toml --out @" + name, name + "/trajectory.csv"
}

// forEach runs a test on a fresh copy of each of some folders in format 2.
func forEach(t *testing.T, names []string, test func(w workspace, name string)) {
	t.Parallel()
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(workspaceOf(t, format2), name)
		})
	}
}

// walk visits a folder and all that is in it, by their names in the workspace.
func (w workspace) walk(folder string, visit func(name string, isDir bool)) {
	w.Helper()
	w.check(fs.WalkDir(os.DirFS(w.dir), folder, func(name string, entry fs.DirEntry, err error) error {
		if err == nil {
			visit(name, entry.IsDir())
		}
		return err
	}))
}

// files reads a whole folder.
func (w workspace) files(folder string) map[string]string {
	w.Helper()
	files := map[string]string{}
	w.walk(folder, func(name string, isDir bool) {
		if !isDir {
			files[name] = string(w.read(name))
		}
	})
	return files
}

// makeReadOnly does not hold back root, so a test must also see that the files stay as they are.
func (w workspace) makeReadOnly(folder string) {
	chmod := func(mode fs.FileMode) {
		w.walk(folder, func(name string, _ bool) { w.check(os.Chmod(filepath.Join(w.dir, name), mode)) })
	}
	chmod(0o555)
	w.Cleanup(func() { chmod(0o755) })
}

func (w workspace) resumedFrom(folder string) int64 {
	w.Helper()
	var summary struct {
		Step int64 `json:"resumed_from_step"`
	}
	w.check(json.Unmarshal(w.read(folder+"/summary.json"), &summary))
	return summary.Step
}

// predictsAsReleased allows for the rounding of other kernels.
func (w workspace) predictsAsReleased(name string) {
	w.Helper()
	arguments := "@" + name + " @points.csv"
	if name == "sweep" {
		arguments += " --where seed=2 --where network.particles=40"
	}
	want := map[string][]float64{}
	for _, row := range w.rows("predicted/" + name + ".csv") {
		for column, cell := range row {
			value, err := strconv.ParseFloat(cell, 64)
			w.check(err)
			want[column] = append(want[column], value)
		}
	}
	got := w.predictions(arguments)
	for _, column := range []string{"prediction", "limit_prediction"} {
		w.near(column, got[column], want[column], 1e-5)
	}
}

func (w workspace) hasFigures(folder string) {
	w.Helper()
	if !bytes.Contains(w.read(folder+"/report.html"), []byte("<svg")) {
		w.Errorf("the report in %s has no figure", folder)
	}
}

func TestFormat2FoldersReportAndPredictWhenReadOnly(t *testing.T) {
	forEach(t, format2Folders, func(w workspace, name string) {
		w.check(os.Remove(filepath.Join(w.dir, "rows.csv")))
		w.check(os.Remove(filepath.Join(w.dir, "start.npy")))
		before := w.files(name)
		w.makeReadOnly(name)
		w.do("report @" + name + " --out @report")
		w.hasFigures("report")
		w.predictsAsReleased(name)
		w.do("sample @" + name + " --count 7 --out @draws.npy")
		if drawn := len(w.array("draws.npy")); drawn != 7*5 {
			w.Errorf("the draws hold %d numbers", drawn)
		}
		if !maps.Equal(before, w.files(name)) {
			w.Error("the folder was changed")
		}
	})
}

func TestFormat2FoldersAreFinishedAlready(t *testing.T) {
	finished := []string{"finished", "sweep", "limit", "noisy", "table", "started", "flow"}
	forEach(t, finished, func(w workspace, name string) {
		line, table := format2Command(name)
		earlier := w.rows(table)
		w.do("report @" + name)
		w.hasFigures(name)
		repeat := strings.Replace(line, name+".toml", name+"/experiment.toml", 1)
		for _, again := range []string{line, repeat} {
			w.do(again)
			w.keeps(table, earlier)
		}
		if printed := w.do(line); !strings.Contains(printed, "nothing to do") {
			w.Errorf("%s printed %s", line, printed)
		}
		w.predictsAsReleased(name)
		w.refuses(line+" --set sgd.decay=0.5", "choose another --out")
	})
}

func TestFormat2SweepsGetTheKeysOfTheirLimits(t *testing.T) {
	forEach(t, []string{"sweep"}, func(w workspace, name string) {
		line, table := format2Command(name)
		earlier := w.rows(table)
		w.check(os.WriteFile(w.path("sweep/limit.csv"), []byte("seed,t,risk\n,0,1\n"), 0o666))
		w.do(line)
		w.keeps(table, earlier)
		if bytes.Contains(w.read("sweep/limit.csv"), []byte("\n,")) {
			w.Error("a key is still empty")
		}
		// The stored limit has no predicted variances, and nothing is solved again for them.
		columns := map[string]string{table: "risk_expected_sd", "sweep/limit.csv": "risk_variance_samples"}
		for name, column := range columns {
			if cell, found := w.rows(name)[0][column]; !found || cell != "" {
				w.Errorf("%s is %q, want an empty cell", column, cell)
			}
		}
	})
}

func TestFormat2RunsResume(t *testing.T) {
	forEach(t, []string{"stopped"}, func(w workspace, name string) {
		line, table := format2Command(name)
		earlier := w.rows(table)
		w.do(line)
		if from := w.resumedFrom(name); from != 26352 {
			w.Errorf("resumed from step %d", from)
		}
		w.keeps(table, earlier)
		w.sameParticles("stopped/particles.npy", "whole/stopped.npy")
		if rows := len(w.rows("stopped/moments.csv")); rows != 9 {
			w.Errorf("moments.csv has %d rows", rows)
		}
	})
}

func TestFormat2RunsPredictWhileAContinuationIsInterrupted(t *testing.T) {
	forEach(t, []string{"finished"}, func(w workspace, name string) {
		interrupted, cancel := context.WithCancel(w.Context())
		cancel()
		args := []string{"run", w.path(name + ".toml"), "--out", w.path(name), "--set", "sgd.time=0.3"}
		if err := execute(interrupted, args, console{io.Discard, io.Discard}); err == nil {
			w.Fatal("the continuation was not interrupted")
		}
		if !bytes.Contains(w.read(name+"/experiment.toml"), []byte("time = 0.3")) {
			w.Fatal("the continuation did not begin")
		}
		w.predictsAsReleased(name)
	})
}

func TestFormat2RunsGoOnToALaterTime(t *testing.T) {
	ends := map[string]int64{"finished": 200, "noisy": 100, "table": 200, "started": 200, "flow": 200_000}
	forEach(t, []string{"finished", "noisy", "table", "started", "flow"}, func(w workspace, name string) {
		line, table := format2Command(name)
		earlier := w.rows(table)
		w.do(line + " --set sgd.time=0.3")
		if from := w.resumedFrom(name); from != ends[name] {
			w.Errorf("went on from step %d, want %d", from, ends[name])
		}
		w.keeps(table, earlier)
		w.sameParticles(name+"/particles.npy", "longer/"+name+".npy")
		if columns := w.predictions("@" + name + " @points.csv --time 0.3"); len(columns) != 2 {
			w.Errorf("predicted %v", columns)
		}
	})
}

func TestFormat2SweepsAndLimitsExtend(t *testing.T) {
	forEach(t, []string{"sweep", "limit"}, func(w workspace, name string) {
		line, table := format2Command(name)
		for _, more := range []string{" --set sweep.seed=[3,1,2]", " --set sgd.time=0.3"} {
			earlier := w.rows(table)
			line += more
			w.do(line)
			if name == "sweep" { // a limit is solved anew, and its digits may differ
				w.keeps(table, earlier)
			}
		}
		rows, want := w.rows(table), map[string]int{"sweep": 6 * 4, "limit": 3}[name]
		if len(rows) != want || rows[len(rows)-1]["t"] != "0.3" {
			w.Errorf("%d rows, want %d, and the last is %v", len(rows), want, rows[len(rows)-1])
		}
	})
}
