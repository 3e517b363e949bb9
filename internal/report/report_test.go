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

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/internal/rates/synthetic"
	"github.com/meanfield/meanfield/internal/report"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/model"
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
			o := &run.Observations[i]
			o.Cloud = nil
			for _, q := range observe.All([]observe.Coordinate{{Key: "norm"}}) {
				if q.Kind == observe.Distance || q.Kind == observe.Reference {
					delete(o.Records, q.Name)
				}
			}
		}
	}
}

var (
	garbage = regexp.MustCompile(`NaN|\bInf\b|%!|<nil>`)
	promise = regexp.MustCompile(`band|Bars are (two|95)`)
	rawKey  = regexp.MustCompile(`(data|network|sgd)\.\w`)
)

func end(r *store.Results) *store.Observation { return &r.Runs[0].Observations[1] }

// twoTimes is a run that was observed at t = 0 and 1, with some change.
func twoTimes(change func(*store.Results)) *store.Results { return changed(synthetic.Run(2), change) }

func withGap(gap, epsilon float64, changes ...func(*store.Settings)) *store.Results {
	return twoTimes(func(r *store.Results) {
		synthetic.SetValue(end(r).Records, observe.Risk, r.Limits[0].States[1].Records.Value(observe.Risk)+gap)
		synthetic.SetValue(end(r).Records, observe.RiskGap, gap)
		r.Runs[0].Epsilon = epsilon
		for _, change := range changes {
			change(r.Runs[0].Settings) // the limit shares them
		}
	})
}

func withRisks(results *store.Results, risk func(*store.Run) float64) *store.Results {
	for i := range results.Runs {
		synthetic.SetValue(results.Runs[i].Observations[4].Records, observe.Risk, risk(&results.Runs[i]))
	}
	return results
}

func withScores(results *store.Results) *store.Results {
	settings := results.Limits[0].Settings
	settings.Table, settings.Model.Loss = "digest", model.Logistic
	settings.Model.DataMeans = []model.Mean{{Name: "f1", Formula: "prediction*x1"}, {Name: "f2", Formula: "y"}}
	settings.Model.ParticleMeans = []model.Mean{{Name: "norm", Formula: "norm^3"}}
	for _, key := range []string{observe.TestRisk, observe.Accuracy, observe.TestAccuracy, "f1", "f2", "norm"} {
		synthetic.AddMean(results, key, func(run *store.Run) float64 { return -0.5 / math.Sqrt(float64(run.N)) })
	}
	return results
}

func TestWriteSavesThePageAndTheRates(t *testing.T) {
	dir := t.TempDir()
	answer, err := report.Write(dir, synthetic.Sweep(joint, sizes))
	if err != nil || !strings.Contains(read(t, dir, figure.PageFile), "With ε ∝ 1/N") || len(answer) == 0 {
		t.Errorf("error %v, answer %q", err, answer)
	}
	read(t, dir, rates.FileName)
	read(t, dir, "figures", "risk.pdf")
}

func find(t *testing.T, page *figure.Page, name string) *figure.Figure {
	t.Helper()
	var names []string
	for _, f := range page.Figures() {
		if f.Name == name {
			return f
		}
		names = append(names, f.Name)
	}
	t.Fatalf("there is no figure %s among %v", name, names)
	return nil
}

// checkPage holds a page to what is true of all: no garbage, and each figure says what it shows and no more.
func checkPage(t rapid.TB, page *figure.Page) {
	html, err := page.Draw().HTML()
	if found := garbage.Find(html); err != nil || found != nil || strings.Contains(string(html), "<script>alert") {
		t.Fatalf("error %v, garbage %q, answer %q", err, found, page.Answer)
	}
	if shown := unfolded(page); len(shown) > 4 {
		t.Fatalf("the page opens with the figures %v", shown)
	}
	if len(slices.Compact(slices.Sorted(slices.Values(page.Answer)))) < len(page.Answer) {
		t.Fatalf("a sentence comes twice in %q", page.Answer)
	}
	taken := map[string]bool{}
	for _, f := range page.Figures() {
		if f.Name != "" && taken[f.Name] || f.X.Title == "" || f.Y.Title == "" {
			t.Fatalf("%s is there twice, or has an axis with no title", f.Name)
		}
		taken[f.Name] = true
		numbers, _ := f.CSV()
		ranges := strings.Contains(string(numbers), "low,high")
		if promise.MatchString(f.Caption) && !ranges || strings.Contains(string(numbers), "\nlayer ") {
			t.Fatalf("%s, with the caption %q, draws %s", f.Name, f.Caption, numbers)
		}
		if rawKey.Match(numbers) || rawKey.MatchString(f.X.Title) {
			t.Fatalf("%s shows a raw key", f.Name)
		}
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
	axes := []store.Axis{
		synthetic.Axis(rates.ParticlesKey, 16, 4096), synthetic.Axis(rates.EpsilonKey, 0, 1e-4, 1e-3),
		synthetic.Axis("data.delta", 0.5, 1), synthetic.Seeds(2),
		{Key: "data.target", Values: []store.Value{{Text: "x1"}, {Text: "<script>alert(1)</script>"}}},
	}
	grids := rapid.SliceOfNDistinct(rapid.SampledFrom(axes), 1, 3, func(a store.Axis) string { return a.Key })
	fates := rapid.SampledFrom([]store.Status{"", "", "", store.Running, store.Diverged})
	rapid.Check(t, func(t *rapid.T) {
		grid := grids.Draw(t, "axes")
		for k := 1; k < len(grid); k++ {
			grid[k].Follows = len(grid[k].Values) == len(grid[k-1].Values) && rapid.Bool().Draw(t, "follows")
		}
		results := synthetic.Sweep(joint, grid...)
		for i := range results.Runs {
			if status := fates.Draw(t, "status"); status != "" {
				stopAt(&results.Runs[i], rapid.IntRange(0, 4).Draw(t, "observations"), status)
			}
		}
		results.Runs = results.Runs[:len(results.Runs)-rapid.IntRange(0, len(results.Runs)).Draw(t, "not started")]
		if rapid.IntRange(0, 3).Draw(t, "limit") == 3 {
			dropLimit(results)
		}
		page := report.Page(results)
		if len(page.Lines()) == 0 {
			t.Fatal("there is no answer")
		}
		checkPage(t, page)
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

func onFile(s *store.Settings)   { s.Table = "digest" }
func fromFile(s *store.Settings) { s.Start = "digest" }

func withLoss(loss model.Loss) func(*store.Settings) {
	return func(s *store.Settings) { s.Model.Loss = loss }
}
