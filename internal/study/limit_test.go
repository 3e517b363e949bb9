package study

import (
	"testing"

	"github.com/meanfield/meanfield/internal/store"
)

func TestOnlyASmallSingleRunIsATrial(t *testing.T) {
	const usual = "limit.trial=true"
	for _, c := range []struct {
		kind      store.Kind
		overrides []string
		want      float64
	}{
		{store.KindRun, []string{usual, "network.particles=100"}, 0.01},
		{store.KindRun, []string{usual, "network.particles=1"}, 0.1},
		{store.KindRun, []string{usual, "network.particles=1e5"}, 1e-4},
		{store.KindRun, []string{"limit.tolerance=1e-6"}, 1e-6},
		{store.KindLimit, []string{usual}, 1e-4},
		{store.KindSweep, []string{usual}, 1e-4},
	} {
		if got := limitOptions(c.kind, load(t, c.overrides...).Runs[0]).Tolerance; got != c.want {
			t.Errorf("a %s with %v has the tolerance %g, want %g", c.kind, c.overrides, got, c.want)
		}
	}
}
