package study

import (
	"testing"

	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/store"
)

func TestABlownUpRunHasDivergedWhateverIsObserved(t *testing.T) {
	unstable := []string{"data.dim=4", "network.particles=64", "sgd.epsilon=0.5", "sgd.time=15", "observe.limit=false"}
	for _, c := range []struct {
		overrides []string
		want      store.Status
	}{
		{append([]string{"observe.times=[15]"}, unstable...), store.Diverged},
		{append([]string{"observe.times=[0, 15]"}, unstable...), store.Diverged},
		{append([]string{"observe.times=[15]", "sgd.temperature=0.01"}, unstable...), store.Diverged},
		// These risks are above 10⁶ too, but the labels and the noise account for them.
		{[]string{"observe.times=[1]", "observe.limit=false", "data.target=1e6*x1"}, store.Finished},
		{[]string{"observe.times=[1]", "observe.limit=false", "sgd.temperature=1e10"}, store.Finished},
	} {
		results, err := attempt(t.Context(), t, t.TempDir(), &spy{}, c.overrides...)
		run := results.Runs[0]
		if run.Status != c.want || (err == nil) != (c.want == store.Finished) {
			t.Errorf("%v: the run is %s, with the error %v", c.overrides, run.Status, err)
		} else if c.want == store.Finished && run.Observations[0].Records.Value(observe.Risk) < blowUp {
			t.Errorf("%v: the risk is only %g", c.overrides, run.Observations[0].Records.Value(observe.Risk))
		}
	}
}
