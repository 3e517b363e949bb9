package main

import (
	"bytes"
	"encoding/binary"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func (w workspace) path(name string) string { return filepath.Join(w.dir, name) }

func (w workspace) truncate(name string) {
	w.Helper()
	w.check(os.Truncate(w.path(name), int64(len(w.read(name))/2)))
}

func (w workspace) says(line, want string) {
	w.Helper()
	if printed := w.do(line); !strings.Contains(printed, want) {
		w.Errorf("%s printed %q, want %q", line, printed, want)
	}
}

// editParticles changes the numbers of a .npy file in place.
func (w workspace) editParticles(name string, edit func(rows [][]float64)) {
	w.Helper()
	const width = 5
	values, data := w.array(name), w.read(name)
	edit(slices.Collect(slices.Chunk(values, width)))
	data, err := binary.Append(data[:len(data)-8*len(values)], binary.LittleEndian, values)
	w.check(err)
	w.write(name, string(data))
}

func sortRows(rows [][]float64) {
	sorted := slices.Concat(slices.SortedFunc(slices.Values(rows), slices.Compare)...)
	for i, row := range rows {
		copy(row, sorted[i*len(row):])
	}
}

// sortColumns is what numpy.sort(particles, axis=0) does. It keeps the mean of each column and of its square.
func sortColumns(rows [][]float64) {
	for j := range rows[0] {
		var column []float64
		for _, row := range rows {
			column = append(column, row[j])
		}
		for i, value := range slices.Sorted(slices.Values(column)) {
			rows[i][j] = value
		}
	}
}

func changeLastBit(rows [][]float64) { rows[3][4] = math.Nextafter(rows[3][4], 9) }

func TestEditedParticlesAreNotUsed(t *testing.T) {
	edits := map[string]func([][]float64){
		"rows": sortRows, "columns": sortColumns, "bit": changeLastBit, "columns in format 2": sortColumns,
	}
	forEach(t, slices.Collect(maps.Keys(edits)), func(w workspace, name string) {
		const line = "run @finished.toml --out @finished"
		if !strings.HasSuffix(name, "format 2") {
			w.check(os.RemoveAll(w.path("finished")))
			w.do(line)
		}
		for file, time := range map[string]string{"particles.npy": "0.2", "snapshots/step-100.npy": "0.1"} {
			w.editParticles("finished/"+file, edits[name])
			w.says("predict @finished @points.csv --time "+time, filepath.Base(file)+" has changed")
			if got := w.predictions("@finished @points.csv --time " + time)["prediction"]; got != nil {
				w.Errorf("the edited %s predicted %v", file, got)
			}
			w.says(line, filepath.Base(file))
		}
		w.says(line+" --set sgd.time=0.3", "from step 0")
		w.sameParticles("finished/particles.npy", "longer/finished.npy")
	})
}

func TestChangedSeriesAreNamedAndNotContinued(t *testing.T) {
	forEach(t, []string{"moments.csv", "histograms.csv"}, func(w workspace, name string) {
		const line, later = "run @finished.toml --out @", " --set sgd.time=0.3"
		w.do(line + "made")
		sound := w.read("made/" + name)
		w.write("made/"+name, strings.Replace(string(sound), "\n50,", "\n51,", 1))
		w.says(line+"made", name)
		w.says(line+"made"+later, "from step 0")
		if !bytes.HasPrefix(w.read("made/"+name), sound) {
			w.Error("the edit is still there")
		}
		if printed := w.do(line + "made" + later); strings.Contains(printed, "changed") {
			w.Errorf("a sound folder gave %s", printed)
		}
	})
}

func TestEveryOutputIsRepaired(t *testing.T) {
	lines := map[string]string{
		"run": "run @finished.toml", "sweep": "run @sweep.toml", "limit": "limit @finished.toml",
		"regress": "regress @rows.csv", "descend": "descend batch",
	}
	forEach(t, slices.Collect(maps.Keys(lines)), func(w workspace, name string) {
		line := lines[name] + " --out @made"
		w.do(line)
		w.write("made/notes.txt", "the user's own")
		sound, figures := w.files("made"), 0
		for _, file := range slices.Sorted(maps.Keys(sound)) {
			base := filepath.Base(file)
			trained := []string{"moments.csv", "histograms.csv", "journal", "meanfield.json", ".lock", "notes.txt"}
			if strings.Contains(file, "/figures/") {
				figures++
			}
			if slices.Contains(trained, base) || strings.HasSuffix(base, ".npy") ||
				strings.Contains(file, "/figures/") && figures > 1 {
				continue
			}
			w.truncate(file)
			w.do(line)
			if string(w.read(file)) != sound[file] {
				w.Errorf("%s was not repaired", file)
			}
		}
	})
}

func TestTruncatedFilesOfFormat1AreRepaired(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.do("report @finished")
	earlier := w.rows("finished/trajectory.csv")
	for _, name := range []string{"report.html", "summary.json", "trajectory.csv"} {
		w.truncate("finished/" + name)
	}
	w.says("run @finished.toml --out @finished", "written again: report.html, summary.json, trajectory.csv")
	w.keeps("finished/trajectory.csv", earlier)
	w.says("run @finished.toml --out @finished", "nothing to do")
}

func TestALostLimitIsSolvedAgain(t *testing.T) {
	forEach(t, []string{"finished", "sweep", "limit"}, func(w workspace, name string) {
		line, table := format2Command(name)
		w.do(line)
		rows := w.read(table)
		w.check(os.RemoveAll(w.path(name + "/state/limits")))
		w.says(line, "solved again")
		w.do("sample @" + name + " --count 5 --out @draws.npy")
		if !bytes.Equal(rows, w.read(table)) {
			w.Errorf("%s has changed", table)
		}
		w.says(line, "nothing to do")
	})
}

func TestARedrawnReportHidesNoDamage(t *testing.T) {
	t.Parallel()
	w := workspaceOf(t, format2)
	const line = "run @finished.toml --out @made"
	w.do(line)
	w.write("made/notes.txt", "the user's own")
	w.truncate("made/report.html")
	w.truncate("made/trajectory.csv")
	w.do("report @made")
	w.says(line, "written again: trajectory.csv\n")
	w.truncate("made/notes.txt")
	w.says(line, "nothing to do")
}

func TestSampleOverwritesNothingOfAFolder(t *testing.T) {
	t.Parallel()
	w := workspaceOf(t, format2)
	before := w.files(".")
	for out, want := range map[string]string{
		"rows.csv":                        "must end in .npy",
		"started/trajectory.csv":          "must end in .npy",
		"draws":                           "must end in .npy",
		"start.npy":                       "the experiment of",
		"started/particles.npy":           "keeps particles",
		"limit/../started/particles.npy":  "keeps particles",
		"finished/snapshots/step-100.npy": "keeps particles",
		"stopped/snapshots/step-5.npy":    "keeps particles",
		"sweep/runs/" + w.rows("sweep/sweep.csv")[0]["run"] + "/particles.npy": "keeps particles",
	} {
		w.refuses("sample @started --count 5 --out @"+out, want)
	}
	if !maps.Equal(before, w.files(".")) {
		t.Error("a file was changed")
	}
	for _, out := range []string{"started/draws.npy", "started/draws.npy", "particles.npy"} {
		w.do("sample @started --count 5 --out @" + out)
	}
}

func TestASweptEndIsNotMoved(t *testing.T) {
	forEach(t, []string{"run", "limit"}, func(w workspace, command string) {
		line := command + " @sweep.toml --out @made --set seed=1 --set network.particles=10 --set sweep.sgd."
		w.do(line + "time=[0.1,0.2]")
		before := w.files("made")
		for _, ends := range []string{"time=[0.2,0.3]", "time=[0.3,0.4]", "steps=[200,300]"} {
			w.refuses(line+ends, "has finished the run with sgd.time = 0.1")
		}
		if !maps.Equal(before, w.files("made")) {
			w.Error("the folder was changed")
		}
		w.do(line + "time=[0.3,0.1,0.2]")
	})
}
