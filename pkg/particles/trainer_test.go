package particles_test

import (
	"math"
	"testing"

	"github.com/meanfield/meanfield/pkg/internal/enginetest"
	"github.com/meanfield/meanfield/pkg/particles"
)

func TestWindowsSaveExchangesAndNeverCostMany(t *testing.T) {
	for _, c := range []struct{ epsilon, mostRounds float64 }{{1e-6, 0.02}, {1e-4, 0.3}, {1e-2, 1.1}} {
		m := enginetest.Isotropic(1000, 40)
		m.Epsilon, m.Steps = c.epsilon, 20000
		_, p := enginetest.Train(t, m, best.Whole(t, m), particles.Progress{Link: particles.Cluster})
		if rounds := float64(p.Rounds) / float64(m.Steps); rounds > c.mostRounds || p.LabelError > 1e-6 {
			t.Errorf("ε = %g: %.3f exchanges a step, label error %g", c.epsilon, rounds, p.LabelError)
		}
	}
}

func TestLockStepIsOneExchangeAStep(t *testing.T) {
	m := enginetest.Isotropic(100, 40)
	if _, p := enginetest.Train(t, m, best.Whole(t, m), particles.Progress{Window: 1}); p.Rounds != m.Steps+1 || p.LabelError != 0 {
		t.Errorf("%d steps gave %+v", m.Steps, p)
	}
}

// With σ(z) = z and y = 0, each weight is an Ornstein–Uhlenbeck process with variance τ/λ.
func TestTemperatureGivesTheGibbsVariance(t *testing.T) {
	m := enginetest.Quadratic(20000)
	m.Data.Target, m.Activation.Coefficients = "0", []float64{0, 1}
	m.Epsilon, m.Steps, m.Decay, m.Temperature = 2e-3, 1500, 1, 0.25
	shard := best.Whole(t, m)
	enginetest.Train(t, m, shard, particles.Progress{})
	variance := enginetest.Must(shard.Summarise(t.Context())).Norm2.Value() / float64(m.N*m.Data.Dim)
	if math.Abs(variance/0.25-1) > 0.015 {
		t.Errorf("variance %v, want 0.25", variance)
	}
}

func TestEveryWindowFindsTheSameDivergence(t *testing.T) { best.CheckDivergence(t) }

func TestBadFormulasAreNamed(t *testing.T) { best.CheckBadFormulas(t) }
