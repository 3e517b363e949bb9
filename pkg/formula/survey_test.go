package formula

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestASurveyHoldsAllValuesAndSlopes(t *testing.T) {
	random, texts := rand.New(rand.NewPCG(1, 1)), []string{
		"z^2 - 3*z", "z^3/(1 + z^2)", "1/z", "abs(z)^1.5", "2^z", "z^-2", "min(z, z^2)", "max(-z, 1)", "hermite(5, z)",
	}
	for name := range functions {
		texts = append(texts, name+"(z)", name+"(1 - 2*z)*z")
	}
	for _, text := range texts {
		f, err := Parse(text, "z")
		if err != nil {
			t.Fatal(err)
		}
		for range 300 {
			lo := 3 * random.NormFloat64()
			side := Interval{lo, lo + math.Exp(2*random.NormFloat64()-1)}
			e := f.root.enclose(&surveyor{f.uses, []Interval{side}, [][]float64{{1}}, []float64{0}})
			holds := func(a Interval, x float64) bool {
				slack := 1e-12 * (1 + math.Abs(x))
				return !(x < a.Lo-slack || x > a.Hi+slack)
			}
			for range 20 {
				z := side.Lo + random.Float64()*side.Width()
				value, slope := f.Derivative(z)
				if !math.IsNaN(value) && !(holds(e.value, value) && holds(e.slopes[0], slope)) {
					t.Fatalf("%s at %g is %g with the slope %g, outside %v on %v", text, z, value, slope, e, side)
				}
			}
		}
	}
}
