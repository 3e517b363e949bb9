package particles_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/meanfield/meanfield/internal/engine/enginetest"
	"github.com/meanfield/meanfield/internal/kernel/tabulate"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/samples"
)

func TestObservationsMatchPlainLoops(t *testing.T) {
	onEveryKernel(t, enginetest.Opener.CheckObservations)
}

func TestRiskErrorIsHonest(t *testing.T) {
	m := enginetest.Isotropic(20, 5)
	m.Init.Rows = m.StartRows(model.Span{To: m.N})
	x, y := enginetest.Must(samples.NewStream(m.Data, 5, samples.Training)).Rows(0, 700)
	for _, law := range []samples.Law{m.Data, {Kind: samples.File, Dim: 5, Table: &samples.Table{X: x, Y: y}}} {
		var risks, ses []float64
		for m.Data, m.Seed = law, 0; m.Seed < 400; m.Seed++ {
			risk, se, err := particles.Risk(t.Context(), m, best.All(t, m), 500)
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

func TestTablesFollowTheActivations(t *testing.T) {
	for _, activation := range enginetest.Activations {
		unit := enginetest.Must(tabulate.Activation(activation))
		shape := enginetest.Must(activation.Shape())
		for i := -12000; i <= 12000; i++ {
			z := float32(i) / 512
			value, slope := unit.At(z)
			wantValue, wantSlope := shape.At(float64(z))
			// Rounding z alone moves σ by so many ulps.
			size := max(1, math.Abs(wantValue), math.Abs(wantSlope*float64(z)))
			valueError, slopeError := unit.Gain*float64(value)-wantValue, unit.Gain*float64(slope)-wantSlope
			if math.Abs(valueError) > 5e-7*size || math.Abs(slopeError) > 2e-6*size {
				t.Fatalf("%v at %v: %v and %v, want %v and %v", activation, z, value, slope, wantValue, wantSlope)
			}
		}
	}
}
