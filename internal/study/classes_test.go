package study

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/pkg/model"
)

// classifier returns the settings of the gallery's ten digits, on a small table of three classes.
func classifier(t *testing.T, more ...string) []string {
	random, table := rand.New(rand.NewPCG(1, 0)), []byte("u,v,w,y\n")
	for i := range 60 {
		x := []float64{random.NormFloat64(), random.NormFloat64(), random.NormFloat64()}
		x[i%3] += 2
		table = fmt.Appendf(table, "%g,%g,%g,%c\n", x[0], x[1], x[2], 'a'+i%3)
	}
	path := filepath.Join(t.TempDir(), "classes.csv")
	check(t, os.WriteFile(path, table, 0o666))
	return append([]string{
		"data.kind=file", "data.path=" + path, "data.target=y", "data.holdout=0.2", "data.seed=1",
		"network.activation=relu", "network.train=['a', 'w']", "network.loss=cross-entropy", "init.a=0",
		"sgd.epsilon=0.5", "sgd.batch=8", "sgd.time=5", "observe.times=[0, 2, 4]", "observe.tracers=32",
		"limit.discrete=true", "limit.tolerance=0.02",
	}, more...)
}

func TestAClassifierNearsItsDiscreteLimitAsOneOverRootN(t *testing.T) {
	sweep := []string{"sweep.network.particles=[32, 1024]", "sweep.seed=[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]"}
	results := finish(t, t.TempDir(), classifier(t, sweep...)...)
	slope := rates.New(results).Slopes[observe.FunctionDistance][rates.ParticlesKey]
	if !(math.Abs(slope.Value+0.5) < 0.12) {
		t.Errorf("the function distance has the slope %v", slope.Estimate)
	}
	// With a = 0 all three outputs tie.
	for _, records := range []observe.Records{
		results.Runs[0].Observations[0].Records, results.Limits[0].States[0].Records,
	} {
		if accuracy := records.Value(observe.TestAccuracy); !(math.Abs(accuracy-1.0/3) < 1e-12) {
			t.Errorf("the test accuracy starts at %g", accuracy)
		}
	}
}

func TestAResumedClassifierObservesTheSame(t *testing.T) {
	settings, undisturbed, dir := classifier(t, "limit.tolerance=0.1"), t.TempDir(), t.TempDir()
	finish(t, undisturbed, settings...)
	crash := errors.New("crash")
	_, err := attempt(t.Context(), t, dir, &spy{before: func(_ *model.Model, step int64) error {
		if step >= 8 {
			return crash
		}
		return nil
	}}, settings...)
	if from := finish(t, dir, settings...).Runs[0].Summary.ResumedFromStep; !errors.Is(err, crash) || from == 0 {
		t.Errorf("the run ended with %v, and resumed from step %d", err, from)
	}
	for _, file := range []string{"particles.npy", "trajectory.csv", "limit.csv"} {
		if !bytes.Equal(contents(t, dir, file), contents(t, undisturbed, file)) {
			t.Errorf("%s differs", file)
		}
	}
}
