package rates_test

import (
	"strings"
	"testing"

	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/internal/rates/synthetic"
	"github.com/meanfield/meanfield/pkg/limit"
)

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
		if got := rates.SolverRemedy(l); !strings.HasSuffix(got, c.ends) {
			t.Errorf("%+v gives %q", c, got)
		}
	}
	if got := rates.SolverRemedy(synthetic.Run(2).Limits[0]); got != "" {
		t.Errorf("with no recorded cause, the advice is %q", got)
	}
}
