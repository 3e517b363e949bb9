package study

import (
	"bytes"
	"encoding/csv"
	"math"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/floats"
)

const withSpread = "limit.spread=true"

// columns reads a CSV file. A cell that holds no number is NaN.
func columns(t *testing.T, path ...string) map[string][]float64 {
	t.Helper()
	rows, err := csv.NewReader(bytes.NewReader(contents(t, path...))).ReadAll()
	check(t, err)
	byName := map[string][]float64{}
	for _, row := range rows[1:] {
		for k, text := range row {
			value, err := strconv.ParseFloat(text, 64)
			if err != nil {
				value = math.NaN()
			}
			byName[rows[0][k]] = append(byName[rows[0][k]], value)
		}
	}
	return byName
}

// In the linear experiment the mean of w1 forgets its start at the rate 2, and that start has the variance 1/d.
func TestTheTablesHoldThePredictedDeviation(t *testing.T) {
	dir := t.TempDir()
	finish(t, dir, withSpread, "sgd.batch=2")
	limit, run := columns(t, dir, "limit.csv"), columns(t, dir, "trajectory.csv")
	for i, time := range limit["t"] {
		// A sample's force on w1 is e·x1², where e = exp(−2t) is the error, and x1² has the variance 2.
		a, b := math.Exp(-4*time)/3, 8*time*math.Exp(-4*time)
		for name, pair := range map[string][2]float64{
			"A":             {limit["mean_w1_variance_particles"][i], a},
			"B":             {limit["mean_w1_variance_samples"][i], b},
			"the deviation": {run["mean_w1_expected_sd"][i], math.Sqrt(a/50 + b*1e-3/2)},
		} {
			if !(math.Abs(pair[0]-pair[1]) <= 0.03*pair[1]) {
				t.Errorf("at t = %g %s is %g, want %g", time, name, pair[0], pair[1])
			}
		}
	}
	finish(t, dir, withSpread, "sgd.batch=2", "sgd.time=1.5")
	earlier, now := run["risk_expected_sd"], columns(t, dir, "trajectory.csv")["risk_expected_sd"]
	if !floats.Equal(now[:len(earlier)], earlier) || !(now[len(now)-1] > 0) {
		t.Errorf("extending the run turned the deviations %v into %v", earlier, now)
	}
}

func TestTheSpreadCanBeDeclinedAndAddedLater(t *testing.T) {
	dir, direct := t.TempDir(), t.TempDir()
	finish(t, dir)
	if columns(t, dir, "limit.csv")["risk_variance_particles"] != nil ||
		columns(t, dir, "trajectory.csv")["risk_expected_sd"] != nil {
		t.Error("the columns were not left out")
	}
	backend := &spy{}
	_, err := attempt(t.Context(), t, dir, backend, withSpread)
	check(t, err)
	if backend.opened.Load() > 0 {
		t.Error("the run was trained again")
	}
	finish(t, direct, withSpread)
	for _, name := range []string{"limit.csv", "trajectory.csv"} {
		got := columns(t, dir, name)
		for column, want := range columns(t, direct, name) {
			if len(got[column]) != len(want) || !floats.EqualApprox(got[column], want, 1e-12) {
				t.Errorf("%s is %v, want %v", column, got[column], want)
			}
		}
	}
}
