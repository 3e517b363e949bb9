package enginetest

import (
	"math"
	"slices"

	"github.com/meanfield/meanfield/pkg/internal/kernel"
	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/samples"
)

func unitOutput(m *particles.Model, row, x []float64) (value, slope float64) {
	z := row[particles.ColumnB]
	for j, xj := range x {
		z += row[particles.ColumnW+j] * xj
	}
	return m.Activation.At(z)
}

func prediction(m *particles.Model, rows, x []float64) (total float64) {
	for row := range slices.Chunk(rows, m.Width()) {
		value, _ := unitOutput(m, row, x)
		total += row[particles.ColumnA] * value
	}
	return total / float64(m.N)
}

// PlainSGD is the update rule as it is written, in float64.
func PlainSGD(m *particles.Model) []float64 {
	rows, width, xi := m.StartRows(particles.Span{To: m.N}), m.Width(), Must(m.Xi())
	stream := Must(samples.NewStream(m.Data, m.Seed, samples.Training))
	force, noise := make([]float64, len(rows)), make([]float32, (m.N/kernel.Tile+1)*width*kernel.Tile)
	for k := range m.Steps {
		clear(force)
		xs, ys := stream.Rows(k*int64(batch(m)), batch(m))
		for sample, y := range ys {
			x := xs[sample*m.Data.Dim:][:m.Data.Dim]
			residual := (y - prediction(m, rows, x)) / float64(batch(m))
			for i := range m.N {
				row, f := rows[i*width:][:width], force[i*width:]
				value, slope := unitOutput(m, row, x)
				f[particles.ColumnA] += residual * value
				f[particles.ColumnB] += residual * row[particles.ColumnA] * slope
				for j, xj := range x {
					f[particles.ColumnW+j] += residual * row[particles.ColumnA] * slope * xj
				}
			}
		}
		size := m.Epsilon * xi(float64(k+1)*m.Epsilon)
		if m.Temperature > 0 {
			kernel.Source{Seed: m.Seed, Purpose: kernel.Noise, Stream: uint64(k)}.Normals(noise, 0)
		}
		for at := range rows {
			i, column := at/width, at%width
			if []bool{m.Train.A, m.Train.B, m.Train.W}[min(column, particles.ColumnW)] {
				g := float64(noise[(i/kernel.Tile*width+column)*kernel.Tile+i%kernel.Tile])
				rows[at] += -2*m.Decay*size*rows[at] + 2*size*force[at] + math.Sqrt(4*m.Temperature*size)*g
			}
		}
	}
	return rows
}

func distances(a, b []float64, width int) (each []float64) {
	for at := 0; at < len(a); at += width {
		total := 0.0
		for j := range width {
			total += (a[at+j] - b[at+j]) * (a[at+j] - b[at+j])
		}
		each = append(each, math.Sqrt(total))
	}
	return each
}

// RelativeError is the median particle's error over the mean distance moved.
func RelativeError(m *particles.Model, got, want []float64) float64 {
	moved := 0.0
	for _, distance := range distances(want, m.StartRows(particles.Span{To: m.N}), m.Width()) {
		moved += distance / float64(m.N)
	}
	errors := distances(got, want, m.Width())
	slices.Sort(errors)
	if errors[m.N/2] == 0 {
		return 0
	}
	return errors[m.N/2] / moved
}
