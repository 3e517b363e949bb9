package main

import (
	"strconv"
	"strings"
	"testing"
)

// curves reads the heights of each series in a figure's CSV file.
func (w workspace) curves(name string) map[string][]float64 {
	w.Helper()
	curves := map[string][]float64{}
	for _, row := range w.rows(name) {
		y, _ := strconv.ParseFloat(row["y"], 64) // a band has none
		curves[row["series"]] = append(curves[row["series"]], y)
	}
	return curves
}

func TestSquareUnitsGrokModularAddition(t *testing.T) {
	t.Parallel()
	w := workspace{t, t.TempDir()}
	w.write("e.toml", w.do("example grokking"))
	w.do("run @e.toml --out @made --set network.particles=256 --set observe.limit=false --set observe.times=[0.7]")
	curves := w.curves("made/figures/train-test-accuracy.csv")
	training, test := curves["SGD, training"], curves["SGD, test"]
	if len(training) != 2 || len(test) != 2 || training[0] != 1 || test[0] > 0.05 || test[1] < 0.95 {
		t.Errorf("the accuracies early and late are %v", curves)
	}
}

// Least squares finds a linear target once it has as many rows as dimensions, and not before.
func TestASweepDrawsTheTestRiskAgainstTheRows(t *testing.T) {
	t.Parallel()
	w := workspace{t, t.TempDir()}
	w.write("e.toml", `
data = { kind = "gaussian", dim = 6, target = "x1" }
network = { particles = 8, activation = "z" }
init = { w = { scale = 0 } }
sgd = { epsilon = 0.1, batch = "full", time = 10 }
observe = { times = [10] }
limit = { discrete = true, spread = false, effort = 0.05 }
sweep = { data.samples = [2, 60] }`)
	w.do("run @e.toml --out @made")
	curves := w.curves("made/figures/final-test-risk-data-samples.csv")
	for _, series := range []string{"SGD", "discrete limit"} {
		if risks := curves[series]; len(risks) != 2 || risks[0] < 0.1 || risks[1] > 1e-4 {
			t.Errorf("%s has the test risks %v", series, risks)
		}
	}
	_, figures, _ := strings.Cut(string(w.read("made/report.html")), "figures/")
	if !strings.HasPrefix(figures, "final-test-risk-data-samples") {
		t.Errorf("the report opens with %.40s", figures)
	}
}
