package enginetest

import (
	"math"
	"slices"

	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

func unitOutput(m *particles.Model, row, x []float64) (value, slope float64) {
	z := row[particles.ColumnB]
	for j, xj := range x {
		z += row[particles.ColumnW+j] * xj
	}
	return Must(m.Activation.Shape()).At(z)
}

func prediction(m *particles.Model, rows, x []float64) (total float64) {
	for row := range slices.Chunk(rows, m.Width()) {
		value, _ := unitOutput(m, row, x)
		total += row[particles.ColumnA] * value
	}
	return total / float64(m.N)
}

// PlainSGD returns the particles after all the steps of model.Network.
func PlainSGD(m *particles.Model) []float64 {
	network := Must(model.NewNetwork(m))
	for range m.Steps {
		network.Step()
	}
	return network.Rows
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
