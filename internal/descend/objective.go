package descend

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
)

// objective is f(x) = Σⱼ cⱼ·h(xⱼ), where h ≥ h(0) = 0 and the largest |h″| is 1.
// So f* = 0 at x* = 0, and L is the largest cⱼ, exactly.
type objective struct {
	name, formula string
	convex        bool
	h, slope      func(float64) float64
	weights       []float64
}

// Landscape chooses the test objectives.
type Landscape struct {
	Objective  string  `json:"objective" default:"all" enum:"all,quadratic,logcosh,ripple" help:"quadratic or logcosh (convex), ripple (not), or all."`
	Dim        int64   `json:"dim" default:"10" help:"Dimension of x."`
	Smoothness float64 `json:"smoothness" default:"1" help:"L, the Lipschitz constant of the gradient."`
	Condition  float64 `json:"condition" default:"4" help:"Condition number of the quadratic."`
}

func (l Landscape) validate() error {
	return errors.Join(within("dim", l.Dim, 1, 100_000), within("smoothness", l.Smoothness, 1e-6, 1e6),
		within("condition", l.Condition, 1, 1e12))
}

func (l Landscape) objectives() []objective {
	even, graded := make([]float64, l.Dim), make([]float64, l.Dim)
	for j := range even {
		even[j] = l.Smoothness
		graded[j] = l.Smoothness / math.Pow(l.Condition, float64(j)/float64(max(1, l.Dim-1)))
	}
	var chosen []objective
	for _, f := range []objective{
		{"quadratic", fmt.Sprintf("½ Σ λⱼxⱼ², with λ from L down to L/%g", l.Condition), true,
			func(x float64) float64 { return x * x / 2 }, func(x float64) float64 { return x }, graded},
		{"logcosh", "L Σ ln cosh xⱼ, convex but not strongly", true, logCosh, math.Tanh, even},
		{"ripple", "(L/8) Σ (xⱼ²/2 + 7(1 − cos xⱼ)), which has many local minima", false, ripple, rippleSlope, even},
	} {
		if l.Objective == "all" || l.Objective == f.name {
			chosen = append(chosen, f)
		}
	}
	return chosen
}

// logCosh neither cancels near 0 nor overflows far from it.
func logCosh(x float64) float64 {
	x = math.Abs(x)
	if x > 20 {
		return x - math.Ln2
	}
	s := math.Sinh(x / 2)
	return math.Log1p(2 * s * s)
}

func ripple(x float64) float64 {
	s := math.Sin(x / 2)
	return (x*x/2 + 14*s*s) / 8
}

func rippleSlope(x float64) float64 { return (x + 7*math.Sin(x)) / 8 }

func (l Landscape) describe() []string {
	lines := []string{fmt.Sprintf("Each objective has d = %d, L = %g and f* = 0 at x* = 0.", l.Dim, l.Smoothness)}
	for _, f := range l.objectives() {
		lines[0] += fmt.Sprintf(" For %s, f = %s.", f.name, f.formula)
	}
	return lines
}

// start spreads the coordinates over several of ripple's basins.
func (f objective) start() []float64 {
	x := make([]float64, len(f.weights))
	for j := range x {
		x[j] = 7 * float64(len(x)-j) / float64(len(x)) * float64(1-j%2*2)
	}
	return x
}

func (f objective) value(x []float64) float64 {
	sum := 0.0
	for j, c := range f.weights {
		sum += c * f.h(x[j])
	}
	return sum
}

// exactOracle gives the true gradient. It remembers the size of the last one, which is what the theorems bound.
type exactOracle struct {
	objective
	squared float64 // ‖∇f‖² where it was last asked
}

// Gradient implements sgd.Oracle.
func (p *exactOracle) Gradient(dst, x []float64) {
	for j, c := range p.weights {
		dst[j] = c * p.slope(x[j])
	}
	p.squared = floats.Dot(dst, dst)
	if math.IsNaN(p.squared) {
		p.squared = math.Inf(1) // the run has diverged, and must fail every bound
	}
}

func (f objective) squaredGradient(x []float64) float64 {
	p := exactOracle{objective: f}
	p.Gradient(make([]float64, len(x)), x)
	return p.squared
}
