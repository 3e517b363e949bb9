package particles_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/engine/enginetest"
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/samples"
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

// plainSums tries a block in float64, with one residual that is not 0.
func plainSums(m *particles.Model, moved int, residual float64) []float64 {
	sums := make([]float64, layout.Of(m).BlockSamples())
	xs, _ := enginetest.Must(samples.NewStream(m.Data, m.Seed, samples.Training)).Rows(0, len(sums))
	for row := range slices.Chunk(m.StartRows(particles.Span{To: m.N}), m.Width()) {
		a, w := row[particles.ColumnA], row[particles.ColumnW:]
		for k := range sums {
			x := xs[k*len(w):][:len(w)]
			value, slope := enginetest.Must(m.Activation.Shape()).At(floats.Dot(w, x))
			sums[k] += a * value
			if floats.Scale(1-2*m.Decay*m.Epsilon, w); k == moved {
				floats.AddScaled(w, 2*m.Epsilon*residual*a*slope, x)
			}
		}
	}
	return sums
}

func TestFeedbackIsTheSlopeOfTheSums(t *testing.T) {
	m := enginetest.Isotropic(1001, 5)
	m.Activation, m.Init.A = enginetest.Activations[1], particles.Law{Kind: particles.Signs, Scale: 1.5} // open for padding
	m.Epsilon, m.Decay = 1e-4, 30
	const nudge = 1e-4
	var want []float64
	for l, still := 0, plainSums(m, 0, 0); l < len(still); l++ {
		nudged := plainSums(m, l, nudge)
		for k := l + 1; k < len(still); k++ {
			want = append(want, (nudged[k]-still[k])/nudge)
		}
	}
	for tier, open := range tiers() {
		var out particles.Outcome
		if err := open.Whole(t, m).Exchange(t.Context(), nil, make([]float64, layout.Of(m).BlockSamples()), &out); err != nil {
			t.Fatal(err)
		}
		got := make([]float64, len(want))
		for i, feedback := range out.Feedback {
			got[i] = float64(feedback) / (1 << 32)
		}
		if gap := floats.Distance(got, want, 2) / floats.Norm(want, 2); !(gap < 1e-4) {
			t.Errorf("%s: off by %.2g of its size", tier, gap)
		}
	}
}

func TestFeedbackSettlesABlockInTwoTries(t *testing.T) {
	m := enginetest.Isotropic(20000, 4)
	m.Steps = 40 * int64(layout.Of(m).BlockSamples())
	if _, p := enginetest.Train(t, m, best.Whole(t, m), particles.Progress{}); p.Rounds > 2*40+4 || p.LabelError > 1e-6 {
		t.Errorf("40 blocks gave %+v", p)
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
	variance := enginetest.Must(shard.Summarise(t.Context())).Sums[1].Value() / float64(m.N*m.Data.Dim)
	if math.Abs(variance/0.25-1) > 0.015 {
		t.Errorf("variance %v, want 0.25", variance)
	}
}

func TestEveryWindowFindsTheSameDivergence(t *testing.T) { best.CheckDivergence(t) }

func TestBadFormulasAreNamed(t *testing.T) { best.CheckBadFormulas(t) }
