package study

import (
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/store"
)

// firstRun finishes a study without checkpoints.
func firstRun(t *testing.T, overrides ...string) store.Run {
	t.Helper()
	results, err := attempt(t.Context(), t, t.TempDir(), &spy{every: time.Hour}, overrides...)
	check(t, err)
	return results.Runs[0]
}

func TestPicturesOfALinearNetwork(t *testing.T) {
	run := firstRun(t, "data.dim=2")
	first, end := run.Observations[0], run.Observations[len(run.Observations)-1]
	moved := 1 - math.Exp(-2)
	var meanW [2]float64
	for i, particle := range end.Particles {
		start, tracer := first.Particles[i], end.Tracers[i]
		if !floats.EqualApprox(tracer[3:], []float64{start[3] + moved, start[4]}, 1e-3) {
			t.Fatalf("the tracer of %v ends at %v", start, tracer)
		}
		floats.AddScaled(meanW[:], 1/float64(run.N), particle[3:])
	}
	x1, x2 := run.Domain.Axes[0], run.Domain.Axes[1]
	for at := range len(x1) * len(x2) {
		u, v := x1[at%len(x1)], x2[at/len(x1)]
		got := []float64{run.Domain.Target[at], end.Prediction[at], end.LimitPrediction[at]}
		if want := []float64{u, meanW[0]*u + meanW[1]*v, moved * u}; !floats.EqualApprox(got, want, 1e-3) {
			t.Fatalf("at (%v, %v) the target and the predictions are %v, not %v", u, v, got, want)
		}
	}
}

func TestPicturesAreInTheTablesOwnUnits(t *testing.T) {
	table := filepath.Join(t.TempDir(), "line.csv")
	check(t, os.WriteFile(table, []byte("year,y\n2000,-1\n2010,0\n2020,1\n"), 0o666))
	run := firstRun(t, "data.kind=file", "data.path="+table, "data.target=y", "data.dim=1",
		"data.standardize=true", "sgd.time=6")
	end := run.Observations[len(run.Observations)-1]
	if run.Domain.Names[0] != "year" || !floats.EqualApprox(run.Domain.Rows[2], []float64{2020, 1}, 1e-9) {
		t.Errorf("the domain has the names %v and the rows %v", run.Domain.Names, run.Domain.Rows)
	}
	for i, year := range run.Domain.Axes[0] {
		if want := (year - 2010) / 10; math.Abs(end.Prediction[i]-want) > 1e-3 {
			t.Fatalf("the prediction for %v is %v, not %v", year, end.Prediction[i], want)
		}
	}
}

func TestOnlyASingleRunKeepsPictures(t *testing.T) {
	has := func(run store.Run) (paths, predictions bool) {
		return run.Observations[0].Particles != nil, run.Domain != nil
	}
	if paths, predictions := has(firstRun(t, "observe.limit=false")); !paths || predictions {
		t.Errorf("at d = 3 a run keeps paths: %v, and predictions: %v", paths, predictions)
	}
	sweep := firstRun(t, "observe.limit=false", "data.dim=1", "sweep.seed=[1, 2]")
	if paths, predictions := has(sweep); paths || predictions {
		t.Errorf("a sweep keeps paths: %v, and predictions: %v", paths, predictions)
	}
}
