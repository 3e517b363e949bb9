package formula

import "math"

// unary is a function of one argument.
type unary struct {
	value, slope func(z float64) float64
	kinked       bool // it bends or jumps at 0, where slope is the one on the left

	// These serve a Survey.
	singular, periodic bool      // it takes only z ≥ 0, and is not smooth at 0; it has the period 2π
	bends              Interval  // outside this it is straight, to 10⁻¹³
	turns              []float64 // where it or its slope has an extremum
}

var (
	atZero    = []float64{0}
	geluTurns = []float64{-math.Sqrt2, -0.7517915246935645, math.Sqrt2}
	wholeLine = Interval{math.Inf(-1), math.Inf(1)}
)

var functions = map[string]unary{
	"relu":     {value: func(z float64) float64 { return max(z, 0) }, slope: positive, kinked: true},
	"abs":      {value: math.Abs, slope: absSlope, kinked: true, turns: atZero},
	"sign":     {value: sign, slope: func(float64) float64 { return 0 }, kinked: true},
	"sigmoid":  {value: sigmoid, slope: sigmoidSlope, bends: Interval{-30, 30}, turns: atZero},
	"softplus": {value: softplus, slope: sigmoid, bends: Interval{-30, 30}},
	"gelu":     {value: gelu, slope: geluSlope, bends: Interval{-8, 8}, turns: geluTurns},
	"erf":      {value: math.Erf, slope: erfSlope, bends: Interval{-6, 6}, turns: atZero},
	"tanh":     {value: math.Tanh, slope: tanhSlope, bends: Interval{-15, 15}, turns: atZero},
	"exp":      {value: math.Exp, slope: math.Exp, bends: Interval{-30, math.Inf(1)}},
	"log":      {value: math.Log, slope: func(z float64) float64 { return 1 / z }, singular: true},
	"sqrt":     {value: math.Sqrt, slope: func(z float64) float64 { return 0.5 / math.Sqrt(z) }, singular: true},
	"sin":      {value: math.Sin, slope: math.Cos, periodic: true, bends: wholeLine},
	"cos":      {value: math.Cos, slope: cosSlope, periodic: true, bends: wholeLine},
}

func absSlope(z float64) float64     { return 2*positive(z) - 1 }
func sigmoidSlope(z float64) float64 { s := sigmoid(z); return s * (1 - s) }
func gelu(z float64) float64         { return z * normalCDF(z) }
func erfSlope(z float64) float64     { return 2 / math.SqrtPi * math.Exp(-z*z) }
func tanhSlope(z float64) float64    { t := math.Tanh(z); return 1 - t*t }
func cosSlope(z float64) float64     { return -math.Sin(z) }

func positive(z float64) float64 {
	if z > 0 {
		return 1
	}
	return 0
}

func sign(z float64) float64 {
	if z == 0 || math.IsNaN(z) {
		return z
	}
	return math.Copysign(1, z)
}

func sigmoid(z float64) float64 { return 1 / (1 + math.Exp(-z)) }

// softplus is log(1 + eᶻ), in a form that cannot overflow.
func softplus(z float64) float64 { return max(z, 0) + math.Log1p(math.Exp(-math.Abs(z))) }

func normalCDF(z float64) float64 { return math.Erfc(-z/math.Sqrt2) / 2 }

func geluSlope(z float64) float64 { return normalCDF(z) + z*math.Exp(-z*z/2)/(math.Sqrt2*math.SqrtPi) }

// hermite is the probabilists' polynomial Heₖ, whose slope is k·Heₖ₋₁.
func hermite(k int) unary {
	return unary{
		value: func(z float64) float64 { return hermiteAt(k, z) },
		slope: func(z float64) float64 { return float64(k) * hermiteAt(k-1, z) },
	}
}

func hermiteAt(k int, z float64) float64 {
	previous, current := 0.0, 1.0
	for n := range k {
		previous, current = current, z*current-float64(n)*previous
	}
	return current
}
