package particles

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/meanfield/meanfield/pkg/samples"
)

func quadratic(n int) *Model {
	m := isotropic(n, 8)
	m.Data = samples.Law{Kind: samples.Gaussian, Dim: 8, Target: "x1^2 + 0.5*x2^2"}
	m.Activation, m.Init.W.Scale = Activation{Kind: Polynomial, Coefficients: []float64{0, 0, 1}}, 0.5
	return m
}

func TestWindowsSaveExchangesAndNeverCostMany(t *testing.T) {
	for _, c := range []struct{ epsilon, mostRounds float64 }{{1e-6, 0.02}, {1e-4, 0.3}, {1e-2, 1.1}} {
		m := isotropic(1000, 40)
		m.Epsilon, m.Steps = c.epsilon, 20000
		_, p := train(t, m, whole(t, m, Options{}), Progress{Link: Cluster})
		if rounds := float64(p.Rounds) / float64(m.Steps); rounds > c.mostRounds || p.LabelError > labelTolerance {
			t.Errorf("ε = %g: %.3f exchanges a step, label error %g", c.epsilon, rounds, p.LabelError)
		}
	}
}

func TestLockStepIsOneExchangeAStep(t *testing.T) {
	m := isotropic(100, 40)
	if _, p := train(t, m, whole(t, m, Options{}), Progress{Window: 1}); p.Rounds != m.Steps+1 || p.LabelError != 0 {
		t.Errorf("%d steps gave %+v", m.Steps, p)
	}
}

func TestEveryWindowFindsTheSameDivergence(t *testing.T) {
	m := quadratic(100)
	m.Epsilon, m.Steps = 0.1, 1e6
	var first int64
	for _, pace := range paces {
		var diverged *DivergedError
		if err := NewTrainer(m, whole(t, m, Options{}), pace).Advance(t.Context(), m.Steps); !errors.As(err, &diverged) {
			t.Fatalf("%+v: got %v", pace, err)
		}
		if first == 0 {
			first = diverged.Step
		}
		if diverged.Step != first || first > 200 {
			t.Errorf("%+v: diverged at step %d, and before at %d", pace, diverged.Step, first)
		}
	}
}

func TestBadFormulasAreNamed(t *testing.T) {
	target, schedule := quadratic(10), quadratic(10)
	target.Data.Target, schedule.Schedule = "log(x1)", "1 - 1e4*t"
	for want, m := range map[string]*Model{"the target is NaN": target, "the schedule gives step 101": schedule} {
		err := NewTrainer(m, whole(t, m, Options{}), Progress{}).Advance(t.Context(), m.Steps)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// With σ(z) = z and y = 0, each weight is an Ornstein–Uhlenbeck process with variance τ/λ.
func TestTemperatureGivesTheGibbsVariance(t *testing.T) {
	m := quadratic(20000)
	m.Data.Target, m.Activation.Coefficients = "0", []float64{0, 1}
	m.Epsilon, m.Steps, m.Decay, m.Temperature = 2e-3, 1500, 1, 0.25
	shard := whole(t, m, Options{})
	train(t, m, shard, Progress{})
	variance := must(shard.Summarise(t.Context())).Norm2.Value() / float64(m.N*m.Data.Dim)
	if math.Abs(variance/0.25-1) > 0.015 {
		t.Errorf("variance %v, want 0.25", variance)
	}
}
