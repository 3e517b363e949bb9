package main

// Rows of the scratch memory.
const (
	scratchOffsets = iota * rowBytes
	scratchPeriods
	scratchBytes
)

// spline evaluates a table of kernel.NewSpline. It needs three spares.
func spline(s strip) {
	unlessZero := func(name string, body func()) {
		s.get32(sTerms, entry(sUnit, name, 0))
		unlessBelow(s, sTerms, 1, body)
	}
	scratch := func(row, v int) address { return at(sPointer, row+v*s.vectorBytes()) }
	unlessZero("splineFrequency", func() {
		s.scratch(sPointer)
		for v, z := range s.z {
			periods := s.value[v]
			s.binary(mul, periods, z, entry(sUnit, "splineFrequency", 0))
			s.unary(round, periods, periods)
			s.addProduct(z, periods, entry(sUnit, "splineBackHigh", 0))
			s.addProduct(z, periods, entry(sUnit, "splineBackLow", 0))
			s.store(scratch(scratchPeriods, v), periods)
		}
	})
	offsets := s.slope
	countSplits(s, offsets)
	s.scratch(sPointer)
	for v, offset := range offsets {
		findCell(s, s.z[v], offset, scratch(scratchOffsets, v))
	}
	for v := range s.z {
		cubic(s, v, scratch(scratchOffsets, v))
	}
	unlessZero("splineRise", func() {
		s.copy(s.spare(0), entry(sUnit, "splineRise", 0))
		for v, value := range s.value {
			s.addProduct(value, s.spare(0), scratch(scratchPeriods, v))
		}
	})
	s.weighAll()
}

// findCell stores the offset of each lane's cubic, and turns z into the distance from the start of its cell.
func findCell(s strip, z, offset vector, to address) {
	constant := func(name string) address { return entry(sUnit, name, 0) }
	sum, sign, cell := s.spare(0), s.spare(1), s.spare(2)
	s.binary(and, sum, z, constant("splineMagnitude"))
	s.binary(xor, sign, z, sum)
	s.binary(add, sum, sum, constant("splineKnee"))
	// Compared as an integer, a NaN too stays within the table.
	s.binary(leastUnsigned, sum, sum, constant("splineLast"))
	s.binary(and, sum, sum, constant("splineMask"))
	s.binary(shiftRightBy, cell, sum, constant("splineShift"))
	s.binary(addInt, offset, offset, cell)
	s.store(to, offset)
	start := sum
	s.binary(sub, start, sum, constant("splineKnee"))
	s.binary(xor, start, start, sign)
	s.binary(sub, z, z, start)
}

// countSplits gives the part of each offset that follows from the smooth piece that z lies in.
func countSplits(s strip, offsets []vector) {
	s.with("splineOffset", 0, func(v int, first vector) { s.copy(offsets[v], first) })
	split, step := s.spare(0), s.spare(1)
	s.get32(sTerms, entry(sUnit, "splineSplits", 0))
	s.move(sPointer, sUnit)
	repeat(s, "split", sTerms, func() {
		s.copy(split, entry(sPointer, "splineHeader", 0))
		s.copy(step, entry(sPointer, "splineHeader", 1))
		for v, z := range s.z {
			s.whereAbove(z, split)
			s.addIntChosen(offsets[v], step)
		}
		s.increase(sPointer, 2*constantBytes)
	})
}

// cubic evaluates each lane's cubic. One load for each lane, and a transposition, stand in for four gathers.
func cubic(s strip, v int, offsets address) {
	t, a, b, c, d, e := s.z[v], s.slope[v], s.value[v], s.spare(0), s.spare(1), s.spare(2)
	for lane, quads := range []vector{a, b, c, d} {
		s.loadQuads(quads, sUnit, at(offsets.base, offsets.offset+4*lane), sTerms)
	}
	s.binary(zipLow, e, a, b)
	s.binary(zipHigh, a, a, b)
	s.binary(zipLow, b, c, d)
	s.binary(zipHigh, c, c, d)
	constant, linear, square, cube := d, e, b, a
	s.binary(zipLowPairs, constant, e, b)
	s.binary(zipHighPairs, linear, e, b)
	s.binary(zipLowPairs, square, a, c)
	s.binary(zipHighPairs, cube, a, c)

	value, slope := square, cube
	s.addProduct(value, cube, t)
	for _, coefficient := range []vector{linear, constant} {
		if s.wantSlope {
			s.horner(slope, t, value)
		}
		s.horner(value, t, coefficient)
	}
}
