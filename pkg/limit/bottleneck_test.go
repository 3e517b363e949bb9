package limit

import (
	"testing"

	"github.com/meanfield/meanfield/pkg/model"
)

// Each bottleneck names the setting that lessens the error, and the other setting leaves it as it is.
func TestTheBottlenecksAdviceWorks(t *testing.T) {
	smooth, rows := newModel(gaussian(4, "x1"), linear, "w", 1), newModel(table(20, 6), tanh, "aw", 1)
	for _, c := range []struct {
		m       *model.Model
		options Options
		want    Cause
	}{
		{smooth, Options{Tolerance: 1e-3}, ByTolerance},
		{rows, Options{Tolerance: 1e-4, Effort: 1e-3}, ByBudget},
		{newModel(table(20, 6), tanh, "aw", 1, fromRows(100, 1)), Options{Tolerance: 1e-9}, ByRounding},
	} {
		errorWith := func(o Options) float64 {
			point := solve(t, c.m, []float64{1}, o).Points[0]
			return max(point.RiskError, point.MeanError)
		}
		s := solve(t, c.m, []float64{1}, c.options)
		got, before := s.Bottleneck, max(s.Points[0].RiskError, s.Points[0].MeanError)
		if loaded := must(Load(must(s.MarshalBinary()), Options{})); got.Cause != c.want || loaded.Bottleneck != got {
			t.Errorf("the bottleneck is %+v and loads as %+v, want %s", got, loaded.Bottleneck, c.want)
		}
		stricter, longer := c.options, c.options
		stricter.Tolerance, longer.Effort = c.options.Tolerance/100, max(got.Effort, 4*c.options.filled().Effort)
		for cause, after := range map[Cause]float64{ByTolerance: errorWith(stricter), ByBudget: errorWith(longer)} {
			if helps := after < 0.8*before; helps != (cause == c.want) {
				t.Errorf("limited by %s, the %s takes the error from %g to %g", c.want, cause, before, after)
			}
		}
	}
}

// What a sample may miss of a steep target falls with its size, so the effort is to blame and not the target.
func TestASampleOfASteepTargetAsksForEffort(t *testing.T) {
	m := newModel(gaussian(8, "tanh(x1*x2*x3*x4)"), tanh, "aw", 1)
	s := solve(t, m, []float64{1}, Options{Effort: 0.05})
	if got := s.Bottleneck; got.Cause != ByBudget || got.Parameter != OfData {
		t.Errorf("the bottleneck is %+v", got)
	}
}
