package main

import "github.com/meanfield/meanfield/internal/kernel"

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

// rational takes each operation across all vectors, so that a constant is loaded once and the CPU
// has independent work. Its spares are one more than a row.
func rational(s strip) {
	constant, inverse := s.spare(0), s.slope
	square := func(v int) vector { return s.spare(1 + v) }
	with := func(name string, i int, operation func(v int, z vector)) {
		s.copy(constant, entry(sUnit, name, i))
		for v, z := range s.z {
			operation(v, z)
		}
	}
	evaluate := func(dst []vector, name string, terms int) {
		with(name, 0, func(v int, _ vector) { s.copy(dst[v], constant) })
		for i := 1; i < terms; i++ {
			with(name, i, func(v int, _ vector) { s.horner(dst[v], square(v), constant) })
		}
	}
	with("rationalLow", 0, func(_ int, z vector) { s.binary(greatest, z, constant, z) })
	with("rationalHigh", 0, func(v int, z vector) {
		s.binary(least, z, constant, z)
		s.binary(mul, square(v), z, z)
	})
	// The next sample waits for the slope, so its long sum begins first.
	if s.wantSlope {
		evaluate(s.value, "rationalR", 2*kernel.RationalTerms-1)
	}
	evaluate(inverse, "rationalQ", kernel.RationalTerms)
	with("rationalOne", 0, func(v int, z vector) {
		s.binary(div, inverse[v], constant, inverse[v])
		s.binary(mul, z, z, inverse[v])
	})
	if s.wantSlope {
		with("rationalInside", 0, func(v int, _ vector) {
			s.binary(mul, inverse[v], inverse[v], inverse[v])
			s.binary(mul, s.slope[v], s.value[v], inverse[v])
			s.whereAbove(square(v), constant)
			s.zero(s.value[v])
			s.choose(s.slope[v], s.value[v])
		})
	}
	evaluate(s.value, "rationalP", kernel.RationalTerms)
	with("rationalCentre", 0, func(v int, z vector) { s.horner(s.value[v], z, constant) })
	s.weighAll()
}
