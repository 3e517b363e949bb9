package particles_test

import (
	"math"
	"math/big"
	"testing"

	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/meanfield/meanfield/internal/engine/enginetest"
	"github.com/meanfield/meanfield/internal/kernel/tabulate"
	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/samples"
)

func TestObservationsMatchPlainLoops(t *testing.T) {
	onEveryTier(t, enginetest.Opener.CheckObservations)
}

func TestRiskErrorIsHonest(t *testing.T) {
	m := enginetest.Isotropic(20, 5)
	m.Init.Rows = m.StartRows(particles.Span{To: m.N})
	x, y := enginetest.Must(samples.NewStream(m.Data, 5, samples.Training)).Rows(0, 700)
	for _, law := range []samples.Law{m.Data, {Kind: samples.File, Dim: 5, Table: &samples.Table{X: x, Y: y}}} {
		var risks, ses []float64
		for m.Data, m.Seed = law, 0; m.Seed < 400; m.Seed++ {
			risk, se, err := particles.Risk(t.Context(), m, best.Whole(t, m), 500)
			if err != nil {
				t.Fatal(err)
			}
			risks, ses = append(risks, risk), append(ses, se)
		}
		if ratio := stat.StdDev(risks, nil) / stat.Mean(ses, nil); math.Abs(ratio-1) > 0.12 {
			t.Errorf("%s: risks spread %.2f times as far as their standard error says", law.Kind, ratio)
		}
	}
}

func TestSumIsExactInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		terms := rapid.SliceOfN(rapid.Float64Range(-1e17, 1e17), 1, 30).Draw(t, "terms")
		var forward, backward particles.Sum
		exact := new(big.Float).SetPrec(2200)
		for i, term := range terms {
			var single particles.Sum
			single.Add(terms[len(terms)-1-i])
			backward.Merge(single)
			forward.Add(term)
			exact.Add(exact, big.NewFloat(term))
		}
		want, _ := exact.Float64()
		if forward != backward || math.Abs(forward.Value()-want) > 3e-16*math.Abs(want)+30*0x1p-64 {
			t.Fatalf("%+v and %+v, want %v", forward, backward, want)
		}
	})
	for _, terms := range [][]float64{{math.NaN()}, {math.Inf(-1), 1}, {1e19}, {4e18, 4e18, 4e18}} {
		var sum particles.Sum
		for _, term := range terms {
			sum.Add(term)
		}
		if !math.IsNaN(sum.Value()) {
			t.Errorf("%v sums to %v", terms, sum.Value())
		}
	}
}

func TestTablesFollowTheActivations(t *testing.T) {
	for _, activation := range enginetest.Activations {
		unit := enginetest.Must(tabulate.Activation(activation))
		shape := enginetest.Must(activation.Shape())
		for i := -12000; i <= 12000; i++ {
			z := float32(i) / 512
			value, slope := unit.At(z)
			wantValue, wantSlope := shape.At(float64(z))
			size := max(1, math.Abs(wantValue), math.Abs(wantSlope*float64(z))) // rounding z alone moves σ by this many ulps
			if math.Abs(unit.Gain*float64(value)-wantValue) > 5e-7*size || math.Abs(unit.Gain*float64(slope)-wantSlope) > 2e-6*size {
				t.Fatalf("%v at %v: %v and %v, want %v and %v", activation, z, value, slope, wantValue, wantSlope)
			}
		}
	}
}
