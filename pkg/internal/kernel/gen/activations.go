package main

import "github.com/meanfield/meanfield/pkg/internal/kernel"

// strip is the registers of an activation, which reads a table that kernel.Unit's constructors
// wrote. It may overwrite z, three spare vectors, sTerms and sPointer.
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
	s.weigh(func(v int, a vector) { s.ifEqual(s.slope[v], clamped[v], s.z[v], a) })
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

func rational(s strip) {
	square, inverse, limit := s.spare(0), s.spare(1), s.spare(2)
	evaluate := func(dst vector, name string, terms int) {
		s.copy(dst, entry(sUnit, name, 0))
		for i := 1; i < terms; i++ {
			s.horner(dst, square, entry(sUnit, name, i))
		}
	}
	for v, z := range s.z {
		value, slope := s.value[v], s.slope[v]
		s.copy(limit, entry(sUnit, "rationalLow", 0))
		s.binary(greatest, z, limit, z)
		s.copy(limit, entry(sUnit, "rationalHigh", 0))
		s.binary(least, z, limit, z)
		s.binary(mul, square, z, z)
		evaluate(inverse, "rationalQ", kernel.RationalTerms)
		s.copy(limit, entry(sUnit, "rationalOne", 0))
		s.binary(div, inverse, limit, inverse)
		evaluate(value, "rationalP", kernel.RationalTerms)
		s.binary(mul, value, value, z)
		s.horner(value, inverse, entry(sUnit, "rationalCentre", 0))
		if s.wantSlope {
			evaluate(slope, "rationalR", 2*kernel.RationalTerms-1)
			s.binary(mul, inverse, inverse, inverse)
			s.binary(mul, slope, slope, inverse)
			s.whereAbove(square, entry(sUnit, "rationalInside", 0))
			s.zero(limit)
			s.choose(slope, limit)
		}
	}
	s.weighAll()
}
