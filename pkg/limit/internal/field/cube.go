package field

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/lanes"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/samples"
)

// Cube is the Field for a hypercube whose labels read only the head of a Space with one long block.
// By symmetry ŷ reads only the head too. The block adds to a unit's argument a sum of many signs,
// which is taken as normal, but for an Edgeworth term.
type Cube struct {
	width     int
	corners   *samples.Table
	floor     float64
	edgeworth float64 // the weight of the fourth Hermite coefficient
	unit      *unit
	scratch   sync.Pool
}

// NewCube returns the field for the head's corners, whose labels get further noise of the given
// deviation. The kurtosis is the excess of the block's sum over a normal variable's.
func NewCube(s Space, corners *samples.Table, noise, kurtosis float64, activation particles.Activation) *Cube {
	c := &Cube{width: s.Width(), corners: corners, floor: noise * noise, edgeworth: kurtosis / math.Sqrt(24), unit: newUnit(activation, 4)}
	c.scratch.New = func() any { return new(c.unit.newExpansion()) }
	return c
}

// response is a unit's mean over the block, and its derivatives in the bias and in the block's norm.
type response struct{ value, bias, norm float64 }

// respond shows the response of up to lanes.Width rows to each corner.
func (c *Cube) respond(rows []float64, visit func(corner int, x []float64, responses []response)) {
	e := c.scratch.Get().(*expansion)
	defer c.scratch.Put(e)
	var z, r lanes.Row
	head, responses := c.width-particles.ColumnW-1, make([]response, len(rows)/c.width)
	for corner := range c.corners.Y {
		x := c.corners.X[corner*head:][:head]
		for l := range responses {
			row := rows[l*c.width:][:c.width]
			z[l], r[l] = row[particles.ColumnB]+floats.Dot(row[particles.ColumnW:][:head], x), max(row[c.width-1], 0)
		}
		c.unit.expand(&r, &z, e)
		for l, d := 0, e.slopes; l < len(responses); l++ {
			responses[l] = response{
				e.mean[l] + c.edgeworth*r[l]*d[3][l]/2,
				d[0][l] + c.edgeworth*d[4][l],
				d[1][l] + c.edgeworth*(math.Sqrt(5)*d[5][l]+2*d[3][l]),
			}
		}
		visit(corner, x, responses)
	}
}

func (c *Cube) cost(rows int) float64 {
	return float64((rows+lanes.Width/2)*len(c.corners.Y)) * (c.unit.cost() + 20 + float64(c.width))
}

// Residual implements Field. It has an entry for each corner.
func (c *Cube) Residual(job *work.Job, law Nodes) Residual {
	n := len(law.Weights)
	sums := job.Sum(len(c.corners.Y), n, lanes.Width, c.cost(n), func(sums []float64, from, to int) {
		c.respond(law.Rows[from*c.width:to*c.width], func(corner int, _ []float64, responses []response) {
			for l, own := range responses {
				sums[corner] += law.Weights[from+l] * law.Rows[(from+l)*c.width+particles.ColumnA] * own.value
			}
		})
	})
	return floats.SubTo(sums, c.corners.Y, sums)
}

// Risk implements Field.
func (c *Cube) Risk(job *work.Job, law Nodes) float64 {
	r := c.Residual(job, law)
	return c.floor + floats.Dot(r, r)/float64(len(r))
}

// Drift implements Field.
func (c *Cube) Drift(job *work.Job, r Residual, rows, out []float64) {
	clear(out)
	job.Split(len(rows)/c.width, lanes.Width, c.cost(len(rows)/c.width), func(from, to int) {
		c.respond(rows[from*c.width:to*c.width], func(corner int, x []float64, responses []response) {
			share := r[corner] / float64(len(r))
			for l, own := range responses {
				drift, push := out[(from+l)*c.width:][:c.width], share*rows[(from+l)*c.width+particles.ColumnA]
				drift[particles.ColumnA] += share * own.value
				drift[particles.ColumnB] += push * own.bias
				drift[c.width-1] += push * own.norm
				for j, sign := range x {
					drift[particles.ColumnW+j] += push * own.bias * sign
				}
			}
		})
	})
}
