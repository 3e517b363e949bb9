package main

import "github.com/meanfield/meanfield/pkg/internal/kernel"

// These read the tables that the constructors of kernel.Unit write.

func piecewise(m machine, _ bool) {
	from, rise, offset := spare(0), spare(1), spare(2)
	for v := range stripVectors {
		m.zero(slope(v))
	}
	m.copy(value(0), at(sUnit, constantBytes))
	for v := 1; v < stripVectors; v++ {
		m.copy(value(v), value(0))
	}
	m.get32(sDepth, at(sUnit, 0))
	m.move(sPointer, sUnit)
	repeat(m, "piece", sDepth, func() {
		for i, part := range []vector{from, rise, offset} {
			m.copy(part, at(sPointer, (2+i)*constantBytes))
		}
		for v := range stripVectors {
			m.whereAbove(z(v), from)
			m.choose(slope(v), rise)
			m.choose(value(v), offset)
		}
		m.increase(sPointer, 3*constantBytes)
	})
	for v := range stripVectors {
		m.addProduct(value(v), slope(v), z(v))
	}
}

func polynomial(m machine, slopes bool) {
	m.copy(spare(0), at(sUnit, constantBytes))
	m.copy(spare(1), at(sUnit, 2*constantBytes))
	for v := range stripVectors {
		m.copy(slope(v), spare(0))
		m.copy(value(v), spare(0))
		m.horner(value(v), z(v), spare(1))
	}
	m.get32(sDepth, at(sUnit, 0))
	unlessBelow(m, sDepth, 1, func() {
		m.move(sPointer, sUnit)
		repeat(m, "power", sDepth, func() {
			m.copy(spare(0), at(sPointer, 3*constantBytes))
			for v := range stripVectors {
				if slopes {
					m.horner(slope(v), z(v), value(v))
				}
				m.horner(value(v), z(v), spare(0))
			}
			m.increase(sPointer, constantBytes)
		})
	})
}

func rational(m machine, slopes bool) {
	square, inverse, limit := spare(0), spare(1), spare(2)
	evaluate := func(dst vector, name string, terms int) {
		m.copy(dst, entry(sUnit, name, 0))
		for i := 1; i < terms; i++ {
			m.horner(dst, square, entry(sUnit, name, i))
		}
	}
	for v := range stripVectors {
		m.copy(limit, entry(sUnit, "rationalLow", 0))
		m.binary(greatest, z(v), limit, z(v))
		m.copy(limit, entry(sUnit, "rationalHigh", 0))
		m.binary(least, z(v), limit, z(v))
		m.binary(mul, square, z(v), z(v))
		evaluate(inverse, "rationalQ", kernel.RationalTerms)
		m.copy(limit, entry(sUnit, "rationalOne", 0))
		m.binary(div, inverse, limit, inverse)
		evaluate(value(v), "rationalP", kernel.RationalTerms)
		m.binary(mul, value(v), value(v), z(v))
		m.horner(value(v), inverse, entry(sUnit, "rationalCentre", 0))
		if slopes {
			evaluate(slope(v), "rationalR", 2*kernel.RationalTerms-1)
			m.binary(mul, inverse, inverse, inverse)
			m.binary(mul, slope(v), slope(v), inverse)
			m.whereAbove(square, entry(sUnit, "rationalInside", 0))
			m.zero(limit)
			m.choose(slope(v), limit)
		}
	}
}
