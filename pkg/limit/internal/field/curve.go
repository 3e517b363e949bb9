package field

import (
	"github.com/meanfield/meanfield/pkg/limit/internal/lanes"
	"github.com/meanfield/meanfield/pkg/particles"
)

// curve evaluates an activation on a row of arguments. Smooth saturating ones come from a table of
// cubics, good to 10⁻¹⁰ in value and 10⁻⁷ in slope and several times faster than package math.
type curve struct {
	shape
	cubics   *[2 * curveCells][4]float64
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
	c.cubics = new([2 * curveCells][4]float64)
	for i := range c.cubics {
		v0, s0 := activation.At(float64(i-curveCells) / curveDensity)
		v1, s1 := activation.At(float64(i+1-curveCells) / curveDensity)
		s0, s1 = s0/curveDensity, s1/curveDensity
		c.cubics[i] = [4]float64{v0, s0, 3*(v1-v0) - 2*s0 - s1, 2*(v0-v1) + s0 + s1}
	}
	return c
}

// cost is that of one call of apply.
func (c *curve) cost() float64 {
	if c.cubics != nil {
		return 50
	}
	if c.rounding > 0 {
		return 45 * float64(len(c.ramps))
	}
	return 5*float64(len(c.ramps)) + 20*float64(len(c.polynomial))
}

// addRounded adds (p² − m²)/4δ and its slope, where p and m are ramps that start δ before and after the kink.
func (c *curve) addRounded(ramp term, z, value, slope *lanes.Row) {
	var ramps [2]lanes.Row
	var own [1]lanes.Row
	var unused lanes.Row
	lanes.Ramp(&ramps[0], &unused, z, ramp.at-c.rounding, 1)
	lanes.Ramp(&ramps[1], &unused, z, ramp.at+c.rounding, 1)
	gain := ramp.gain / (2 * c.rounding)
	lanes.Combine(&own[0], lanes.Ones, ramps[:], []float64{gain, -gain})
	lanes.Combine(value, &own[0], ramps[:], []float64{0.5, 0.5})
	lanes.Combine(slope, lanes.Ones, own[:], []float64{1})
}

func (c *curve) apply(z, value, slope *lanes.Row) {
	if c.cubics != nil {
		for l, at := range z {
			at = at*curveDensity + curveCells
			if !(at > 0) {
				at = 0
			} else if at > 2*curveCells-1 {
				at = 2*curveCells - 1
			}
			cell := int(at)
			p, x := &c.cubics[cell], at-float64(cell)
			top := p[3] * x
			middle := (top + p[2]) * x
			value[l], slope[l] = (middle+p[1])*x+p[0], (p[1]+2*middle+top*x)*curveDensity
		}
		return
	}
	*value, *slope = lanes.Row{}, lanes.Row{}
	if c.base != 0 {
		lanes.Combine(value, lanes.Ones, []lanes.Row{*lanes.Ones}, []float64{c.base})
	}
	for _, ramp := range c.ramps {
		if c.rounding > 0 {
			c.addRounded(ramp, z, value, slope)
		} else {
			lanes.Ramp(value, slope, z, ramp.at, ramp.gain)
		}
	}
	for i := len(c.polynomial) - 1; i >= 0; i-- {
		coefficient := c.polynomial[i]
		for l, at := range z {
			value[l], slope[l] = value[l]*at+coefficient, slope[l]*at+value[l]
		}
	}
}
