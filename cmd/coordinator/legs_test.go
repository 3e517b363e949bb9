package main

import (
	"fmt"
	"math"
	"testing"

	"github.com/meanfield/meanfield/internal/observe"
)

// TestLegsFromStartFilesEqualOneRun fails with a risk of 0.52 if every leg is shown the same samples.
func TestLegsFromStartFilesEqualOneRun(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.write("leg.toml", `
		data = { kind = "gaussian", dim = 200, target = "relu(x1)", noise = 0.5 }
		network = { particles = 50, activation = "relu" }
		sgd = { epsilon = 1e-3, time = 0.2 }
		observe = { limit = false, times = [] }`)
	risk := func(name string) float64 { return w.results(name).Runs[0].Observations[0].Records.Value(observe.Risk) }
	w.do("run @leg.toml --out @long --set sgd.time=4")
	w.do("run @leg.toml --out @leg1")
	for leg := 2; leg <= 20; leg++ {
		w.do(fmt.Sprintf("run @leg.toml --out @leg%d --set init.file=leg%d/particles.npy", leg, leg-1))
	}
	for _, name := range []string{"long", "leg20"} {
		if !(math.Abs(risk(name)-0.30) < 0.02) {
			t.Errorf("%s ends at the risk %g, want 0.30", name, risk(name))
		}
	}
}
