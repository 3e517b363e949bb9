package main

import "github.com/meanfield/meanfield/internal/kernel"

func tableBytes(m machine) int   { return 4 << m.packedBits() }
func tableVectors(m machine) int { return tableBytes(m) / m.vectorBytes() }

func loadTable(m machine, dst vector, base scalar, offset int) {
	for v := range tableVectors(m) {
		m.copy(dst+vector(v), at(base, offset+v*m.vectorBytes()))
	}
}

// packedStepper is a stepper whose history is slope bits. It takes a whole row of slope bits, or one sample.
type packedStepper struct{ stepper }

func packedSteps(m machine, samples int) {
	m.startLookUps()
	write := func(s stepper) { packedStepper{s}.write() }
	eachPanel(stepper{machine: m, mode: kernel.FixedA}, []int{samples}, write, func() {
		m.get(sTerms, field("Steps_bitRow"))
		m.increase(sTerms, 1)
		m.put(field("Steps_bitRow"), sTerms)
	})
}

func (g packedStepper) a() []vector         { return g.value() }
func (g packedStepper) slopeBits() []vector { return g.slope() }

func (g packedStepper) write() {
	g.startZ()
	g.loadA()
	sampleIndex(g, sCoef, field("Steps_Coef"), 2+g.packedBits())
	g.get(sTerms, field("Steps_CoefStride"))
	either(g, sTerms, g.skipFullRows, g.addFullRows)
	if g.samples == 1 {
		g.addOwnRow()
	} else {
		for _, slopeBits := range g.slopeBits() {
			g.zero(slopeBits)
		}
	}
	g.findSlopeBits()
	for v, slopeBits := range g.slopeBits() {
		g.store(g.cell(0, v), slopeBits)
	}
	g.fetchHistory(0, 1)
}

func (g packedStepper) loadA() {
	g.point(sATile)
	for v, a := range g.a() {
		g.copy(a, g.cell(0, v))
	}
}

// skipFullRows and addFullRows leave sPointer at the samples' own row, and sCoef at its tables.
func (g packedStepper) skipFullRows() {
	g.get(sPointer, field("Steps_bitRow"))
	g.double(sPointer, 8)
	g.increase(sPointer, sSlopesTile)
	g.toStrip(sPointer)
	g.get(sCoef, field("Steps_Coef"))
}

func (g packedStepper) addFullRows() {
	g.point(sSlopesTile)
	g.get(sTerms, field("Steps_bitRow"))
	unlessBelow(g, sTerms, 1, func() {
		repeat(g, "row", sTerms, func() {
			for v, index := range g.slopeBits() {
				g.toIndex(index, g.cell(0, v))
			}
			for sample := range g.samples {
				loadTable(g, g.spare(1), sCoef, sample*tableBytes(g))
				for v, index := range g.slopeBits() {
					g.addLookUp(sample, v, index)
				}
			}
			g.increase(sPointer, rowBytes)
			g.increase(sCoef, field("Steps_CoefStride"))
		})
	})
}

func (g packedStepper) addLookUp(sample, v int, index vector) {
	g.lookUp(g.spare(0), index, g.spare(1))
	g.addProduct(g.sum(sample, 0)[v], g.spare(0), g.a()[v])
}

// addOwnRow adds the earlier slope bits one by one, which rounds as a whole row does.
func (g packedStepper) addOwnRow() {
	loadTable(g, g.spare(1), sCoef, 0)
	for _, slopeBits := range g.slopeBits() {
		g.zero(slopeBits)
	}
	g.get(sCoef, field("Steps_bitValues"))
	g.get(sTerms, field("Steps_bit"))
	unlessBelow(g, sTerms, 1, func() {
		repeat(g, "place", sTerms, func() {
			for v, slopeBits := range g.slopeBits() {
				place := g.spare(0)
				g.copy(place, g.cell(0, v))
				g.binary(and, place, place, at(sCoef, 0))
				g.binary(xor, slopeBits, slopeBits, place)
				g.addLookUp(0, v, g.toIndex(place, place))
			}
			g.increase(sCoef, constantBytes)
		})
	})
}

// findSlopeBits passes each sample's slope on to the later ones.
func (g packedStepper) findSlopeBits() {
	free := g.freeRegisters()
	clamped, effects := free.take(), make([]vector, g.samples)
	for later := 1; later < g.samples; later++ {
		effects[later] = free.take()
	}
	ramp := g.loadRamp(&free)
	bits := sCoef // where addOwnRow left it
	if g.samples > 1 {
		bits = sTerms
		g.get(bits, field("Steps_bitValues"))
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
			g.setBit(g.slopeBits()[v], bit)
		})
	}
}

type rampConstants struct {
	low, high vector
	offset    operand
}

func (g packedStepper) loadRamp(free *registers) rampConstants {
	low, high := free.take(), free.take()
	g.copy(low, at(sUnit, 0))
	g.copy(high, at(sUnit, constantBytes))
	return rampConstants{low, high, free.hold(g, at(sUnit, 2*constantBytes))}
}

// activate adds a sample to its sum. For each vector it calls open with the open slope bits chosen,
// and with z free.
func (g packedStepper) activate(sample int, ramp rampConstants, clamped vector, open func(v int)) {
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

// freeRegisters are those that hold no z, a or slope bits.
func (g packedStepper) freeRegisters() (free registers) {
	for v := g.spare(0); v < g.lookUpsLeave(); v++ {
		free = append(free, v)
	}
	for sample := g.samples; sample < stepSums; sample++ {
		free = append(free, g.row(sample)...)
	}
	return free
}

// packedAccumulate is the product whose terms are lookups. Adders and multipliers share the work:
// even vectors begin at their low halves and take a at each term, and odd ones take both at the end.
func packedAccumulate(m machine) {
	m.startLookUps()
	width := stripVectors(m)
	a := vector(kernel.PackedPanelRows * width)
	indices, found, table := a+vector(width), a+vector(2*width), a+vector(2*width+1)
	even := func(sum vector) bool { return sum%2 == 0 }
	product(m, productForm{
		heights: []int{kernel.PackedPanelRows, 2, 1}, coefBytes: tableBytes(m), fetchBytes: kernel.PackedFetch,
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
	pattern := func(place, v int) vector { return scaled + vector(place*tableVectors(m)+v) }
	m.get(rows, field("scaling_Rows"))
	m.get(factors, field("scaling_Factors"))
	m.get(inRow, field("scaling_In"))
	m.get(outRow, field("scaling_Out"))
	m.get(patterns, field("scaling_patterns"))
	inPanels(m, rows, []int{4, 3, 2, 1}[kernel.MostPackedBits-m.packedBits():], func(slopeBits int) {
		for place := range slopeBits {
			m.broadcast(value, at(factors, 4*place))
			for v := range tableVectors(m) {
				m.binary(mul, pattern(place, v), value, at(patterns, place*constantBytes+v*m.vectorBytes()))
			}
			m.move(in+scalar(place), inRow)
			m.increase(inRow, field("scaling_InStride"))
		}
		m.move(out, outRow)
		m.get(left, field("scaling_Width"))
		repeat(m, "table", left, func() {
			for place := range slopeBits {
				m.broadcast(value, at(in+scalar(place), 0))
				m.increase(in+scalar(place), 4)
				for v := range vector(tableVectors(m)) {
					if place == 0 {
						m.binary(mul, table+v, value, pattern(place, int(v)))
					} else {
						m.addProduct(table+v, value, pattern(place, int(v)))
					}
				}
			}
			for v := range tableVectors(m) {
				m.store(at(out, v*m.vectorBytes()), table+vector(v))
			}
			m.increase(out, tableBytes(m))
		})
		m.increase(factors, 4*slopeBits)
		m.increase(outRow, field("scaling_OutStride"))
	})
}
