package field

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/dense"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
)

// Table is labelled samples, as the rows of a Space see them.
//
// A row keeps only the norm of w on a block, and stands for all its directions there. So a sample becomes several
// points, one for each cosine between x and w in the block, and its prediction is their weighted mean.
type Table struct {
	Dim     int
	X       []float64 // the points, sample by sample
	Shares  []float64 // of each point in its sample; nil if each sample is one point
	Y       []float64
	Weights []float64 // of the samples; nil if equal
	Noise   float64   // the deviation of further noise on the labels
	// Averaged, if set, is the dimension of the one block. A sample is then one point, which keeps its norm there.
	Averaged int
}

// Weight is the probability of a sample.
func (t *Table) Weight(sample int) float64 {
	if t.Weights == nil {
		return 1 / float64(len(t.Y))
	}
	return t.Weights[sample]
}

// Sums is the Field that averages over a Table.
type Sums struct {
	table    *Table
	loss     model.Loss
	products products
	points   points
	spread   int       // points to a sample
	averaged *averaged // in the stead of the products, if the table is
}

func newSums(job *work.Job, table *Table, p products, loss model.Loss) *Sums {
	if table.Averaged > 0 {
		return &Sums{table: table, loss: loss, averaged: newAveraged(job, table, p)}
	}
	points := p.prepare(job, table.X, table.Dim)
	return &Sums{table: table, loss: loss, products: p, points: points, spread: points.count() / len(table.Y)}
}

// Predictions returns ŷ at each sample.
func (f *Sums) Predictions(job *work.Job, law Nodes) []float64 {
	if f.averaged != nil {
		return f.averaged.predict(job, law)
	}
	atPoints := f.products.predict(job, f.points, law)
	if f.table.Shares == nil {
		return atPoints
	}
	job.Spent += scalarCost * float64(len(atPoints))
	predictions := make([]float64, len(f.table.Y))
	for k := range predictions {
		predictions[k] = floats.Dot(atPoints[k*f.spread:][:f.spread], f.table.Shares[k*f.spread:][:f.spread])
	}
	return predictions
}

// Residual implements Field. It has an entry for each sample, times its weight.
func (f *Sums) Residual(job *work.Job, law Nodes) Residual {
	r := f.Predictions(job, law)
	job.Spent += copyCost * float64(len(r))
	for k, y := range f.table.Y {
		r[k] = f.table.Weight(k) * f.loss.Residual(y, r[k])
	}
	return r
}

// Risk implements Field.
func (f *Sums) Risk(job *work.Job, law Nodes) float64 { return f.RiskOf(f.Predictions(job, law)) }

// RiskOf returns the risk that goes with the Predictions.
func (f *Sums) RiskOf(predictions []float64) float64 {
	risk := f.table.Noise * f.table.Noise
	for k, prediction := range predictions {
		risk += f.table.Weight(k) * f.loss.At(f.table.Y[k], prediction)
	}
	return risk
}

// Drift implements Field.
func (f *Sums) Drift(job *work.Job, r Residual, rows, out []float64) {
	if f.averaged != nil {
		f.averaged.gradient(job, r, rows, out)
		return
	}
	if f.table.Shares != nil {
		atPoints := slices.Clone(f.table.Shares)
		job.Spent += copyCost * float64(len(atPoints))
		for k, residual := range r {
			floats.Scale(residual, atPoints[k*f.spread:][:f.spread])
		}
		r = atPoints
	}
	f.products.gradient(job, f.points, r, rows, out)
}

// products takes particles through points: on the vector kernels in float32, or if precise in plain float64.
type products struct {
	*Unit
	precise bool
}

type points struct {
	x      []float64
	dim    int
	packed *dense.Points // nil for plain loops
}

func (p points) count() int { return len(p.x) / p.dim }

func (p products) prepare(job *work.Job, x []float64, dim int) points {
	if p.precise || p.layer == nil {
		return points{x: x, dim: dim}
	}
	job.Spent += copyCost * float64(len(x))
	return points{x, dim, dense.NewPoints(x, dim)}
}

// plainGrain is how many particles or points a plain loop takes between two looks at its job.
const plainGrain = 16

func (p points) plainCost(particles int) float64 {
	return float64(particles*p.count()) * (formulaCost + scalarCost*float64(p.dim))
}

// predict returns the law's mean of σ* at each point.
func (p products) predict(job *work.Job, at points, law Nodes) []float64 {
	out, width := make([]float64, at.count()), at.dim+model.ColumnW
	if at.packed != nil {
		job.Spent += ns * p.layer.Cost(len(law.Weights), len(out), at.dim)
		if job.Err() == nil {
			p.layer.With(job.Crew()).Predict(out, at.packed, law.Rows, law.Weights)
		}
		return out
	}
	job.Split(len(out), plainGrain, at.plainCost(len(law.Weights)), func(from, to int) {
		for k := from; k < to; k++ {
			for i, weight := range law.Weights {
				row := law.Rows[i*width:][:width]
				value, _ := p.At(floats.Dot(row[model.ColumnW:], at.x[k*at.dim:][:at.dim]) + row[model.ColumnB])
				out[k] += weight * row[model.ColumnA] * value
			}
		}
	})
	return out
}

// gradient sets each row of out to Σₖ factors[k]·∇σ*(xₖ;θ).
func (p products) gradient(job *work.Job, at points, factors, rows, out []float64) {
	width := at.dim + model.ColumnW
	n := len(rows) / width
	if at.packed != nil {
		job.Spent += ns * dense.GradientCost * p.layer.Cost(n, len(factors), at.dim)
		if job.Err() == nil {
			p.layer.With(job.Crew()).Gradient(out, at.packed, rows, factors)
		}
		return
	}
	clear(out)
	job.Split(n, plainGrain, at.plainCost(n), func(from, to int) {
		for i := from; i < to; i++ {
			row, sum := rows[i*width:][:width], out[i*width:][:width]
			for k, factor := range factors {
				x := at.x[k*at.dim:][:at.dim]
				value, slope := p.At(floats.Dot(row[model.ColumnW:], x) + row[model.ColumnB])
				push := factor * row[model.ColumnA] * slope
				sum[model.ColumnA] += factor * value
				sum[model.ColumnB] += push
				floats.AddScaled(sum[model.ColumnW:], push, x)
			}
		}
	})
}
