package main

import "github.com/meanfield/meanfield/pkg/internal/kernel"

// Registers of the steps kernels.
const (
	sTiles scalar = 1 + iota
	sZTile
	sSlopesTile
	sATile
	sCount
	sRow // byte offset of the sample's row in Z
	sSample
	sSums
	sStrip
	sCursor
	sDepth
	sPointer
	sUnit
)

// A strip is four vectors. An activation turns z into value and slope; afterwards a takes z's place.
const stripVectors = 4

func z(v int) vector     { return vector(v) }
func slope(v int) vector { return vector(stripVectors + v) }
func value(v int) vector { return vector(2*stripVectors + v) }
func spare(i int) vector { return vector(3*stripVectors + i) }

type stepper struct {
	machine
	mode     kernel.Mode
	activate func(m machine, slopes bool)
	toStrip  func(scalar)
}

func steps(m machine, mode kernel.Mode, activate func(m machine, slopes bool)) {
	m.get(sTiles, field("Steps_Tiles"))
	m.get(sZTile, field("Steps_Z"))
	m.get(sSlopesTile, field("Steps_Slopes"))
	m.get(sATile, field("Steps_A"))
	m.get(sUnit, field("Steps_Unit"))
	repeat(m, "tile", sTiles, func() {
		m.get(sCount, field("Steps_Count"))
		m.get(sRow, field("Steps_First"))
		m.double(sRow, 8)
		m.get(sSample, field("Steps_Program"))
		m.get(sSums, field("Steps_Sums"))
		repeat(m, "sample", sCount, func() {
			strips(m, sStrip, rowBytes, stripVectors*m.vectorBytes(), func(shift func(scalar)) {
				stepper{m, mode, activate, shift}.strip()
			})
			if mode == kernel.Frozen {
				m.increase(sSample, 8)
			} else {
				m.move(sSample, sCursor)
			}
			m.increase(sRow, rowBytes)
			m.increase(sSums, constantBytes)
		})
		m.increase(sZTile, field("Steps_ZTile"))
		m.increase(sSlopesTile, field("Steps_SlopesTile"))
		m.increase(sATile, field("Steps_ATile"))
	})
}

// point aims sPointer at this strip of the row at base plus the offsets.
func (s stepper) point(base scalar, offsets ...any) {
	s.move(sPointer, base)
	s.toStrip(sPointer)
	for _, offset := range offsets {
		s.increase(sPointer, offset)
	}
}

func (s stepper) cell(rows, v int) address { return at(sPointer, rows*rowBytes+v*s.vectorBytes()) }

func (s stepper) strip() {
	s.point(sZTile, sRow)
	for v := range stripVectors {
		s.copy(z(v), s.cell(0, v))
	}
	s.increase(sPointer, field("Steps_ZAhead"))
	for line := 0; line < stripVectors*s.vectorBytes(); line += constantBytes {
		s.prefetch(at(sPointer, line))
	}
	if s.mode != kernel.Frozen {
		s.addHistory(0)
	}
	s.activate(s.machine, s.mode != kernel.Frozen)

	a := z
	s.point(sATile)
	if s.mode != kernel.FixedA {
		s.broadcast(spare(0), at(sSample, 4))
	}
	for v := range stripVectors {
		if s.mode == kernel.FixedA {
			s.copy(a(v), s.cell(0, v))
		} else {
			s.binary(mul, a(v), spare(0), s.cell(0, v))
		}
	}
	if s.mode == kernel.MovingA {
		s.addHistory(1)
	}
	s.record(a)
}

// addHistory adds to the z registers the earlier rows of Slopes (part 0) or Values (part 1).
func (s stepper) addHistory(part int) {
	parts := 1
	if s.mode == kernel.MovingA {
		parts = 2
	}
	s.get32(sDepth, at(sSample, 0))
	s.move(sCursor, sSample)
	s.increase(sCursor, 8)
	unlessBelow(s, sDepth, 1, func() {
		s.point(sSlopesTile)
		repeat(s, "history", sDepth, func() {
			s.broadcast(spare(0), at(sCursor, 4*part))
			for v := range stripVectors {
				s.addProduct(z(v), spare(0), s.cell(part, v))
			}
			s.increase(sCursor, 4*parts)
			s.increase(sPointer, rowBytes*parts)
		})
	})
}

func (s stepper) record(a func(int) vector) {
	total := spare(0)
	s.binary(mul, total, a(0), value(0))
	for v := 1; v < stripVectors; v++ {
		s.addProduct(total, a(v), value(v))
	}
	s.binary(add, total, total, at(sSums, 0))
	s.store(at(sSums, 0), total)

	switch s.mode {
	case kernel.Frozen:
		return
	case kernel.FixedA:
		s.point(sSlopesTile, sRow)
	case kernel.MovingA:
		s.point(sATile)
		for v := range stripVectors {
			s.binary(mul, value(v), value(v), s.cell(-1, v))
		}
		s.point(sSlopesTile, sRow, sRow)
		for v := range stripVectors {
			s.store(s.cell(1, v), value(v))
		}
	}
	for v := range stripVectors {
		s.binary(mul, slope(v), slope(v), a(v))
		s.store(s.cell(0, v), slope(v))
	}
}

func reduce(m machine) {
	const count, sums, out scalar = 1, 2, 3
	const total, spare, zero vector = 0, 1, 2
	m.get(count, field("Reduction_Count"))
	m.get(sums, field("Reduction_Sums"))
	m.get(out, field("Reduction_Out"))
	m.zero(zero)
	repeat(m, "sample", count, func() {
		// Steps uses only the first vector of the lanes.
		m.copy(total, at(sums, 0))
		m.store(at(sums, 0), zero)
		m.storeTotal(at(out, 0), total, spare)
		m.increase(sums, constantBytes)
		m.increase(out, 4)
	})
}
