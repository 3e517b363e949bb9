package field

import "math"

const (
	normalReach   = 12 // beyond which Φ and φ are constant, to any precision that matters
	normalDensity = 32 // table entries to a unit
)

// normalTable holds Taylor coefficients of Φ. It gives Φ and φ together, to 10⁻¹³, in a fifth of
// the time that package math needs. That matters because they are most of the work when a particle reduces to ‖w‖.
var normalTable = func() (table [2*normalReach*normalDensity + 1][7]float64) {
	for i := range table {
		x := float64(i)/normalDensity - normalReach
		table[i][0] = math.Erfc(-x/math.Sqrt2) / 2
		derivative, before, factorial := math.Exp(-x*x/2)/(math.Sqrt2*math.SqrtPi), 0.0, 1.0
		for n := 1; n < len(table[i]); n++ {
			factorial *= float64(n)
			table[i][n] = derivative / factorial
			derivative, before = -x*derivative-float64(n-1)*before, derivative
		}
	}
	return table
}()

// normal returns Φ(x) and φ(x), and x itself cut to where they vary.
func normal(x float64) (cdf, density, cut float64) {
	if x > normalReach {
		return 1, 0, normalReach
	}
	if !(x > -normalReach) { // also for 0/0, so that w = 0 on a kink gets the slope on the left
		return 0, 0, -normalReach
	}
	i := int(x*normalDensity + (normalReach*normalDensity + 0.5))
	c, h := &normalTable[i], x-(float64(i)/normalDensity-normalReach)
	h2 := h * h
	cdf = c[0] + h*c[1] + h2*(c[2]+h*c[3]+h2*(c[4]+h*c[5]+h2*c[6]))
	density = c[1] + 2*h*c[2] + h2*(3*c[3]+4*h*c[4]+h2*(5*c[5]+6*h*c[6]))
	return cdf, density, x
}
