package field

import (
	"slices"

	"github.com/meanfield/meanfield/pkg/limit/internal/lanes"
	"github.com/meanfield/meanfield/pkg/particles"
)

// curve evaluates an activation on rows of arguments. Smooth saturating ones come from a table of
// cubics, good to 10⁻¹⁰ in value and 10⁻⁷ in slope and several times faster than package math.
type curve struct {
	shape
	cubics   [][4]float64
	rounding float64 // the half-width of a parabola that stands in for each kink
}

const (
	curveCells   = 4096 // on each side of 0
	curveDensity = 160  // cells to a unit of z
)

func newCurve(activation particles.Activation) curve {
	c := curve{shape: shapeOf(activation)}
	if c.steps == nil {
		return c
	}
	c.cubics = make([][4]float64, 2*curveCells)
	for i := range c.cubics {
		described, _ := activation.Shape()
		v0, s0 := described.At(float64(i-curveCells) / curveDensity)
		v1, s1 := described.At(float64(i+1-curveCells) / curveDensity)
		s0, s1 = s0/curveDensity, s1/curveDensity
		c.cubics[i] = [4]float64{v0, s0, 3*(v1-v0) - 2*s0 - s1, 2*(v0-v1) + s0 + s1}
	}
	return c
}

// curveCost is that of applying the shape to one row.
func (c shape) curveCost() float64 {
	if c.steps != nil {
		return 22
	}
	return 3 + 5*float64(len(c.ramps)) + 20*float64(len(c.polynomial))
}

func (c *curve) apply(value, slope, z []lanes.Row) {
	if c.cubics != nil {
		lanes.Spline(value, slope, z, c.cubics, curveDensity)
		return
	}
	clear(value)
	clear(slope)
	if c.base != 0 {
		lanes.Multiply(value, []lanes.Row{*lanes.Ones}, []float64{c.base}, 0, 0)
	}
	for _, ramp := range c.ramps {
		lanes.Ramp(value, slope, z, ramp.at, ramp.gain, c.rounding)
	}
	for _, coefficient := range slices.Backward(c.polynomial) {
		for i := range z {
			value, slope := &value[i], &slope[i]
			for l, at := range &z[i] {
				value[l], slope[l] = value[l]*at+coefficient, slope[l]*at+value[l]
			}
		}
	}
}
