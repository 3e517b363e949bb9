package kernel

import (
	"math"
	"unsafe"
)

// Form is the shape of an activation's table.
type Form int

// The forms.
const (
	Ramp Form = iota
	Piecewise
	Polynomial
	Rational
	Spline
	Hyperbolic
	forms
)

// Constant is one number in every lane, ready to be a vector operand.
type Constant [Lanes]float32

// Unit is an activation as data. Kernels compute σ/Gain.
type Unit struct {
	Form  Form
	Gain  float64
	Table []Constant
}

func table(values ...float64) []Constant {
	constants := make([]Constant, len(values))
	for i, value := range values {
		constants[i] = everyLane(float32(value))
	}
	return constants
}

func everyLane(value float32) (c Constant) {
	for lane := range c {
		c[lane] = value
	}
	return c
}

func integer(n uint32) Constant { return everyLane(math.Float32frombits(n)) }

// Piece is σ(z) = Slope·z + Offset, which holds for z > From until the next piece takes over.
type Piece struct{ From, Slope, Offset float64 }

// NewRamp tabulates a σ that follows one sloping piece as far as z = to, and is constant outside.
// It needs half the operations of the general form.
func NewRamp(piece Piece, to float64) Unit {
	// The slope holds only beyond From. The gap is so wide that nothing subnormal, and so slow, comes of it.
	const gap = 0x1p-60
	above, offset := float64(math.Nextafter32(float32(piece.From), math.MaxFloat32)), piece.Offset/piece.Slope
	if math.Abs(piece.From) < gap {
		above, offset = gap, offset-gap
	}
	return Unit{Ramp, piece.Slope, table(above, to, offset)}
}

// NewPiecewise tabulates a σ that is the constant left before one or more pieces.
func NewPiecewise(left float64, pieces ...Piece) Unit {
	constants := append([]Constant{integer(uint32(len(pieces)))}, table(left)...)
	for _, piece := range pieces {
		constants = append(constants, table(piece.From, piece.Slope, piece.Offset)...)
	}
	return Unit{Piecewise, 1, constants}
}

// NewPolynomial tabulates a polynomial, given with its constant term first.
func NewPolynomial(coefficients []float64) Unit {
	padded := make([]float64, max(len(coefficients), 2))
	for i, c := range coefficients {
		padded[len(padded)-1-i] = c
	}
	return Unit{Polynomial, 1, append([]Constant{integer(uint32(len(padded) - 2))}, table(padded...)...)}
}

// At is the twin of the activation inside the Steps kernels. It leaves no compiler a choice of what to fuse.
func (u Unit) At(z float32) (value, slope float32) {
	t := u.Table
	switch u.Form {
	case Ramp:
		clamped := min(max(z, t[0][0]), t[1][0])
		if clamped == z {
			slope = 1
		}
		return clamped + t[2][0], slope
	case Piecewise:
		offset := t[1][0]
		for i := 2; i < len(t); i += 3 {
			if z > t[i][0] {
				slope, offset = t[i+1][0], t[i+2][0]
			}
		}
		return float32(slope*z) + offset, slope
	case Polynomial:
		for i := 1; i < len(t); i++ {
			value, slope = fused(value, z, t[i][0]), fused(slope, z, value)
		}
		return value, slope
	case Spline:
		return spline(t, z)
	case Hyperbolic:
		return hyperbolic(t, z)
	}
	return rational(t, z)
}

// fused is a·b + c without the rounding of the product, which is exact in float64.
func fused(a, b, c float32) float32 { return float32(float64(a)*float64(b) + float64(c)) }

// horner rounds after each product, as the generator of normals needs.
func horner(coefficients []Constant, z float32) float32 {
	value := coefficients[0][0]
	for i := 1; i < len(coefficients); i++ {
		value = float32(value*z) + coefficients[i][0]
	}
	return value
}

// unitAt recovers a unit from the address of its table.
func unitAt(form Form, first *Constant) Unit {
	size := rationalSize
	switch count := int(math.Float32bits(first[0])); form {
	case Ramp:
		size = 3
	case Piecewise:
		size = 2 + 3*count
	case Polynomial:
		size = 3 + count
	case Spline:
		size = count
	case Hyperbolic:
		size = hyperbolicSize
	}
	return Unit{Form: form, Table: unsafe.Slice(first, size)}
}
