package main

import (
	"math/bits"

	"github.com/meanfield/meanfield/internal/kernel"
)

const sphereStepBytes = 4 * kernel.SphereStepFloats

// sphereStep does what mode OnSphere does before a sample's activation: see the twin, sphereTile.
func (s stepper) sphereStep(sample int) {
	if sample == 0 {
		either(s, sSample, s.startSphere, func() {})
	}
	shrink, b, decay := s.value(), s.slope(), s.spare(0)
	s.pointAtSphereStep(sample)
	s.get(sPointer, sphereField("Begins"))
	either(s, sPointer, func() { s.loadRunning(shrink, kernel.RunningRowShrink) }, func() {
		s.followStep(sample)
		s.pointAtSphereStep(sample)
		s.findNorm()
		s.findA()
	})
	s.point(sATile)
	s.broadcast(decay, sphereField("DecayB"))
	for v := range b {
		s.binary(mul, b[v], decay, s.cell(1, v))
	}
	s.point(sSlopesTile)
	s.get(sTerms, sphereField("Dot"))
	s.increase(sTerms, sPointer)
	for v, z := range s.sum(sample, 0) {
		dot := b[v]
		s.binary(sub, dot, z, b[v])
		s.store(at(sTerms, v*s.vectorBytes()), dot)
		s.binary(add, z, z, s.cell(kernel.RunningRowChangeB, v))
		s.addProduct(z, dot, shrink[v])
	}
}

// pointAtSphereStep aims sTerms at the SphereStep of a sample of the panel.
func (s stepper) pointAtSphereStep(sample int) {
	sampleIndex(s, sTerms, field("Steps_SphereSteps"), bits.TrailingZeros(sphereStepBytes))
	s.increase(sTerms, sample*sphereStepBytes)
}

func sphereField(name string) address { return address{sTerms, 0, "SphereStep_" + name} }

// loadRunning leaves sPointer at the history.
func (s stepper) loadRunning(dst []vector, row int) {
	s.point(sSlopesTile)
	for v := range dst {
		s.copy(dst[v], s.cell(row, v))
	}
}

func (s stepper) startSphere() {
	s.point(sSlopesTile)
	s.zero(s.spare(0))
	for _, row := range []int{kernel.RunningRowChangeA, kernel.RunningRowChangeB, kernel.RunningRowChangeN} {
		for v := range s.slope() {
			s.store(s.cell(row, v), s.spare(0))
		}
	}
	s.fetchHistory(-s.mode.RunningRows(), s.mode.RunningRows())
}

// Registers that followStep borrows.
const fLeft, fHistory, fDot, fOthers, fOverlap, fOtherDot = sTiles, sZTile, sSums, sAhead, sCoef, sCount

// borrow lets the body overwrite some registers. They take their places in Steps.Spilled from the given one on.
func (s stepper) borrow(place int, borrowed []scalar, body func()) {
	slot := func(i int) address { return address{args, 8 * (place + i), "Steps_Spilled"} }
	for i, register := range borrowed {
		s.put(slot(i), register)
	}
	body()
	for i, register := range borrowed {
		s.get(register, slot(i))
	}
}

// followStep adds the step before a sample to the running rows. It leaves ν² − 1 in the registers of the value, and
// sPointer at the history.
func (s stepper) followStep(sample int) {
	rows := s.mode.HistoryRows()
	s.borrow(0, []scalar{fLeft, fHistory, fDot}, func() {
		s.pointAtHistory()
		s.move(fHistory, sPointer)
		s.increase(fHistory, sample*rows*rowBytes)
		s.loadRunning(s.value(), kernel.RunningRowChangeN)
		s.move(fDot, sPointer)
		s.get(fLeft, sphereField("Follows"))
		unlessBelow(s, fLeft, 1, func() {
			repeat(s, "follow", fLeft, func() {
				s.increase(sTerms, -sphereStepBytes)
				s.increase(fHistory, -rows*rowBytes)
				s.followSample()
				unlessBelow(s, fLeft, 2, s.correctDots)
				s.increase(fDot, -rowBytes)
			})
		})
	})
}

// followSample leaves the sample's S in the registers of the slope.
func (s stepper) followSample() {
	first, second, sum := s.spare(0), s.spare(1), s.spare(2)
	combine := func(one, other string, terms func(v int) (address, operand), use func(v int)) {
		s.broadcast(first, sphereField(one))
		s.broadcast(second, sphereField(other))
		for v := range s.slope() {
			left, right := terms(v)
			s.binary(mul, sum, first, left)
			s.addProduct(sum, second, right)
			use(v)
		}
	}
	for v, slope := range s.slope() {
		s.copy(slope, cellAt(s, fHistory, kernel.SlopeRow, v))
	}
	combine("Linear", "Square",
		func(v int) (address, operand) { return cellAt(s, fDot, kernel.RunningRowDot, v), s.slope()[v] },
		func(v int) { s.addProduct(s.value()[v], sum, s.slope()[v]) })
	decayAndPush := func(group string, running, history int) {
		combine("Keep"+group, "Push"+group,
			func(v int) (address, operand) { return s.cell(running, v), cellAt(s, fHistory, history, v) },
			func(v int) { s.store(s.cell(running, v), sum) })
	}
	decayAndPush("B", kernel.RunningRowChangeB, kernel.BiasRow)
	decayAndPush("A", kernel.RunningRowChangeA, kernel.ValueRow)
}

// correctDots adds the sample's step to the ⟨v,x⟩ of the earlier samples of its batch.
func (s stepper) correctDots() {
	overlap, dot := s.spare(0), s.spare(1)
	s.borrow(3, []scalar{fOthers, fOverlap, fOtherDot}, func() {
		s.move(fOthers, fLeft)
		s.increase(fOthers, -1)
		s.move(fOverlap, sTerms)
		s.move(fOtherDot, fDot)
		repeat(s, "other", fOthers, func() {
			s.increase(fOtherDot, -rowBytes)
			s.broadcast(overlap, address{fOverlap, 0, "SphereStep_Overlaps"})
			for v, slope := range s.slope() {
				s.copy(dot, cellAt(s, fOtherDot, kernel.RunningRowDot, v))
				s.addProduct(dot, overlap, slope)
				s.store(cellAt(s, fOtherDot, kernel.RunningRowDot, v), dot)
			}
			s.increase(fOverlap, 4)
		})
	})
}

// findNorm turns ν² − 1, in the registers of the value, into 1/ν − 1, and records both and ν.
func (s stepper) findNorm() {
	shrink, n, constant, largest := s.value(), s.slope(), s.spare(0), s.spare(1)
	for v := range n {
		s.copy(n[v], shrink[v])
		s.store(s.cell(kernel.RunningRowChangeN, v), n[v])
	}
	for term := range kernel.SphereSeriesTerms {
		s.broadcast(constant, address{sTerms, 4 * term, "SphereStep_series"})
		for v := range n {
			switch term {
			case 0:
				s.copy(shrink[v], constant)
			case kernel.SphereSeriesTerms - 1: // which is 1
				s.binary(mul, shrink[v], shrink[v], n[v])
			default:
				s.horner(shrink[v], n[v], constant)
			}
		}
	}
	one, square := constant, s.spare(2)
	s.binary(mul, largest, n[0], n[0])
	for _, other := range n[1:] {
		s.binary(mul, square, other, other)
		s.binary(greatest, largest, largest, square)
	}
	s.broadcast(square, sphereField("limit"))
	s.whereAbove(largest, square)
	near := s.text().newLabel("near")
	s.jumpIfNoneChosen(near)
	for v := range n {
		s.binary(add, shrink[v], one, n[v])
		s.unary(sqrt, shrink[v], shrink[v])
		s.binary(div, shrink[v], one, shrink[v])
		s.binary(sub, shrink[v], shrink[v], one)
	}
	s.text().mark(near)
	for v, norm := range n {
		s.binary(add, norm, norm, one)
		s.addProduct(norm, norm, shrink[v])
		s.store(s.cell(kernel.RunningRowNorm, v), norm)
		s.store(s.cell(kernel.RunningRowShrink, v), shrink[v])
	}
}

func (s stepper) findA() {
	a, decay := s.slope(), s.spare(0)
	s.broadcast(decay, sphereField("DecayA"))
	s.point(sATile)
	for v := range a {
		s.copy(a[v], s.cell(0, v))
	}
	s.point(sSlopesTile)
	for v := range a {
		s.horner(a[v], decay, s.cell(kernel.RunningRowChangeA, v))
		s.store(s.cell(kernel.RunningRowA, v), a[v])
	}
}

// stretchSlopes records a·σ′ for b, and multiplies it by ν for w.
func (s stepper) stretchSlopes(sample int) {
	s.pointAtHistory()
	for v, slope := range s.slope() {
		s.store(s.cell(sample*s.mode.HistoryRows()+kernel.BiasRow, v), slope)
	}
	s.point(sSlopesTile)
	for v, slope := range s.slope() {
		s.binary(mul, slope, slope, s.cell(kernel.RunningRowNorm, v))
	}
}

// Registers of retract.
const (
	rStrip scalar = 1 + iota
	rRows
	rHigh
	rChange
	rOther // the normals, or the low halves
)

const retractVectors = 4 // of a strip

func retract(m machine) {
	const gains, norms, high, change, spare vector = 0, retractVectors, 2 * retractVectors, 9, 10
	strips(m, rStrip, rowBytes, retractVectors*m.vectorBytes(), func(toStrip func(scalar)) {
		// eachCell visits the strip in every row, with rOther beginning at the sum of some fields.
		eachCell := func(other []string, visit func(v vector, offset int)) {
			m.get(rHigh, field("Retraction_W"))
			m.get(rChange, field("Retraction_Change"))
			m.set(rOther, 0)
			for _, name := range other {
				m.increase(rOther, field("Retraction_"+name))
			}
			pointers := []scalar{rHigh, rChange, rOther}
			for _, pointer := range pointers {
				toStrip(pointer)
			}
			m.get(rRows, field("Retraction_Rows"))
			repeat(m, "row", rRows, func() {
				for v := range retractVectors {
					visit(vector(v), v*m.vectorBytes())
				}
				for _, pointer := range pointers {
					m.increase(pointer, rowBytes)
				}
			})
		}
		m.get(rOther, field("Retraction_Normals"))
		unlessBelow(m, rOther, 1, func() {
			m.broadcast(spare, field("Retraction_Noise"))
			eachCell([]string{"Normals"}, func(_ vector, offset int) {
				m.copy(change, at(rChange, offset))
				m.addProduct(change, spare, at(rOther, offset))
				m.store(at(rChange, offset), change)
			})
		})
		for v := range vector(2 * retractVectors) {
			m.zero(v)
		}
		eachCell(nil, func(v vector, offset int) {
			m.copy(high, at(rHigh, offset))
			m.copy(change, at(rChange, offset))
			m.binary(add, spare, high, change)
			m.binary(add, spare, spare, high)
			m.addProduct(gains+v, change, spare)
			m.addProduct(norms+v, high, high)
		})
		findShrinks(m, gains, norms, high)
		eachCell([]string{"W", "Low"}, func(v vector, offset int) {
			m.copy(high, at(rHigh, offset))
			m.copy(change, at(rChange, offset))
			m.binary(add, spare, high, change)
			m.addProduct(change, gains+v, spare)
			m.binary(add, change, change, at(rOther, offset))
			addToPair(m, at(rHigh, offset), at(rOther, offset), high, change, spare)
		})
	})
}

// findShrinks overwrites the gains of ‖w‖² with R/‖w + Δ‖ − 1. It needs four free registers.
func findShrinks(m machine, gains, norms, free vector) {
	radius2, one, zero, rate := free, free+1, free+2, free+3
	m.broadcast(radius2, field("Retraction_Radius2"))
	m.binary(div, one, radius2, radius2)
	m.zero(zero)
	for v := range vector(retractVectors) {
		q, drift := gains+v, norms+v
		m.binary(div, q, q, radius2)
		m.binary(div, drift, drift, radius2)
		m.binary(sub, drift, drift, one)
		m.binary(sub, rate, zero, q)
		m.binary(greatest, rate, rate, q)
		m.binary(add, rate, rate, rate)
		m.binary(least, rate, one, rate)
		m.addProduct(q, rate, drift)
		root := drift
		m.binary(add, root, one, q)
		m.unary(sqrt, root, root)
		m.binary(add, rate, one, root)
		m.binary(mul, root, root, rate)
		m.binary(sub, q, zero, q)
		m.binary(div, q, q, root)
	}
}
