package field

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/formula"
	"github.com/meanfield/meanfield/pkg/samples"
)

// ErrTarget says that the labels have no finite mean square, and so no risk.
var ErrTarget = errors.New("the target is not finite for all x, or has no finite mean square")

// Target is a law's target formula, as a function of the signed coordinates of a Space.
// It is not safe for concurrent use.
type Target struct {
	Space Space
	// Teachers returns units whose sum is the target, or nil if it is not such a sum.
	Teachers func() []Teacher

	formula *formula.Formula
	noise   float64
	cost    float64 // of one evaluation
	x       []float64
	kinks   [][]func([]float64) float64 // by the last direction that they depend on
	narrow  func() narrow
	known   map[int]expanded // by the order that was asked for
}

const (
	// maxHead is the most directions over which a target can be integrated by a product of rules.
	maxHead = 6
	// maxFrame is the most directions that are looked for. Beyond it they would save little.
	maxFrame = 32
	// unchanged is the relative change of a formula that counts as none. Finite differences are about that accurate.
	unchanged = 1e-7
)

// trialScales are the deviations of the random points at which a target is examined, both near 0 and far from it.
var trialScales = []float64{0.3, 1, 3}

// NewTarget compiles a law's target, which must depend only on the signed coordinates of the space.
func NewTarget(law samples.Law, space Space) (*Target, error) {
	f, err := formula.ParseTarget(law.Target, law.Dim)
	if err != nil {
		return nil, err
	}
	t := &Target{Space: space, formula: f, noise: law.Noise, x: make([]float64, law.Dim), known: map[int]expanded{}}
	t.cost = formulaCost + letterCost*float64(len(law.Target))
	t.Teachers = sync.OnceValue(t.findTeachers)
	t.narrow = sync.OnceValue(t.findNarrow)
	t.sortKinks()
	return t, nil
}

// Directions returns the space whose signed coordinates are the fewest directions on which the target of a Gaussian law
// depends.
func Directions(law samples.Law) (Space, error) {
	t, err := NewTarget(law, Space{})
	if err != nil {
		return Space{}, err
	}
	t.Space = Space{Coordinates: t.formula.Uses()}
	return Around(law.Dim, t.Space.Coordinates, t.findFrame()), nil
}

// at evaluates a function of x at the point whose signed coordinates are z.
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

func differ(before, after float64) bool {
	return !(math.Abs(after-before) <= unchanged*(1+math.Abs(before)))
}

// findFrame returns an orthonormal basis of the span of the target's gradients, or nil if that span has as many
// dimensions as the target has variables. For example, relu(x1 + x2) has two variables but depends on one direction.
// Wherever projecting a random point onto the basis so far changes the target, the gradient there joins the basis.
//
// Random points may all miss a narrow bump, but not the argument that makes it. So the arguments are tried too.
func (t *Target) findFrame() (frame [][]float64) {
	for _, f := range append([]func([]float64) float64{t.formula.At}, t.formula.Inner()...) {
		var reduces bool
		frame, reduces = t.widenFrame(frame, f)
		if !reduces {
			return nil
		}
	}
	return frame
}

// widenFrame adds the directions that one function depends on, and reports whether they are still few enough.
func (t *Target) widenFrame(frame [][]float64, f func([]float64) float64) (wider [][]float64, reduces bool) {
	const trials, leastGradient = 256, 5e-3
	random, uses := rand.New(rand.NewPCG(1, 2)), len(t.Space.Coordinates)
	for trial := range trials {
		// Every other point is short enough that a sum of all coordinates does not saturate a unit.
		point := randomPoint(random, uses, trialScales[trial%len(trialScales)]/math.Sqrt(1+float64(trial%2*uses)))
		within := make([]float64, uses)
		for _, direction := range frame {
			floats.AddScaled(within, floats.Dot(direction, point), direction)
		}
		// The second half of the trials only checks the frame.
		checking, value := trial >= trials/2, t.at(f, point)
		if !differ(value, t.at(f, within)) && (frame != nil || checking) {
			continue
		}
		gradient := t.gradient(f, point)
		for _, direction := range frame {
			floats.AddScaled(gradient, -floats.Dot(direction, gradient), direction)
		}
		norm := floats.Norm(gradient, 2)
		found := norm > leastGradient*(1+math.Abs(value))
		if checking || found && len(frame)+1 >= min(uses, maxFrame+1) {
			return nil, false
		}
		if found {
			floats.Scale(math.Copysign(1/norm, gradient[0]), gradient)
			frame = append(frame, gradient)
		}
	}
	return frame, true
}

func (t *Target) gradient(f func([]float64) float64, point []float64) []float64 {
	const step = 1e-5 // balances rounding against curvature
	gradient := make([]float64, len(point))
	for i, x := range point {
		point[i] = x + step
		above := t.at(f, point)
		point[i] = x - step
		gradient[i] = (above - t.at(f, point)) / (2 * step)
		point[i] = x
	}
	return gradient
}

// sortKinks files each kink of the formula under the last signed coordinate that it depends on. A product rule can
// locate it along that coordinate, because all earlier ones are then fixed.
func (t *Target) sortKinks() {
	const trials, scale = 16, 2
	signed, random := t.Space.Signed(), rand.New(rand.NewPCG(1, 2))
	if signed > maxHead {
		return
	}
	t.kinks = make([][]func([]float64) float64, signed)
	for _, kink := range t.formula.Kinks() {
		last := -1
		for range trials {
			z := randomPoint(random, signed, scale)
			for j := last + 1; j < signed; j++ {
				before := t.at(kink, z)
				z[j] = scale * random.NormFloat64()
				if differ(before, t.at(kink, z)) {
					last = j
				}
			}
		}
		if last >= 0 {
			t.kinks[last] = append(t.kinks[last], kink)
		}
	}
}

// cuts finds, by false position, where the kinks of direction j change sign between lo and hi. It overwrites z[j].
func (t *Target) cuts(z []float64, j int, lo, hi float64) (cuts []float64) {
	const rounds, zero = 30, 1e-12
	for _, kink := range t.kinks[j] {
		value := func(x float64) float64 {
			z[j] = x
			return t.at(kink, z)
		}
		a, b, fa, fb := lo, hi, value(lo), value(hi)
		if !(fa*fb < 0) {
			continue
		}
		for i := 0; i < rounds && math.Abs(fb) > zero; i++ {
			x := b - fb*(b-a)/(fb-fa)
			fx := value(x)
			fa /= 2
			if fx*fb < 0 {
				a, fa = b, fb
			}
			b, fb = x, fx
		}
		cuts = append(cuts, b)
	}
	slices.Sort(cuts)
	return cuts
}
