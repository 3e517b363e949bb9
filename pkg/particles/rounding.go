package particles

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/engine/plain"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// Rounding estimates how far float32 can move ŷ, for the particles that an engine now holds. The Trainer cannot see
// that error, since all its tries round alike. So the run's whole label error is this plus Progress.LabelError.
//
// Each term a·σ(z) is rounded, as are a and z. Only a part of that averages out over the particles: where all start at
// a = ±1 and move little, they round the same way. So the estimate is α times the mean rounding of a term, at the worst
// of some samples and of all outputs.
func Rounding(ctx context.Context, m *model.Model, e Engine) (float64, error) {
	const (
		mostParticles, count = 16, 256
		halfUlp              = 0x1p-24
		// The margins on the part that all particles share, and on the part that falls as 1/√N. The second includes the
		// error of the activation's table.
		shared, scattered = 2, 16
	)
	if e.Kernel() == plain.Name {
		return 0, nil
	}
	shape, err := m.Activation.Shape()
	if err != nil {
		return 0, err
	}
	stream, err := m.Samples(samples.Training)
	if err != nil {
		return 0, err
	}
	n := min(m.N, mostParticles)
	state, err := e.Export(ctx, model.Span{To: n})
	if err != nil {
		return 0, err
	}
	rows, layout, largest := DecodeRows(state), m.Layout(), 0.0
	// The largest normal number among n grows as √log n, and the run has more samples than these.
	trained := float64(m.Steps) * float64(m.BatchSize())
	stretch := math.Sqrt(math.Log(max(trained, count)) / math.Log(count))
	for k := range int64(count) {
		x, _ := stream.Rows(k, 1)
		floats.Scale(stretch, x)
		sums := make([]float64, m.Outputs())
		for theta := range slices.Chunk(rows, m.Width()) {
			a, b, w := layout.Split(theta)
			z := floats.Dot(w, x) + b[0]
			value, slope := shape.At(z)
			for c, weight := range a {
				sums[c] += math.Abs(weight) * (math.Abs(value) + math.Abs(slope*z))
			}
		}
		if sum := slices.Max(sums); sum > largest {
			largest = min(sum, math.MaxFloat32) // a number that JSON holds, even for a run about to diverge
		}
	}
	if m.Loss == model.CrossEntropy {
		largest *= 2 // its residuals follow the differences of two outputs
	}
	return (shared + scattered/math.Sqrt(float64(m.N))) * halfUlp * m.Alpha() * largest / float64(n), nil
}
