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

// averaged takes particles through points whose last column is a norm s, under a unit that is a line plus ramps.
//
// Let z be b plus the head's part of ⟨w,x⟩, and ρ the last column of w over √dim. A ramp at c then has the mean
// ρ·s·H((z − c)/(ρ·s)). That is the unit H, for the particle (head, b − c)/ρ at the point (head, 1)/s.
type averaged struct {
	products
	points           points
	norms            []float64
	ramps            []term
	constant, linear float64
	root             float64 // √dim
	narrowest        float64
}

func newAveraged(job *work.Job, table *Table, p products) *averaged {
	line := append(slices.Clone(p.polynomial), 0)
	a := &averaged{products: products{meanRamp(table.Averaged), p.precise}, ramps: p.ramps}
	a.constant, a.linear, a.root = line[0], line[1], math.Sqrt(float64(table.Averaged))
	a.narrowest = policy.Narrowest32
	if p.precise {
		a.narrowest = policy.Narrowest64
	}
	scaled := slices.Clone(table.X)
	for x := range slices.Chunk(scaled, table.Dim) {
		norm := max(x[table.Dim-1], policy.Narrowest64)
		x[table.Dim-1] = 1
		floats.Scale(1/norm, x)
		a.norms = append(a.norms, norm)
	}
	a.points = a.prepare(job, scaled, table.Dim)
	return a
}

// rescale returns the particles for the unit H at one ramp, with ρ in the place of a.
func (a *averaged) rescale(job *work.Job, rows []float64, at float64) []float64 {
	const tiny = 1e-200 // keeps ρ above 0
	scaled, width := make([]float64, len(rows)), a.points.dim+model.ColumnW
	job.Split(len(rows)/width, rowGrain, copyCost*float64(len(rows)), func(from, to int) {
		for i := from; i < to; i++ {
			row, out := rows[i*width:][:width], scaled[i*width:][:width]
			w, norm := out[model.ColumnW:], row[width-1]
			copy(w, row[model.ColumnW:])
			w[len(w)-1] = row[model.ColumnB] - at
			out[model.ColumnA] = math.Sqrt(norm*norm+a.narrowest*a.narrowest*floats.Dot(w, w)+tiny) / a.root
			floats.Scale(1/out[model.ColumnA], w)
		}
	})
	return scaled
}

// argument is z/s, for a row at one of the scaled points or at a sum of them.
func argument(row, x []float64) float64 {
	last := len(x) - 1
	return row[model.ColumnB]*x[last] + floats.Dot(row[model.ColumnW:][:last], x[:last])
}

// predict returns the law's mean of σ* at each point.
func (a *averaged) predict(job *work.Job, law Nodes) []float64 {
	dim, out := a.points.dim, make([]float64, len(a.norms))
	width, masses := dim+model.ColumnW, make([]float64, len(law.Weights))
	for i, weight := range law.Weights {
		masses[i] = weight * law.Rows[i*width+model.ColumnA]
	}
	for _, ramp := range a.ramps {
		scaled := Nodes{a.rescale(job, law.Rows, ramp.at), masses}
		floats.AddScaled(out, ramp.gain, a.products.predict(job, a.points, scaled))
	}
	if a.constant != 0 || a.linear != 0 {
		mean, mass := make([]float64, width), floats.Sum(masses)
		for i, own := range masses {
			floats.AddScaled(mean, own, law.Rows[i*width:][:width])
		}
		for k := range out {
			x := a.points.x[k*dim:][:dim]
			out[k] += a.constant*mass*x[dim-1] + a.linear*argument(mean, x)
		}
	}
	floats.Mul(out, a.norms)
	return out
}

// gradient sets each row of out to Σₖ factors[k]·∇σ*(xₖ;θ).
func (a *averaged) gradient(job *work.Job, factors, rows, out []float64) {
	factors = floats.MulTo(make([]float64, len(factors)), factors, a.norms)
	a.lineGradient(factors, rows, out)
	width, inner := a.points.dim+model.ColumnW, make([]float64, len(rows))
	for _, ramp := range a.ramps {
		scaled := a.rescale(job, rows, ramp.at)
		a.products.gradient(job, a.points, factors, scaled, inner)
		job.Split(len(rows)/width, rowGrain, copyCost*float64(len(rows)), func(from, to int) {
			for i := from * width; i < to*width; i += width {
				rho, values := scaled[i+model.ColumnA], inner[i+model.ColumnA]
				w, pull := scaled[i+model.ColumnW:i+width], inner[i+model.ColumnW:i+width]
				sum, gain, last := out[i:i+width], ramp.gain*rows[i+model.ColumnA]/rho, len(w)-1
				sum[model.ColumnA] += ramp.gain * rho * values
				sum[model.ColumnB] += gain * pull[last]
				floats.AddScaled(sum[model.ColumnW:][:last], gain, pull[:last])
				sum[width-1] += gain * (values - floats.Dot(w, pull)/rho) * rows[i+width-1] / (a.root * a.root)
			}
		})
	}
}

// lineGradient sets out to the line's part in the gradient.
func (a *averaged) lineGradient(factors, rows, out []float64) {
	clear(out)
	if a.constant == 0 && a.linear == 0 {
		return
	}
	dim := a.points.dim
	width, sums := dim+model.ColumnW, make([]float64, dim)
	for k, factor := range factors {
		floats.AddScaled(sums, factor, a.points.x[k*dim:][:dim])
	}
	head, bias := sums[:dim-1], sums[dim-1]
	for i := 0; i < len(rows); i += width {
		row, sum := rows[i:i+width], out[i:i+width]
		sum[model.ColumnA] = a.constant*bias + a.linear*argument(row, sums)
		sum[model.ColumnB] = row[model.ColumnA] * a.linear * bias
		floats.ScaleTo(sum[model.ColumnW:][:len(head)], row[model.ColumnA]*a.linear, head)
	}
}
