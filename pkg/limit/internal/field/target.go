package field

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/formula"
	"github.com/meanfield/meanfield/pkg/samples"
)

// Target is the label of Gaussian data, as a function of the fewest directions that it reads.
// It serves one goroutine.
type Target struct {
	// Space has those directions as its head.
	Space Space
	// Error estimates what the last Class leaves wrong in a risk.
	Error float64

	formula *formula.Formula
	noise   float64
	cost    float64 // of one evaluation
	x       []float64
	kinks   [][]func([]float64) float64 // by the last direction that they depend on
	class   Class
	order   int
}

// NewTarget reads the target of a Gaussian law.
func NewTarget(law samples.Law) (*Target, error) {
	f, err := formula.ParseTarget(law.Target, law.Dim)
	if err != nil {
		return nil, err
	}
	t := &Target{formula: f, noise: law.Noise, cost: 15 + 0.7*float64(len(law.Target)), x: make([]float64, law.Dim), order: -1}
	random := rand.New(rand.NewPCG(1, 2))
	t.Space = Around(law.Dim, f.Uses(), t.findFrame(random))
	t.sortKinks(random)
	return t, nil
}

// at evaluates a function of x at the point whose head is z.
func (t *Target) at(f func([]float64) float64, z []float64) float64 {
	for i, c := range t.Space.Coordinates {
		if t.Space.Frame == nil {
			t.x[c] = z[i]
			continue
		}
		t.x[c] = 0
		for j, direction := range t.Space.Frame {
			t.x[c] += z[j] * direction[i]
		}
	}
	return f(t.x)
}

func randomPoint(random *rand.Rand, dim int, scale float64) []float64 {
	point := make([]float64, dim)
	for i := range point {
		point[i] = scale * random.NormFloat64()
	}
	return point
}

// maxHead is the most directions over which a target can be integrated.
const maxHead = 6

// findFrame returns a basis of the span of the target's gradients, if that is smaller than its
// coordinates: relu(x1 + x2) reads one direction. Otherwise it returns nil.
func (t *Target) findFrame(random *rand.Rand) [][]float64 {
	const trials, step = 256, 1e-5
	uses := t.formula.Uses()
	t.Space = Space{Coordinates: uses}
	var frame [][]float64
	for trial := range trials {
		point := randomPoint(random, len(uses), []float64{0.3, 1, 3}[trial%3]/math.Sqrt(1+float64(trial%2*len(uses))))
		within := make([]float64, len(uses))
		for _, direction := range frame {
			floats.AddScaled(within, floats.Dot(direction, point), direction)
		}
		value := t.at(t.formula.At, point)
		if math.Abs(value-t.at(t.formula.At, within)) <= 1e-7*(1+math.Abs(value)) && (frame != nil || trial >= trials/2) {
			continue
		}
		gradient := make([]float64, len(uses))
		for i := range gradient {
			point[i] += step
			gradient[i] = t.at(t.formula.At, point)
			point[i] -= 2 * step
			gradient[i] -= t.at(t.formula.At, point)
			point[i] += step
		}
		for _, direction := range frame {
			floats.AddScaled(gradient, -floats.Dot(direction, gradient), direction)
		}
		norm := floats.Norm(gradient, 2)
		found := norm > 1e-2*step*(1+math.Abs(value))
		// The second half of the trials only checks the frame.
		if trial >= trials/2 || found && len(frame)+1 >= min(len(uses), maxHead+1) {
			return nil
		}
		if found {
			floats.Scale(math.Copysign(1/norm, gradient[0]), gradient)
			frame = append(frame, gradient)
		}
	}
	return frame
}

func (t *Target) sortKinks(random *rand.Rand) {
	head := t.Space.Head()
	if head > maxHead {
		return
	}
	t.kinks = make([][]func([]float64) float64, head)
	for _, kink := range t.formula.Kinks() {
		last := -1
		for range 16 {
			z := randomPoint(random, head, 2)
			for j := last + 1; j < head; j++ {
				before := t.at(kink, z)
				z[j] = 2 * random.NormFloat64()
				if math.Abs(t.at(kink, z)-before) > 1e-7*(1+math.Abs(before)) {
					last = j
				}
			}
		}
		if last >= 0 {
			t.kinks[last] = append(t.kinks[last], kink)
		}
	}
}
