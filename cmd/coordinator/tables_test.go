package main

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const onTable = `data = { kind = "file", path = "train.csv" }
network = { particles = 8, activation = "tanh" }
sgd = { epsilon = 0.01, time = 0.2 }
observe = { limit = false }`

func TestTwoClassesTrainAsSignsDo(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.write("e.toml", onTable)
	const line = "run @e.toml --set network.loss=logistic --set data.test=test.csv --out @"
	for i, classes := range [][2]string{{"-1", "1"}, {"0", "1"}, {"B", "M"}, {"no", "yes"}, {"1", "2"}, {"9", "10"}} {
		w.write("train.csv", fmt.Sprintf("p,y\n0.5,%[2]s\n-1.5,%[1]s\n2.5,%[2]s\n", classes[0], classes[1]))
		w.write("test.csv", "y,p\n"+classes[1]+",0.7\n")
		out := fmt.Sprint("made", i)
		mapping := fmt.Sprintf(`The class %q of "y" is read as −1, and %q as 1.`, classes[0], classes[1])
		if printed := w.do(line + out); !strings.Contains(printed, mapping) {
			t.Errorf("%v printed %s", classes, printed)
		}
		if w.results(out).Runs[0].Key != w.results("made0").Runs[0].Key ||
			!bytes.Equal(w.read(out+"/particles.npy"), w.read("made0/particles.npy")) {
			t.Errorf("%v gives another run than −1 and 1", classes)
		}
	}
	w.write("test.csv", "p,y\n1,9\n2,11\n")
	w.refuses(line+"no", `line 3, column "y": "11" is not among the training table's classes`)
	w.write("train.csv", "p,y\n1,a\n2,b\n3,c\n")
	w.refuses(line+"no", `has the classes "a", "b", "c"`)
	w.refuses("run @e.toml --out @no", `for two classes network.loss = "logistic"`)
	w.write("train.csv", "p,y\n1,1\n2,1\n")
	w.write("test.csv", "p,y\n1,0\n")
	w.do(line + "lone --set data.target=y")
}

func TestRowsWithoutAHeaderKeepTheirLabelFirst(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	const rows = "1,0.5,2.5\n0,0.2,1.8\n"
	w.write("e.toml", onTable)
	w.write("train.csv", "label,p,q\n"+rows)
	w.write("bare.csv", rows)
	w.refuses("run @e.toml --out @made", `either "label" or "q" may be meant`)
	const line = "run @e.toml --set data.target=label --set data.test="
	w.do(line + "train.csv --out @made")
	if printed := w.do(line + "bare.csv --out @made"); !strings.Contains(printed, "nothing to do") {
		t.Errorf("the test rows differ without their header: %s", printed)
	}
	w.check(os.Remove(filepath.Join(w.dir, "train.csv")))
	theta := w.array("made/particles.npy")
	want := []float64{plainPrediction(theta, math.Tanh, 0.5, 2.5), plainPrediction(theta, math.Tanh, 0.2, 1.8)}
	w.near("the network", w.predictions("@made @bare.csv")["prediction"], want, 1e-6)
}

// A run is known by its numbers, so each of these tables is the one that the folder was begun on.
func TestFormat1FoldersGoOnWithTablesNowInDoubt(t *testing.T) {
	for _, top := range []string{"Homes,Berlin,March,Sold\nu,p,q,y", "2024,1,5,7\nu,p,q,y", "label,p,q,y",
		"A,B,C,D\n1,2,3,4\n5,6,7,8\nu,p,q,y"} {
		t.Run(top, func(t *testing.T) {
			t.Parallel()
			w := newWorkspace(t)
			_, rows, _ := strings.Cut(string(w.read("labelled.csv")), "\n")
			w.write("labelled.csv", top+"\n"+rows)
			w.do("run @labelled.toml --out @labelled") // which draws the report that the folder lacks
			for _, file := range []string{"labelled.toml", "labelled/experiment.toml"} {
				if printed := w.do("run @" + file + " --out @labelled"); !strings.Contains(printed, "nothing to do") {
					t.Errorf("%s printed %s", file, printed)
				}
			}
			earlier := w.rows("labelled/trajectory.csv")
			w.do("run @labelled.toml --out @labelled --set sgd.time=0.003")
			w.do("run @labelled.toml --out @labelled --set sgd.time=0.004")
			w.keeps("labelled/trajectory.csv", earlier)
		})
	}
}

func TestAFormat1FolderKnowsItsFeaturesWithoutItsTable(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.check(os.Remove(filepath.Join(w.dir, "labelled.csv")))
	const file = "labelled/experiment.toml"
	w.write(file, strings.Replace(string(w.read(file)), "order =", "features = ['x2', 'x1', 'x3']\norder =", 1))
	w.write("points.csv", "x1,x2,x3\n1,0.5,-1\n")
	want := plainPrediction(w.array("labelled/particles.npy"), math.Tanh, 0.5, 1, -1)
	w.near("the network", w.predictions("@labelled @points.csv")["prediction"], []float64{want}, 1e-6)
	w.write("points.csv", "0,1.5,0.5,-1\n")
	w.refuses("predict @labelled @points.csv", "add a header")
}

func TestAFormat2FolderLearnsItsLayoutFromItsTable(t *testing.T) {
	t.Parallel()
	w := workspaceOf(t, format2)
	_, rows, _ := strings.Cut(string(w.read("rows.csv")), "\n")
	w.write("bare.csv", rows)
	want := w.predictions("@table @rows.csv")["prediction"]
	w.near("without a header", w.predictions("@table @bare.csv")["prediction"], want, 0)
	w.check(os.Remove(filepath.Join(w.dir, "rows.csv")))
	w.refuses("predict @table @bare.csv", "add a header")
}
