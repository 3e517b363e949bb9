package diffuse

import (
	"math"

	"github.com/meanfield/meanfield/internal/numeric"
	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/quad"
	"github.com/meanfield/meanfield/pkg/model"
)

// axis is a coordinate of a grid: a column, or on a sphere the angle between the two columns of w.
type axis struct {
	space      field.Space
	column     int
	radius     float64 // if set, the coordinate is the angle
	increments []increment
}

// increment is a node of the Gauss rule for the noise, in units of its deviation. Noise moves a norm r to
// √((r + along)² + across), where across is a χ². The second entries are for the second column of an angle.
type increment struct {
	along, across [2]float64
	weight        float64
}

// These numbers of points make that rule exact for the moments that a stencil keeps.
const alongPoints, acrossPoints = stencil/2 + 1, stencil/4 + 1

func newAxis(m *model.Model, space field.Space, column int) axis {
	a, columns := axis{space: space, column: column, increments: []increment{{weight: 1}}}, 1
	if column == space.Layout().W.From && m.Sphere > 0 {
		a.radius, columns = m.Sphere, 2
	}
	normal := quad.Normal()
	along := normal.Gauss(normal.Lo, normal.Hi, alongPoints)
	for j := 0; j < columns && m.Rate(column) > 0; j++ {
		across := quad.Rule{X: []float64{0}, W: []float64{1}}
		if others := a.blockDim(j) - 1; others > 0 {
			across = quad.Chi(others).Mapped(func(x float64) float64 { return x * x }, acrossPoints)
		}
		var increments []increment
		for _, k := range a.increments {
			for i := range len(along.X) * len(across.X) {
				next, p, q := k, i/len(across.X), i%len(across.X)
				next.along[j], next.across[j] = along.X[p], across.X[q]
				next.weight *= along.W[p] * across.W[q]
				increments = append(increments, next)
			}
		}
		a.increments = increments
	}
	return a
}

// blockDim is the dimension of which the j-th column from the axis's own is the norm, or 0 if it is none.
func (a axis) blockDim(j int) int {
	block := a.column + j - a.space.FirstBlock()
	if block < 0 {
		return 0
	}
	return a.space.BlockDim(block)
}

func (a axis) isNorm() bool { return a.radius == 0 && a.blockDim(0) > 0 }

func (a axis) read(row []float64) float64 {
	if a.radius == 0 {
		return row[a.column]
	}
	return math.Atan2(row[a.column+1], row[a.column])
}

// write sets the coordinate. An angle past its range stands for its mirror image.
func (a axis) write(row []float64, x float64) {
	if a.radius == 0 {
		row[a.column] = x
		return
	}
	sin, cos := math.Sincos(x)
	for j, part := range [2]float64{cos, sin} {
		if a.blockDim(j) > 0 {
			part = math.Abs(part)
		}
		row[a.column+j] = a.radius * part
	}
}

// perturbed is where an increment takes the coordinate x.
func (a axis) perturbed(x, deviation float64, k *increment) float64 {
	move := func(j int, x float64) float64 {
		x += deviation * k.along[j]
		if a.column+j < a.space.FirstBlock() {
			return x
		}
		return math.Sqrt(x*x + deviation*deviation*k.across[j])
	}
	if a.radius == 0 {
		return move(0, x)
	}
	sin, cos := math.Sincos(x)
	angle := math.Atan2(move(1, a.radius*sin), move(0, a.radius*cos))
	return x + math.Remainder(angle-x, 2*math.Pi)
}

// line is the grid along one axis. A mirrored one is for a norm near 0: it starts half a cell above 0, and mass that
// falls below 0 is reflected.
type line struct {
	first, spacing float64
	points         int
	mirrored       bool
}

const (
	// stencil is the number of points in an interpolation.
	stencil = 8
	// margin is how many points a stencil needs on the near side of a cell.
	margin = stencil/2 - 1
	// sliver keeps a position inside the last cell, and a line from having no length.
	sliver = 1e-9
)

// onStencil interpolates on the points of one stencil.
var onStencil = numeric.NewLagrange(0, 1, 2, 3, 4, 5, 6, 7)

// lagrange returns the weights that interpolate at a position, in cells, and the point that the first belongs to.
func lagrange(at float64) (weights [stencil]float64, start int) {
	start = int(math.Floor(at)) - margin
	onStencil.Weights(weights[:], at-float64(start))
	return weights, start
}

// spread adds mass times the weights that interpolate at x to a slice over the line, and returns the range touched.
func (l line) spread(x, mass float64, out []float64) (from, to int) {
	at := min((x-l.first)/l.spacing, float64(l.points-margin-1)-sliver)
	if !(at >= margin) && (!l.mirrored || !(at >= -1)) {
		at = margin
	}
	weights, start := lagrange(at)
	for j, weight := range weights {
		out[max(start+j, -1-start-j)] += mass * weight
	}
	return max(start, 0), start + stencil
}

// fit returns a line around all but a negligible part of the law, once the noise is added.
func (a axis) fit(law field.Nodes, deviation float64, points int) line {
	const (
		negligible = 1e-9 // of the mean weight
		// Interpolation leaves ripples beside a narrow peak, which would widen the line without end. They do not
		// show in the fourth central moment m₄, so the line reaches at most fourthReach·(points·m₄)^¼ from the mean.
		fourthReach = 2.2
		// nearZero is how many deviations from 0 a half-normal law still shows its fold.
		nearZero = 3
	)
	width, xs := a.space.Width(), make([]float64, len(law.Weights))
	lo, hi, mean, fourth := math.Inf(1), math.Inf(-1), 0.0, 0.0
	for i, weight := range law.Weights {
		xs[i] = a.read(law.Rows[i*width:])
		mean += weight * xs[i]
		if math.Abs(weight)*float64(len(xs)) > negligible {
			lo, hi = min(lo, xs[i]), max(hi, xs[i])
		}
	}
	for i, x := range xs {
		square := (x - mean) * (x - mean)
		fourth += law.Weights[i] * square * square
	}
	reach := fourthReach * math.Sqrt(math.Sqrt(float64(points)*math.Abs(fourth)))
	ends := [2]float64{max(lo, mean-reach), min(hi, mean+reach)}
	lo, hi = math.Inf(1), math.Inf(-1)
	for i := range a.increments {
		for _, end := range ends {
			x := a.perturbed(end, deviation, &a.increments[i])
			lo, hi = min(lo, x), max(hi, x)
		}
		if a.isNorm() { // a norm lands lowest from where the noise cancels it, which may lie between the ends
			cancelled := min(max(-deviation*a.increments[i].along[0], ends[0]), ends[1])
			lo = min(lo, a.perturbed(cancelled, deviation, &a.increments[i]))
		}
	}
	if a.radius > 0 { // the increments that take an angle furthest may start inside the law
		lo, hi = min(lo, ends[0]), max(hi, ends[1])
	}
	spacing := max(hi-lo, sliver*(1+math.Abs(hi))) / float64(points-stencil+1)
	first := lo - margin*spacing
	if a.isNorm() && (first < spacing/2 || ends[0] < nearZero*deviation && a.blockDim(0) == 1) {
		spacing = max(hi, sliver) / (float64(points-margin) - 0.5)
		return line{spacing / 2, spacing, points, true}
	}
	return line{first, spacing, points, false}
}
