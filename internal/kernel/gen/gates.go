package main

import "github.com/meanfield/meanfield/internal/kernel"

func tableBytes(m machine) int   { return 4 << m.gateBits() }
func tableVectors(m machine) int { return tableBytes(m) / m.vectorBytes() }

func loadTable(m machine, dst vector, base scalar, offset int) {
	for v := range tableVectors(m) {
		m.copy(dst+vector(v), at(base, offset+v*m.vectorBytes()))
	}
}

// gater is a stepper whose history is gates. It takes a whole row of gates, or one sample.
type gater struct{ stepper }

func gatedSteps(m machine, samples int) {
	m.startLookUps()
	eachPanel(stepper{machine: m, mode: kernel.FixedA}, []int{samples}, func(s stepper) { gater{s}.write() }, func() {
		m.get(sTerms, field("Steps_gateRow"))
		m.increase(sTerms, 1)
		m.put(field("Steps_gateRow"), sTerms)
	})
}

func (g gater) a() []vector     { return g.value() }
func (g gater) gates() []vector { return g.slope() }

func (g gater) write() {
	g.startZ()
	g.loadA()
	sampleIndex(g, sCoef, field("Steps_Coef"), 2+g.gateBits())
	g.get(sTerms, field("Steps_CoefStride"))
	either(g, sTerms, g.skipFullRows, g.addFullRows)
	if g.samples == 1 {
		g.addOwnRow()
	} else {
		for _, gates := range g.gates() {
			g.zero(gates)
		}
	}
	g.findGates()
	for v, gates := range g.gates() {
		g.store(g.cell(0, v), gates)
	}
}

func (g gater) loadA() {
	g.point(sATile)
	for v, a := range g.a() {
		g.copy(a, g.cell(0, v))
	}
}

// skipFullRows and addFullRows leave sPointer at the samples' own row, and sCoef at its tables.
func (g gater) skipFullRows() {
	g.get(sPointer, field("Steps_gateRow"))
	g.double(sPointer, 8)
	g.increase(sPointer, sSlopesTile)
	g.toStrip(sPointer)
	g.get(sCoef, field("Steps_Coef"))
}

func (g gater) addFullRows() {
	g.point(sSlopesTile)
	g.get(sTerms, field("Steps_gateRow"))
	unlessBelow(g, sTerms, 1, func() {
		repeat(g, "row", sTerms, func() {
			for v, index := range g.gates() {
				g.toIndex(index, g.cell(0, v))
			}
			for sample := range g.samples {
				loadTable(g, g.spare(1), sCoef, sample*tableBytes(g))
				for v, index := range g.gates() {
					g.addLookUp(sample, v, index)
				}
			}
			g.increase(sPointer, rowBytes)
			g.increase(sCoef, field("Steps_CoefStride"))
		})
	})
}

func (g gater) addLookUp(sample, v int, index vector) {
	g.lookUp(g.spare(0), index, g.spare(1))
	g.addProduct(g.sum(sample, 0)[v], g.spare(0), g.a()[v])
}

// addOwnRow adds the earlier gates one by one, which rounds as a whole row does.
func (g gater) addOwnRow() {
	loadTable(g, g.spare(1), sCoef, 0)
	for _, gates := range g.gates() {
		g.zero(gates)
	}
	g.get(sCoef, field("Steps_gateBits"))
	g.get(sTerms, field("Steps_gate"))
	unlessBelow(g, sTerms, 1, func() {
		repeat(g, "gate", sTerms, func() {
			for v, gates := range g.gates() {
				gate := g.spare(0)
				g.copy(gate, g.cell(0, v))
				g.binary(and, gate, gate, at(sCoef, 0))
				g.binary(xor, gates, gates, gate)
				g.addLookUp(0, v, g.toIndex(gate, gate))
			}
			g.increase(sCoef, constantBytes)
		})
	})
}

// findGates passes each sample's slope on to the later ones.
func (g gater) findGates() {
	free := g.freeRegisters()
	clamped, effects := free.take(), make([]vector, g.samples)
	for later := 1; later < g.samples; later++ {
		effects[later] = free.take()
	}
	ramp := g.loadRamp(&free)
	bits := sCoef // where addOwnRow left it
	if g.samples > 1 {
		bits = sTerms
		g.get(bits, field("Steps_gateBits"))
	}
	for sample := range g.samples {
		unused := free
		bit := unused.hold(g, at(bits, sample*constantBytes))
		for later := sample + 1; later < g.samples; later++ {
			g.broadcast(effects[later], at(sCoef, later*tableBytes(g)+4<<sample))
		}
		g.activate(sample, ramp, clamped, func(v int) {
			if sample+1 < g.samples {
				slope := g.chosen(g.sum(sample, 0)[v], g.a()[v])
				for later := sample + 1; later < g.samples; later++ {
					g.addProduct(g.sum(later, 0)[v], effects[later], slope)
				}
			}
			g.setBit(g.gates()[v], bit)
		})
	}
}

type rampConstants struct {
	low, high vector
	offset    operand
}

func (g gater) loadRamp(free *registers) rampConstants {
	low, high := free.take(), free.take()
	g.copy(low, at(sUnit, 0))
	g.copy(high, at(sUnit, constantBytes))
	return rampConstants{low, high, free.hold(g, at(sUnit, 2*constantBytes))}
}

// activate adds a sample to its sum. For each vector it calls open with the open gates chosen,
// and with z free.
func (g gater) activate(sample int, ramp rampConstants, clamped vector, open func(v int)) {
	total := g.sum(sample, 0)[0]
	for v, z := range g.sum(sample, 0) {
		g.binary(greatest, clamped, ramp.low, z)
		g.binary(least, clamped, ramp.high, clamped)
		g.whereEqual(clamped, z)
		open(v)
		g.binary(add, clamped, clamped, ramp.offset)
		g.addToTotal(total, v, clamped, g.a()[v])
	}
	g.addToSum(sample, total)
}

// registers is vector registers to hand out.
type registers []vector

func (r *registers) take() (v vector) {
	v, *r = (*r)[0], (*r)[1:]
	return v
}

// hold keeps a constant in a register, if one is left.
func (r *registers) hold(m machine, from address) operand {
	if len(*r) == 0 {
		return from
	}
	held := r.take()
	m.copy(held, from)
	return held
}

// freeRegisters are those that hold no z, a or gates.
func (g gater) freeRegisters() (free registers) {
	for v := g.spare(0); v < g.lookUpsLeave(); v++ {
		free = append(free, v)
	}
	for sample := g.samples; sample < stepSums; sample++ {
		free = append(free, g.row(sample)...)
	}
	return free
}

// gatedAccumulate is the product whose terms are lookups. Adders and multipliers share the work:
// even vectors begin at their low halves and take a at each term, and odd ones take both at the end.
func gatedAccumulate(m machine) {
	m.startLookUps()
	width := stripVectors(m)
	a := vector(kernel.GatePanelRows * width)
	indices, found, table := a+vector(width), a+vector(2*width), a+vector(2*width+1)
	even := func(sum vector) bool { return sum%2 == 0 }
	product(m, productForm{
		heights: []int{kernel.GatePanelRows, 2, 1}, coefBytes: tableBytes(m), fetchBytes: kernel.GatesFetch,
		panel: func(rows int) panel { return panel{rows: rows, width: width} },
		start: func(p panel) {
			p.point(m, pIn, pOutTile, field("Product_A"))
			for v := range width {
				m.copy(a+vector(v), at(pIn, v*m.vectorBytes()))
			}
			p.point(m, pIn, pOutRow, field("Product_Low"))
			p.each(m, func(sum vector, offset int) {
				if even(sum) {
					m.copy(sum, at(pIn, offset))
				} else {
					m.zero(sum)
				}
			})
		},
		term: func(p panel) {
			for v := range width {
				m.toIndex(indices+vector(v), at(pIn, v*m.vectorBytes()))
			}
			for row := range p.rows {
				loadTable(m, table, pCoef, row*tableBytes(m))
				for v := range width {
					m.lookUp(found, indices+vector(v), table)
					if sum := p.sum(row, v); even(sum) {
						m.addProduct(sum, found, a+vector(v))
					} else {
						m.binary(add, sum, sum, found)
					}
				}
			}
		},
		finish: func(p panel) {
			p.point(m, pIn, pOutRow, field("Product_Low"))
			p.each(m, func(sum vector, offset int) {
				if !even(sum) {
					m.horner(sum, a+sum%vector(width), at(pIn, offset))
				}
			})
			accumulatePanel(m, p, false)
		},
	})
}

func tabulate(m machine) {
	const rows, factors, inRow, outRow, out, left, patterns, in scalar = 1, 2, 3, 4, 5, 6, 7, 8
	const value, table, scaled vector = 0, 1, 3
	pattern := func(gate, v int) vector { return scaled + vector(gate*tableVectors(m)+v) }
	m.get(rows, field("scaling_Rows"))
	m.get(factors, field("scaling_Factors"))
	m.get(inRow, field("scaling_In"))
	m.get(outRow, field("scaling_Out"))
	m.get(patterns, field("scaling_patterns"))
	inPanels(m, rows, []int{4, 3, 2, 1}[kernel.MostGateBits-m.gateBits():], func(gates int) {
		for gate := range gates {
			m.broadcast(value, at(factors, 4*gate))
			for v := range tableVectors(m) {
				m.binary(mul, pattern(gate, v), value, at(patterns, gate*constantBytes+v*m.vectorBytes()))
			}
			m.move(in+scalar(gate), inRow)
			m.increase(inRow, field("scaling_InStride"))
		}
		m.move(out, outRow)
		m.get(left, field("scaling_Width"))
		repeat(m, "table", left, func() {
			for gate := range gates {
				m.broadcast(value, at(in+scalar(gate), 0))
				m.increase(in+scalar(gate), 4)
				for v := range vector(tableVectors(m)) {
					if gate == 0 {
						m.binary(mul, table+v, value, pattern(gate, int(v)))
					} else {
						m.addProduct(table+v, value, pattern(gate, int(v)))
					}
				}
			}
			for v := range tableVectors(m) {
				m.store(at(out, v*m.vectorBytes()), table+vector(v))
			}
			m.increase(out, tableBytes(m))
		})
		m.increase(factors, 4*gates)
		m.increase(outRow, field("scaling_OutStride"))
	})
}
