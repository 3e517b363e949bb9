package quad

import (
	"math"
	"testing"
)

func TestGaussRulesHoldTheMoments(t *testing.T) {
	for name, c := range map[string]struct {
		axis *Axis
		f    func(float64) float64
		want float64
	}{
		"normal":  {Normal(), func(x float64) float64 { return math.Pow(x, 6) }, 15},
		"chi":     {Chi(3000), func(x float64) float64 { return x * x / 3000 }, 1},
		"half":    {Chi(1), math.Abs, math.Sqrt(2 / math.Pi)},
		"angle":   {Angle(3, 7, false), func(x float64) float64 { return math.Pow(math.Cos(x), 2) }, 0.3},
		"signed":  {Angle(1, 9, true), func(x float64) float64 { return math.Cos(x) + math.Pow(math.Cos(x), 2) }, 0.1},
		"circle":  {Circle(), func(x float64) float64 { return math.Pow(math.Sin(x), 4) }, 3. / 8},
		"uniform": {Uniform(1, 3), math.Exp, (math.Exp(3) - math.E) / 2},
	} {
		middle := c.axis.Quantile(0.3)
		for _, cuts := range [][]float64{{c.axis.Lo, c.axis.Hi}, {c.axis.Lo, middle, c.axis.Hi}} {
			var got, mass float64
			for i := range cuts[1:] {
				rule := c.axis.Gauss(cuts[i], cuts[i+1], 16)
				for j, x := range rule.X {
					got += rule.W[j] * c.f(x)
					if x < middle {
						mass += rule.W[j]
					}
				}
			}
			if math.Abs(got-c.want) > 1e-8 || len(cuts) == 3 && math.Abs(mass-0.3) > 1e-6 {
				t.Errorf("%s in %d parts: %.12g, want %.12g; mass %g below the quantile at 0.3", name, len(cuts)-1,
					got, c.want, mass)
			}
		}
	}
}
