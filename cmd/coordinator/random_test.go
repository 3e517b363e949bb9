package main

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/meanfield/meanfield/internal/store"
)

var (
	firstExperiment = flag.Uint64("first-experiment", 0, "the seed of the first random experiment")
	experiments     = flag.Uint64("experiments", 12, "how many random experiments to run")
)

// drawing is a random experiment file, line by line.
type drawing struct {
	*rand.Rand
	lines []string
	dim   int
	steps int
	signs bool // the labels take two values
}

func (d *drawing) pick(choices ...string) string { return choices[d.IntN(len(choices))] }

func (d *drawing) set(key string, choices ...string) string {
	value := d.pick(choices...)
	d.lines = append(d.lines, key+" = "+value)
	return value
}

// sometimes sets a key in one experiment of four.
func (d *drawing) sometimes(key string, choices ...string) bool {
	chosen := d.IntN(4) == 0
	if chosen {
		d.set(key, choices...)
	}
	return chosen
}

func (d *drawing) data() {
	d.dim = []int{1, 2, 3, 8, 30}[d.IntN(5)]
	switch d.set("data.kind", `"two-gaussians"`, `"gaussian"`, `"hypercube"`, `"file"`) {
	case `"file"`:
		d.dim = 2
		d.signs = d.set("data.path", `"rows.csv"`, `"signs.csv"`, `"example:wave.csv"`) == `"signs.csv"`
		d.sometimes("data.order", `"cyclic"`)
		d.sometimes("data.standardize", "true")
		d.sometimes("data.holdout", "0.3")
		return
	case `"two-gaussians"`:
		d.signs = true
		d.set("data.delta", "0", "0.2", "0.8", "1")
		d.sometimes("data.informative", "0", "1")
	default:
		last := fmt.Sprint("x", min(d.dim, 3))
		d.set("data.target", `"0"`, `"x1"`, `"relu(x1)"`, `"x1^2"`, `"x1*`+last+`"`, `"tanh(x1 + `+last+`)"`)
		d.sometimes("data.noise", "0.01", "0.5")
	}
	d.set("data.dim", fmt.Sprint(d.dim))
}

func (d *drawing) network() {
	activations := []string{`"relu"`, `"erf"`, `"tanh"`, `"sigmoid"`, `"piecewise"`, `"polynomial"`}
	formulas := []string{`"softplus(z)"`, `"gelu(z)"`, `"max(z, 0.1*z)"`, `"hermite(3, z)"`, `"abs(z)"`, `"sin(z)"`}
	switch d.set("network.activation", append(activations, d.pick(formulas...), d.pick(formulas...))...) {
	case `"piecewise"`:
		d.set("network.knots", "[[0.5, -2.5], [1.5, 7.5]]", "[[-1, 0], [0, 1], [1, 0]]", "[[0, 1], [1, 1]]")
	case `"polynomial"`:
		d.set("network.coefficients", "[0, 1]", "[0, 0, 1]", "[1]", "[0, 1, 0, 0]", "[0.5, -1, 0, 0.2]")
	}
	trained := d.set("network.train", `["w"]`, `["w"]`, `["a", "w"]`, `["a", "b", "w"]`, `["b", "w"]`, `["a"]`, `["b"]`)
	for _, group := range []string{"a", "b", "w"} {
		if strings.Contains(trained, group) {
			d.sometimes("sgd.rates."+group, "0.01", "3")
		}
	}
	if strings.Contains(trained, "w") {
		d.sometimes("network.sphere", "1", "0.3")
	}
	if d.signs && d.IntN(2) == 0 {
		d.set("network.loss", `"logistic"`, `"exponential"`)
	}
	d.sometimes("network.output_scale", "0.1", `"sqrt(N)"`)
}

func (d *drawing) start() {
	d.sometimes("data.seed", "7")
	if d.dim == 2 && d.sometimes("init.file", `"start.npy"`) {
		return
	}
	if d.set("network.particles", "1", "2", "10", "66", "1000") != "1" {
		d.sometimes("init.mirror", "true")
	}
	d.sometimes("init.seed", "3")
	d.sometimes("init.w", `{ law = "sphere" }`, "{ scale = 0.1 }", "{ scale = 1e-30 }", `{ law = "sphere", scale = 3 }`)
	for _, key := range []string{"init.a", "init.b"} {
		if d.IntN(2) == 0 {
			d.set(key, "0", "1.5", "-1", `{ law = "signs" }`, `{ law = "normal", scale = 0.5 }`,
				`{ law = "uniform", mean = 1, scale = 0.1 }`, `{ law = "normal", mean = 1, scale = 0 }`)
		}
	}
}

func (d *drawing) sgd() {
	d.steps = []int{0, 1, 7, 100, 300}[d.IntN(5)]
	d.set("sgd.steps", fmt.Sprint(d.steps))
	d.set("sgd.epsilon", "1e-9", "1e-4", "1e-3", `"0.01/N"`, "0.01")
	d.sometimes("sgd.batch", "2", "100")
	d.sometimes("sgd.schedule", `"t^(-1/4)"`, `"1/(1+t)"`, `"0"`)
	d.sometimes("sgd.decay", "0.01", "1")
}

func (d *drawing) observations() {
	heated := d.sometimes("sgd.temperature", "1e-6", "0.05", `"0.1/(1+t)"`)
	if !d.sometimes("observe.times", "[]", "[0]") {
		d.sometimes("observe.spacing", `"log"`)
	}
	d.sometimes("observe.particle_means", `{ overlap = "w1^2" }`, `{ size = "abs(a)*norm", bias = "exp(b)" }`)
	d.sometimes("observe.data_means", `{ moment = "prediction*x1" }`, `{ margin = "sign(y*prediction)" }`)
	d.sometimes("observe.snapshots", "[0]")
	d.sometimes("observe.every", "1", "40")
	d.sometimes("sweep.seed", "[1]", "[1, 2, 3]")
	if d.sometimes("observe.limit", "false") {
		return
	}
	d.set("limit.effort", "0.01")
	if !heated && !d.sometimes("observe.tracers", "0", "3") {
		d.sometimes("observe.terms", "true")
	}
}

// TestRandomExperimentsReachTheirReports runs each to its end, and then on to a later one. For a longer search:
//
//	go test ./cmd/coordinator -run RandomExperiments -experiments 500
func TestRandomExperimentsReachTheirReports(t *testing.T) {
	for seed := *firstExperiment; seed < *firstExperiment+*experiments; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			d := &drawing{Rand: rand.New(rand.NewPCG(seed, 0))}
			for _, part := range []func(){d.data, d.network, d.start, d.sgd, d.observations} {
				part()
			}
			w, text := newWorkspace(t), strings.Join(d.lines, "\n")
			t.Log("\n" + text)
			w.write("random.toml", text)
			w.write("signs.csv", "u,v,y\n1,0.5,1\n-1,0.2,0\n0.3,-1,1\n-0.2,-0.7,0\n0.9,0.9,1\n")
			w.reachesReport("run @random.toml --out @out")
			w.reachesReport(fmt.Sprintf("run @random.toml --out @out --set sgd.steps=%d", 2*d.steps+1))
		})
	}
}

var notANumber = regexp.MustCompile(`\bNaN\b|[+-]Inf\b|%!`)

// reachesReport allows the two failures that a valid experiment may meet.
func (w workspace) reachesReport(line string) {
	w.Helper()
	printed, err := w.try(line)
	if err != nil && !strings.Contains(err.Error(), "diverged at step") &&
		!strings.Contains(err.Error(), "the limit could not be solved") {
		w.Fatal(err)
	}
	if err != nil {
		w.Log(err)
	}
	results, table := w.results("out"), "out/trajectory.csv"
	if results.Kind == store.KindSweep {
		table = "out/sweep.csv"
	}
	observed := 0
	for _, run := range results.Runs {
		observed += len(run.Observations)
		if run.Status == store.Running {
			w.Errorf("run %s has not ended", run.Key)
		}
	}
	if rows := len(w.rows(table)); len(results.Runs) != results.Planned || rows < observed {
		w.Errorf("%d of %d runs, with %d observations and %d rows", len(results.Runs), results.Planned, observed, rows)
	}
	figures, _ := filepath.Glob(filepath.Join(w.dir, "out", "figures", "*.svg"))
	texts := map[string][]byte{"the answer": []byte(printed), table: w.read(table)}
	for _, path := range figures {
		texts[filepath.Base(path)] = w.read(filepath.Join("out", "figures", filepath.Base(path)))
	}
	for name, text := range texts {
		text, _, _ = bytes.Cut(text, []byte("base64,")) // an image may spell anything
		if found := notANumber.Find(text); found != nil {
			w.Errorf("%s holds %s", name, found)
		}
	}
	w.read("out/report.html")
}
