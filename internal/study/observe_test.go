package study

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"go.uber.org/zap"
	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/cluster/worker"
	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/pkg/model"
)

// meanWeights is the mean of w over the rows of linear, which predict ⟨that, x⟩.
func meanWeights(rows []float64) []float64 {
	mean := make([]float64, 3)
	for i := 0; i < len(rows); i += 5 {
		floats.AddScaled(mean, 5/float64(len(rows)), rows[i+2:i+5])
	}
	return mean
}

func TestTheFlowOfLinearUnitsShrinksTheirMean(t *testing.T) {
	dir := t.TempDir()
	results := finish(t, dir, "sgd.epsilon=0", "network.particles=200", "observe.terms=true",
		`observe.data_means={slope="prediction*x1"}`, `observe.particle_means={second="w2"}`)
	start := meanWeights(load(t, "network.particles=200").Runs[0].Model.StartRows(model.Span{To: 200}))
	size := floats.Norm(start, 2)
	for i, o := range results.Runs[0].Observations {
		left := math.Exp(-2 * o.T)
		risk := left * left * (size*size - 2*start[0] + 1)
		distance, gap := o.Records.Get(observe.FunctionDistance), o.Records.Get(observe.RiskGap)
		for name, numbers := range map[string][3]float64{
			"distance":    {distance.Value, left * size, 4 * distance.Error},
			"risk":        {o.Records.Value(observe.Risk), risk, 4 * o.Records[observe.Risk].Error},
			"gap":         {gap.Value, risk - left*left, 4 * gap.Error},
			"coupling":    {o.Records.Value(observe.CouplingParticles), (1 - left) * size},
			"second":      {o.Records.Value("second"), left * start[1]},
			"slope":       {o.Records.Value("slope"), 1 - left + left*start[0], 4 * o.Records["slope"].Error},
			"limit slope": {results.Limits[0].States[i].Records.Value("slope"), 1 - left, 0.01},
		} {
			if !(math.Abs(numbers[0]-numbers[1]) <= numbers[2]+1e-4) {
				t.Errorf("at t = %g the %s is %v, want %v", o.T, name, numbers[0], numbers[1])
			}
		}
		if o.Records.Has("undefined") || o.Records.Value(observe.CouplingNoise) != 0 {
			t.Errorf("at t = %g: %+v", o.T, o.Records)
		}
	}
}

func openEmbedded(t *testing.T, e *experiment.Experiment, dir string) *Study {
	t.Helper()
	device, err := worker.CPU("", 2, math.MaxInt64)
	check(t, err)
	s, err := Open(e, dir, Options{Backend: Embedded{device}, Threads: 2, CheckpointEvery: 1, Log: zap.NewNop()})
	check(t, err)
	return s
}

// stopAtSnapshot runs a study that fails at its first snapshot, since a file stands where their folder should.
func stopAtSnapshot(t *testing.T, dir string, overrides ...string) {
	t.Helper()
	s := openEmbedded(t, load(t, overrides...), dir)
	defer s.Close()
	check(t, os.WriteFile(filepath.Join(dir, "snapshots"), nil, 0o666))
	if _, err := s.Run(t.Context()); err == nil {
		t.Fatal("the run did not stop")
	}
	check(t, os.Remove(filepath.Join(dir, "snapshots")))
}

func TestAStoppedRunResumesOnItsStoredLimit(t *testing.T) {
	for _, epsilon := range []string{"sgd.epsilon=0", "sgd.epsilon=1e-3"} {
		const snapshot = "observe.snapshots=[0.5]"
		serial, dir := finish(t, t.TempDir(), epsilon, snapshot), t.TempDir()
		stopAtSnapshot(t, dir, epsilon, snapshot)
		stored, err := filepath.Glob(filepath.Join(dir, "state", "limits", "*"))
		if err != nil || len(stored) != 1 {
			t.Fatalf("the folder has the limits %v", stored)
		}
		before, err := os.Stat(stored[0])
		check(t, err)
		resumed := finish(t, dir, epsilon, snapshot)
		after, err := os.Stat(stored[0])
		check(t, err)
		if !os.SameFile(before, after) || resumed.Runs[0].Summary.ResumedFromStep == 0 {
			t.Errorf("%s: the limit was solved again, or the run began again", epsilon)
		}
		if !reflect.DeepEqual(resumed.Runs[0].Observations, serial.Runs[0].Observations) {
			t.Errorf("%s: the resumed run differs", epsilon)
		}
	}
}

// Linear units predict ⟨mean w, x⟩, and their limit is the least-squares fit by t = 20.
func TestTestRowsAreScoredForTheNetworkAndItsLimit(t *testing.T) {
	files, dir := t.TempDir(), t.TempDir()
	write := func(name, rows string) string {
		check(t, os.WriteFile(filepath.Join(files, name), []byte("p,q,r,y\n"+rows), 0o666))
		return filepath.Join(files, name)
	}
	e, err := experiment.Parse("table.toml", fmt.Appendf(nil, `
		data = { kind = "file", path = %q, test = %q, target = "y" }
		network = { particles = 50, activation = "polynomial", coefficients = [0, 1] }
		sgd = { epsilon = 0.01, time = 20 }
		observe = { times = [20] }
		limit = { tolerance = 1e-4 }`,
		write("train.csv", "1,0,0,1\n0,1,0,-1\n0,0,1,1\n"),
		write("test.csv", "2,0,0,1\n0,1,0,1\n1,1,1,1\n0,3,0,-1\n")), nil)
	check(t, err)
	s := openEmbedded(t, e, dir)
	defer s.Close()
	_, err = s.Run(t.Context())
	check(t, err)
	results := s.Results()
	ofRun, ofLimit := results.Runs[0].Observations[0].Records, results.Limits[0].States[0].Records
	for _, means := range []observe.Records{ofRun, ofLimit} {
		accurate := means.Value(observe.TestAccuracy) == 0.75 && means.Value(observe.Accuracy) == 1
		if math.Abs(means.Value(observe.TestRisk)-2.25) > 1e-3 || !accurate {
			t.Errorf("got %v", means)
		}
	}
	for _, name := range []string{"trajectory.csv", "limit.csv"} {
		if !strings.Contains(string(contents(t, dir, name)), "accuracy,test_accuracy,test_risk") {
			t.Errorf("%s is\n%s", name, contents(t, dir, name))
		}
	}
}
