package main

import "github.com/meanfield/meanfield/pkg/internal/kernel"

// walk writes the modes of Steps that move w as they go. The program takes the place of sSample.
func walk(m machine, mode kernel.Mode, activate func(strip)) {
	const program = sSample
	m.get(sCount, field("Steps_Count"))
	m.get(program, field("Steps_Coef"))
	m.get(sSums, field("Steps_Sums"))
	m.get(sAhead, field("Steps_Fetch+Fetch_Ahead"))
	inPanels(m, sCount, []int{mode.Panel()}, func(samples int) {
		eachStrip(stepper{machine: m, mode: mode, activate: activate, samples: samples}, func(s stepper) {
			s.move(sCoef, program)
			s.moveAndFindZ()
			s.get(sUnit, field("Steps_Unit"))
			for sample := range samples {
				s.activateAndWeigh(sample)
				s.addToSamples(sample+1, 0, 1, s.slope())
				s.point(sSlopesTile)
				for v, slope := range s.slope() {
					s.store(s.cell(sample, v), slope)
				}
				s.increase(sCoef, 4*samples)
			}
		})
		m.move(program, sCoef)
		m.increase(sSums, samples*constantBytes)
	})
}

// moveAndFindZ adds the previous panel to the change in w, and sums this panel's z in the same sweep.
func (s stepper) moveAndFindZ() {
	const change = sUnit
	previous := func(sample int) []vector { return s.row(s.samples + sample) }
	w, factor := s.row(stepSums+2), s.spare(stripVectors(s))
	addMultiple := func(sum []vector, coefficient int, term []vector) {
		s.broadcast(factor, at(sCoef, 4*coefficient))
		for v := range sum {
			s.addProduct(sum[v], factor, term[v])
		}
	}
	s.point(sSlopesTile)
	for sample := range s.samples {
		for v, z := range s.sum(sample, 0) {
			s.zero(z)
			s.copy(previous(sample)[v], s.cell(sample, v))
		}
	}
	s.point(sZTile)
	s.move(change, sPointer)
	s.point(sATile)
	s.increase(sPointer, field("Steps_W"))
	s.get(sTerms, field("Steps_Terms"))
	repeat(s, "feature", sTerms, func() {
		for v := range w {
			s.copy(w[v], at(change, v*s.vectorBytes()))
		}
		for sample := range s.samples {
			addMultiple(w, sample, previous(sample))
		}
		for v := range w {
			s.store(at(change, v*s.vectorBytes()), w[v])
			s.binary(add, w[v], w[v], s.cell(0, v))
		}
		for sample := range s.samples {
			addMultiple(s.sum(sample, 0), s.samples+sample, w)
		}
		s.increase(change, rowBytes)
		s.increase(sPointer, rowBytes)
		s.increase(sCoef, 8*s.samples)
	})
}
