package descend

import (
	"context"
	"errors"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

// configure builds a study from its flags, with the defaults that users get.
func configure(line string) (Study, error) {
	args := strings.Fields(line)
	study := map[string]Study{
		"gd": &GD{}, "average": &Average{}, "almost-sure": &AlmostSure{}, "batch": &Batch{},
		"lines": &Lines{}, "cost": &Cost{}, "optimisers": &Optimisers{},
	}[args[0]]
	_, err := kong.Must(study).Parse(args[1:])
	return study, err
}

func measure(t *testing.T, line string) *Outcome {
	t.Helper()
	study, err := configure(line)
	if err != nil {
		t.Fatal(err)
	}
	o, err := study.Measure(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if answer := strings.Join(o.Answer(), "\n"); strings.Contains(answer, "NaN") || strings.Contains(answer, "Inf") {
		t.Errorf("%s: %s", line, answer)
	}
	return o
}

const (
	shortAverage = "average --steps 1000 --seeds 30 "
	shortPaths   = "almost-sure --steps 10000 --paths 10 "
	shortRace    = "optimisers --steps 1000 --seeds 4 "
)

func TestClaimsHoldUnderTheirHypotheses(t *testing.T) {
	for _, line := range []string{
		"gd", "gd --step 1 --steps 3000", "gd --smoothness 300 --dim 1", "gd --objective ripple --step 1.9",
		shortAverage, shortAverage + "--sigma 10 --alpha 0.5 --smoothness 4", shortAverage + "--sigma 0",
		shortPaths, shortPaths + "--schedule power", shortPaths + "--schedule power --exponent 0.6 --dim 2",
		"batch", "batch --terms 2", "lines", "lines --seed 2 --noise 2", "lines --exponent 0.7", shortRace,
	} {
		if o := measure(t, line); !o.Held || len(o.Broken) > 0 {
			t.Errorf("%s: %q", line, o.Answer())
		}
	}
}

func TestClaimsFailWhenAHypothesisIsBroken(t *testing.T) {
	for _, line := range []string{
		"gd --step 2.1", "gd --step 2.5 --objective ripple", "gd --step 1e9",
		shortAverage + "--step 1", shortAverage + "--step 5", shortAverage + "--bias 3",
		shortPaths + "--schedule power --exponent 2", shortPaths + "--schedule power --exponent 0 --alpha 0.1",
		shortPaths + "--schedule power --exponent 0 --alpha 9", shortPaths + "--bias 0.5",
		"batch --replacement", "lines --exponent 2", "lines --exponent 0 --alpha 3", shortRace + "--step 5",
		shortRace + "--bias 3",
	} {
		if o := measure(t, line); o.Held || len(o.Broken) == 0 {
			t.Errorf("%s: %q", line, o.Answer())
		}
	}
}

// The conditions are sufficient, not necessary, and a verdict must come from what was measured.
func TestAClaimMayHoldWithoutItsHypothesis(t *testing.T) {
	if o := measure(t, shortPaths+"--exponent 0.5"); !o.Held || len(o.Broken) != 1 {
		t.Errorf("%q", o.Answer())
	}
}

// Only the counts are checked: the times depend on the machine's load.
func TestCostCountsGradients(t *testing.T) {
	const line = "cost --points 100,1000 --steps 10"
	o := measure(t, line)
	if got := o.rows[1][3:]; !o.Claims[0].Held || !o.Claims[1].Held ||
		!reflect.DeepEqual(got, []any{int64(10_000), int64(10)}) {
		t.Errorf("counted %v: %q", got, o.Answer())
	}
	if o := measure(t, line+" --batch-share 0.1"); o.Claims[1].Held || o.Held || len(o.Broken) == 0 {
		t.Errorf("%q", o.Answer())
	}
}

func TestObjectivesHaveTheirStatedConstants(t *testing.T) {
	const h = 1e-5
	for _, f := range (Landscape{"all", 3, 5, 4}).objectives() {
		steepest, flattest := 0.0, 1.0
		for i := -3000; i <= 3000; i++ {
			x := float64(i) / 100
			if slope := (f.h(x+h) - f.h(x-h)) / (2 * h); math.Abs(slope-f.slope(x)) > 1e-7 || f.h(x) < 0 {
				t.Fatalf("%s at %g: value %g and slope %g, by differences %g", f.name, x, f.h(x), f.slope(x), slope)
			}
			curvature := (f.slope(x+h) - f.slope(x-h)) / (2 * h)
			steepest, flattest = max(steepest, math.Abs(curvature)), min(flattest, curvature)
		}
		if math.Abs(steepest*f.weights[0]-5) > 1e-7 || f.convex != (flattest >= 0) || f.value(make([]float64, 3)) != 0 {
			t.Errorf("%s: curvature from %g to %g", f.name, flattest, steepest)
		}
	}
}

// On f = x²/2, E x² follows m ← (1−γ)²m + γ²σ².
func TestAverageMatchesTheClosedForm(t *testing.T) {
	for _, row := range measure(t, "average --objective quadratic --dim 1 --sigma 4 --steps 100 --seeds 1000").rows {
		horizon, step := row[1].(int64), row[2].(float64)
		want, square := 0.0, 49.0
		for range horizon {
			want, square = want+square/float64(horizon), (1-step)*(1-step)*square+step*step*16
		}
		for _, at := range []int{3, 5} {
			if got, se := row[at].(float64), row[at+1].(float64); math.Abs(got-want) > 4*se+1e-9 {
				t.Errorf("T = %d: measured %g ± %g, want %g", horizon, got, se, want)
			}
		}
	}
}

func TestBadFlagsAreNamed(t *testing.T) {
	for _, line := range []string{
		"gd --step=NaN", "gd --dim=0", "average --seeds=1", "average --steps=1000000000", "almost-sure --steps=5",
		"batch --terms=1", "lines --noise=-1", "cost --points=100", "optimisers --smoothness=0",
	} {
		flag, _, _ := strings.Cut(strings.Fields(line)[1], "=")
		if _, err := configure(line); err == nil || !strings.Contains(err.Error(), flag) {
			t.Errorf("%s: got %v", line, err)
		}
	}
}

func TestCancelledStudiesGiveNoVerdict(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, line := range []string{"gd", "average", "almost-sure", "batch", "lines", "cost", "optimisers"} {
		study, err := configure(line)
		if err == nil {
			_, err = study.Measure(ctx)
		}
		if !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v", line, err)
		}
	}
}
