package field

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/lanes"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/samples"
)

// Rows is the Field that averages over the rows of a table, on the Whole space.
type Rows struct {
	curve
	dim    int
	tiles  [][]lanes.Row // lanes.Width samples each: a row of ones, then one for each coordinate
	labels []float64
	floor  float64
}

// A tile stays in the cache while this many particles use it.
const rowsGrain = 16

// NewRows returns the field of a table whose labels get further noise of the given deviation.
func NewRows(table *samples.Table, noise float64, activation particles.Activation) *Rows {
	f := &Rows{curve: newCurve(activation), dim: len(table.X) / len(table.Y), labels: table.Y, floor: noise * noise}
	for i := range table.Y {
		if i%lanes.Width == 0 {
			f.tiles = append(f.tiles, make([]lanes.Row, f.dim+1))
		}
		tile := f.tiles[i/lanes.Width]
		tile[0][i%lanes.Width] = 1
		for j, x := range table.X[i*f.dim:][:f.dim] {
			tile[j+1][i%lanes.Width] = x
		}
	}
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
	width, outer := f.dim+particles.ColumnW, 0.0
	for from := 0; from < len(rows); from += width {
		outer += rows[from+particles.ColumnA] * rows[from+particles.ColumnA]
		for _, tile := range f.tiles {
			var z lanes.Row
			lanes.Combine(&z, lanes.Ones, tile, rows[from+particles.ColumnB:from+width])
			now += floats.Dot(z[:], z[:])
		}
	}
	n, samples := float64(len(rows)/width), float64(len(f.labels))
	return math.Sqrt(now / n / samples), math.Sqrt(floats.Dot(f.labels, f.labels) / samples / (outer / n))
}

func (f *Rows) cost(rows, products int) float64 {
	const cachedDim = 160 // a longer tile leaves the first cache
	each := 1.4
	if f.dim > cachedDim {
		each = 3
	}
	return float64(rows*len(f.tiles)) * (20 + each*float64(products*(f.dim+1)) + f.curve.cost())
}

// Residual implements Field. It has an entry for each sample, and zeros to fill the last tile.
func (f *Rows) Residual(job *work.Job, law Nodes) Residual {
	width, n := f.dim+particles.ColumnW, len(law.Weights)
	r := job.Sum(len(f.tiles)*lanes.Width, n, rowsGrain, f.cost(n, 1), func(sums []float64, from, to int) {
		var values [rowsGrain]lanes.Row
		var factors [rowsGrain]float64
		var slope lanes.Row
		for t, tile := range f.tiles {
			for i := from; i < to; i++ {
				row := law.Rows[i*width:][:width]
				f.respond(tile, row, &values[i-from], &slope)
				factors[i-from] = -law.Weights[i] * row[particles.ColumnA]
			}
			lanes.Combine((*lanes.Row)(sums[t*lanes.Width:]), &tile[0], values[:], factors[:to-from])
		}
	})
	for i, y := range f.labels {
		r[i] += y
	}
	return r
}

func (f *Rows) respond(tile []lanes.Row, row []float64, value, slope *lanes.Row) {
	var z lanes.Row
	lanes.Combine(&z, lanes.Ones, tile, row[particles.ColumnB:])
	f.apply(&z, value, slope)
}

// Risk implements Field.
func (f *Rows) Risk(job *work.Job, law Nodes) float64 {
	var sum float64
	for _, r := range f.Residual(job, law) {
		sum += r * r
	}
	return f.floor + sum/float64(len(f.labels))
}

// Drift implements Field.
func (f *Rows) Drift(job *work.Job, r Residual, rows, out []float64) {
	width := f.dim + particles.ColumnW
	clear(out)
	job.Split(len(rows)/width, rowsGrain, f.cost(len(rows)/width, 2), func(from, to int) {
		var value [1]lanes.Row
		var slope lanes.Row
		for t, tile := range f.tiles {
			residual := (*lanes.Row)(r[t*lanes.Width:])
			for i := from; i < to; i++ {
				drift := out[i*width:][:width]
				f.respond(tile, rows[i*width:][:width], &value[0], &slope)
				lanes.Dots(drift[:particles.ColumnB], value[:], lanes.Ones, residual)
				lanes.Dots(drift[particles.ColumnB:], tile, &slope, residual)
			}
		}
		share := 1 / float64(len(f.labels))
		for i := from; i < to; i++ {
			drift, a := out[i*width:][:width], rows[i*width+particles.ColumnA]
			drift[particles.ColumnA] *= share
			for j := particles.ColumnB; j < width; j++ {
				drift[j] *= share * a
			}
		}
	})
}
