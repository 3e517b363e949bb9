package field

import (
	"math"
	"slices"
	"sync"

	"github.com/meanfield/meanfield/internal/dense"
	"github.com/meanfield/meanfield/pkg/model"
)

// Unit is an activation's Shape, written as the sum of a polynomial, ramps, smooth steps and a remainder. All but the
// remainder have Hermite coefficients in closed form. For example, |z| + sin z is a ramp and the remainder sin z − z.
type Unit struct {
	model.Shape
	polynomial   []float64
	ramps, steps []term
	remainder    func() *cubics // what is left, whose slope does not jump; nil if that is 0
	// Sharpness is that of the remainder, and sets how finely it is integrated. Change it only before the first use.
	Sharpness float64

	layer *dense.Layer // nil if the vector kernels cannot hold the activation
}

// term is gain·max(z − at, 0) for a ramp, and gain·Φ(z/at) for a step.
type term struct{ at, gain float64 }

// sameShape is the relative difference below which two values or slopes of an activation count as equal.
const sameShape = 1e-12

// NewUnit takes an activation apart.
func NewUnit(activation model.Activation) (*Unit, error) {
	shape, err := activation.Shape()
	if err != nil {
		return nil, err
	}
	u := &Unit{Shape: shape, polynomial: shape.Polynomial}
	// Without vector kernels, the field's own plainSums serve: unlike a layer, they stop when their job is cancelled.
	if layer, err := dense.New(activation, nil); err == nil && layer.Vectorised() {
		u.layer = layer
	}
	if u.polynomial != nil || slices.ContainsFunc(sigmoids, u.findSteps) {
		return u, nil
	}
	u.findRamps()
	if shape.Straight {
		// Left of all kinks, the ramps are 0.
		left := slices.Min(append([]float64{0}, shape.Kinks...)) - 1
		value, slope := shape.At(left)
		u.polynomial = []float64{value - slope*left, slope}
		if slope == 0 {
			u.polynomial = u.polynomial[:1]
		}
		return u, nil
	}
	u.Sharpness = sharpness(activation.Formula)
	u.remainder = sync.OnceValue(func() *cubics {
		table := newCubics(u.withoutRamps)
		table.sharp = u.Sharpness > 0
		return table
	})
	return u, nil
}

// Kinked reports whether the slope jumps anywhere.
func (u *Unit) Kinked() bool { return u.ramps != nil }

// KinkedAt reports whether the slope jumps at z.
func (u *Unit) KinkedAt(z float64) bool {
	return slices.ContainsFunc(u.ramps, func(ramp term) bool { return ramp.at == z })
}

// NeedsQuadrature reports whether some of the Hermite coefficients have no closed form.
func (u *Unit) NeedsQuadrature() bool { return u.remainder != nil }

// Splined reports whether the vector kernels hold the unit as a spline, which is less exact than their other forms.
func (u *Unit) Splined() bool { return u.layer != nil && u.layer.Splined() }

func (u *Unit) findRamps() {
	const smallestJump = 1e-9 // a slope that is continuous changes by less than this between the two sides
	for _, kink := range u.Kinks {
		side := sameShape * max(math.Abs(kink), 1)
		_, left := u.At(kink - side)
		_, right := u.At(kink + side)
		if math.Abs(right-left) > smallestJump || u.Straight && right != left {
			u.ramps = append(u.ramps, term{kink, right - left})
		}
	}
}

func (u *Unit) withoutRamps(z float64) (value, slope float64) {
	value, slope = u.At(z)
	for _, ramp := range u.ramps {
		if z > ramp.at {
			value -= ramp.gain * (z - ramp.at)
			slope -= ramp.gain
		}
	}
	return value, slope
}

// cubics gives a function and its slope from a table, to about 10⁻¹⁰ and 10⁻⁷, many times faster than its formula.
type cubics struct {
	exact func(z float64) (value, slope float64)
	sharp bool // the table would be too coarse, so it is not used
	cells [cubicCells][4]float64
}

const (
	cubicCells   = 8192
	cubicDensity = 160 // cells to a unit of z
)

func newCubics(exact func(z float64) (value, slope float64)) *cubics {
	c := &cubics{exact: exact}
	for i := range c.cells {
		v0, s0 := exact(float64(i-cubicCells/2) / cubicDensity)
		v1, s1 := exact(float64(i+1-cubicCells/2) / cubicDensity)
		s0, s1 = s0/cubicDensity, s1/cubicDensity
		c.cells[i] = [4]float64{v0, s0, 3*(v1-v0) - 2*s0 - s1, 2*(v0-v1) + s0 + s1}
	}
	return c
}

func (c *cubics) at(z float64) (value, slope float64) {
	place := z*cubicDensity + cubicCells/2
	if c.sharp || !(place >= 0 && place < cubicCells) {
		return c.exact(z)
	}
	p, x := &c.cells[int(place)], place-float64(int(place))
	return ((p[3]*x+p[2])*x+p[1])*x + p[0], ((3*p[3]*x+2*p[2])*x + p[1]) * cubicDensity
}
