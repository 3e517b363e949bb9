package measure

import "math"

// Series is a distance measured at several values of X, with everything else held fixed.
type Series struct {
	X []float64
	Y []Seeds
}

// FitPower fits distance ≈ c·X^p by least squares on the logarithms, and returns the slope p.
// The series share p, and each has its own c.
func FitPower(series ...Series) Estimate { return fitSlope(series, math.Log) }

// FitGrowth fits distance ≈ c·e^{C·X} in the same way, and returns C.
func FitGrowth(series ...Series) Estimate {
	return fitSlope(series, func(x float64) float64 { return x })
}

func fitSlope(series []Series, scale func(x float64) float64) Estimate {
	var cells []Seeds
	var xs []float64
	for _, s := range series {
		cells = append(cells, s.Y...)
		for _, x := range s.X {
			xs = append(xs, scale(x))
		}
	}
	return jackknife(cells, func(meanSquares []float64) float64 {
		covariance, variance, first := 0.0, 0.0, 0
		for _, s := range series {
			xy, xx := centredProducts(xs[first:first+len(s.X)], meanSquares[first:])
			covariance, variance, first = covariance+xy, variance+xx, first+len(s.X)
		}
		return covariance / variance
	})
}

// centredProducts sums (x−x̄)·y and (x−x̄)² with y = log distance, over the points where both are finite.
func centredProducts(xs, meanSquares []float64) (xy, xx float64) {
	usable := func(i int) bool { return !notFinite(xs[i]) && meanSquares[i] > 0 }
	mean, count := 0.0, 0.0
	for i, x := range xs {
		if usable(i) {
			count++
			mean += (x - mean) / count
		}
	}
	for i, x := range xs {
		if usable(i) {
			xy += (x - mean) * math.Log(meanSquares[i]) / 2
			xx += (x - mean) * (x - mean)
		}
	}
	return xy, xx
}

// BoundShape is √(εt) + εt + t/√N. The mean coupling is at most C·e^{Ct} times it, for some C.
func BoundShape(n, epsilon, t float64) float64 {
	return math.Sqrt(epsilon*t) + epsilon*t + t/math.Sqrt(n)
}

// LeastConstant is the least C with ratio ≤ C·e^{Ct} at a time t > 0, where ratio is a coupling over its [BoundShape].
func LeastConstant(ratio, t float64) float64 {
	if !(ratio > 0) {
		return 0
	}
	// Newton's method on z + t·e^z = log ratio, with z = log C, falls to the root from above.
	z := min(math.Log(ratio), math.Log(math.Log1p(ratio*t)/t))
	for range 20 {
		grown := t * math.Exp(z)
		z -= (z + grown - math.Log(ratio)) / (1 + grown)
	}
	return math.Exp(z)
}
