package field

import (
	"github.com/meanfield/meanfield/internal/dense"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
)

// pointSums evaluates particles at a fixed set of points xₖ.
type pointSums interface {
	// predict returns the law's mean of σ* at each point, with a number for each output.
	predict(job *work.Job, law Nodes) []float64
	// gradient sets each row of out to Σₖ ∇⟨fₖ,σ*(xₖ;θ)⟩, where fₖ are the factors of point k.
	gradient(job *work.Job, factors, rows, out []float64)
	// cost is that of one predict and one gradient for n particles.
	cost(n int) float64
}

// newPointSums takes the points of a table. If precise, it computes in float64.
func newPointSums(job *work.Job, table *Table, unit *Unit, precise bool) pointSums {
	if table.Averaged > 0 {
		return newAveraged(job, table, unit, precise)
	}
	if precise || unit.layer == nil {
		return plainSums{dense.Plain{At: unit.At, Layout: table.Layout()}, table.X}
	}
	job.Spent += copyCost * float64(len(table.X))
	return vectorSums{unit.layer, dense.NewPoints(table.X, table.Layout()), table.Layout()}
}

// vectorSums runs on the vector kernels, in float32.
type vectorSums struct {
	layer  *dense.Layer
	points *dense.Points
	layout model.Layout
}

func (v vectorSums) predictCost(n int) float64 { return ns * v.layer.Cost(n, v.points.Len(), v.layout) }

func (v vectorSums) cost(n int) float64 { return (1 + dense.GradientCost) * v.predictCost(n) }

func (v vectorSums) predict(job *work.Job, law Nodes) []float64 {
	out := make([]float64, v.points.Len()*v.layout.A.Len())
	job.Spent += v.predictCost(len(law.Weights))
	if job.Err() == nil {
		v.layer.With(job.Team()).Predict(out, v.points, law.Rows, law.Weights)
	}
	return out
}

func (v vectorSums) gradient(job *work.Job, factors, rows, out []float64) {
	job.Spent += dense.GradientCost * v.predictCost(len(rows)/v.layout.Width())
	if job.Err() == nil {
		v.layer.With(job.Team()).Gradient(out, v.points, rows, factors)
	}
}

// plainSums runs in plain Go, in float64.
type plainSums struct {
	dense.Plain
	x []float64
}

// plainGrain is how many particles or points a plain loop takes before it checks whether its job has ended.
const plainGrain = 16

// plainCost is that of evaluating each of the particles at each of the points.
func plainCost(particles, points int, layout model.Layout) float64 {
	furtherOutputs := layout.A.Len() - 1
	return float64(particles*points) * (formulaCost + scalarCost*float64(layout.W.Len()+furtherOutputs))
}

func (p plainSums) cost(n int) float64 {
	return 2 * plainCost(n, len(p.x)/p.Layout.W.Len(), p.Layout)
}

func (p plainSums) predict(job *work.Job, law Nodes) []float64 {
	dim, outputs := p.Layout.W.Len(), p.Layout.A.Len()
	out := make([]float64, len(p.x)/dim*outputs)
	job.Split(len(p.x)/dim, plainGrain, p.cost(len(law.Weights))/2, func(from, to int) {
		p.Predict(out[from*outputs:to*outputs], p.x[from*dim:], law.Rows, law.Weights)
	})
	return out
}

func (p plainSums) gradient(job *work.Job, factors, rows, out []float64) {
	clear(out)
	width := p.Layout.Width()
	job.Split(len(rows)/width, plainGrain, p.cost(len(rows)/width)/2, func(from, to int) {
		p.Gradient(out[from*width:], p.x, rows[from*width:to*width], factors)
	})
}
