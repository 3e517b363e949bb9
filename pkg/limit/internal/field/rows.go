package field

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/lanes"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/samples"
)

// Rows is the Field that averages over the rows of a table, on the Whole space.
type Rows struct {
	curve
	width   int       // of a particle
	inputs  []float64 // for each sample, a 1 for the bias and then x
	labels  []float64
	floor   float64
	scratch *sync.Pool
}

// rowsBatch is up to lanes.Width particles, and their response to a few samples.
type rowsBatch struct {
	theta, drift    []lanes.Row // a row for each column
	z, value, slope [16]lanes.Row
}

// NewRows returns the field of a table whose labels get further noise of the given deviation.
func NewRows(table *samples.Table, noise float64, activation particles.Activation) *Rows {
	dim := len(table.X) / len(table.Y)
	f := &Rows{curve: newCurve(activation), width: dim + particles.ColumnW, labels: table.Y, floor: noise * noise}
	f.inputs = make([]float64, 0, len(table.X)+len(table.Y))
	for x := range slices.Chunk(table.X, dim) {
		f.inputs = append(append(f.inputs, 1), x...)
	}
	f.scratch = &sync.Pool{New: func() any {
		return &rowsBatch{theta: make([]lanes.Row, f.width), drift: make([]lanes.Row, f.width)}
	}}
	return f
}

// Rounded returns the field with each kink of the unit replaced by a parabola, out to the given
// distance. A particle that would slide along a sample's kink then needs no short steps.
func (f *Rows) Rounded(width float64) *Rows {
	rounded := *f
	rounded.rounding = width
	return &rounded
}

// Arguments returns the root mean square of ⟨w,x⟩ + b over the given rows and the samples, and the
// size of it at which a times it would be as large as the labels.
func (f *Rows) Arguments(rows []float64) (now, fitted float64) {
	var outer float64
	for row := range slices.Chunk(rows, f.width) {
		outer += row[particles.ColumnA] * row[particles.ColumnA]
		for input := range slices.Chunk(f.inputs, f.width-1) {
			z := floats.Dot(input, row[particles.ColumnB:])
			now += z * z
		}
	}
	n, samples := float64(len(rows)/f.width), float64(len(f.labels))
	return math.Sqrt(now / n / samples), math.Sqrt(floats.Dot(f.labels, f.labels) / samples / (outer / n))
}

func (f *Rows) cost(n, products int) float64 {
	return passCost(f.shape, len(f.labels), f.width, n, products)
}

// passCost is that of taking n particles through the samples, with so many matrix products.
func passCost(unit shape, samples, width, n, products int) float64 {
	const cachedWidth = 100 // a longer batch leaves the first cache
	each := 1.2
	if width > cachedWidth {
		each = 1.7
	}
	sample := unit.curveCost() + float64(products)*(6+each*float64(width))
	return float64((n+lanes.Width-1)/lanes.Width) * (float64(samples)*sample + 100 + float64(products*lanes.Width*width))
}

// RowsCost is the work of a Rows field's Residual and Drift for the particles of a model.
func RowsCost(m *particles.Model, samples int) float64 {
	unit := shapeOf(m.Activation)
	return passCost(unit, samples, m.Width(), m.N, 1) + passCost(unit, samples, m.Width(), m.N, 2)
}

// respond shows t the response of some particles to the samples from … to, for all samples in turn.
func (f *Rows) respond(t *rowsBatch, rows []float64, visit func(from, to int)) {
	clear(t.theta)
	for l := range len(rows) / f.width {
		for j, x := range rows[l*f.width:][:f.width] {
			t.theta[j][l] = x
		}
	}
	for from := 0; from < len(f.labels); from += len(t.z) {
		n := min(len(t.z), len(f.labels)-from)
		clear(t.z[:n])
		lanes.Multiply(t.z[:n], t.theta[particles.ColumnB:], f.inputs[from*(f.width-1):], f.width-1, 1)
		f.apply(t.value[:n], t.slope[:n], t.z[:n])
		visit(from, from+n)
	}
}

// Residual implements Field. It has an entry for each sample.
func (f *Rows) Residual(job *work.Job, law Nodes) Residual {
	n := len(law.Weights)
	sums := job.Sum(len(f.labels), n, lanes.Width, f.cost(n, 1), func(sums []float64, first, end int) {
		t := f.scratch.Get().(*rowsBatch)
		defer f.scratch.Put(t)
		var weights lanes.Row
		copy(weights[:], law.Weights[first:end])
		f.respond(t, law.Rows[first*f.width:end*f.width], func(from, to int) {
			lanes.Dots(sums[from:to], t.value[:], &weights, &t.theta[particles.ColumnA])
		})
	})
	return floats.SubTo(sums, f.labels, sums)
}

// Risk implements Field.
func (f *Rows) Risk(job *work.Job, law Nodes) float64 {
	r := f.Residual(job, law)
	return f.floor + floats.Dot(r, r)/float64(len(r))
}

// Drift implements Field.
func (f *Rows) Drift(job *work.Job, r Residual, rows, out []float64) {
	job.Split(len(rows)/f.width, lanes.Width, f.cost(len(rows)/f.width, 2), func(first, end int) {
		t := f.scratch.Get().(*rowsBatch)
		defer f.scratch.Put(t)
		inner := t.drift[particles.ColumnB:]
		clear(t.drift)
		f.respond(t, rows[first*f.width:end*f.width], func(from, to int) {
			pushes := t.z[:to-from]
			clear(pushes)
			lanes.Spread(pushes, t.slope[:], 1, r[from:to])
			lanes.Multiply(inner, pushes, f.inputs[from*len(inner):], 1, len(inner))
			lanes.Combine(&t.drift[particles.ColumnA], lanes.Ones, t.value[:], r[from:to])
		})
		lanes.Scale(inner, inner, &t.theta[particles.ColumnA])
		share := 1 / float64(len(r))
		for l := range end - first {
			for j := range t.drift {
				out[(first+l)*f.width+j] = share * t.drift[j][l]
			}
		}
	})
}
