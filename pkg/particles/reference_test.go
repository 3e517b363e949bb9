package particles

import (
	"math"
	"slices"
	"testing"

	"github.com/meanfield/meanfield/pkg/internal/kernel"
	"github.com/meanfield/meanfield/pkg/samples"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func isotropic(n, dim int) *Model {
	return &Model{
		Seed: 1, N: n, Epsilon: 1e-6, Steps: 200, Train: Groups{W: true},
		Data:       samples.Law{Kind: samples.TwoGaussians, Dim: dim, Delta: 0.8, Informative: dim},
		Activation: Activation{Kind: Piecewise, Knots: [][2]float64{{0.5, -2.5}, {1.5, 7.5}}},
		Init:       Init{A: Law{Mean: 1}, W: Law{Kind: Normal, Scale: 0.8}},
	}
}

func whole(t testing.TB, m *Model, o Options) *Shard {
	t.Helper()
	s, err := NewShard(m, Span{0, m.N}, Start{}, o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

// train returns the final state and progress.
func train(t testing.TB, m *Model, e Engine, p Progress) ([]byte, Progress) {
	t.Helper()
	trainer := NewTrainer(m, e, p)
	if err := trainer.Advance(t.Context(), m.Steps); err != nil {
		t.Fatal(err)
	}
	return must(e.Export(t.Context(), Span{0, m.N})), trainer.Progress()
}

func unitOutput(m *Model, row, x []float64) (value, slope float64) {
	z := row[ColumnB]
	for j, xj := range x {
		z += row[ColumnW+j] * xj
	}
	return m.Activation.At(z)
}

func prediction(m *Model, rows, x []float64) (total float64) {
	for row := range slices.Chunk(rows, m.Width()) {
		value, _ := unitOutput(m, row, x)
		total += row[ColumnA] * value
	}
	return total / float64(m.N)
}

// plainSGD is the update rule as it is written, in float64.
func plainSGD(m *Model) []float64 {
	rows, width, xi := m.StartRows(Span{0, m.N}), m.Width(), must(m.Xi())
	stream := must(samples.NewStream(m.Data, m.Seed, samples.Training))
	force, noise := make([]float64, len(rows)), make([]float32, m.tiles()*width*tileSize)
	for k := range m.Steps {
		clear(force)
		xs, ys := stream.Rows(k*int64(m.batch()), m.batch())
		for sample, y := range ys {
			x := xs[sample*m.Data.Dim:][:m.Data.Dim]
			residual := (y - prediction(m, rows, x)) / float64(m.batch())
			for i := range m.N {
				row, f := rows[i*width:][:width], force[i*width:]
				value, slope := unitOutput(m, row, x)
				f[ColumnA] += residual * value
				f[ColumnB] += residual * row[ColumnA] * slope
				for j, xj := range x {
					f[ColumnW+j] += residual * row[ColumnA] * slope * xj
				}
			}
		}
		size := m.Epsilon * xi(float64(k+1)*m.Epsilon)
		if m.Temperature > 0 {
			kernel.Source{Seed: m.Seed, Purpose: kernel.Noise, Stream: uint64(k)}.Normals(noise, 0)
		}
		for at := range rows {
			i, column := at/width, at%width
			if []bool{m.Train.A, m.Train.B, m.Train.W}[min(column, ColumnW)] {
				g := float64(noise[(i/tileSize*width+column)*tileSize+i%tileSize])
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

// relativeError is the median particle's error over the mean distance moved.
func relativeError(m *Model, got, want []float64) float64 {
	moved := 0.0
	for _, distance := range distances(want, m.StartRows(Span{0, m.N}), m.Width()) {
		moved += distance / float64(m.N)
	}
	errors := distances(got, want, m.Width())
	slices.Sort(errors)
	if errors[m.N/2] == 0 {
		return 0
	}
	return errors[m.N/2] / moved
}
