package report_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates/synthetic"
	"github.com/meanfield/meanfield/internal/report"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/model"
)

// layer finds the first layer of a kind that passes a test.
func layer[L figure.Layer](t *testing.T, f *figure.Figure, wanted func(L) bool) (none L) {
	t.Helper()
	for _, l := range f.Layers {
		if found, ok := l.(L); ok && wanted(found) {
			return found
		}
	}
	t.Fatalf("%s lacks a layer: it has %+v", f.Name, f.Layers)
	return none
}

func line(t *testing.T, f *figure.Figure, name string) figure.Line {
	t.Helper()
	return layer(t, f, func(l figure.Line) bool { return l.Legend == name || l.Series == name })
}

func near(t *testing.T, got []float64, tolerance float64, want ...float64) {
	t.Helper()
	if !floats.EqualApprox(got, want, tolerance) {
		t.Errorf("%v is drawn, not %v", got, want)
	}
}

func TestLegendsTellSGDFromTheLimit(t *testing.T) {
	run := report.Page(withScores(synthetic.Run(3)))
	sweep := report.Page(synthetic.Sweep(nil, deltas, steps))
	for _, f := range []*figure.Figure{
		find(t, run, "risk"), find(t, run, "risk-gap"), find(t, run, "law-norm"), find(t, run, "data-means"),
		find(t, sweep, "risk"), find(t, sweep, "final-risk-data-delta"),
	} {
		if svg := string(f.SVG()); !strings.Contains(svg, ">SGD") || !strings.Contains(svg, "limit<") {
			t.Errorf("the legend of %s does not name both", f.Name)
		}
	}
}

func TestTheRiskIsNamedByItsLoss(t *testing.T) {
	for want, change := range map[string]func(*store.Settings){
		"risk E(y − ŷ)²": withLoss(model.Square), "risk E exp(−yŷ)": withLoss(model.Exponential),
		"training risk E(y − ŷ)²": onFile,
	} {
		if got := find(t, report.Page(withGap(0, 1e-4, change)), "risk").Y.Title; got != want {
			t.Errorf("the axis says %q, not %q", got, want)
		}
	}
}

func TestAnEarlyDescentGetsALogarithmicTimeAxis(t *testing.T) {
	powerLaw := synthetic.Run(21)
	for i := range powerLaw.Runs[0].Observations {
		synthetic.SetValue(powerLaw.Runs[0].Observations[i].Records, observe.Risk, math.Pow(1+2*float64(i), -2))
	}
	if f := find(t, report.Page(powerLaw), "risk"); !f.X.Log || !f.Y.Log {
		t.Errorf("a power law has the axes %+v and %+v", f.X, f.Y)
	}
	for speed, want := range map[float64]bool{0: false, 3: false, 50: true} {
		results := synthetic.Run(21)
		for i := range results.Runs[0].Observations {
			o := &results.Runs[0].Observations[i]
			synthetic.SetValue(o.Records, observe.Risk, 1+math.Exp(-speed*o.T))
		}
		f := find(t, report.Page(results), "risk")
		if f.X.Log != want || !f.X.Zero || strings.Contains(f.Caption, "observe.spacing") != want {
			t.Errorf("at speed %v the axis is %+v, with the caption %q", speed, f.X, f.Caption)
		}
	}
}

func TestASweptKeyGetsTheAxisOnWhichItIsEven(t *testing.T) {
	for want, values := range map[bool][]float64{true: {1, 2, 4, 8, 16}, false: {1, 2, 3, 4, 5, 6, 7, 8, 9}} {
		page := report.Page(synthetic.Sweep(joint, synthetic.Axis("sgd.batch", values...)))
		if f := find(t, page, "final-risk-sgd-batch"); f.X.Log != want {
			t.Errorf("the axis of %v is %+v", values, f.X)
		}
	}
}

func TestAnAtomDoesNotFlattenTheOtherLaws(t *testing.T) {
	results := twoTimes(func(r *store.Results) {
		start := &r.Runs[0].Observations[0].Bars[0]
		start.Lo, start.Hi = 1, 1+1e-7
	})
	if top := find(t, report.Page(results), "law-norm").Y.Max; top > 10 {
		t.Errorf("the densities are drawn up to %v", top)
	}
}

func TestGrowthIsFittedOnlyWhereItFits(t *testing.T) {
	results := synthetic.Run(9)
	line(t, find(t, report.Page(results), "growth"), "fit: exp(0.7 t)")
	records := results.Runs[0].Observations[4].Records
	synthetic.SetValue(records, observe.Coupling, 3*records.Value(observe.Coupling))
	if svg := find(t, report.Page(results), "growth").SVG(); strings.Contains(string(svg), "fit: exp") {
		t.Error("an exponential is drawn through a bump")
	}
}

func TestAGivenStartHasPathsAndNoFloors(t *testing.T) {
	results := withGap(0, 1e-4, fromFile)
	for i := range results.Runs[0].Observations {
		o := &results.Runs[0].Observations[i]
		o.Particles = [][]float64{{-1 - o.T, 0, 5, 3 + o.T, 4}}
		o.Tracers = [][]float64{{-1 - o.T, 0, 5, 3, 4 + o.T}}
	}
	page := report.Page(results)
	near(t, line(t, find(t, page, "paths"), "SGD, particle 1").X, 0, 3, 4)
	near(t, line(t, find(t, page, "paths-weighted"), "own flow, particle 1").Y, 0, 4, 10)
	near(t, line(t, find(t, page, "paths-a"), "SGD, particle 1").Y, 0, -1, -2)
	page.Answer = nil
	if html, err := page.Draw().HTML(); err != nil || strings.Contains(strings.ToLower(string(html)), "floor") {
		t.Errorf("the page speaks of floors, or fails: %v", err)
	}
}

func TestTheVarianceOverSeeds(t *testing.T) {
	const seeds = 200
	results := synthetic.Sweep(joint, synthetic.Axis("sgd.batch", 1, 4), synthetic.Seeds(seeds))
	synthetic.AddMean(results, "overlap", func(run *store.Run) float64 {
		batch, seed := run.Values[0].Number, run.Values[1].Number
		return 3 * distuv.UnitNormal.Quantile((seed-0.5)/seeds) / math.Sqrt(batch*float64(run.N))
	})
	page := report.Page(results)
	points := layer(t, find(t, page, "variance-overlap-sgd-batch"), func(figure.Points) bool { return true })
	near(t, points.Y, 0.01, 9, 9.0/4)
	near(t, []float64{points.Low[0] / points.Y[0], points.High[0] / points.Y[0]}, 0.002, 0.830, 1.231) // tables of χ²
	points = layer(t, find(t, page, "quantiles-overlap"), func(figure.Points) bool { return true })
	floats.Scale(3, points.X)
	near(t, points.Y, 1e-9, points.X...)
	checkPage(t, page)
}

func TestSeveralFoldersShareTheirFigures(t *testing.T) {
	alone := changed(synthetic.Run(3), func(r *store.Results) { r.Kind, r.Runs = store.KindLimit, nil })
	page := report.Together([]report.Folder{
		{Name: "<one>", Results: withGap(0.5, 1e-4, withLoss(model.Logistic))},
		{Name: "two", Results: synthetic.Sweep(joint, sizes, deltas)},
		{Name: "three", Results: alone},
		{Name: "empty", Results: &store.Results{Kind: store.KindSweep}},
	})
	risk := find(t, page, "risk")
	near(t, line(t, risk, "SGD, <one>").Y, 1e-12, 1, math.Exp(-1)+0.5)
	near(t, line(t, risk, "limit, three").Y, 1e-12, 1, math.Exp(-0.5), math.Exp(-1))
	line(t, risk, "two, N = 16, Δ = 0.2")
	find(t, page, "final-coupling-network-particles")
	hasColumn(t, page, "Result", "<one>|"+strings.Repeat("two|", 12)+"three")
	alerts := []string{"empty: Nothing has been observed yet."}
	if risk.Y.Title != "risk E ℓ(y, ŷ)" || !slices.Equal(page.Alerts, alerts) {
		t.Errorf("the axis is %q, and the alerts %q", risk.Y.Title, page.Alerts)
	}
	checkPage(t, page)
}

func TestTheMarginInvertsTheLoss(t *testing.T) {
	for _, loss := range []model.Loss{model.Logistic, model.Exponential} {
		results := withGap(0, 1e-4, onFile, withLoss(loss))
		results.Runs[0].Settings.Model.ParticleMeans = []model.Mean{{Name: "scale", Formula: "norm2"}}
		synthetic.AddMean(results, "scale", func(*store.Run) float64 { return 1 })
		// One of ten rows has the margin 3, and the others lose nothing.
		results.Runs[0].Rows = 10
		synthetic.SetValue(end(results).Records, observe.Risk, loss.At(1, 3)/10)
		drawn := line(t, find(t, report.Page(results), "margin-over-scale"), "SGD").Y
		if !math.IsNaN(drawn[0]) {
			t.Errorf("rows that are not separated have the margin %v", drawn[0])
		}
		near(t, drawn[1:], 1e-12, 3.0/2)
		near(t, line(t, find(t, report.Page(results), "margin"), "SGD").Y[1:], 1e-12, 3)

		// An error of the risk that would move the margin by about 0.01 gives it a band of twice that.
		synthetic.SetErrors(end(results).Records, (loss.At(1, 2.995)-loss.At(1, 3.005))/10, 0, observe.Risk)
		results.Runs[0].Observations[0].Records[observe.Risk] = observe.Record{Value: loss.At(1, 2) / 10}
		band := layer(t, find(t, report.Page(results), "margin"), func(figure.Band) bool { return true })
		near(t, band.High, 1e-5, 2, 3.02)
	}
}

func TestPredictionsOverALineAndAPlane(t *testing.T) {
	with := func(domain store.Domain) *figure.Figure {
		page := report.Page(twoTimes(func(r *store.Results) {
			r.Runs[0].Domain = &domain
			end(r).Prediction, end(r).LimitPrediction = []float64{0, 1, 2, 8}, []float64{0, 1, 2, 3}
		}))
		checkPage(t, page)
		return find(t, page, "prediction-end")
	}
	f := with(store.Domain{Names: []string{"u"}, Axes: [][]float64{{1, 2, 3, 4}}, Target: []float64{4, 3, 2, 1}})
	near(t, line(t, f, "limit").Y, 0, 0, 1, 2, 3)
	near(t, line(t, f, "target").Y, 0, 4, 3, 2, 1)

	plane := store.Domain{Names: []string{"u", "v"}, Axes: [][]float64{{0, 1}, {0, 1}}}
	ofLimit := func(c figure.Contours) bool { return c.Legend == "limit" }
	near(t, layer(t, with(plane), ofLimit).Levels, 1e-12, 1, 2, 3, 4, 5, 6, 7)
	plane.Rows = [][]float64{{0, 0, 0}, {1, 1, 1}, {0, 1, 1}}
	near(t, layer(t, with(plane), ofLimit).Levels, 0, 0.5)
	near(t, layer(t, with(plane), func(p figure.Points) bool { return p.Legend == "y = 1" }).X, 0, 1, 0)
}

func TestTheSubtitleHasWhatIsNotAtItsDefault(t *testing.T) {
	results := withGap(0, 1e-4)
	results.Changed = experiment.Changed(
		"seed = 1\n[sgd]\nepsilon = 1e-4\nbatch = 4\ndecay = 0\nrates.a = 0.1\n[observe]\ntimes = [0, 1]")
	const want = "sgd.batch = 4 · sgd.rates.a = 0.1"
	if got := report.Page(results).Subtitle; got != want {
		t.Errorf("the subtitle is %q", got)
	}
}

// The report keeps no list of quantities, so this also holds for one that is declared later.
func TestEveryDeclaredQuantityIsDrawn(t *testing.T) {
	for _, q := range observe.All(nil) {
		if q.Kind == observe.Reference {
			continue
		}
		results, values := synthetic.Run(3), []float64{0.125, 0.375, 0.625}
		for i, value := range values {
			synthetic.SetValue(results.Runs[0].Observations[i].Records, q.Name, value)
			if q.Kind != observe.Distance {
				synthetic.SetValue(results.Limits[0].States[i].Records, q.Name, value/2)
			}
		}
		// The sliced W₂ is drawn only where there is a second coordinate.
		results.Limits[0].Coordinates = results.Limits[0].Plane
		synthetic.SetValue(results.Runs[0].Observations[2].Records, "wasserstein2_a", 1)
		drawn := slices.ContainsFunc(report.Page(results).Figures(), func(f *figure.Figure) bool {
			return slices.ContainsFunc(f.Layers, func(l figure.Layer) bool {
				curve, isLine := l.(figure.Line)
				return isLine && slices.Equal(curve.Y, values)
			})
		})
		if !drawn {
			t.Errorf("no figure shows %s", q.Name)
		}
	}
}

func TestTheLimitsOfASweepAreAGrid(t *testing.T) {
	results := &store.Results{Kind: store.KindLimit, Axes: []store.Axis{synthetic.Axis("sgd.decay", 0, 1)}}
	for i, setting := range []string{"sgd.decay = 0", "sgd.decay = 1"} {
		limit := synthetic.Run(2).Limits[0]
		limit.Setting = setting
		synthetic.SetValue(limit.States[1].Records, observe.Risk, 0.5+float64(i))
		results.Limits = append(results.Limits, limit)
	}
	page := report.Page(results)
	near(t, line(t, find(t, page, "risk"), "limit, λ = 1").Y, 0, 1, 1.5)
	hasColumn(t, page, "Weight decay λ", "0|1")
	hasColumn(t, page, "Risk of the limit", "0.5 ± 10⁻⁷|1.5")
	checkPage(t, page)
}

func TestTheFloorOfAMirroredStartIsThatOfPairs(t *testing.T) {
	page := report.Page(withGap(0, 1e-4, func(s *store.Settings) { s.Model.Init.Mirror = true }))
	if caption := find(t, page, "wasserstein-norm").Caption; !strings.Contains(caption, "N/2 mirrored pairs") {
		t.Errorf("the caption is %q", caption)
	}
}
