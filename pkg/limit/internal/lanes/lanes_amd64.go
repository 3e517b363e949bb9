package lanes

import "golang.org/x/sys/cpu"

// The assembly reads these. Without AVX2 each routine jumps to its twin in Go.
var (
	hasAVX2   = cpu.X86.HasAVX2 && cpu.X86.HasFMA
	hasAVX512 = cpu.X86.HasAVX512F
)

//go:noescape
func combine(y, x *Row, rows []Row, c []float64)

//go:noescape
func inner(y *Row, a, b []Row, c []float64)

//go:noescape
func dots(out []float64, rows []Row, x, z *Row)

//go:noescape
func scale(dst, src []Row, x *Row)

//go:noescape
func spread(dst, src []Row, stride int, c []float64)

//go:noescape
func recur(out []Row, state *[2]Row, x, q *Row, up, back []float64)

//go:noescape
func multiply(dst, src []Row, c []float64, down, across int)

//go:noescape
func ramp(value, slope, z []Row, start, gain, rounding, steepness, one float64)

//go:noescape
func spline(value, slope, z []Row, cubics [][4]float64, density, middle, last float64)
