package regress

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"
)

// triangle folds rows into the R of their QR factorisation, a cache-sized block at a time.
// It holds the transpose and factorises that as LQ, so that gonum's inner loops run along memory.
type triangle struct {
	blas64.General // Cols counts the columns filled so far
	tau, work      []float64
}

func newTriangle(width, rows int) *triangle {
	room := min(rows, width+max(1024, 4*width))
	return &triangle{
		General: blas64.General{Rows: width, Stride: room, Data: make([]float64, width*room)},
		tau:     make([]float64, width), work: make([]float64, 64*width),
	}
}

// next returns the place of one more row, whose entries lie Stride apart.
func (t *triangle) next() []float64 {
	if t.Cols == t.Stride {
		t.fold()
	}
	t.Cols++
	return t.Data[t.Cols-1:]
}

func (t *triangle) fold() {
	kept := min(t.Rows, t.Cols)
	lapack64.Gelqf(t.General, t.tau[:kept], t.work, len(t.work))
	t.Cols = kept
	for i := range kept {
		clear(t.Data[i*t.Stride+i+1 : i*t.Stride+kept])
	}
}

// factorise returns R with RᵀR = AᵀA/n, where A is the design with the target as its last column.
// It also rescales the design, so that each feature has mean square 1.
func (d *design) factorise(ctx context.Context) (*mat.Dense, error) {
	width := d.width()
	parts := make([]*mat.Dense, d.parts())
	err := d.eachPart(ctx, func(part, from, to int) {
		t := newTriangle(width+1, to-from)
		for i := from; i < to; i++ {
			row := t.next()
			row[width*t.Stride] = d.row(row, t.Stride, i)
		}
		parts[part] = t.result()
	})
	if err != nil {
		return nil, err
	}
	r := merge(parts)
	r.Scale(1/math.Sqrt(float64(d.rows)), r)
	for j := range d.columns {
		values := r.ColView(d.ones + j).(*mat.VecDense)
		scale := 1 / values.Norm(2)
		values.ScaleVec(scale, values)
		d.columns[j].scale *= scale
	}
	return r, nil
}

func (t *triangle) result() *mat.Dense {
	t.fold()
	var l mat.Dense
	l.SetRawMatrix(t.General)
	return mat.DenseCopyOf(l.T())
}

// merge returns the R of the parts' stacked rows.
func merge(parts []*mat.Dense) *mat.Dense {
	if len(parts) == 1 {
		return parts[0]
	}
	rows, width := parts[0].Dims()
	t := newTriangle(width, rows*len(parts))
	for _, part := range parts {
		for i := range rows {
			row := t.next()
			for j, v := range part.RawRowView(i) {
				row[j*t.Stride] = v
			}
		}
	}
	return t.result()
}

// solution is the least-squares problem, reduced to a size that does not depend on the rows, and solved.
// All of it is in standard units: the mean squared error of β is ‖Rβ − y‖².
type solution struct {
	r         *mat.Dense
	y         *mat.VecDense
	whiten    *mat.Dense // W, width × rank: the columns of the design times W are orthonormal in the mean
	beta      *mat.VecDense
	mse       float64
	rounding  float64 // the mean squared error that rounding alone may cause
	collinear []int   // columns of the design that depend on each other
}

func (d *design) solve(ctx context.Context) (*solution, error) {
	joint, err := d.factorise(ctx)
	if err != nil {
		return nil, err
	}
	rows, width := joint.RawMatrix().Rows, d.width()
	s := &solution{r: mat.DenseCopyOf(joint.Slice(0, rows, 0, width)), y: mat.VecDenseCopyOf(joint.ColView(width))}
	noise := d.noise()
	white := s.invert(noise)
	if white == nil {
		white, err = s.decompose(noise)
		if err != nil {
			return nil, err
		}
	}
	s.beta = new(mat.VecDense)
	s.beta.MulVec(s.whiten, white)
	var residual mat.VecDense
	residual.MulVec(s.r, s.beta)
	residual.SubVec(&residual, s.y)
	s.mse = mat.Dot(&residual, &residual)
	// A prediction sums terms that may be far larger than it is, and each is rounded.
	size := s.y.Norm(2)
	for k := range white.Len() {
		size += math.Abs(white.AtVec(k)) * mat.Norm(s.whiten.ColView(k), 2)
	}
	uncertainty := 32 * epsilon * size
	s.rounding = uncertainty * uncertainty
	return s, nil
}

// noise is how far rounding may have moved each standard column: in the factorisation, and in the
// file, where a large offset uses up the digits.
// The cap keeps one such column from making the others look collinear.
func (d *design) noise() []float64 {
	const inFactorisation, inFile, most = 2e-14, 2e-15, 1e-6 // the first two are about 100 and 10 roundings
	noise := make([]float64, d.width())
	for j, c := range d.columns {
		noise[d.ones+j] = min(most, inFile*math.Abs(c.shift)*c.scale)
	}
	floats.AddConst(inFactorisation, noise)
	return noise
}

// invert sets W = R⁻¹ and returns the whitened solution, or nil unless R is far from singular.
func (s *solution) invert(noise []float64) *mat.VecDense {
	rows, width := s.r.Dims()
	if rows < width {
		return nil
	}
	var inverse mat.TriDense
	if inverse.InverseTri(mat.NewTriDense(width, mat.Upper, s.r.RawMatrix().Data[:width*width])) != nil {
		return nil
	}
	s.whiten = mat.DenseCopyOf(&inverse)
	const leastSingularValue = 1e-5 // above which the inverse is as good as the SVD
	safe := s.whiten.Norm(2)*(leastSingularValue+floats.Norm(noise, 2)) < 1
	if !safe {
		return nil
	}
	return mat.VecDenseCopyOf(s.y.SliceVec(0, width))
}

// decompose sets W = VΣ⁻¹ over the singular directions that stand above the noise, and returns
// the whitened solution. It is the one of least norm.
func (s *solution) decompose(noise []float64) (*mat.VecDense, error) {
	var svd mat.SVD
	if !svd.Factorize(s.r, mat.SVDThin) {
		return nil, errors.New("the singular value decomposition did not converge")
	}
	var u, v mat.Dense
	svd.UTo(&u)
	svd.VTo(&v)
	var directions, white []float64
	determined := make([]float64, len(noise))
	for k, value := range svd.Values(nil) {
		direction, uncertainty := mat.Col(nil, k, &v), 0.0
		for j, part := range direction {
			uncertainty += math.Abs(part) * noise[j]
		}
		if value <= uncertainty {
			continue
		}
		for j, part := range direction {
			determined[j] += part * part
			directions = append(directions, part/value)
		}
		white = append(white, mat.Dot(u.ColView(k), s.y))
	}
	for j, share := range determined {
		if share < 1-1e-9 {
			s.collinear = append(s.collinear, j)
		}
	}
	s.whiten = mat.DenseCopyOf(mat.NewDense(len(white), len(noise), directions).T())
	return mat.NewVecDense(len(white), white), nil
}

func (s *solution) rank() int { return s.whiten.RawMatrix().Cols }

// excess is how far the mean squared error of β lies above the least.
func (s *solution) excess(beta []float64) float64 {
	var gap, moved mat.VecDense
	gap.SubVec(mat.NewVecDense(len(beta), beta), s.beta)
	moved.MulVec(s.r, &gap)
	return mat.Dot(&moved, &moved)
}
