package main

import "github.com/meanfield/meanfield/internal/kernel"

// activationForms has the code of each kernel.Form.
var activationForms = []struct {
	name     string
	activate func(strip)
}{
	{"Ramp", ramp}, {"Piecewise", piecewise}, {"Polynomial", polynomial},
	{"Rational", rational}, {"Spline", spline}, {"Hyperbolic", hyperbolic},
}

// strip is the registers of an activation, which reads a table that kernel.Unit's constructors
// wrote. It may overwrite z, the spare vectors, sTerms and sPointer.
type strip struct {
	machine
	z, value, slope []vector
	spare           func(int) vector
	wantSlope       bool
	// weigh ends the activation. If slopes are wanted, it has scale leave a·σ′ in each of slope.
	weigh func(scale func(v int, a vector))
}

// weighAll finishes an activation that has left σ′ in slope.
func (s strip) weighAll() {
	s.weigh(func(v int, a vector) { s.binary(mul, s.slope[v], s.slope[v], a) })
}

func ramp(s strip) {
	low, high, offset := s.spare(0), s.spare(1), s.spare(2)
	for i, part := range []vector{low, high, offset} {
		s.copy(part, at(sUnit, i*constantBytes))
	}
	clamped := s.slope
	for v, z := range s.z {
		s.binary(greatest, clamped[v], low, z)
		s.binary(least, clamped[v], high, clamped[v])
		s.binary(add, s.value[v], clamped[v], offset)
	}
	s.weigh(func(v int, a vector) {
		s.whereEqual(clamped[v], s.z[v])
		s.keepChosen(s.slope[v], a)
	})
}

func piecewise(s strip) {
	from, rise, offset := s.spare(0), s.spare(1), s.spare(2)
	s.copy(s.value[0], at(sUnit, constantBytes))
	for v := range s.z {
		s.zero(s.slope[v])
		if v > 0 {
			s.copy(s.value[v], s.value[0])
		}
	}
	s.get32(sTerms, at(sUnit, 0))
	s.move(sPointer, sUnit)
	repeat(s, "piece", sTerms, func() {
		for i, part := range []vector{from, rise, offset} {
			s.copy(part, at(sPointer, (2+i)*constantBytes))
		}
		for v, z := range s.z {
			s.whereAbove(z, from)
			s.choose(s.slope[v], rise)
			s.choose(s.value[v], offset)
		}
		s.increase(sPointer, 3*constantBytes)
	})
	for v, z := range s.z {
		s.addProduct(s.value[v], s.slope[v], z)
	}
	s.weighAll()
}

func polynomial(s strip) {
	s.copy(s.spare(0), at(sUnit, constantBytes))
	s.copy(s.spare(1), at(sUnit, 2*constantBytes))
	for v, z := range s.z {
		s.copy(s.slope[v], s.spare(0))
		s.copy(s.value[v], s.spare(0))
		s.horner(s.value[v], z, s.spare(1))
	}
	s.get32(sTerms, at(sUnit, 0))
	unlessBelow(s, sTerms, 1, func() {
		s.move(sPointer, sUnit)
		repeat(s, "power", sTerms, func() {
			s.copy(s.spare(0), at(sPointer, 3*constantBytes))
			for v, z := range s.z {
				if s.wantSlope {
					s.horner(s.slope[v], z, s.value[v])
				}
				s.horner(s.value[v], z, s.spare(0))
			}
			s.increase(sPointer, constantBytes)
		})
	})
	s.weighAll()
}

// with loads a constant of the table once, and applies it to all the vectors, which gives the CPU independent work.
func (s strip) with(name string, i int, operation func(v int, constant vector)) {
	s.copy(s.spare(0), entry(sUnit, name, i))
	for v := range s.z {
		operation(v, s.spare(0))
	}
}

// square is where clampAndSquare leaves z². So its users need one more spare than a row.
func (s strip) square(v int) vector { return s.spare(1 + v) }

func (s strip) clampAndSquare(low, high string) {
	s.with(low, 0, func(v int, c vector) { s.binary(greatest, s.z[v], c, s.z[v]) })
	s.with(high, 0, func(v int, c vector) {
		s.binary(least, s.z[v], c, s.z[v])
		s.binary(mul, s.square(v), s.z[v], s.z[v])
	})
}

// inSquares evaluates a polynomial of the table at z².
func (s strip) inSquares(dst []vector, name string, terms int) {
	s.with(name, 0, func(v int, c vector) { s.copy(dst[v], c) })
	for i := 1; i < terms; i++ {
		s.with(name, i, func(v int, c vector) { s.horner(dst[v], s.square(v), c) })
	}
}

func rational(s strip) {
	inverse := s.slope
	s.clampAndSquare("rationalLow", "rationalHigh")
	// The next sample waits for the slope, so its long sum begins first.
	if s.wantSlope {
		s.inSquares(s.value, "rationalR", 2*kernel.RationalTerms-1)
	}
	s.inSquares(inverse, "rationalQ", kernel.RationalTerms)
	s.with("rationalOne", 0, func(v int, one vector) {
		s.binary(div, inverse[v], one, inverse[v])
		s.binary(mul, s.z[v], s.z[v], inverse[v])
	})
	if s.wantSlope {
		s.with("rationalInside", 0, func(v int, inside vector) {
			s.binary(mul, inverse[v], inverse[v], inverse[v])
			s.binary(mul, s.slope[v], s.value[v], inverse[v])
			s.whereAbove(s.square(v), inside)
			s.zero(s.value[v])
			s.choose(s.slope[v], s.value[v])
		})
	}
	s.inSquares(s.value, "rationalP", kernel.RationalTerms)
	s.with("rationalCentre", 0, func(v int, centre vector) { s.horner(s.value[v], s.z[v], centre) })
	s.weighAll()
}

func hyperbolic(s strip) {
	u, below := s.value, s.slope
	s.clampAndSquare("hyperbolicLow", "hyperbolicHigh")
	s.inSquares(u, "hyperbolicP", kernel.HyperbolicTerms)
	s.inSquares(below, "hyperbolicQ", kernel.HyperbolicTerms)
	for v, z := range s.z {
		s.binary(mul, u[v], u[v], z)
		s.binary(div, u[v], u[v], below[v])
	}
	top := s.spare(1)
	s.copy(top, entry(sUnit, "hyperbolicTop", 0))
	s.with("hyperbolicBottom", 0, func(v int, bottom vector) {
		s.binary(greatest, u[v], bottom, u[v])
		s.binary(least, u[v], top, u[v])
	})
	s.with("hyperbolicCentre", 0, func(v int, centre vector) { s.binary(add, s.value[v], u[v], centre) })
	hyperbolicSlope(s)
}

// hyperbolicSlope ends the activation from its value. It overwrites z.
func hyperbolicSlope(s strip) {
	if s.wantSlope {
		s.with("hyperbolicCeiling", 0, func(v int, ceiling vector) { s.binary(sub, s.z[v], ceiling, s.value[v]) })
		s.with("hyperbolicFloor", 0, func(v int, floor vector) {
			s.binary(sub, s.slope[v], s.value[v], floor)
			s.binary(mul, s.slope[v], s.slope[v], s.z[v])
		})
	}
	s.weighAll()
}
