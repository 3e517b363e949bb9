package tabulate

import (
	"fmt"
	"math"
	"slices"

	"github.com/meanfield/meanfield/internal/kernel"
)

const (
	// firstBits makes cells of 1/64 near 0, which serve the usual activations and keep those in use in the first cache.
	firstBits = 6
	// mostBits keeps a table to a few megabytes.
	mostBits = 12
	// leastKnee is small enough for a slope like √z.
	leastKnee = 0x1p-36
	// mostPeriods is how many float32 can count, and still place z within one.
	mostPeriods = 1 << 20
	// besideKink is how far from a kink, in proportion, a slope is safely that of one side.
	besideKink = 1e-14
)

// spline refines a grid until the cubic of every cell holds σ.
func spline(g accuracy) (kernel.Unit, error) {
	period := periodOf(g)
	grid := kernel.Grid{Knee: 1, Bits: firstBits, Reach: reach}
	if period.Length > 0 {
		// A large z is brought back only to within a period or so.
		grid.Reach = float32(2 * period.Length)
	}
	for {
		left, right := fitter{accuracy: g, grid: grid, sign: -1}, fitter{accuracy: g, grid: grid, sign: 1}
		z, ok := left.fit()
		if ok {
			z, ok = right.fit()
		}
		switch {
		case ok:
			unit := kernel.NewSpline(grid, period, left.side, right.side)
			if period.Length > 0 && !g.holds(unit, mostPeriods*period.Length) {
				return unit, fmt.Errorf("the activation bends too sharply for its period of %.4g: in float32 the "+
					"kernels cannot follow its value and slope to %g", period.Length, Tolerance)
			}
			return unit, nil
		case math.Abs(z) < float64(grid.Knee) && grid.Knee > leastKnee:
			grid.Knee /= 2 // halves the cells near 0
		case grid.Bits < mostBits:
			grid.Knee *= 2
			grid.Bits++ // halves those far out
		default:
			return kernel.Unit{}, fmt.Errorf("the activation bends too sharply near z = %.4g for the kernels to "+
				"follow "+
				"its value and slope to %g", z, Tolerance)
		}
	}
}

// fitter fits one side of a spline. It works in the distance u = |z| from 0.
type fitter struct {
	accuracy
	grid kernel.Grid
	sign float64
	side kernel.Side
}

// fit makes the side, or returns a z at which the grid is too coarse.
func (f *fitter) fit() (z float64, ok bool) {
	var kinks []float64
	for _, kink := range f.Kinks {
		u := f.sign * kink
		if u > besideKink && u < float64(f.grid.Reach) {
			kinks = append(kinks, u)
		}
	}
	slices.Sort(kinks)
	from, cell := 0.0, 0
	for _, kink := range kinks {
		split := roundDown(f.sign * kink)
		f.side.Kinks = append(f.side.Kinks, split)
		for ; cell <= f.grid.Cell(split); cell++ {
			if !f.add(cell, from, kink) {
				return f.start(cell), false
			}
		}
		from, cell = kink, cell-1
	}
	last := f.grid.Cell(f.grid.Reach)
	for ; cell < last && f.follows(cell); cell++ {
		if !f.add(cell, from, math.Inf(1)) {
			return f.start(cell), false
		}
	}
	f.goStraight(cell, last)
	return 0, true
}

func (f *fitter) start(cell int) float64 { return f.sign * float64(f.grid.Start(cell)) }

// follows says whether σ matters in a cell, and does not overflow before its end.
func (f *fitter) follows(cell int) bool {
	value, slope := f.At(f.start(cell + 1))
	return matters(f.At(f.start(cell))) && math.Abs(value)+math.Abs(slope) < math.MaxFloat32
}

func roundDown(z float64) float32 {
	if float64(float32(z)) > z {
		return math.Nextafter32(float32(z), -math.MaxFloat32)
	}
	return float32(z)
}

// add appends the cubic for what a cell has of the smooth piece from < u < to, and says whether it holds.
func (f *fitter) add(cell int, from, to float64) bool {
	from, to = from+besideKink*max(from, 1), to-besideKink*max(min(to, reach), 1)
	inside := func(z float64) float64 { return f.sign * min(max(f.sign*z, from), to) }
	start, end := f.start(cell), f.start(cell+1)
	near, far := inside(start), inside(end)
	cubic := f.round(f.cubic(start, near, far), math.Abs(end-start))
	f.side.Cubics = append(f.side.Cubics, cubic)

	// The value is furthest off in the middle, and the slope a fifth of the way from each end, or nearer to a kink.
	const share = 0.6 // of the tolerance: the rest is for worse rounding elsewhere in the cell
	for _, part := range []float64{0.06, 0.21, 0.5, 0.79, 0.99} {
		z := float64(float32(near + part*(far-near)))
		value, slope := cubic.At(float32(z - start))
		if inside(z) == z && !f.within(share, z, value, slope) {
			return false
		}
	}
	return true
}

// cubic has the value of σ at near, and its slopes at near, at far and halfway. It is a polynomial in z − start.
func (f *fitter) cubic(start, near, far float64) [4]float64 {
	value, first := f.At(near)
	var square, cube float64
	// Beside a kink there may be too little of a cell to tell how the slope changes.
	const sliver = 1e-9
	if width := far - near; math.Abs(width) > sliver*math.Abs(near) {
		_, middle := f.At(near + width/2)
		_, last := f.At(far)
		square, cube = (4*middle-3*first-last)/(2*width), 2*(first-2*middle+last)/(3*width*width)
	}
	t := start - near
	return [4]float64{value + t*(first+t*(square+t*cube)), first + t*(2*square+3*t*cube), square + 3*t*cube, cube}
}

// round drops the terms that cannot matter over a cell. They might be subnormal, and slow.
func (f *fitter) round(coefficients [4]float64, width float64) (cubic kernel.Cubic) {
	negligible := 1e-13 * min(f.value, f.slope)
	for power, coefficient := range coefficients {
		if math.Abs(coefficient) > negligible {
			cubic[power] = float32(coefficient)
		}
		negligible /= max(width, 1)
	}
	return cubic
}

// goStraight ends the side with the tangent at the start of a cell, or with a constant if σ has levelled off.
func (f *fitter) goStraight(first, last int) {
	value, slope := f.At(f.start(first))
	levelled := f.Growth == 0 || math.Abs(slope*f.start(first)) < Tolerance*max(math.Abs(value), f.value)
	if levelled {
		slope = 0
	}
	for cell := first; cell <= last; cell++ {
		tangent := [4]float64{value + slope*(f.start(cell)-f.start(first)), slope}
		f.side.Cubics = append(f.side.Cubics, f.round(tangent, 1))
	}
}
