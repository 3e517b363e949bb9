package store

import (
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// spreadState has both parts for the risk, only A for x, and nothing for a mean that an earlier release solved.
func spreadState() *LimitState {
	a, b := limit.Part{Value: 36}, limit.Part{Value: 64}
	return &LimitState{Records: observe.Records{
		"risk":     {Variance: &limit.Variance{Particles: a, Samples: b}},
		"x":        {Variance: &limit.Variance{Particles: a, Samples: limit.Part{Absent: limit.Unresolved}}},
		"old":      {},
		"accuracy": {},
	}}
}

func TestADeviationNeedsOnlyTheTermsThatItsRunHas(t *testing.T) {
	for name, c := range map[string]struct {
		epsilon float64
		model   model.Model
		risk, x any
	}{
		"random": {0.5, model.Model{Batch: 2}, 5.0, nil},
		"cyclic": {0.5, model.Model{Data: samples.Law{Cyclic: true}}, 3.0, 3.0},
		"flow":   {0, model.Model{}, 3.0, 3.0},
	} {
		run, got := &Run{N: 4, Epsilon: c.epsilon, Settings: &Settings{Model: c.model}}, map[string]any{}
		taken := takenColumns{"x_expected_sd": true}
		for _, cell := range expectedCells(run, &Observation{NoSpread: true}, spreadState(), taken) {
			got[cell.column] = cell.value
		}
		want := map[string]any{"risk_expected_sd": c.risk, "x_expected_sd_": c.x, "old_expected_sd": nil}
		if !maps.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestRunsThatShareALimitKeepTheirOwnSampleTerm(t *testing.T) {
	plan := Plan{
		Kind: KindSweep, Keys: []string{"first", "second"},
		Axes: []Axis{{Key: "data.order", Values: []Value{{Text: "random"}, {Text: "cyclic"}}}},
		Setups: []Setup{
			{Settings: &Settings{}},
			{Settings: &Settings{Model: model.Model{Data: samples.Law{Cyclic: true}}}},
		},
	}
	folder, err := Take(t.TempDir(), KindSweep)
	check(t, err)
	defer folder.Close()
	check(t, folder.Begin(plan))
	results := &Results{Limits: []*Limit{{Key: "shared", States: []LimitState{*spreadState()}}}}
	check(t, folder.WriteLimits(results, []string{"shared", "shared"}))
	text, err := os.ReadFile(folder.Path("limit.csv"))
	check(t, err)
	lines := strings.Fields(string(text))
	for i, want := range [][2]string{
		{"data.order,", ",old_variance_particles,old_variance_samples,risk_variance_particles,risk_variance_samples," +
			"x_variance_particles,x_variance_samples"},
		{"random,", ",,,36,64,36,"},
		{"cyclic,", ",,,36,0,36,0"},
	} {
		if !strings.HasPrefix(lines[i], want[0]) || !strings.HasSuffix(lines[i], want[1]) {
			t.Errorf("line %d is %s", i, lines[i])
		}
	}
}
