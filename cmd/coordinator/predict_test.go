package main

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// predictions runs predict, and returns its columns by name.
func (w workspace) predictions(arguments string) map[string][]float64 {
	w.Helper()
	stdout, _, err := w.execute("predict " + arguments)
	w.check(err)
	w.write("predictions.csv", stdout)
	columns := map[string][]float64{}
	for _, row := range w.rows("predictions.csv") {
		for name, cell := range row {
			value, err := strconv.ParseFloat(cell, 64)
			w.check(err)
			columns[name] = append(columns[name], value)
		}
	}
	return columns
}

func (w workspace) near(what string, got, want []float64, tolerance float64) {
	w.Helper()
	if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) <= tolerance }) {
		w.Errorf("%s is %v, want %v", what, got, want)
	}
}

// plainPrediction is the formula for ŷ, at α = 1.
func plainPrediction(rows []float64, sigma func(float64) float64, x ...float64) float64 {
	total, width := 0.0, len(x)+2
	for theta := range slices.Chunk(rows, width) {
		total += theta[0] * sigma(theta[1]+floats.Dot(theta[2:], x))
	}
	return total / float64(len(rows)/width)
}

func identity(z float64) float64 { return z }

// With σ(z) = z and y = x1, the limit's w is normal, with mean (1 − e^(−2t))·e1 and variance 1/d.
func TestPredictAndSampleFollowTheClosedForm(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.write("points.csv", "x2,x1\n0.5,1\n3,-2\n")
	w.do("run @finished.toml --out @made --set limit.tolerance=1e-6")
	w.check(os.Rename(filepath.Join(w.dir, "made"), filepath.Join(w.dir, "moved")))
	for arguments, c := range map[string]struct {
		t         float64
		particles string
	}{"": {0.2, "particles.npy"}, "--time 0.1": {0.1, "snapshots/step-100.npy"}, "--time 0": {0, ""}} {
		got, mean := w.predictions("@moved @points.csv "+arguments), 1-math.Exp(-2*c.t)
		var network []float64
		if c.particles != "" {
			rows := w.array("moved/" + c.particles)
			network = []float64{plainPrediction(rows, identity, 1, 0.5), plainPrediction(rows, identity, -2, 3)}
		}
		w.near("the network "+arguments, got["prediction"], network, 1e-6)
		w.near("the limit "+arguments, got["limit_prediction"], []float64{mean, -2 * mean}, 1e-5)

		const count = 20_000
		w.do("sample @moved --count 2e4 --out @draws.npy " + arguments)
		var w1 []float64
		for theta := range slices.Chunk(w.array("draws.npy"), 4) {
			w1 = append(w1, theta[2])
		}
		gotMean, variance := stat.MeanVariance(w1, nil)
		w.near("the draws "+arguments, []float64{float64(len(w1)), gotMean, variance}, []float64{count, mean, 0.5},
			4*math.Sqrt(0.5/count))
	}
	w.refuses("predict @moved @points.csv --time 0.13", "the nearest time is 0.1")
	w.refuses("predict @moved @rows.csv", "x1")
	w.refuses("sample @moved --count 0 --out @draws.npy", "--count")
	w.refuses("sample @moved --count 5 --out @moved", "must name a file")
}

func TestPredictStandardisesWithoutTheDataFile(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.write("rows.csv", "area,age,y\n40,1,1\n60,1,0\n40,5,0.5\n60,5,-1\n")
	w.do("run @stopped.toml --out @made --set sgd.time=0.01 --set data.standardize=true --set network.output_scale=2")
	w.check(os.Remove(filepath.Join(w.dir, "rows.csv")))
	w.write("points.csv", "age,note,area\n7,big,80\n")
	want := plainPrediction(w.array("made/particles.npy"), math.Tanh, 3, 2)
	w.near("the network", w.predictions("@made @points.csv")["prediction"], []float64{2 * want}, 1e-6)
	w.refuses("sample @made --count 5 --out @draws.npy", "coordinator limit")
}

func TestPredictChoosesWithinASweep(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.write("points.csv", "x1,x2\n1,0\n")
	w.do("run @sweep.toml --out @made --set observe.particles=true --set sweep.init.a=[1,2]")
	w.refuses("predict @made @points.csv", "--where init.a=1")
	w.refuses("predict @made @points.csv --where seed=9", "no such run")
	limit := w.predictions("@made @points.csv --where init.a=2")
	w.near("the limit", limit["limit_prediction"], []float64{1 - math.Exp(-2*4*0.2)}, 1e-3)
	one := w.predictions("@made @points.csv --where init.a=2 --where seed=2 --where network.particles=4e1")
	runs := w.results("made").Runs
	want := plainPrediction(w.array("made/runs/"+runs[len(runs)-1].Key+"/particles.npy"), identity, 1, 0)
	w.near("the network", one["prediction"], []float64{want}, 1e-6)
}

func TestFormat1FoldersPredictWithTheirNetworks(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.write("points.csv", "x1,x2\n1,0.5\n")
	want := plainPrediction(w.array("finished/particles.npy"), identity, 1, 0.5)
	w.near("the network", w.predictions("@finished @points.csv")["prediction"], []float64{want}, 1e-6)
	w.refuses("sample @finished --count 5 --out @draws.npy", "coordinator limit")
	w.do("limit @finished/experiment.toml --out @new")
	w.do("sample @new --count 5 --out @draws.npy")

	w.check(os.Remove(filepath.Join(w.dir, "labelled.csv")))
	w.write("points.csv", "x1,x2,x3\n1,0.5,-1\n")
	want = plainPrediction(w.array("labelled/particles.npy"), math.Tanh, 1, 0.5, -1)
	w.near("without the data file", w.predictions("@labelled @points.csv")["prediction"], []float64{want}, 1e-6)
}
