package main

import "github.com/meanfield/meanfield/internal/kernel"

// sphereStep does what mode OnSphere does before a sample's activation: see the twin, sphereTile.
func (s stepper) sphereStep(sample int) {
	if sample > 0 {
		s.followStep(sample)
	} else {
		either(s, sSample, s.startSphere, func() {
			s.pointAtHistory()
			for v := range s.slope() {
				s.copy(s.slope()[v], s.cell(kernel.SlopeRow-s.mode.HistoryRows(), v))
				s.copy(s.value()[v], s.cell(kernel.ValueRow-s.mode.HistoryRows(), v))
			}
			s.followStep(sample)
		})
	}
	a, dot, constant := s.value(), s.slope(), s.spare(0)
	s.pointAtSphereSteps()
	s.point(sATile)
	s.broadcast(constant, sphereField(sample, "DecayA"))
	s.broadcast(s.spare(1), sphereField(sample, "DecayB"))
	for v, z := range s.sum(sample, 0) {
		s.binary(mul, a[v], constant, s.cell(0, v))
		s.binary(mul, dot[v], s.spare(1), s.cell(1, v))
		s.binary(sub, dot[v], z, dot[v])
	}
	s.point(sSlopesTile)
	s.broadcast(constant, sphereField(sample, "One"))
	for v, z := range s.sum(sample, 0) {
		s.binary(add, a[v], a[v], s.cell(kernel.RunningRowChangeA, v))
		s.store(s.cell(kernel.RunningRowA, v), a[v])
		s.store(s.cell(kernel.RunningRowDot, v), dot[v])
		norm := a[v]
		s.binary(add, norm, constant, s.cell(kernel.RunningRowChangeN, v))
		s.unary(sqrt, norm, norm)
		s.store(s.cell(kernel.RunningRowNorm, v), norm)
		s.binary(div, norm, constant, norm)
		s.binary(sub, norm, norm, constant)
		s.binary(add, z, z, s.cell(kernel.RunningRowChangeB, v))
		s.addProduct(z, dot[v], norm)
	}
}

// pointAtSphereSteps aims sTerms at the SphereStep of the panel's first sample.
func (s stepper) pointAtSphereSteps() { sampleIndex(s, sTerms, field("Steps_SphereSteps"), 6) }

func sphereField(sample int, name string) address {
	return address{sTerms, sample * 4 * kernel.SphereStepFloats, "SphereStep_" + name}
}

func (s stepper) startSphere() {
	s.point(sSlopesTile)
	s.zero(s.spare(0))
	for _, row := range []int{kernel.RunningRowChangeA, kernel.RunningRowChangeB, kernel.RunningRowChangeN} {
		for v := range s.slope() {
			s.store(s.cell(row, v), s.spare(0))
		}
	}
}

// followStep adds the step before a sample to the running rows. That step's slope and value are in their registers.
func (s stepper) followStep(sample int) {
	first, second, sum := s.spare(0), s.spare(1), s.spare(2)
	load := func(one, other string) {
		s.broadcast(first, sphereField(sample, one))
		s.broadcast(second, sphereField(sample, other))
	}
	decayAndPush := func(row int, terms []vector) {
		for v, term := range terms {
			s.binary(mul, sum, first, s.cell(row, v))
			s.addProduct(sum, second, term)
			s.store(s.cell(row, v), sum)
		}
	}
	s.pointAtSphereSteps()
	s.point(sSlopesTile)
	load("Linear", "Square")
	for v, slope := range s.slope() {
		s.binary(mul, sum, first, s.cell(kernel.RunningRowDot, v))
		s.addProduct(sum, second, slope)
		s.horner(sum, slope, s.cell(kernel.RunningRowChangeN, v))
		s.store(s.cell(kernel.RunningRowChangeN, v), sum)
	}
	load("KeepA", "PushA")
	decayAndPush(kernel.RunningRowChangeA, s.value())

	s.pointAtHistory()
	for v, slope := range s.slope() {
		s.copy(slope, s.cell((sample-1)*s.mode.HistoryRows()+kernel.BiasRow, v))
	}
	s.point(sSlopesTile)
	load("KeepB", "PushB")
	decayAndPush(kernel.RunningRowChangeB, s.slope())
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
