package tabulate

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/pkg/model"
)

func typed(formula string) model.Activation {
	return model.Activation{Kind: model.Formula, Formula: formula}
}

// respond runs an instruction set's kernel on one tile of z.
func respond(set *kernel.Set, unit kernel.Unit, z *[kernel.Tile]float32) (values, slopes []float32) {
	ones := slices.Repeat([]float32{1}, 2*kernel.Tile)
	out, zeros, sums := make([]float32, 2*kernel.Tile), make([]float32, 2), make([]float32, kernel.Lanes)
	set.Steps[unit.Form][kernel.MovingA](&kernel.Steps{
		Tiles: 1, Count: 1, Unit: &unit.Table[0], Z: &z[0], A: &ones[kernel.Tile], Scales: &ones[0],
		Coef: &zeros[0], Slopes: &out[0], Sums: &sums[0],
	})
	return out[kernel.Tile:], out[:kernel.Tile]
}

// trialPoints lie on every scale up to a reach, and on each side of each kink.
func trialPoints(kinks []float64, reach float64) (points []float32) {
	for _, kink := range append([]float64{0}, kinks...) {
		if math.Abs(kink) > 1e-12 {
			z := float32(kink)
			points = append(points, math.Nextafter32(z, -1e30), math.Nextafter32(z, 1e30))
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for len(points) < 400*kernel.Tile {
		anyScale := math.Copysign(reach*math.Pow(1e-12/reach, random.Float64()), random.NormFloat64())
		points = append(points, float32(anyScale), float32(random.NormFloat64()), float32(5*random.NormFloat64()))
	}
	return points[:400*kernel.Tile]
}

func TestTablesFollowTheFormulaOnEveryInstructionSet(t *testing.T) {
	for _, c := range []struct {
		formula string
		form    kernel.Form
		reach   float64
		size    float64 // below which errors are absolute
	}{
		{"relu(z)", kernel.Ramp, 1e30, 1},
		{"max(z, 0.1*z)", kernel.Piecewise, 1e30, 1},
		{"tanh(z)", kernel.Hyperbolic, 1e30, 1},
		{"sigmoid(z)", kernel.Hyperbolic, 1e30, 1},
		{"0.3 - 1.7159*tanh(2*z/3)", kernel.Hyperbolic, 1e30, 1},
		{"erf(z)", kernel.Rational, 1e30, 1},
		{"erf(z/sqrt(2))", kernel.Rational, 1e30, 1},
		{"hermite(3, z)", kernel.Polynomial, 1e6, 1},
		{"hermite(4, z)", kernel.Polynomial, 1e4, 1},
		{"hermite(6, z)", kernel.Spline, 1e3, 1},
		{"(z-3)^6/4096", kernel.Spline, 1e3, 1},
		{"softplus(z)", kernel.Spline, 1e30, 1},
		{"log(1+exp(z))", kernel.Spline, 700, 1},
		{"softplus(50*z)/50", kernel.Spline, 1e30, 1},
		{"1e-6*softplus(z)", kernel.Spline, 1e30, 1},
		{"gelu(z)", kernel.Spline, 1e30, 1},
		{"z*sigmoid(z)", kernel.Spline, 1e30, 1},
		{"z*tanh(softplus(z))", kernel.Spline, 1e30, 1},
		{"relu(z) + 1.67*(exp(min(z, 0)) - 1)", kernel.Spline, 1e30, 1},
		{"max(z, 0) + min(exp(z) - 1, 0)", kernel.Spline, 700, 1},
		{"z*min(relu(z+3), 6)/6", kernel.Spline, 1e30, 1},
		{"abs(tanh(z) - 0.3) + relu(-z-0.7)^2 + relu(z-2.1)", kernel.Spline, 1e9, 1},
		{"relu(z)^2", kernel.Spline, 1e9, 1},
		{"relu(z)^1.5", kernel.Spline, 1e9, 1},
		{"z/(1+abs(z))", kernel.Spline, 1e30, 1},
		{"sqrt(1+z^2)", kernel.Spline, 1e30, 1},
		{"log(1+z^2)", kernel.Spline, 1e9, 1},
		{"exp(-z^2)", kernel.Spline, 1e30, 1},
		{"exp(z)", kernel.Spline, 42, 1},
		{"sin(z)", kernel.Spline, 1e7, 1},
		{"cos(30*z)", kernel.Spline, 1e5, 30},
		{"z + sin(z)^2", kernel.Spline, 1e6, 1},
		{"sin(0.01*z)", kernel.Spline, 1e7, 1},
	} {
		unit, err := Activation(typed(c.formula))
		if err != nil || unit.Form != c.form {
			t.Errorf("%s has form %d, not %d: %v", c.formula, unit.Form, c.form, err)
			continue
		}
		shape, _ := typed(c.formula).Shape()
		points := trialPoints(shape.Kinks, c.reach)
		worst, where := 0.0, float32(0)
		for z := range slices.Chunk(points, kernel.Tile) {
			var want [kernel.Tile][2]float64
			for i := range z {
				want[i][0], want[i][1] = shape.At(float64(z[i]))
			}
			for _, set := range kernel.Sets {
				values, slopes := respond(set, unit, (*[kernel.Tile]float32)(z))
				for i := range z {
					for part, got := range []float32{values[i], slopes[i]} {
						miss := math.Abs(unit.Gain*float64(got)-want[i][part]) / max(math.Abs(want[i][part]), c.size)
						if miss > worst || math.IsNaN(miss) {
							worst, where = miss, z[i]
						}
					}
				}
			}
		}
		if !(worst <= 1e-6) {
			t.Errorf("%s is off by %.2g at z = %v", c.formula, worst, where)
		}
	}
}

func TestSplinesAtTheEdges(t *testing.T) {
	unit, err := Activation(typed("relu(z) + z*sigmoid(z)"))
	if err != nil {
		t.Fatal(err)
	}
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	z := [kernel.Tile]float32{0, float32(math.Copysign(0, -1)), 1e-20, -1e-20, nan, -nan, inf, -inf}
	for _, set := range kernel.Sets {
		values, slopes := respond(set, unit, &z)
		if !slices.Equal(slopes[:4], []float32{0.5, 0.5, 1.5, 0.5}) {
			t.Errorf("%s: at a kink the slope is that on the left, but these are %v", set.Name, slopes[:4])
		}
		if !slices.Equal(values[:4], []float32{0, 0, 1.5 * z[2], 0.5 * z[3]}) {
			t.Errorf("%s: a small z keeps its digits, but these are %v", set.Name, values[:4])
		}
		for i, value := range values[4:8] {
			if value-value == 0 { //nolint:staticcheck // true of finite numbers alone
				t.Errorf("%s hides z = %v behind %v", set.Name, z[4+i], value)
			}
		}
	}
}

func TestASaturatedTanhHasNoSlope(t *testing.T) {
	unit, _ := Activation(model.Activation{Kind: model.Tanh})
	z := [kernel.Tile]float32{9.5, 1e30, -9.5, -1e30}
	for _, set := range kernel.Sets {
		values, slopes := respond(set, unit, &z)
		if !slices.Equal(values[:4], []float32{1, 1, -1, -1}) || !slices.Equal(slopes[:4], make([]float32, 4)) {
			t.Errorf("%s gives the values %v and the slopes %v", set.Name, values[:4], slopes[:4])
		}
	}
}

func TestWhatNoTableHoldsIsRefused(t *testing.T) {
	for _, formula := range []string{"sin(z^2)", "z*sin(z)", "sin(z) + sin(sqrt(2)*z)", "relu(z-1)^1.1"} {
		_, err := Activation(typed(formula))
		if err == nil || !strings.Contains(err.Error(), "bends too sharply near z = ") {
			t.Errorf("%s: %v", formula, err)
		}
	}
}
