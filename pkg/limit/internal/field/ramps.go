package field

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"

	"github.com/meanfield/meanfield/internal/dense"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
)

// Averages reports whether the unit's mean over the directions within the space's one block is taken in closed form.
// A rule of a few cosines would leave a kink at each, for the nodes to catch on.
func (u *Unit) Averages(s Space) bool {
	return u.Straight && u.Kinked() && len(s.Blocks) == 1 && s.BlockDim(0) >= policy.LeastAveraged
}

// meanRamps remembers each dimension's meanRamp, since every run wants it again.
var meanRamps sync.Map

// meanRamp is the unit H(u) = E max(u + g, 0), where g is √dim times one coordinate of a uniform direction.
func meanRamp(dim int) *Unit {
	if known, found := meanRamps.Load(dim); found {
		return known.(*Unit)
	}
	root, half := math.Sqrt(float64(dim)), float64(dim-1)/2
	reach, atZero := min(root, normalReach), root/(2*half)/mathext.Beta(half, 0.5)
	table := newCubics(func(u float64) (value, slope float64) {
		switch {
		case u >= reach:
			return u, 1
		case !(u > -reach):
			return 0, 0
		}
		slope = mathext.RegIncBeta(half, half, (1+u/root)/2)
		return u*slope + atZero*math.Pow(1-u*u/float64(dim), half), slope
	})
	unit := &Unit{Shape: model.Shape{At: table.at, Growth: 1}}
	unit.layer, _ = dense.NewCurve(unit.Shape) // without it, sums are in plain Go
	meanRamps.Store(dim, unit)
	return unit
}

// averaged is the pointSums for a unit that is a line plus ramps, at points whose last column is the norm s of x on
// a block. It averages the unit over the directions of w within that block.
//
// Let z be b plus the signed coordinates' part of ⟨w,x⟩, and let ρ be the last column of w over √dim. A ramp at c then
// has the mean ρ·s·H((z − c)/(ρ·s)), where H is the meanRamp. That is s times the output of a particle with the unit H,
// a = ρ and w = (signed coordinates, b − c)/ρ, at the point (signed coordinates, 1)/s.
type averaged struct {
	layout           model.Layout
	x                []float64 // the points, scaled as above
	norms            []float64 // s
	inner            pointSums // of the unit H at x
	ramps            []term
	constant, linear float64 // of the line
	root             float64 // √dim
	narrowest        float64 // bounds ρ from below, relative to the rest of w, so that 1/ρ stays in range
}

func newAveraged(job *work.Job, table *Table, unit *Unit, precise bool) *averaged {
	line := append(slices.Clone(unit.polynomial), 0)
	f := &averaged{
		layout: model.NewLayout(1, table.Dim), x: slices.Clone(table.X), ramps: unit.ramps,
		constant: line[0], linear: line[1], root: math.Sqrt(float64(table.Averaged)), narrowest: policy.Narrowest32,
	}
	if precise {
		f.narrowest = policy.Narrowest64
	}
	for x := range slices.Chunk(f.x, table.Dim) {
		norm := max(x[table.Dim-1], policy.Narrowest64)
		x[table.Dim-1] = 1
		floats.Scale(1/norm, x)
		f.norms = append(f.norms, norm)
	}
	f.inner = newPointSums(job, &Table{Dim: table.Dim, X: f.x}, meanRamp(table.Averaged), precise)
	return f
}

func (f *averaged) cost(n int) float64 { return float64(len(f.ramps)) * f.inner.cost(n) }

// rescale returns the particles for the unit H that stand for the ramp at a kink.
func (f *averaged) rescale(job *work.Job, rows []float64, kink float64) []float64 {
	const tiny = 1e-200 // keeps ρ above 0
	scaled, last := make([]float64, len(rows)), f.layout.W.Len()-1
	job.Split(len(rows)/f.layout.Width(), rowGrain, copyCost*float64(len(rows)), func(from, to int) {
		for i := from; i < to; i++ {
			_, b, own := f.layout.Split(f.layout.Row(rows, i))
			rho, _, w := f.layout.Split(f.layout.Row(scaled, i))
			copy(w, own)
			w[last] = b[0] - kink
			rho[0] = math.Sqrt(own[last]*own[last]+f.narrowest*f.narrowest*floats.Dot(w, w)+tiny) / f.root
			floats.Scale(1/rho[0], w)
		}
	})
	return scaled
}

// argument is z/s, for a row at one of the scaled points or at a sum of them.
func (f *averaged) argument(row, x []float64) float64 {
	_, b, w := f.layout.Split(row)
	last := len(x) - 1
	return b[0]*x[last] + floats.Dot(w[:last], x[:last])
}

func (f *averaged) predict(job *work.Job, law Nodes) []float64 {
	dim, out, masses := f.layout.W.Len(), make([]float64, len(f.norms)), make([]float64, len(law.Weights))
	for i, weight := range law.Weights {
		masses[i] = weight * f.layout.Row(law.Rows, i)[f.layout.A.From]
	}
	for _, ramp := range f.ramps {
		scaled := Nodes{f.rescale(job, law.Rows, ramp.at), masses}
		floats.AddScaled(out, ramp.gain, f.inner.predict(job, scaled))
	}
	if f.constant != 0 || f.linear != 0 {
		mean, mass := make([]float64, f.layout.Width()), floats.Sum(masses)
		for i, own := range masses {
			floats.AddScaled(mean, own, f.layout.Row(law.Rows, i))
		}
		for k := range out {
			x := f.x[k*dim:][:dim]
			out[k] += f.constant*mass*x[dim-1] + f.linear*f.argument(mean, x)
		}
	}
	floats.Mul(out, f.norms)
	return out
}

// gradient takes the gradient of each rescaled particle, and carries it back through rescale by the chain rule.
func (f *averaged) gradient(job *work.Job, factors, rows, out []float64) {
	factors = floats.MulTo(make([]float64, len(factors)), factors, f.norms)
	f.lineGradient(factors, rows, out)
	layout, last, inner := f.layout, f.layout.W.Len()-1, make([]float64, len(rows))
	for _, ramp := range f.ramps {
		scaled := f.rescale(job, rows, ramp.at)
		f.inner.gradient(job, factors, scaled, inner)
		job.Split(len(rows)/layout.Width(), rowGrain, copyCost*float64(len(rows)), func(from, to int) {
			for i := from; i < to; i++ {
				a, _, own := layout.Split(layout.Row(rows, i))
				rho, _, w := layout.Split(layout.Row(scaled, i))
				values, _, pull := layout.Split(layout.Row(inner, i))
				inA, inB, inW := layout.Split(layout.Row(out, i))
				gain := ramp.gain * a[0] / rho[0]
				inA[0] += ramp.gain * rho[0] * values[0]
				inB[0] += gain * pull[last]
				floats.AddScaled(inW[:last], gain, pull[:last])
				inW[last] += gain * (values[0] - floats.Dot(w, pull)/rho[0]) * own[last] / (f.root * f.root)
			}
		})
	}
}

// lineGradient sets out to the line's part in the gradient.
func (f *averaged) lineGradient(factors, rows, out []float64) {
	clear(out)
	if f.constant == 0 && f.linear == 0 {
		return
	}
	dim := f.layout.W.Len()
	sums := make([]float64, dim)
	for k, factor := range factors {
		floats.AddScaled(sums, factor, f.x[k*dim:][:dim])
	}
	signed, bias := sums[:dim-1], sums[dim-1]
	for i := range len(rows) / f.layout.Width() {
		row := f.layout.Row(rows, i)
		slope := row[f.layout.A.From] * f.linear
		inA, inB, inW := f.layout.Split(f.layout.Row(out, i))
		inA[0] = f.constant*bias + f.linear*f.argument(row, sums)
		inB[0] = slope * bias
		floats.ScaleTo(inW[:dim-1], slope, signed)
	}
}
