package regress

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// loss is half the mean squared error, as a finite sum in the coordinates u of β = Wu.
//
// One far-out row would force a tiny step on all. So a row of high leverage is split into several
// equal, lighter terms: the sum is the same, and no term is much steeper than the average.
type loss struct {
	*design
	basis  blas64.General // W
	copies []int32        // the number of terms of each row; nil if every row is one term
	extra  []int32        // the rows of the terms past the first n

	beta, sum, values []float64 // scratch
	touched           float64   // keeps the compiler from dropping prefetch
}

func newLoss(d *design, basis *mat.Dense) *loss {
	width := d.width()
	return &loss{
		design: d, basis: basis.RawMatrix(),
		beta: make([]float64, width), sum: make([]float64, width), values: make([]float64, width),
	}
}

// splitRows gives each row z = Wᵀx one term for each 2·E‖z‖² in its ‖z‖². That adds at most n/2 terms.
func (l *loss) splitRows(ctx context.Context) error {
	const block = 256
	width, dim := l.basis.Rows, l.basis.Cols
	l.copies = make([]int32, l.rows)
	err := l.eachPart(ctx, func(_, from, to int) {
		x, z, leverage := make([]float64, width*block), make([]float64, block), make([]float64, block)
		for ; from < to; from += block {
			count := min(block, to-from)
			for i := range count {
				l.row(x[i:], block, from+i)
			}
			clear(leverage)
			for k := range dim {
				clear(z)
				for j := range width {
					w := l.basis.Data[j*l.basis.Stride+k]
					if w != 0 {
						floats.AddScaled(z, w, x[j*block:][:block])
					}
				}
				for i, v := range z {
					leverage[i] += v * v
				}
			}
			for i := range count {
				l.copies[from+i] = 1 + int32(leverage[i]/float64(2*dim))
			}
		}
	})
	for i, copies := range l.copies {
		for range copies - 1 {
			l.extra = append(l.extra, int32(i))
		}
	}
	return err
}

// Terms implements sgd.FiniteSum.
func (l *loss) Terms() int { return l.rows + len(l.extra) }

// MeanGradient implements sgd.FiniteSum.
func (l *loss) MeanGradient(dst, u []float64, terms []int) {
	beta := l.coefficients(u)
	clear(l.sum)
	for chunk := range slices.Chunk(terms, 32) {
		l.prefetch(chunk)
		for _, term := range chunk {
			i := l.rowOf(term)
			y := l.row(l.values, 1, i)
			residual := floats.Dot(l.values, beta) - y
			if l.copies != nil {
				residual /= float64(l.copies[i])
			}
			floats.AddScaled(l.sum, residual, l.values)
		}
	}
	weight := float64(l.Terms()) / float64(l.rows) / float64(len(terms))
	blas64.Gemv(blas.Trans, weight, l.basis, vector(l.sum), 0, vector(dst))
}

func (l *loss) rowOf(term int) int {
	if term < l.rows {
		return term
	}
	return int(l.extra[term-l.rows])
}

// prefetch touches each cache line of some scattered rows, so that the waits for memory overlap.
func (l *loss) prefetch(terms []int) {
	if l.copies == nil {
		return // the rows come in order
	}
	width, touched := len(l.table.Features), 0.0
	for _, term := range terms {
		i := l.rowOf(term)
		touched += l.table.Y[i] + float64(l.copies[i])
		for j := i * width; j < (i+1)*width; j += 8 {
			touched += l.table.X[j]
		}
	}
	l.touched = touched
}

// coefficients returns β = Wu, valid until the next call.
func (l *loss) coefficients(u []float64) []float64 {
	blas64.Gemv(blas.NoTrans, 1, l.basis, vector(u), 0, vector(l.beta))
	return l.beta
}

func vector(values []float64) blas64.Vector {
	return blas64.Vector{N: len(values), Inc: 1, Data: values}
}

func identity(n int) *mat.Dense {
	m := mat.NewDense(n, n, nil)
	for i := range n {
		m.Set(i, i, 1)
	}
	return m
}
