package rates_test

import (
	"strings"
	"testing"

	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/internal/rates/synthetic"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/samples"
)

func TestNoAdviceIsGivenOnAnErrorFarBelowTheLargest(t *testing.T) {
	results := synthetic.Run(2)
	l, run := results.Limits[0], &results.Runs[0]
	l.Bottleneck = limit.Bottleneck{Cause: limit.ByBudget, Effort: 4}
	synthetic.SetErrors(run.Observations[1].Records, 0, 1e-7, observe.RiskGap)
	cause := func() string { return rates.Named(observe.RiskGap).Cause(rates.Samples(run, l)[1]) }
	if !strings.Contains(cause(), "limit.effort") {
		t.Errorf("on the largest error, the advice is %q", cause())
	}
	synthetic.SetErrors(l.States[0].Records, 0.01, 0, observe.Risk)
	if cause() != "the limit's own error" {
		t.Errorf("on a far smaller error, the advice is %q", cause())
	}
}

func TestMoreSamplesAreNotAdvisedForTheLimitsShareOfAnError(t *testing.T) {
	results := synthetic.Run(2)
	l, run := results.Limits[0], &results.Runs[0]
	synthetic.AddMean(results, observe.Accuracy, func(*store.Run) float64 { return 0 })
	synthetic.SetErrors(run.Observations[1].Records, 0.011, 0, observe.Accuracy)
	synthetic.SetErrors(l.States[1].Records, 0.01, 0, observe.Accuracy)
	if got := rates.Named(observe.Accuracy).Cause(rates.Samples(run, l)[1]); got != "the limit's own error" {
		t.Errorf("the cause is given as %q", got)
	}
}

func TestMoreSamplesAreAdvisedOnlyIfTheyWouldBeTaken(t *testing.T) {
	for _, c := range []struct {
		err     float64
		most    int
		advised bool
	}{{0.01, 4096, true}, {1e-6, 4096, false}, {0.01, 1e6, false}} {
		results := synthetic.Run(2)
		run := &results.Runs[0]
		run.MostSamples = c.most
		synthetic.SetErrors(run.Observations[1].Records, c.err, 0, observe.RiskGap, observe.FunctionDistance)
		cause := rates.Named(observe.RiskGap).Cause(rates.Samples(run, results.Limits[0])[1])
		if strings.Contains(cause, "risk_samples") != c.advised {
			t.Errorf("%+v gives %q", c, cause)
		}
	}
}

func TestAScoreUnderALawNeedsSamplesAndNoFinerTolerance(t *testing.T) {
	for networksError, want := range map[float64]string{0.001: "raise limit.effort)", 0.1: "observe.risk_samples)"} {
		results := synthetic.Run(2)
		l, run := results.Limits[0], &results.Runs[0]
		l.Bottleneck, run.Settings.DrawnFrom = limit.Bottleneck{Cause: limit.ByTolerance}, &samples.Law{}
		synthetic.AddMean(results, observe.TestRisk, func(*store.Run) float64 { return 0 })
		synthetic.SetErrors(run.Observations[1].Records, networksError, 0, observe.TestRisk)
		synthetic.SetErrors(l.States[1].Records, 0.01, 0, observe.TestRisk)
		if got := rates.Named(observe.TestRisk).Cause(rates.Samples(run, l)[1]); !strings.HasSuffix(got, want) {
			t.Errorf("with an error of %g in the network, the cause is given as %q", networksError, got)
		}
	}
}

func TestOnlyTheSettingThatLimitsTheErrorIsAdvised(t *testing.T) {
	for _, c := range []struct {
		cause     limit.Cause
		trial     bool
		tolerance float64 // the limit's error is 1e-7
		ends      string
	}{
		{limit.ByTolerance, false, 1e-6, ": set limit.tolerance = 1e-8"},
		{limit.ByTolerance, true, 1e-9, ": set limit.trial = false"},
		{limit.ByTolerance, true, 1e-6, ": set limit.trial = false and limit.tolerance = 1e-8"},
		{limit.ByBudget, true, 1e-9, ": set limit.effort = 4"},
		{limit.ByRounding, true, 1e-9, "no setting of [limit] helps"},
	} {
		l := synthetic.Run(2).Limits[0]
		l.Bottleneck, l.Trial, l.Settings.Tolerance = limit.Bottleneck{Cause: c.cause, Effort: 4}, c.trial, c.tolerance
		if got := rates.SolverRemedy(l, 1e-7); !strings.HasSuffix(got, c.ends) {
			t.Errorf("%+v gives %q", c, got)
		}
	}
	if got := rates.SolverRemedy(synthetic.Run(2).Limits[0], 1e-7); got != "" {
		t.Errorf("with no recorded cause, the advice is %q", got)
	}
}
