package study

import (
	"math"
	"testing"

	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
)

// At a large step the distance to the discrete limit falls as 1/√N, where that to the flow stays.
func TestTheDiscreteLimitGivesTheSlopeInNAtALargeStep(t *testing.T) {
	for discrete, want := range map[string]float64{"true": -0.5, "false": 0} {
		results := finish(t, t.TempDir(), "limit.discrete="+discrete, "limit.spread=false", "limit.tolerance=1e-3",
			"sgd.epsilon=0.5", "sgd.batch=4", "sgd.time=2", "observe.times=[2]", "data.seed=1", "data.noise=0.5",
			"sweep.network.particles=[32, 1024]", "sweep.seed=[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]")
		if len(results.Limits) != 1 {
			t.Errorf("seeds that share their samples have %d limits", len(results.Limits))
		}
		for _, name := range []string{observe.Coupling, observe.FunctionDistance} {
			slope := rates.New(results).Slopes[name][rates.ParticlesKey]
			if !(math.Abs(slope.Value-want) < 0.12) {
				t.Errorf("with limit.discrete = %s, %s has the slope %v, want %g", discrete, name, slope.Estimate, want)
			}
		}
	}
}
