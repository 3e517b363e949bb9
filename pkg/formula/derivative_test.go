package formula_test

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/meanfield/meanfield/pkg/formula"
)

func inZ(t rapid.TB, text string) *formula.Formula {
	t.Helper()
	f, err := formula.Parse(text, "z")
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return f
}

func TestSlopesMatchDifferences(t *testing.T) {
	texts := []string{
		"relu(z)^2", "abs(z)*sign(z)", "z*sigmoid(z)", "softplus(3*z)/3", "gelu(z)", "erf(z/sqrt(2))", "tanh(z)^3",
		"exp(-z^2)", "log(1+z^2)", "z/sqrt(1+z^2)", "sin(z)-cos(2*z)", "max(z, 0.1*z)", "min(z^3, z*2)*z",
		"hermite(5, z)", "2^z", "(1+z^2)^z", "z^0",
	}
	rapid.Check(t, func(t *rapid.T) {
		const h = 1e-6
		f := inZ(t, rapid.SampledFrom(texts).Draw(t, "formula"))
		z := (float64(rapid.IntRange(-300, 300).Draw(t, "z")) + 0.25) / 100 // clear of the kinks
		value, slope := f.Derivative(z)
		difference := (f.At([]float64{z + h}) - f.At([]float64{z - h})) / (2 * h)
		size := 1 + math.Abs(value) + math.Abs(slope)
		if !(math.Abs(value-f.At([]float64{z})) <= 1e-14*size && math.Abs(slope-difference) <= 1e-8*size) {
			t.Fatalf("value %v and slope %v, but the difference is %v", value, slope, difference)
		}
	})
}

func TestAKinkHasTheSlopeOnItsLeft(t *testing.T) {
	for text, want := range map[string]float64{
		"relu(z)": 0, "relu(-z)": -1, "abs(z)": -1, "abs(-2*z)": -2, "max(z, 0.1*z)": 0.1, "max(0.1*z, z)": 0.1,
		"min(z, 0)": 1, "min(0, z)": 1, "relu(z)^1.5": 0,
	} {
		_, slope := inZ(t, text).Derivative(0)
		if slope != want {
			t.Errorf("%s has the slope %v at 0, want %v", text, slope, want)
		}
	}
}

func TestPolynomials(t *testing.T) {
	for text, want := range map[string][]float64{
		"hermite(4, z)": {3, 0, -6, 0, 1}, "(z-1)^2/2": {0.5, -1, 0.5}, "hermite(2, 2*z)": {-1, 0, 4}, "-z": {0, -1},
		"1/z": nil, "z^0.5": nil, "z^-1": nil, "relu(z)^2": nil, "z^1000": nil, "hermite(2, tanh(z))": nil,
	} {
		got := inZ(t, text).Polynomial()
		if !slices.Equal(got, want) {
			t.Errorf("%s is %v, want %v", text, got, want)
		}
	}
}

func TestSubstitutionKeepsTheValue(t *testing.T) {
	values := map[string]float64{"N": 1e11, "d": -3}
	for _, text := range []string{
		"z/sqrt(N) + d^2", "-d^2*z", "z-(d-z)", "(z^d)^2", "z^(d^2)", "(-z)^2*d", "z/(d*z)", "z/(d/z)", "2^-z*d",
		"1e-30*N*z", "max(z, d)", "0.12345678901234567*d", "-(z+d)", "z",
	} {
		whole, err := formula.Parse(text, "z", "N", "d")
		if err != nil {
			t.Fatal(err)
		}
		bound, err := formula.Substitute(text, values)
		if err != nil {
			t.Fatal(err)
		}
		got, want := inZ(t, bound).At([]float64{0.7}), whole.At([]float64{0.7, 1e11, -3})
		if got != want {
			t.Errorf("%s became %s, which is %v and not %v", text, bound, got, want)
		}
	}
}
