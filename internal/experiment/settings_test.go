package experiment

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

func TestTheNetworksOfTheFieldReachTheModel(t *testing.T) {
	e := parse(t, `[data]
kind = "hypercube"
dim = 4
target = "(1 + x1*x2)/2"
seed = 7
[network]
particles = "d^2"
activation = "max(z, z/d)"
train = ["a", "b", "w"]
loss = "Logistic"
output_scale = "sqrt(N)"
sphere = "d/2"
[init]
seed = 3
mirror = true
a = "1/d"
[sgd]
epsilon = "0.1/d"
time = "d"
rates = { a = 0.01, b = 0 }
temperature = "1/(N + t)"
[observe]
particle_means = { overlap = "d*w1^2" }
data_means = { fourier = "prediction*x1" }`)
	checkRepeats(t, e)
	m := e.Runs[0].Model
	got := []any{m.N, *m.SampleSeed, *m.Init.Seed, m.Init.Mirror, m.Init.A.Mean, m.Loss, m.OutputScale, m.Sphere,
		m.Steps}
	want := []any{16, uint64(7), uint64(3), true, 0.25, model.Logistic, 4.0, 2.0, int64(160)}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	shape, _ := m.Activation.Shape()
	sigma, _ := shape.At(-2)
	tau, _ := m.Tau()
	means, _ := m.CompileMeans()
	overlap := means[len(means)-1].At(m.Layout().MeanVariables(nil, []float64{0, 0, 3, 0, 0, 0}))
	rates := m.GroupRates()
	values := []float64{sigma, tau(4), overlap, rates.A, rates.B, rates.W}
	if !slices.Equal(values, []float64{-0.5, 0.05, 36, 0.01, 0, 1}) || m.DataMeans[0].Name != "fourier" {
		t.Errorf("got %v and %v", values, m.DataMeans)
	}
	stream, _ := m.Samples(samples.Training)
	x, y := stream.Rows(0, 20)
	for k, label := range y {
		if label != x[4*k]*x[4*k+1] {
			t.Errorf("sample %d has the label %g", k, label)
		}
	}
}

func TestAFormulaInTimeMayEndAtZero(t *testing.T) {
	for _, text := range []string{"1-t/3", "sqrt(1-t/3)", "(3-t)^1.5", "cos(pi*t/6)"} {
		for _, epsilon := range []string{"1e-5", "7e-4"} {
			set := []string{"sgd.time=3", "sgd.epsilon=" + epsilon, "sgd.schedule=" + text, "sgd.temperature=" + text}
			m := parse(t, small, set...).Runs[0].Model
			xi, _ := m.Xi()
			tau, _ := m.Tau()
			end := float64(m.Steps) * m.Epsilon
			if !(xi(end) >= 0 && xi(end) < 1e-7 && tau(end) == xi(end) && xi(2.99) > 0) {
				t.Errorf("%s at ε = %s ends at %g and %g", text, epsilon, xi(end), tau(end))
			}
		}
	}
}

func TestFlowAndLogSpacing(t *testing.T) {
	e := parse(t, small, "sgd.epsilon=0", "sgd.time=10", "observe.spacing=log")
	checkRepeats(t, e)
	run := e.Runs[0]
	times := run.Times()
	if !run.Model.Flows() || run.Model.Epsilon != 0 || len(times) != 21 || times[0] != 0 || times[20] != 10 {
		t.Fatalf("flow %v at %v", run.Model.Flows(), times)
	}
	for i := 2; i < len(times); i++ {
		if math.Abs(math.Log10(times[i]/times[i-1])-0.2) > 0.01 {
			t.Errorf("%g follows %g", times[i], times[i-1])
		}
	}
}

func TestKeysMoveTogether(t *testing.T) {
	text := small + "[sweep]\n'network.particles, sgd.epsilon' = [[100, 1e-3], [100, 0], [8, 0.1]]\nseed = [1, 2]"
	list := func(e *Experiment) (runs string) {
		checkRepeats(t, e)
		for i, run := range e.Runs {
			values := e.Plan.ValuesAt(i)
			if values[0].Number != float64(run.Model.N) || values[len(values)-1].Number != float64(run.Model.Seed) {
				t.Errorf("run %d is labelled %v", i, values)
			}
			runs += fmt.Sprintln(run.Model.N, run.Model.Epsilon, run.Model.Seed)
		}
		return runs
	}
	if got := list(parse(t, text)); got != "100 0.001 1\n100 0.001 2\n100 0 1\n100 0 2\n8 0.1 1\n8 0.1 2\n" {
		t.Errorf("got %s", got)
	}
	if got := list(parse(t, text, "sgd.epsilon=0.5", "sweep.seed=[4]")); got != "100 0.5 4\n8 0.5 4\n" {
		t.Errorf("with ε fixed, got %s", got)
	}
}

func TestChangedLeavesOutTheDefaults(t *testing.T) {
	shown := map[string]string{}
	for _, setting := range Changed(parse(t, small, "sgd.decay=0.5", "network.train=['a', 'w']").Text) {
		shown[setting.Key] = setting.Text
	}
	for key, want := range map[string]string{
		"sgd.decay": "0.5", "network.train": "[a, w]", "network.activation": "relu",
		"network.loss": "", "sgd.schedule": "", "limit.tolerance": "", "observe.times": "",
	} {
		if shown[key] != want {
			t.Errorf("%s is shown as %q, not %q", key, shown[key], want)
		}
	}
}

func saveStart(t *testing.T, rows ...float64) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "start.npy")
	header := fmt.Sprintf("{'descr': '<f8', 'fortran_order': False, 'shape': (%d, 5)}", len(rows)/5)
	file := append([]byte("\x93NUMPY\x01\x00"), byte(len(header)), 0)
	file, _ = binary.Append(append(file, header...), binary.LittleEndian, rows)
	if err := os.WriteFile(path, file, 0o666); err != nil {
		t.Fatal(err)
	}
	return "init.file=" + path
}

func TestEachStartFileGetsItsOwnSamples(t *testing.T) {
	text := strings.Replace(small, "particles = 10", "", 1)
	streams := func(overrides ...string) [2]any {
		e := parse(t, text, overrides...)
		checkRepeats(t, e)
		stream, _ := e.Runs[0].Model.Samples(samples.Training)
		_, y := stream.Rows(0, 1)
		return [2]any{y[0], e.Runs[0].Model.Seed}
	}
	first, second := saveStart(t, 1, 0, 1, 2, 3), saveStart(t, 1, 0, 1, 2, 4)
	usual := streams("network.particles=1")
	for _, other := range [][2]any{streams(second), streams(first, "seed=2"), usual} {
		if own := streams(first); own[0] == other[0] || own[1] == other[1] {
			t.Errorf("%v and %v share their samples or noise", own, other)
		}
	}
	if streams(first) != streams(saveStart(t, 1, 0, 1, 2, 3)) {
		t.Error("a copy of the file gives another run")
	}
	if streams(first, "data.seed=1") != usual || streams(second, "data.seed=seed") != usual {
		t.Error("data.seed does not pin the samples and the noise")
	}
}

func TestStartFaultsAreNamed(t *testing.T) {
	for want, overrides := range map[string][]string{
		"has shape (1, 5), but needs N rows of dim + 2 = 4": {saveStart(t, 1, 0, 1, 2, 3), "data.dim=2"},
		"but network.particles is 10":                       {saveStart(t, 1, 0, 1, 2, 3)},
		"holds 1e+20 at [0, 3]":                             {saveStart(t, 1, 0, 1, 1e20, 3)},
		"particle 1 at w = 0": {saveStart(t, 1, 1, 0, 0, 0), "network.particles=1",
			"network.sphere=1"},
	} {
		if _, err := Parse("e.toml", []byte(small), overrides); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// onFile is an experiment on 100 rows, in which u counts up, c is constant and y is whether u is odd.
func onFile(t *testing.T) (text, dir string) {
	t.Helper()
	dir = t.TempDir()
	rows := "u,c,y\n"
	for i := range 100 {
		rows += fmt.Sprintf("%d,0.1,%t\n", i, i%2 == 1)
	}
	for name, text := range map[string]string{"train.csv": rows, "test.csv": "Y;c;U\n0;1,1;49,5\n",
		"odd.csv": "u,c,y\n1,1,2"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	data := fmt.Sprintf("[data]\nkind = 'file'\npath = '%s'\n", filepath.Join(dir, "train.csv"))
	return data + small[strings.Index(small, "[network]"):], dir
}

func TestTestRowsAreTreatedAsTheTrainingRows(t *testing.T) {
	text, dir := onFile(t)
	e := parse(t, text, "data.test="+filepath.Join(dir, "test.csv"), "data.standardize=true",
		"network.loss=exponential")
	checkRepeats(t, e)
	run := e.Runs[0]
	train, deviation := run.Model.Data.Table, math.Sqrt((100*100-1)/12.0)
	got := slices.Concat(train.X[:2], train.Y[:2], run.Test.X, run.Test.Y, run.Classes)
	if want := []float64{-49.5 / deviation, 0, -1, 1, 0, 1, -1, -1, 1}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	notes := strings.Join(e.Notes, " ")
	if !strings.Contains(notes, `100 rows, with the target "y" and 2 features: "u", "c"`) {
		t.Errorf("the notes are %s", notes)
	}
	if classes := parse(t, text).Runs[0].Classes; !slices.Equal(classes, bits) {
		t.Errorf("under the square loss the labels are %v", classes)
	}
	_, err := Parse("e.toml", []byte(text), []string{"data.test=" + filepath.Join(dir, "odd.csv"),
		"network.loss=logistic"})
	if err == nil || !strings.Contains(err.Error(), `line 2, column "y": "2" is not among the training table's`) {
		t.Errorf("got %v", err)
	}
}

func TestHoldoutPartsTheRowsByTheSeed(t *testing.T) {
	text, _ := onFile(t)
	held := func(run *Run) (tested []int) {
		var all []int
		for _, rows := range []*samples.Table{run.Model.Data.Table, run.Test} {
			tested = nil
			for i, y := range rows.Y {
				u := int(math.Round(rows.X[2*i]*run.Columns.Deviation[0] + run.Columns.Mean[0]))
				if float64(u%2) != y {
					t.Errorf("row %d has the label %g", u, y)
				}
				tested, all = append(tested, u), append(all, u)
			}
		}
		sum := 0
		for _, u := range all[:80] {
			sum += u
		}
		slices.Sort(all)
		if len(tested) != 20 || len(slices.Compact(all)) != 100 ||
			math.Abs(run.Columns.Mean[0]-float64(sum)/80) > 1e-12 {
			t.Errorf("%v are held out, and the rest have the mean %v", tested, run.Columns.Mean)
		}
		return tested
	}
	e := parse(t, text, "data.holdout=0.2", "data.standardize=true", "sweep.seed=[1, 2]", "sweep.sgd.batch=[1, 2]")
	checkRepeats(t, e)
	pinned := parse(t, text, "data.holdout=0.2", "data.standardize=true", "data.seed=2").Runs[0]
	if slices.Equal(held(e.Runs[0]), held(e.Runs[2])) || e.Runs[0].Test != e.Runs[1].Test ||
		!slices.Equal(held(pinned), held(e.Runs[2])) {
		t.Error("the rows do not follow the seed of the data")
	}
	settings := []string{"data.holdout=0.2", "data.standardize=true", "sweep.seed=[1, 2]"}
	shared := parse(t, text, append(settings, "data.rows_seed=2")...)
	checkRepeats(t, shared)
	if !slices.Equal(held(shared.Runs[0]), held(pinned)) || len(slices.Compact(shared.LimitKeys())) != 1 {
		t.Error("data.rows_seed does not decide the rows")
	}
	if shared.Runs[0].Model.SampleSeed != nil || shared.Runs[1].Key != e.Runs[2].Key {
		t.Error("data.rows_seed decides more than the rows")
	}
	cyclic := `data.order="cyclic" init.seed=1 data.holdout=0.2 sweep.seed=[1,2] `
	for overrides, want := range map[string]string{
		cyclic:                         "",
		cyclic + "data.rows_seed=seed": "",
		cyclic + "data.rows_seed=1":    "sweep.seed: has no effect",
		"data.rows_seed=1":             "data.rows_seed: has no effect",

		"data.holdout=0.2 sweep.data.rows_seed=[1,2]": "",
		"data.holdout=0 sweep.data.rows_seed=[1,2]":   "sweep.data.rows_seed: has no effect",
	} {
		e, err := Parse("e.toml", []byte(text), strings.Fields(overrides))
		if err == nil {
			err = e.CheckSweptSeed(t.TempDir())
		}
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", overrides, err, want)
		}
	}
}

func TestATableOfAxesCanBeSet(t *testing.T) {
	want := parse(t, small, "sweep.seed=[1, 2]", "sweep.network.particles=[10, 20, 30]").Plan
	for _, overrides := range [][]string{
		{"sweep.sgd.decay=[0, 1]", `sweep={seed = [1, 2], "network.particles" = [10, 20, 30]}`},
		{"sweep={seed = [1, 2], network = {particles = [10, 20, 30]}}"},
		{"sweep.seed=[1, 2]", "sweep.network={particles = [10, 20, 30]}"},
	} {
		if got := parse(t, small, overrides...).Plan; !got.Same(want) {
			t.Errorf("%v gives the axes %v", overrides, got.Axes)
		}
	}
	if e := parse(t, small, "sweep.seed=[1, 2]", "sweep={}"); len(e.Runs) != 1 {
		t.Errorf("an empty sweep leaves %d runs", len(e.Runs))
	}
}

func TestTimesThatThinWithNShareALimit(t *testing.T) {
	e := parse(t, small, "sweep.network.particles=[100, 3e4, 1e6]")
	keys := slices.Compact(e.LimitKeys())
	if many, few := e.Runs[0].Times(), e.Runs[2].Times(); len(few) >= len(many) || len(keys) != 1 {
		t.Errorf("%d limits for %v and %v", len(keys), many, few)
	}
	if keys := slices.Compact(parse(t, small, "sweep.sgd.time=[1, 2]").LimitKeys()); len(keys) != 2 {
		t.Errorf("two ends have the limits %v", keys)
	}
}

func TestAFlowKeepsTheSettingsOfItsLimit(t *testing.T) {
	key := func(tolerance string) string {
		return parse(t, small+"[observe]\nlimit = false\n[limit]\ntolerance = "+tolerance, "sgd.epsilon=0").Runs[0].Key
	}
	if key("1e-3") == key("1e-4") {
		t.Error("the tolerance is no part of the run")
	}
}

func TestEachTestTableHasALimitOfItsOwn(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{"a.csv": "u,y\n1,2\n", "b.csv": "u,y\n1,3\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	e, err := Parse(filepath.Join(dir, "e.toml"), []byte(`data = { kind = "file", path = "a.csv" }
network = { particles = 2, activation = "relu" }
sgd = { epsilon = 0.1, time = 1 }
sweep = { data.test = ["a.csv", "b.csv"], seed = [1, 2] }`), nil)
	if err != nil {
		t.Fatal(err)
	}
	if keys := slices.Compact(e.LimitKeys()); len(keys) != 2 {
		t.Errorf("the limits are %v", keys)
	}
}
