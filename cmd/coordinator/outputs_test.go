package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
)

// The classes, in their order. A spreadsheet would run the second, and a browser the first.
var classNames = []string{"<script>a", "=1+1", "c, d"}

const (
	classRow     = 3 + 1 + 2 // a particle's a1…a3, b, w1 and w2
	classesTrial = `data = { kind = "file", path = "kinds.csv", target = "kind", holdout = 0.2 }
network = { particles = 64, activation = "tanh", train = ["a", "b", "w"], loss = "cross-entropy" }
sgd = { epsilon = 0.01, time = 4 }
observe = { times = [0, 2] }
limit = { tolerance = 1e-2, effort = 0.02 }
`
)

// corner is the centre of a class.
func corner(class int) []float64 {
	sin, cos := math.Sincos(2 * math.Pi * float64(class) / 3)
	return []float64{2 * cos, 2 * sin}
}

// withClasses is a workspace with 30 rows near the corners, and with the corners themselves as points.csv.
func withClasses(t *testing.T) workspace {
	w := workspace{t, t.TempDir()}
	rows, points := "kind,p,q\n", "p,q\n"
	for i := range 30 {
		x, noise := corner(2-i%3), float64(i)
		rows += fmt.Sprintf("%q,%g,%g\n", classNames[2-i%3], x[0]+math.Sin(noise)/4, x[1]+math.Cos(noise)/4)
	}
	for class := range classNames {
		points += fmt.Sprintf("%g,%g\n", corner(class)[0], corner(class)[1])
	}
	w.write("kinds.csv", rows)
	w.write("points.csv", points)
	w.write("kinds.toml", classesTrial)
	return w
}

// plainOutputs is the formula for ŷ with three outputs, at α = 1.
func plainOutputs(rows, x []float64) []float64 {
	outputs := make([]float64, 3)
	for theta := range slices.Chunk(rows, classRow) {
		floats.AddScaled(outputs, math.Tanh(theta[3]+floats.Dot(theta[4:], x))*classRow/float64(len(rows)), theta[:3])
	}
	return outputs
}

func TestPredictAndSampleWithClasses(t *testing.T) {
	t.Parallel()
	w := withClasses(t)
	w.do("run @kinds.toml --out @made")
	w.check(os.Remove(filepath.Join(w.dir, "kinds.csv")))
	if strings.Contains(string(w.read("made/report.html")), classNames[0]) {
		t.Error("the report holds the name of a class as markup")
	}
	w.do("sample @made --count 4e3 --out @draws.npy")
	stdout, _, err := w.execute("predict @made @points.csv")
	w.check(err)
	w.write("predictions.csv", stdout)
	rows := w.rows("predictions.csv")
	for class, cell := range []string{"<script>a", "'=1+1", "c, d"} {
		outputs := func(prefix string) (values []float64) {
			for _, name := range classNames {
				value, err := strconv.ParseFloat(rows[class][prefix+name], 64)
				w.check(err)
				values = append(values, value)
			}
			return values
		}
		w.near("the network", outputs("prediction_"), plainOutputs(w.array("made/particles.npy"), corner(class)), 1e-5)
		w.near("the draws", outputs("limit_prediction_"), plainOutputs(w.array("draws.npy"), corner(class)), 0.1)
		if row := rows[class]; len(row) != 8 || row["class"] != cell || row["limit_class"] != cell {
			t.Errorf("corner %d gives %v", class, row)
		}
	}
}

func TestARunWithClassesGoesOn(t *testing.T) {
	t.Parallel()
	w := withClasses(t)
	const run = "run @kinds.toml --set observe.limit=false --out "
	w.do(run + "@whole")
	w.do(run + "@parts --set sgd.time=2")
	half := w.array("parts/particles.npy")
	w.do(run + "@started --set init.file=parts/particles.npy --set observe.snapshots=[0]")
	w.near("the start", w.array("started/snapshots/step-000.npy"), half, 1e-12)

	w.do(run + "@parts")
	w.near("the continuation", w.array("parts/particles.npy"), w.array("whole/particles.npy"), 1e-5)
	if from := w.results("parts").Runs[0].Summary.ResumedFromStep; from != 200 || len(half) != 64*classRow {
		t.Errorf("%d numbers went on from step %d", len(half), from)
	}
	w.write("kinds.csv", strings.ReplaceAll(string(w.read("kinds.csv")), "c, d", "renamed"))
	w.do(run + "@parts")
	stdout, _, err := w.execute("predict @parts @points.csv --of network")
	if err != nil || !strings.HasSuffix(stdout, ",renamed\n") {
		t.Errorf("after a class was renamed, predict gives %q and %v", stdout, err)
	}
	w.refuses("predict @parts @points.csv --of limit", "holds no solved limit")
	w.refuses(run+"@parts --set network.loss=square --set data.classes=true", "different experiment")
}
