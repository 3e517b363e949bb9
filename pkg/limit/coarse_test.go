package limit

import (
	"math"
	"testing"

	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
)

func TestPredictionsUseACheaperRunThatIsAsGood(t *testing.T) {
	const end = 2
	m := newModel(gaussian(6, "erf(x1)"), erf, "w", 1)
	s := solve(t, m, []float64{end}, Options{})
	work := func(h *history) float64 { return h.Path.RowCost * float64(h.nodeCount()) }
	if quick, fine := work(s.quick), work(s.fine); !(quick < fine/2) {
		t.Errorf("a replay for predictions takes %.2g s, and one of the finest run %.2g s", quick, fine)
	}
	x := normals(20*m.Data.Dim, 1, 3)
	got := must(must(s.At(t.Context(), end)).Predict(t.Context(), x))
	s.quick = s.fine
	for k, want := range must(must(s.At(t.Context(), end)).Predict(t.Context(), x)) {
		near(t, "ŷ", got[k], want, 5*policy.CoarseError)
	}
}

func TestOnlyRunsCloseToTheLastAreKept(t *testing.T) {
	// Each run is known by its Spent, which is its index. A want of -1 is the last run.
	for name, c := range map[string]struct {
		tolerance, norm float64
		risks           []float64
		want            float64
	}{
		"the oldest close run": {1e-6, 1, []float64{1e-3, 5e-6, 1e-7, 0}, 1},
		"none is close":        {1e-6, 1, []float64{1e-3, 1e-4, 0}, -1},
		"close only at first":  {1e-6, 1, []float64{1e-3, 1e-3, 0}, -1},
		"a tight tolerance":    {1e-7, 1, []float64{1e-3, 5e-6, 1e-7, 0}, 2},
		"a narrow law":         {1e-6, 0.01, []float64{1e-3, 5e-6, 1e-7, 0}, 2},
		"not finite":           {1e-6, 1, []float64{math.NaN(), 0}, -1},
	} {
		p := &problem{setting: setting{Options: Options{Tolerance: c.tolerance}, model: solvers["mesh"]}}
		var kept coarseSolutions
		for i, risk := range c.risks {
			kept = kept.with(p, refine.Table{riskName: {risk}, "mean_norm": {c.norm}}, run{Spent: float64(i)})
		}
		got := -1.0
		if r := kept.coarsest(); r != nil {
			got = r.Spent
		}
		if got != c.want {
			t.Errorf("%s: got run %g, want %g", name, got, c.want)
		}
	}
}
