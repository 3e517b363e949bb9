package report_test

import (
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/internal/rates/synthetic"
	"github.com/meanfield/meanfield/internal/report"
	"github.com/meanfield/meanfield/internal/store"
)

var (
	sizes  = synthetic.Axis(rates.ParticlesKey, 16, 256, 4096, 65536)
	steps  = synthetic.Axis(rates.EpsilonKey, 1e-6, 1e-4, 1e-3)
	deltas = synthetic.Axis("data.delta", 0.2, 0.5, 0.8)
)

func joint(n float64) float64 { return 0.01 / n }

func changed(results *store.Results, change func(*store.Results)) *store.Results {
	change(results)
	return results
}

func stopAt(run *store.Run, observations int, status store.Status) {
	run.Status, run.DivergedStep, run.Observations = status, 4321, run.Observations[:observations]
}

func dropLimit(r *store.Results) {
	r.Limits = nil
	for _, run := range r.Runs {
		for i := range run.Observations {
			run.Observations[i].Comparison, run.Observations[i].Cloud = nil, nil
		}
	}
}

var garbage = regexp.MustCompile(`NaN|\bInf\b|%!|<nil>`)

func TestEachKindOfResult(t *testing.T) {
	for name, c := range map[string]struct {
		results *store.Results
		says    []string
		files   string
	}{
		"run": {
			synthetic.Run(6), []string{"200 particles has risk 0.368 ± 0.010, and the limit has 0.36788", "from its tracer", "least risk over all laws is 0.3"},
			"risk risk-gap law-norm law-norm-1 law-norm-end plane-end wasserstein-norm coupling growth mean-norm",
		},
		"terms": {changed(synthetic.Run(2), func(r *store.Results) {
			r.Runs[0].Observations[1].Comparison.Terms = &store.Terms{Noise: 0.063, TimeStep: 3.2e-5, Particles: 1 / math.Sqrt(200)}
		}), []string{"= 6.3 √ε", "= 0.32 ε", "= 1/√N"}, "coupling-terms"},
		"two coordinates": {changed(synthetic.Run(2), func(r *store.Results) {
			end := r.Runs[0].Observations[1].Comparison
			r.Limits[0].Coordinates, end.Distances = r.Limits[0].Plane, slices.Repeat(end.Distances, 2)
		}), nil, "wasserstein-a sliced-wasserstein"},
		"coarse limit": {changed(synthetic.Run(2), func(r *store.Results) { r.Limits[0].States[1].NormError = 0.1 }), []string{"resolved only to about 0.1"}, "risk"},
		"held limit":   {changed(synthetic.Run(2), func(r *store.Results) { r.Limits[0].Horizon = 0.25 }), []string{"only as far as t = 0.25"}, "risk"},
		"failed limit": {changed(synthetic.Run(2), func(r *store.Results) { dropLimit(r); r.Runs[0].LimitFailure = "it blows up" }), []string{"no limit to compare with: it blows up"}, "risk"},
		"diverged":     {changed(synthetic.Run(6), func(r *store.Results) { stopAt(&r.Runs[0], 2, store.Diverged) }), []string{"diverged at step 4321", "sgd.epsilon"}, "risk"},
		"unfinished":   {changed(synthetic.Run(6), func(r *store.Results) { stopAt(&r.Runs[0], 1, store.Running) }), []string{"not finished"}, "risk law-norm-end"},
		"not begun":    {&store.Results{Kind: store.KindRun}, []string{"Nothing has been observed"}, ""},
		"no limit":     {changed(synthetic.Run(6), dropLimit), []string{"E‖w‖ has gone from 1 to 2"}, "risk law-norm"},
		"limit alone": {changed(synthetic.Run(6), func(r *store.Results) { r.Kind, r.Runs, r.Limits[0].Converged = store.KindLimit, nil, false }),
			[]string{"the limit's risk is 0.36787944", "stopped short"}, "risk law-norm plane-end"},
		"grid": {
			synthetic.Sweep(nil, sizes, steps, synthetic.Seeds(4)), []string{"The coupling has log-log slope −0.", "−½ and +½", "A/N + B·ε", "lost in the sampling error"},
			"rate-coupling-particles rate-coupling-epsilon rate-wasserstein2-norm-particles rate-risk-gap-particles collapse-coupling growth risk coupling",
		},
		"joint": {synthetic.Sweep(joint, sizes, synthetic.Seeds(4)), []string{"With ε ∝ 1/N, the coupling has log-log slope −0.", "gives −½"}, "rate-coupling-particles"},
		"phase": {synthetic.Sweep(joint, deltas, synthetic.Seeds(2)), []string{"final risk ranges", "0.068 above the least risk"}, "final-risk-data-delta"},
		"groups": {changed(synthetic.Sweep(joint, deltas, sizes, synthetic.Seeds(2)), func(r *store.Results) { stopAt(&r.Runs[3], 1, store.Diverged) }),
			[]string{"With Δ = 0.2, the coupling", "With Δ = 0.8, the coupling", "1 of 24 runs diverged"}, "rate-coupling-particles-3"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			answer, err := report.Write(dir, c.results)
			if err != nil {
				t.Fatal(err)
			}
			for _, words := range c.says {
				if !strings.Contains(strings.Join(answer, " "), words) {
					t.Errorf("the answer lacks %q: %q", words, answer)
				}
			}
			for name := range strings.FieldsSeq(c.files) {
				read(t, dir, "figures", name+".svg")
				read(t, dir, "figures", name+".pdf")
			}
			if c.results.Kind == store.KindSweep {
				read(t, dir, rates.FileName)
			}
			if found := garbage.FindString(read(t, dir, "report.html")); found != "" {
				t.Errorf("the page holds %q", found)
			}
		})
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Error(err)
	}
	return string(data)
}

// A sweep can be drawn at any moment, whatever has become of its runs.
func TestAnyStateOfASweep(t *testing.T) {
	axes := []store.Axis{synthetic.Axis(rates.ParticlesKey, 16, 4096), steps, synthetic.Axis("data.delta", 0.5, 1), synthetic.Seeds(2), {
		Key: "data.target", Values: []store.Value{{Text: "x1"}, {Text: "<script>alert(1)</script>"}},
	}}
	rapid.Check(t, func(t *rapid.T) {
		results := synthetic.Sweep(joint, rapid.SliceOfNDistinct(rapid.SampledFrom(axes), 1, 3, func(a store.Axis) string { return a.Key }).Draw(t, "axes")...)
		for i := range results.Runs {
			if status := rapid.SampledFrom([]store.Status{"", "", "", store.Running, store.Diverged}).Draw(t, "status"); status != "" {
				stopAt(&results.Runs[i], rapid.IntRange(0, 4).Draw(t, "observations"), status)
			}
		}
		results.Runs = results.Runs[:len(results.Runs)-rapid.IntRange(0, len(results.Runs)).Draw(t, "not started")]
		if rapid.IntRange(0, 3).Draw(t, "limit") == 3 {
			dropLimit(results)
		}
		page := report.Page(results)
		html, err := page.Draw().HTML()
		if found := garbage.Find(html); err != nil || found != nil || len(page.Answer) == 0 || strings.Contains(string(html), "<script>alert") {
			t.Fatalf("error %v, garbage %q, answer %q", err, found, page.Answer)
		}
		var names []string
		for _, f := range page.Figures() {
			if slices.Contains(names, f.Name) || f.X.Title == "" || f.Y.Title == "" {
				t.Fatalf("%s is there twice, or has an axis with no label", f.Name)
			}
			names = append(names, f.Name)
		}
	})
}

func TestThePageStaysSmall(t *testing.T) {
	for name, results := range map[string]*store.Results{
		"10000 times": synthetic.Run(10_000),
		"3600 runs":   synthetic.Sweep(nil, sizes, steps, deltas, synthetic.Seeds(100)),
	} {
		if html, err := report.Page(results).Draw().HTML(); err != nil || len(html) > 2<<20 {
			t.Errorf("%s: %d bytes, error %v", name, len(html), err)
		}
	}
}
