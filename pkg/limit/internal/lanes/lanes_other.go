//go:build !amd64

package lanes

func combine(y, x *Row, rows []Row, c []float64)                { combineGo(y, x, rows, c) }
func inner(y *Row, a, b []Row, c []float64)                     { innerGo(y, a, b, c) }
func dots(out []float64, rows []Row, x, z *Row)                 { dotsGo(out, rows, x, z) }
func scale(dst, src []Row, x *Row)                              { scaleGo(dst, src, x) }
func spread(dst, src []Row, stride int, c []float64)            { spreadGo(dst, src, stride, c) }
func recur(out []Row, g *[2]Row, x, q *Row, up, back []float64) { recurGo(out, g, x, q, up, back) }
func multiply(dst, src []Row, c []float64, down, across int)    { multiplyGo(dst, src, c, down, across) }

func ramp(value, slope, z []Row, start, gain, rounding, steepness, one float64) {
	rampGo(value, slope, z, start, gain, rounding, steepness, one)
}

func spline(value, slope, z []Row, cubics [][4]float64, density, middle, last float64) {
	splineGo(value, slope, z, cubics, density, middle, last)
}
