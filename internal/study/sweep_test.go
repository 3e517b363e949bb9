package study

import (
	"bytes"
	"errors"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/model"
)

// unlikeSteps round the times 0.25, 0.5 and 1 in three different ways.
const unlikeSteps = "sweep.sgd.epsilon=[0.03, 0.01, 0.007]"

func observationsByEpsilon(results *store.Results) map[float64][]store.Observation {
	observations := map[float64][]store.Observation{}
	for _, run := range results.Runs {
		observations[run.Epsilon] = run.Observations
	}
	return observations
}

func TestEachRunMeetsTheSharedLimitAtItsOwnTimes(t *testing.T) {
	results := finish(t, t.TempDir(), unlikeSteps, "observe.terms=true")
	want := []float64{0, 0.24, 0.25, 0.252, 0.497, 0.5, 0.51, 0.99, 1, 1.001}
	if len(results.Limits) != 1 || !slices.Equal(results.Limits[0].Times(), want) {
		t.Fatalf("%d limits, the first at %v", len(results.Limits), results.Limits[0].Times())
	}
	for _, s := range rates.Samples(&results.Runs[0], results.Limits[0]) {
		exact := math.Exp(-4 * s.T)
		for _, risk := range []float64{s.State.Records.Value(observe.Risk), s.Records.Value("limit_risk")} {
			if !(math.Abs(risk-exact) < 1e-4) {
				t.Errorf("at t = %g the limit's risk is %g, want %g", s.T, risk, exact)
			}
		}
	}
	alone := finish(t, t.TempDir(), "sgd.epsilon=0.03", "observe.terms=true").Runs[0]
	for i, o := range results.Runs[0].Observations {
		for _, name := range []string{observe.Coupling, "coupling_time_step", "function_distance", "wasserstein1_w1"} {
			got, want := o.Records.Value(name), alone.Observations[i].Records.Value(name)
			if !(math.Abs(got-want) < 2e-4) {
				t.Errorf("at t = %g, %s is %g in the sweep and %g alone", o.T, name, got, want)
			}
		}
	}
}

func TestTheSharedLimitDependsOnTheGridAlone(t *testing.T) {
	whole := t.TempDir()
	want := observationsByEpsilon(finish(t, whole, unlikeSteps))
	crash := func(dir string) {
		last := crashWhen(func(m *model.Model, step int64) bool { return m.Epsilon == 0.03 && step > 8 })
		if _, err := attempt(t.Context(), t, dir, last, unlikeSteps); !errors.Is(err, errCrash) {
			t.Fatal(err)
		}
	}
	begin := func(dir string) { finish(t, dir, "sweep.sgd.epsilon=[0.01]") }
	for name, c := range map[string]struct {
		before []func(dir string)
		kept   bool // the run at ε = 0.01 was compared before the others were added
	}{
		"in another order":      {},
		"interrupted":           {before: []func(string){crash}},
		"extended":              {[]func(string){begin}, true},
		"extended, interrupted": {[]func(string){begin, crash}, true},
	} {
		dir := t.TempDir()
		for _, prepare := range c.before {
			prepare(dir)
		}
		results := finish(t, dir, "sweep.sgd.epsilon=[0.007, 0.03, 0.01]")
		for epsilon, got := range observationsByEpsilon(results) {
			if (!c.kept || epsilon != 0.01) && !reflect.DeepEqual(got, want[epsilon]) {
				t.Errorf("%s: the run at ε = %g differs", name, epsilon)
			}
		}
		solutions, err := os.ReadDir(filepath.Join(dir, "state", "limits"))
		check(t, err)
		same := bytes.Equal(contents(t, dir, "limit.csv"), contents(t, whole, "limit.csv"))
		if !same || len(solutions) != 1 || len(results.Limits) != 1 {
			t.Errorf("%s: %d solutions and %d limits; same table: %t", name, len(solutions), len(results.Limits), same)
		}
	}
}

func TestALimitWithNoiseTakesTimesThatDifferByRounding(t *testing.T) {
	results := finish(t, t.TempDir(), "sweep.sgd.epsilon=[0.0333333333333333, 0.00333333333333334]",
		"sgd.temperature=0.1", "data.dim=1", "limit.tolerance=1e-3")
	for _, state := range results.Limits[0].States {
		if risk := state.Records.Value(observe.Risk); !(math.Abs(risk-math.Exp(-4*state.T)) < 1e-3) {
			t.Errorf("at t = %v the limit's risk is %g", state.T, risk)
		}
	}
}
