package experiment

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/meanfield/meanfield/examples"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

const small = `[data]
kind = "gaussian"
dim = 3
target = "x1"
[network]
particles = 10
activation = "relu"
[sgd]
epsilon = 0.01
time = 1
`

func parse(t testing.TB, text string, overrides ...string) *Experiment {
	t.Helper()
	e, err := Parse("e.toml", []byte(text), overrides)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func TestEveryKeyReachesTheModel(t *testing.T) {
	run := parse(t, `seed = 7
[data]
kind = " Two-Gaussians"
dim = 4e1
delta = 0.8
informative = 6
[network]
particles = 1_000
activation = "piecewise"
knots = [[0, -2.5], [1.5, 7]]
train = ["a", "W"]
[init]
w = { law = "sphere", scale = 0.8 }
a = { law = "signs", mean = 1, scale = 2 }
b = -1
[sgd]
epsilon = "0.1/N"
time = 2
batch = 4
schedule = "t^(-1/4)"
decay = 0.5
temperature = 1
[observe]
times = [1, 0.00024, 1]
snapshots = [0.5]
every = 10
risk_samples = 1e3
particles = false
[limit]
tolerance = 1e-3
effort = 2`).Runs[0]
	stops := []int64{2, 5000, 10000, 20000}
	want := model.Model{
		Seed: 7, N: 1000,
		Data:       samples.Law{Kind: samples.TwoGaussians, Dim: 40, Delta: 0.8, Informative: 6},
		Activation: model.Activation{Kind: model.Piecewise, Knots: [][2]float64{{0, -2.5}, {1.5, 7}}},
		Train:      model.Groups{A: true, W: true},
		Init: model.Init{
			W: model.Law{Kind: model.Sphere, Scale: 0.8},
			A: model.Law{Kind: model.Signs, Mean: 1, Scale: 2}, B: model.Law{Mean: -1},
		},
		Epsilon: 1e-4, Schedule: "t^(-1/4)", Batch: 4, Decay: 0.5, Temperature: 1, Steps: 20000, Stops: stops,
		Every: 10,
	}
	if !reflect.DeepEqual(run.Model, want) {
		t.Errorf("model\n%+v\nwant\n%+v", run.Model, want)
	}
	observe := Observe{Steps: stops, Snapshots: []int64{5000}, RiskSamples: 1000, Limit: true}
	if !reflect.DeepEqual(run.Observe, observe) {
		t.Errorf("observe %+v, want %+v", run.Observe, observe)
	}
	if run.Limit.Tolerance != 1e-3 || run.Limit.Effort != 2 {
		t.Errorf("limit %+v", run.Limit)
	}
	if times := run.Times(); !slices.Equal(times, []float64{0.0002, 0.5, 1, 2}) {
		t.Errorf("times %v", times)
	}
}

func TestOverridesReplaceWhatTheyContradict(t *testing.T) {
	text, _ := examples.File("isotropic")
	run := parse(t, string(text), "network.activation=tanh", "sgd.steps=2e4", "init.a.law=signs",
		"init.w.scale=2").Runs[0]
	m := run.Model
	if m.Activation.Kind != model.Tanh || m.Init.A.Kind != model.Signs || m.Init.W.Scale != 2 {
		t.Errorf("model %+v", m)
	}
	if want := []int64{0, 1000, 10000, 20000}; !slices.Equal(run.Observe.Steps, want) {
		t.Errorf("observed steps %v, want %v", run.Observe.Steps, want)
	}
}

func TestSweepGrid(t *testing.T) {
	text := small + "[sweep]\nnetwork.particles = [1e2, 20]\n\"init.a\" = [1, { law = 'signs' }]\nseed = [1, 2, 3]"
	e := parse(t, text)
	if e.Plan.Kind != store.KindSweep || len(e.Runs) != 12 {
		t.Fatalf("%s of %d runs", e.Plan.Kind, len(e.Runs))
	}
	for i, run := range e.Runs {
		values, m := e.Plan.ValuesAt(i), run.Model
		if values[0].Text != fmt.Sprint(m.N) || values[1].Numeric != (m.Init.A.Kind == model.Constant) ||
			values[2].Number != float64(m.Seed) || run.Observe.Particles {
			t.Errorf("run %d is %+v, but is labelled %v", i, run, values)
		}
	}
	if fixed := parse(t, text, "seed=2"); len(fixed.Runs) != 4 || fixed.Runs[0].Key != e.Runs[1].Key {
		t.Error("--set on a swept key did not pick its runs")
	}
	if more := parse(t, text, "sweep.seed=[1, 2, 3, 4]"); len(more.Runs) != 16 || more.Runs[4].Key != e.Runs[3].Key {
		t.Error("another seed changed the earlier runs")
	}
}

// checkRepeats checks that the filled-in text, read from another folder, gives the same runs.
func checkRepeats(t interface{ Fatalf(string, ...any) }, e *Experiment) {
	again, err := Parse(filepath.Join("elsewhere", "experiment.toml"), []byte(e.Text), nil)
	if err != nil || !slices.Equal(again.Plan.Keys, e.Plan.Keys) {
		t.Fatalf("the filled-in text gives other runs (%v):\n%s", err, e.Text)
	}
}

func TestExamplesLoadAndRepeat(t *testing.T) {
	for _, example := range examples.List() {
		text, _ := examples.File(example.Name)
		checkRepeats(t, parse(t, string(text)))
	}
}

func TestOverriddenExperimentsRepeat(t *testing.T) {
	choices := []string{
		"sgd.time=0.25", "sgd.steps=7", "sgd.epsilon=0.03/sqrt(N)", "network.particles=1e7", "init.b.law=uniform",
		"observe.times=[0.1, 0.2]", "observe.snapshots=[0.05]", "network.activation=erf", "sgd.schedule=1/(1+t)",
		"data.kind=hypercube", "data.dim=5",
		"sweep.network.particles=[10, 1e7]", "sweep.sgd.time=[0.5, 2]", "sweep.sgd.steps=[30, 100]",
		"sweep.sgd.epsilon=[1e-3, '1/N']",
		"sweep.init.a=[2, {law = 'normal'}]", "sweep.init.w.scale=[1, 2]",
		"sweep.network.activation=['relu', 'polynomial']", "sweep.data.dim=[2, 9]",
		"sgd.epsilon=0", "sweep.sgd.epsilon=[0, 1e-3]", "sgd.batch=d", "observe.spacing=log", "observe.limit=false",
		"sweep.observe.limit=[true, false]", "limit.effort=2", "sgd.temperature=1/(d+t)", "observe.tracers=9",
		"sweep.sgd.temperature=[0, 1]", "network.output_scale=sqrt(N)", "observe.data_means.m=y/d", "init.seed=4",
		"sweep.network.particles,seed=[[10, 1], [10, 2]]", "seed=3", "data.seed=3", "sgd.rates={w = '1/d'}",
		"sweep.observe.spacing=['log', 'even']", "observe.times=['0.1/d']", "sweep.network.train=[['a'], ['w']]",
	}
	text, _ := examples.File("quadratic")
	rapid.Check(t, func(t *rapid.T) {
		overrides := rapid.SliceOfN(rapid.SampledFrom(choices), 0, 4).Draw(t, "overrides")
		e, err := Parse("e.toml", text, overrides)
		if err == nil {
			checkRepeats(t, e)
		}
	})
}

func TestObservingDoesNotDwarfTraining(t *testing.T) {
	for _, c := range []struct {
		particles, steps string
		share            float64
	}{{"800", "1e6", 0.15}, {"1e7", "1e6", 0.15}, {"1e6", "1e4", 0.15}, {"1e7", "500", 0.5}} {
		run := parse(t, small, "data.dim=40", "network.particles="+c.particles, "sgd.steps="+c.steps).Runs[0]
		cost := float64(len(run.Observe.Steps)*run.Observe.RiskSamples) / 2
		if cost > c.share*float64(run.Model.Steps) || run.Observe.Steps[0] != 0 {
			t.Errorf("N = %s: %+v costs %g of %s steps", c.particles, run.Observe, cost, c.steps)
		}
	}
}

func TestTestRowsComeOutOfTheBudgetOfObserving(t *testing.T) {
	// The budget is a quarter of 40,000 samples, over two times, less 300 for reading the particles.
	for rows, want := range map[int]int{1000: 3700, 6000: 1000} {
		path := filepath.Join(t.TempDir(), "d.csv")
		if err := os.WriteFile(path, []byte("x,y\n"+strings.Repeat("0,1\n1,0\n", rows/2)), 0o666); err != nil {
			t.Fatal(err)
		}
		run := parse(t, small, "data.kind=file", "data.path="+path, "data.test="+path, "data.target=y", "data.dim=1",
			"network.particles=1e6", "sgd.steps=40000", "observe.times=[0]").Runs[0]
		if run.Observe.RiskSamples != want {
			t.Errorf("%d test rows leave the risk %d samples, want %d", rows, run.Observe.RiskSamples, want)
		}
	}
}

func TestDataFile(t *testing.T) {
	dir := t.TempDir()
	load := func(csv string) *Experiment {
		t.Helper()
		const file = "'file'\npath = 'd.csv'\nfeatures = ['c', 'a']"
		text := "\ufeff" + strings.NewReplacer(`"gaussian"`, file, "dim = 3\n", "", "x1", "B").Replace(small)
		path := filepath.Join(dir, "e.toml")
		err := errors.Join(
			os.WriteFile(path, []byte(text), 0o666),
			os.WriteFile(filepath.Join(dir, "d.csv"), []byte(csv), 0o666))
		if err != nil {
			t.Fatal(err)
		}
		e, err := Load(path, nil)
		if err != nil {
			t.Fatal(err)
		}
		return e
	}
	e := load("a,b,c\n1,2,3\n4,5,6\n")
	if got := e.Runs[0].Model.Data.Table; !slices.Equal(got.X, []float64{3, 1, 6, 4}) ||
		!slices.Equal(got.Y, []float64{2, 5}) {
		t.Errorf("table %+v", got)
	}
	checkRepeats(t, e)
	if load("a;b;c\r\n1;2;3\r\n4;5;6\r\n").Runs[0].Key != e.Runs[0].Key {
		t.Error("the same numbers, saved another way, make another run")
	}
	if load("a,b,c\n1,2,3\n4,5,7\n").Runs[0].Key == e.Runs[0].Key {
		t.Error("a changed value went unnoticed")
	}
}

func FuzzParse(f *testing.F) {
	for _, example := range examples.List() {
		text, _ := examples.File(example.Name)
		f.Add(string(text), "seed=1")
	}
	f.Add(small, "sweep.init.a=[1, {law = 'signs'}]")
	f.Fuzz(func(t *testing.T, text, override string) {
		if typed := text + override; strings.Contains(typed, "file") && !strings.Contains(typed, builtIn+"wave.csv") {
			t.Skip("it could name any file")
		}
		e, err := Parse("e.toml", []byte(text), []string{override})
		if fault := (*Error)(nil); errors.As(err, &fault) {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		if err := e.Runs[0].Model.Stepped().Validate(); err != nil {
			t.Fatal(err)
		}
		checkRepeats(t, e)
	})
}
