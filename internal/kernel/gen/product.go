package main

import "github.com/meanfield/meanfield/internal/kernel"

// Registers of the product kernels.
const (
	pTiles scalar = 1 + iota
	pInTile
	pOutTile
	pRows
	pCoefRow
	pOutRow
	pStrip
	pIn
	pCoef
	pTerms
	pAhead
)

// panel is a rows × width grid of sums, held in the first registers.
type panel struct {
	rows, width int
	toStrip     func(scalar)
}

func (p panel) sum(r, v int) vector { return vector(r*p.width + v) }
func (p panel) spare(i int) vector  { return vector(p.rows*p.width + i) }

// point aims a register at the panel's strip of a row.
func (p panel) point(m machine, dst, row scalar, offsets ...address) {
	m.move(dst, row)
	for _, offset := range offsets {
		m.increase(dst, offset)
	}
	p.toStrip(dst)
}

// widestPanel takes as many vectors of a row as leave registers for the operands.
func widestPanel(m machine, rows int) panel {
	width := rowBytes / m.vectorBytes()
	for rows*width+max(min(rows, width)+1, 3) > m.vectors() {
		width /= 2
	}
	return panel{rows: rows, width: width}
}

// productForm is what the products differ in.
type productForm struct {
	heights             []int // of the panels
	fetchBytes          int
	coefBytes           int
	sparse              bool // the coefficients are a list of kernel.Term
	panel               func(rows int) panel
	start, term, finish func(panel)
}

func multiply(m machine, sparse bool) {
	start := func(p panel) { p.each(m, func(sum vector, _ int) { m.zero(sum) }) }
	plainProduct(m, sparse, start, func(p panel) { storePanel(m, p) })
}

// accumulate adds the terms straight to the low halves.
func accumulate(m machine, sparse bool) {
	plainProduct(m, sparse, func(p panel) {
		p.point(m, pIn, pOutRow, field("Product_Low"))
		p.each(m, func(sum vector, offset int) { m.copy(sum, at(pIn, offset)) })
	}, func(p panel) { accumulatePanel(m, p, false) })
}

func plainProduct(m machine, sparse bool, start, finish func(panel)) {
	product(m, productForm{
		heights: []int{kernel.PanelRows, 5, 4, 3, 2, 1}, coefBytes: 4, fetchBytes: kernel.ProductFetch, sparse: sparse,
		panel:  func(rows int) panel { return widestPanel(m, rows) },
		term:   func(p panel) { multiplyTerm(m, p) },
		start:  start,
		finish: finish,
	})
}

func product(m machine, form productForm) {
	m.get(pTiles, field("Product_Tiles"))
	m.get(pInTile, field("Product_In"))
	m.get(pOutTile, field("Product_Out"))
	m.get(pAhead, field("Product_Fetch+Fetch_Ahead"))
	repeat(m, "tile", pTiles, func() {
		m.get(pRows, field("Product_Rows"))
		m.get(pCoefRow, field("Product_Coef"))
		m.move(pOutRow, pOutTile)
		inPanels(m, pRows, form.heights, func(rows int) {
			p := form.panel(rows)
			strips(m, pStrip, rowBytes, p.width*m.vectorBytes(), func(toStrip func(scalar)) {
				p.toStrip = toStrip
				form.start(p)
				sumTerms(m, p, form)
				form.finish(p)
			})
			m.increase(pCoefRow, form.coefBytes*rows)
			m.increase(pOutRow, rowBytes*rows)
		})
		m.increase(pInTile, field("Product_InTile"))
		m.increase(pOutTile, field("Product_OutTile"))
	})
}

func sumTerms(m machine, p panel, form productForm) {
	p.point(m, pIn, pInTile)
	m.move(pCoef, pCoefRow)
	m.get(pTerms, field("Product_Terms"))
	repeat(m, "term", pTerms, func() {
		form.term(p)
		for line := 0; line < form.fetchBytes*p.width*m.vectorBytes()/rowBytes; line += constantBytes {
			m.prefetch(at(pAhead, line))
		}
		m.increase(pAhead, field("Product_Fetch+Fetch_Stride"))
		if form.sparse {
			m.increase(pIn, address{base: pCoef, symbol: "Term_Next"})
			m.increase(pCoef, 4*kernel.TermFloats)
		} else {
			m.increase(pIn, field("Product_InStride"))
			m.increase(pCoef, field("Product_CoefStride"))
		}
	})
}

func multiplyTerm(m machine, p panel) {
	loadIn := func(dst vector, v int) { m.copy(dst, at(pIn, v*m.vectorBytes())) }
	loadCoef := func(dst vector, r int) { m.broadcast(dst, at(pCoef, 4*r)) }
	// The shorter side of the panel stays in registers while the longer one streams past.
	if p.width <= p.rows {
		outer(m, p, p.width, loadIn, p.rows, loadCoef, func(v, r int) vector { return p.sum(r, v) })
	} else {
		outer(m, p, p.rows, loadCoef, p.width, loadIn, p.sum)
	}
}

// side loads one operand of an outer product.
type side func(dst vector, index int)

func outer(m machine, p panel, held int, hold side, streamed int, stream side, sum func(h, s int) vector) {
	for h := range held {
		hold(p.spare(h), h)
	}
	for s := range streamed {
		stream(p.spare(held), s)
		for h := range held {
			m.addProduct(sum(h, s), p.spare(h), p.spare(held))
		}
	}
}

func (p panel) each(m machine, visit func(sum vector, offset int)) {
	for r := range p.rows {
		for v := range p.width {
			visit(p.sum(r, v), r*rowBytes+v*m.vectorBytes())
		}
	}
}

func storePanel(m machine, p panel) {
	p.point(m, pIn, pOutRow)
	p.each(m, func(sum vector, offset int) { m.store(at(pIn, offset), sum) })
}

func accumulatePanel(m machine, p panel, lacksLow bool) {
	const out, low = pIn, pCoef
	shrink, high, moved := p.spare(0), p.spare(1), p.spare(2)
	p.point(m, out, pOutRow)
	p.point(m, low, pOutRow, field("Product_Low"))
	m.broadcast(shrink, field("Product_Shrink"))
	p.each(m, func(change vector, offset int) {
		m.copy(high, at(out, offset))
		m.addProduct(change, shrink, high)
		if lacksLow {
			m.binary(add, change, change, at(low, offset))
		}
		addToPair(m, at(out, offset), at(low, offset), high, change, moved)
	})
}

// addToPair stores high + change, and what rounding dropped from that. It overwrites change and moved.
func addToPair(m machine, toHigh, toLow address, high, change, moved vector) {
	m.binary(add, moved, high, change)
	m.store(toHigh, moved)
	m.binary(sub, moved, moved, high)
	m.binary(sub, change, change, moved)
	m.store(toLow, change)
}
