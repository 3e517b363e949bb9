package particles_test

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/engine/enginetest"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

func TestWindowsSaveExchangesAndNeverCostMany(t *testing.T) {
	for _, c := range []struct{ epsilon, mostRounds float64 }{{1e-6, 0.02}, {1e-4, 0.3}, {1e-2, 1.1}} {
		m := enginetest.Isotropic(1000, 40)
		m.Epsilon, m.Steps = c.epsilon, 20000
		_, p := enginetest.Train(t, m, best.All(t, m), particles.Progress{Link: particles.Cluster})
		if rounds := float64(p.Rounds) / float64(m.Steps); rounds > c.mostRounds || p.LabelError > 1e-6 {
			t.Errorf("ε = %g: %.3f exchanges a step, label error %g", c.epsilon, rounds, p.LabelError)
		}
	}
}

func TestAdvanceEndsAtItsStopOrSaysWhyNot(t *testing.T) {
	m := enginetest.Isotropic(100, 40)
	m.Stops, m.Every = []int64{101}, 70
	trainer := particles.NewTrainer(m, best.All(t, m), particles.Progress{})
	for _, c := range []struct {
		stop, ends int64
		refusal    string
	}{
		{0, 0, ""}, {100, 0, "no stop"}, {101, 101, ""}, {70, 101, "already"}, {140, 140, ""},
		{201, 140, "only 200"}, {200, 200, ""},
	} {
		err := trainer.Advance(t.Context(), c.stop)
		asExpected := (err != nil) == (c.refusal != "") && strings.Contains(fmt.Sprint(err), c.refusal)
		if trainer.Step() != c.ends || !asExpected {
			t.Errorf("%+v: ended at %d, with %v", c, trainer.Step(), err)
		}
	}
}

// A stopped run may lie between the blocks of a later version.
func TestARunResumesFromAnyStep(t *testing.T) {
	m := enginetest.Teacher(100, 10, model.Tanh)
	first := *m
	first.Steps = 37
	state, progress := enginetest.Train(t, &first, best.All(t, &first), particles.Progress{})
	shard := enginetest.Must(best(m, model.Span{To: m.N}, particles.Start{Step: 37, State: bytes.NewReader(state)}))
	defer shard.Close()
	state, _ = enginetest.Train(t, m, shard, progress)
	e := enginetest.RelativeError(m, particles.DecodeRows(state), enginetest.PlainSGD(m))
	if !(e < enginetest.Tolerance) {
		t.Errorf("error %.2g of the distance moved", e)
	}
}

// An inward force amplifies any error in the radius, unless the engine removes it.
func TestTheSphereHoldsInALongRun(t *testing.T) {
	m := enginetest.Teacher(64, 3, model.ReLU)
	m.Data.Target, m.Train, m.Sphere, m.Epsilon, m.Steps = "-1", model.Groups{W: true}, 1.5, 2e-3, 50_000
	for row := range slices.Chunk(enginetest.Must(particles.Train(t.Context(), m)), m.Width()) {
		if norm := floats.Norm(m.Layout().W.Of(row), 2); !(math.Abs(norm/m.Sphere-1) < 1e-6) {
			t.Fatalf("‖w‖ is %v", norm)
		}
	}
}

func TestLockStepIsOneExchangeAStep(t *testing.T) {
	m := enginetest.Isotropic(100, 40)
	_, p := enginetest.Train(t, m, best.All(t, m), particles.Progress{Window: 1})
	if p.Rounds != m.Steps+1 || p.LabelError != 0 {
		t.Errorf("%d steps gave %+v", m.Steps, p)
	}
}

// With σ(z) = z and y = 0, each weight is an Ornstein–Uhlenbeck process with variance τ/λ.
func TestTemperatureGivesTheGibbsVariance(t *testing.T) {
	m := enginetest.Quadratic(20000)
	m.Data.Target, m.Activation.Coefficients = "0", []float64{0, 1}
	m.Epsilon, m.Steps, m.Decay, m.Temperature = 2e-3, 1500, 1, 0.25
	shard := best.All(t, m)
	enginetest.Train(t, m, shard, particles.Progress{})
	variance := enginetest.Must(shard.Summarise(t.Context())).Sums[1].Value() / float64(m.N*m.Data.Dim)
	if math.Abs(variance/0.25-1) > 0.015 {
		t.Errorf("variance %v, want 0.25", variance)
	}
}

func TestEveryWindowFindsTheSameDivergence(t *testing.T) { best.CheckDivergence(t) }

func TestBadFormulasAreNamed(t *testing.T) { best.CheckBadFormulas(t) }
