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

// Terms is the model distance² ≈ A/N + B·ε.
type Terms struct{ A, B Estimate }

// At is the distance that the model predicts.
func (t Terms) At(n, epsilon float64) float64 { return math.Sqrt(t.A.Value/n + t.B.Value*epsilon) }

// ParticleShare is the part of distance² that A/N makes up. The local slope in N is −½ times it.
func (t Terms) ParticleShare(n, epsilon float64) float64 {
	return t.A.Value / (t.A.Value + t.B.Value*epsilon*n)
}

// FitTerms fits A, B ≥ 0 to distances measured at pairs of N and ε. Errors count relative to the
// fitted value (gamma regression), so small distances weigh as much as large ones and A and B are not
// biased low. Both are unknown unless N·ε varies.
func FitTerms(n, epsilon []float64, distances []Seeds) Terms {
	coefficient := func(which int) Estimate {
		e := jackknife(distances, func(meanSquares []float64) float64 {
			return solveTerms(n, epsilon, meanSquares)[which]
		})
		e.Low = max(e.Low, 0)
		return e
	}
	return Terms{coefficient(0), coefficient(1)}
}

// solveTerms reweights a least-squares fit until it settles.
func solveTerms(n, epsilon, meanSquares []float64) (c [2]float64) {
	for round := range 50 {
		var uu, uv, vv, uy, vy float64
		for i, y := range meanSquares {
			if !(y > 0) {
				continue
			}
			size := y
			if round > 0 {
				size = c[0]/n[i] + c[1]*epsilon[i]
			}
			u, v := 1/(n[i]*size), epsilon[i]/size
			uu, uv, vv, uy, vy = uu+u*u, uv+u*v, vv+v*v, uy+u*y/size, vy+v*y/size
		}
		determinant := uu*vv - uv*uv
		if !(determinant > 1e-9*uu*vv) {
			return [2]float64{math.NaN(), math.NaN()}
		}
		next := [2]float64{(uy*vv - vy*uv) / determinant, (vy*uu - uy*uv) / determinant}
		if next[0] < 0 {
			next = [2]float64{0, vy / vv}
		} else if next[1] < 0 {
			next = [2]float64{uy / uu, 0}
		}
		if math.Abs(next[0]-c[0]) <= 1e-7*c[0] && math.Abs(next[1]-c[1]) <= 1e-7*c[1] {
			return next
		}
		if round > 5 { // damped, in case it swings
			next = [2]float64{(next[0] + c[0]) / 2, (next[1] + c[1]) / 2}
		}
		c = next
	}
	return c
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
