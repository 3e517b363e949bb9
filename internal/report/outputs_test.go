package report_test

import (
	"strings"
	"testing"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates/synthetic"
	"github.com/meanfield/meanfield/internal/report"
	"github.com/meanfield/meanfield/internal/store"
)

// withOutputs reports a run whose network predicts (1, 2), (3, 0), … on a grid of four points, and its limit 0.
func withOutputs(t *testing.T, classes bool, domain store.Domain) *figure.Page {
	page := report.Page(twoTimes(func(r *store.Results) {
		data := &r.Runs[0].Settings.Model.Data
		data.Outputs, data.Classes = len(domain.Outputs), classes
		r.Runs[0].Domain = &domain
		end(r).Prediction, end(r).LimitPrediction = []float64{1, 2, 3, 0, 5, 9, 7, 7}, make([]float64, 8)
	}))
	checkPage(t, page)
	return page
}

func TestEachTargetHasAFigureThatNamesIt(t *testing.T) {
	page := withOutputs(t, false, store.Domain{
		Names: []string{"x"}, Axes: [][]float64{{1, 2, 3, 4}}, Outputs: []string{"u", "v"},
		Rows: [][]float64{{1, 10, 20}, {2, 30, 40}},
	})
	f := find(t, page, "prediction-y2-end")
	near(t, line(t, f, "SGD").Y, 0, 2, 0, 9, 7)
	near(t, layer(t, f, func(p figure.Points) bool { return p.Legend == "data" }).Y, 0, 20, 40)
	if !strings.HasPrefix(f.Note, "v, t = ") || !strings.HasSuffix(page.Table.Title, "for 2 targets:") {
		t.Errorf("the figure has the note %q, and the table the title %q", f.Note, page.Table.Title)
	}
}

func TestAClassIsOutlinedWhereItsOutputLeads(t *testing.T) {
	page := withOutputs(t, true, store.Domain{
		Names: []string{"x1", "x2"}, Axes: [][]float64{{0, 1}, {0, 1}}, Outputs: []string{"cat", "<b>dog"},
		Rows: [][]float64{{0, 0, 1, 0}, {0.5, 1, 0, 1}},
	})
	f := find(t, page, "prediction-end")
	near(t, layer(t, f, func(c figure.Contours) bool { return c.Series == "SGD, cat" }).Z, 0, -1, 3, -4, 0)
	near(t, layer(t, f, func(p figure.Points) bool { return p.Legend == "<b>dog" }).X, 0, 0.5)
	if strings.Contains(string(f.SVG()), "<b>") {
		t.Error("a class's name became markup")
	}
}

func TestALimitThatLacksOneTimeKeepsItsBand(t *testing.T) {
	results := withScores(synthetic.Run(4))
	for _, state := range results.Limits[0].States {
		synthetic.SetErrors(state.Records, 0.1, 0, "f1")
	}
	delete(results.Limits[0].States[0].Records, "f1")
	f := find(t, report.Page(results), "mean-f1")
	band := layer(t, f, func(b figure.Band) bool { return b.Legend == "twice the limit's own error" })
	near(t, []float64{band.High[1] - band.Low[1]}, 1e-12, 0.4)
}

func TestTheLimitsErrorShowsBesideTheFinalScoresOfASweep(t *testing.T) {
	results := withScores(synthetic.Sweep(joint, sizes))
	for _, state := range results.Limits[0].States {
		synthetic.SetErrors(state.Records, 0.01, 0, observe.TestRisk)
	}
	f := find(t, report.Page(results), "final-train-test-risk-network-particles")
	band := layer(t, f, func(b figure.Band) bool { return b.Series == "twice the limit's own error, test" })
	near(t, []float64{band.High[0] - band.Low[0]}, 1e-12, 0.04)
}

func TestTheLimitsErrorShowsBesideTrainingAndTestScores(t *testing.T) {
	withError := func(err float64) *figure.Figure {
		results := withScores(synthetic.Run(3))
		for _, state := range results.Limits[0].States {
			synthetic.SetErrors(state.Records, err, 0, observe.TestAccuracy)
		}
		return find(t, report.Page(results), "train-test-accuracy")
	}
	ofTest := func(b figure.Band) bool { return b.Series == "twice the limit's own error, test" }
	band := layer(t, withError(0.1), ofTest)
	near(t, []float64{band.Low[0], band.High[0]}, 1e-12, 0, 0.2) // an accuracy is not negative
	if f := withError(76); !strings.Contains(f.Caption, "in test accuracy, of up to 76, is too large to draw") {
		t.Errorf("the caption is %q", f.Caption)
	}
}
