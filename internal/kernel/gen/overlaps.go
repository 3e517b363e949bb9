package main

import "github.com/meanfield/meanfield/internal/kernel"

// mark is the frozen steps of a ramp, which also set a particle's mark in the page where its gate is open.
func mark(m machine) {
	eachPanel(stepper{machine: m, mode: kernel.Frozen}, []int{m.gateBits(), 1}, func(s stepper) {
		g := gater{s}
		g.startZ()
		g.loadA()
		g.point(sSlopesTile)
		marks := g.slope()
		for v := range marks {
			g.copy(marks[v], g.cell(0, v))
		}
		sampleIndex(g, sCoef, field("Steps_Coef"), 6)
		free := g.freeRegisters()
		clamped, marked := free.take(), free.take()
		ramp := g.loadRamp(&free)
		for sample := range g.samples {
			g.copy(marked, at(sCoef, sample*constantBytes))
			g.activate(sample, ramp, clamped, func(v int) { g.setBit(marked, marks[v]) })
			g.store(at(sCoef, sample*constantBytes), marked)
		}
	}, func() {})
}

func pair(m machine) {
	const samples, sample, other, left, out, pages, ownPage, otherPage, stride scalar = 1, 2, 3, 4, 5, 6, 7, 8, 9
	const mostSums = 4
	const own, shared, table, lowByte vector = mostSums, mostSums + 1, mostSums + 2, mostSums + 3
	m.get(left, field("pairing_Constants"))
	m.copy(table, at(left, 0))
	m.copy(lowByte, at(left, constantBytes))
	m.get(samples, field("pairing_Samples"))
	m.get(sample, field("pairing_In"))
	m.get(out, field("pairing_Out"))
	m.get(stride, field("pairing_PageStride"))
	repeat(m, "sample", samples, func() {
		m.move(other, sample)
		m.increase(other, constantBytes)
		m.move(left, samples)
		m.increase(left, -1)
		inPanels(m, left, []int{mostSums, 1}, func(size int) {
			for sum := range vector(size) {
				m.zero(sum)
			}
			m.get(pages, field("pairing_Pages"))
			m.move(ownPage, sample)
			m.move(otherPage, other)
			repeat(m, "page", pages, func() {
				m.copy(own, at(ownPage, 0))
				for sum := range vector(size) {
					m.binary(and, shared, own, at(otherPage, int(sum)*constantBytes))
					m.countBits(shared, table)
					m.binary(addInt, sum, sum, shared)
				}
				m.increase(ownPage, stride)
				m.increase(otherPage, stride)
			})
			for sum := range vector(size) {
				for _, bits := range []int{16, 8} {
					m.shift(shiftRight, shared, sum, bits)
					m.binary(addInt, sum, sum, shared)
				}
				m.binary(and, sum, sum, lowByte)
				m.unary(toFloat, sum, sum)
				m.storeTotal(at(out, 4*int(sum)), sum, shared)
			}
			m.increase(other, size*constantBytes)
			m.increase(out, 4*size)
		})
		m.increase(sample, constantBytes)
	})
}
