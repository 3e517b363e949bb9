package report_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/internal/rates/synthetic"
	"github.com/meanfield/meanfield/internal/report"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/limit"
)

// hasColumn checks a column of the opening table, whose entries are wanted with | between them.
func hasColumn(t *testing.T, page *figure.Page, name, want string) {
	t.Helper()
	var entries []string
	if j := slices.Index(page.Table.Header, name); j >= 0 {
		for _, row := range page.Table.Rows {
			entries = append(entries, row[j])
		}
	}
	if got := strings.Join(entries, "|"); got != want {
		t.Errorf("the column %q is %q, not %q, in\n%s", name, got, want, strings.Join(page.Table.Lines(), "\n"))
	}
}

// unfolded names the figures that show when a page is opened. A slider goes by its last frame.
func unfolded(page *figure.Page) (names []string) {
	for _, section := range page.Sections {
		if section.Folded {
			continue
		}
		for _, f := range section.Figures {
			names = append(names, f.Name)
		}
		for _, slider := range section.Sliders {
			names = append(names, slider.Frames[len(slider.Frames)-1].Name)
		}
	}
	return names
}

func TestARunHasARowForEachMainQuantity(t *testing.T) {
	results := synthetic.AddMean(withGap(0.25, 1e-4), "overlap", func(*store.Run) float64 { return -0.125 })
	page := report.Page(results)
	hasColumn(t, page, "Quantity", "Risk|overlap|Mean weight norm ‖w‖")
	hasColumn(t, page, "Network", "0.618 ± 0.010|0.875|2")
	hasColumn(t, page, "Limit", "0.36788|1|2")
	hasColumn(t, page, "Gap", "+0.250 ± 0.010|−0.12|0")
	const title = "After 10000 steps, at time t = 1, with N = 200 particles, at step size ε = 10⁻⁴, in dimension d = 8:"
	if page.Lines()[0] != title {
		t.Errorf("the page opens with %q", page.Lines()[0])
	}
}

func TestASweepHasARowForEachPoint(t *testing.T) {
	results := synthetic.Sweep(joint, synthetic.Axis(rates.ParticlesKey, 10, 131072), synthetic.Seeds(2))
	// The two seeds lie 0.5 apart, so the standard error of their mean is 0.25.
	synthetic.AddMean(results, observe.TestRisk, func(run *store.Run) float64 { return run.Values[1].Number / 2 })
	page := report.Page(results)
	hasColumn(t, page, "Particles N", "10|131072")
	hasColumn(t, page, "Step size ε", "0.001|7.63×10⁻⁸")
	hasColumn(t, page, "Test risk", "1.75 ± 0.25|1.75 ± 0.25")
	hasColumn(t, page, "Its limit", "1|1")
}

func TestTheFirstFigures(t *testing.T) {
	for want, results := range map[string]*store.Results{
		"risk risk-gap function-distance law-norm-end":             synthetic.Run(3),
		"train-test-risk risk-gap data-means law-norm-end":         withScores(synthetic.Run(3)),
		"rates-particles risk final-risk-network-particles":        synthetic.Sweep(joint, sizes),
		"final-risk-sgd-epsilon risk final-risk-network-particles": bestStep(0),
	} {
		if got := strings.Join(unfolded(report.Page(results)), " "); got != want {
			t.Errorf("the page opens with %s, not %s", got, want)
		}
	}
}

func TestTrainingAndTestRiskShareAFigure(t *testing.T) {
	f := find(t, report.Page(withScores(synthetic.Run(2))), "train-test-risk")
	gap := -0.5 / math.Sqrt(200)
	near(t, line(t, f, "SGD, training").Y, 1e-12, 1, math.Exp(-1))
	near(t, line(t, f, "SGD, test").Y, 1e-12, gap, 1+gap)
	near(t, line(t, f, "limit, test").Y, 0, 0, 1)

	page := report.Page(withScores(synthetic.Sweep(joint, deltas)))
	if first := unfolded(page)[0]; first != "final-train-test-risk-data-delta" {
		t.Fatalf("a sweep opens with %s", first)
	}
	near(t, line(t, find(t, page, unfolded(page)[0]), "SGD, test").Y, 1e-12, 0.95, 0.95, 0.95)
}

// bestStep sweeps N and ε at a fixed number of steps. The risk is least at ε = 0.1 for N = 16, where larger steps
// diverge, and at ε = 1 for N = 256. The two seeds lie so far to either side of it.
func bestStep(scatter float64) *store.Results {
	results := synthetic.Sweep(nil, synthetic.Axis(rates.ParticlesKey, 16, 256),
		synthetic.Axis(rates.EpsilonKey, 0.01, 0.1, 1), synthetic.Seeds(2))
	results.Changed = []store.Shown{{Key: "sgd.steps", Text: "100"}}
	withRisks(results, func(run *store.Run) float64 {
		return 1 - math.Log10(run.Epsilon) + scatter*(2*run.Values[2].Number-3)
	})
	stopAt(&results.Runs[5], 1, store.Diverged)
	return results
}

func TestAFixedNumberOfStepsHasABestValueAndNoRates(t *testing.T) {
	page := report.Page(bestStep(0.01))
	hasColumn(t, page, "Note", "|best||||best")
	want := []string{
		"With N = 16, the best choice for the risk is ε = 0.1.",
		"With N = 256, the best choice for the risk is ε = 1, the largest value tried.",
	}
	html, _ := page.Draw().HTML()
	if !slices.Equal(page.Answer[:2], want) || strings.Contains(string(html), "slope") {
		t.Errorf("the page speaks of slopes, or its answer is %q", page.Answer)
	}
	crosses := layer(t, find(t, page, "final-risk-sgd-epsilon"), func(figure.Crosses) bool { return true })
	if crosses.Series != "diverged, N = 16" || !slices.Equal(crosses.X, []float64{1}) {
		t.Errorf("the crosses are %+v", crosses)
	}
	checkPage(t, page)

	// Each mean has the standard error 0.3, and Student's t on 2 degrees is 2.92. So noise reaches to 1.24.
	if answer := report.Page(bestStep(0.3)).Answer[1]; !strings.HasSuffix(answer, "within noise of ε = 0.1.") {
		t.Errorf("with noisy seeds the answer is %q", answer)
	}
}

func TestLegendsRoundValuesAndStillTellThemApart(t *testing.T) {
	results := synthetic.Sweep(nil, synthetic.Axis(rates.EpsilonKey, 0.002154435, 0.10001, 0.10002))
	for _, name := range []string{"ε = 0.00215", "ε = 0.10001", "ε = 0.10002"} {
		line(t, find(t, report.Page(results), "risk"), name)
	}
}

func TestTheFirstOrderPartShowsWhereTheRestHidesIt(t *testing.T) {
	for second, want := range map[float64]string{0.009: "", 0.25: "−0.012|0"} {
		results := withGap(second-0.012, 1e-4)
		end(results).Records[observe.GapLinear] = observe.Record{Value: -0.012}
		end(results).Records[observe.GapRemainder] = observe.Record{Value: second}
		// With N = 200 the deviation is 0.01.
		risk := results.Limits[0].States[1].Records[observe.Risk]
		risk.Variance = &limit.Variance{Particles: limit.Part{Value: 0.02}}
		results.Limits[0].States[1].Records[observe.Risk] = risk
		hasColumn(t, report.Page(results), "First order", want)
	}
}
