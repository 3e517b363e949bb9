package formula

import "math"

// unary is a function of one argument.
type unary struct {
	value, slope func(z float64) float64
	kinked       bool // it bends or jumps at 0, where slope is the one on the left
}

var functions = map[string]unary{
	"relu":     {value: func(z float64) float64 { return max(z, 0) }, slope: positive, kinked: true},
	"abs":      {value: math.Abs, slope: func(z float64) float64 { return 2*positive(z) - 1 }, kinked: true},
	"sign":     {value: sign, slope: func(float64) float64 { return 0 }, kinked: true},
	"sigmoid":  {value: sigmoid, slope: func(z float64) float64 { s := sigmoid(z); return s * (1 - s) }},
	"softplus": {value: softplus, slope: sigmoid},
	"gelu":     {value: func(z float64) float64 { return z * normalCDF(z) }, slope: geluSlope},
	"erf":      {value: math.Erf, slope: func(z float64) float64 { return 2 / math.SqrtPi * math.Exp(-z*z) }},
	"tanh":     {value: math.Tanh, slope: func(z float64) float64 { t := math.Tanh(z); return 1 - t*t }},
	"exp":      {value: math.Exp, slope: math.Exp},
	"log":      {value: math.Log, slope: func(z float64) float64 { return 1 / z }},
	"sqrt":     {value: math.Sqrt, slope: func(z float64) float64 { return 0.5 / math.Sqrt(z) }},
	"sin":      {value: math.Sin, slope: math.Cos},
	"cos":      {value: math.Cos, slope: func(z float64) float64 { return -math.Sin(z) }},
}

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
