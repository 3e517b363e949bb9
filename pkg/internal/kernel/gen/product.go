package main

import "github.com/meanfield/meanfield/pkg/internal/kernel"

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
type panel struct{ rows, width int }

func (p panel) sum(r, v int) vector { return vector(r*p.width + v) }
func (p panel) spare(i int) vector  { return vector(p.rows*p.width + i) }

// widestPanel takes as many vectors of a row as leave registers for the operands.
func widestPanel(m machine, rows int) panel {
	width := rowBytes / m.vectorBytes()
	for rows*width+max(min(rows, width)+1, 3) > m.vectors() {
		width /= 2
	}
	return panel{rows, width}
}

// product writes Multiply or Accumulate, which differ in how they finish a panel.
func product(m machine, finish func(m machine, p panel, out scalar)) {
	m.get(pTiles, field("Product_Tiles"))
	m.get(pInTile, field("Product_In"))
	m.get(pOutTile, field("Product_Out"))
	m.get(pAhead, field("Product_Fetch+Fetch_Ahead"))
	repeat(m, "tile", pTiles, func() {
		m.get(pRows, field("Product_Rows"))
		m.get(pCoefRow, field("Product_Coef"))
		m.move(pOutRow, pOutTile)
		inPanels(m, pRows, []int{kernel.PanelRows, 4, 2, 1}, func(rows int) {
			p := widestPanel(m, rows)
			strips(m, pStrip, rowBytes, p.width*m.vectorBytes(), func(toStrip func(scalar)) {
				m.move(pIn, pInTile)
				toStrip(pIn)
				sumTerms(m, p)
				m.move(pIn, pOutRow)
				toStrip(pIn)
				finish(m, p, pIn)
			})
			m.increase(pCoefRow, 4*rows)
			m.increase(pOutRow, rowBytes*rows)
		})
		m.increase(pInTile, field("Product_InTile"))
		m.increase(pOutTile, field("Product_OutTile"))
	})
}

func sumTerms(m machine, p panel) {
	for i := range p.rows * p.width {
		m.zero(vector(i))
	}
	m.move(pCoef, pCoefRow)
	m.get(pTerms, field("Product_Terms"))
	loadIn := func(dst vector, v int) { m.copy(dst, at(pIn, v*m.vectorBytes())) }
	loadCoef := func(dst vector, r int) { m.broadcast(dst, at(pCoef, 4*r)) }
	repeat(m, "term", pTerms, func() {
		// The shorter side of the panel stays in registers while the longer one streams past.
		if p.width <= p.rows {
			outer(m, p, p.width, loadIn, p.rows, loadCoef, func(v, r int) vector { return p.sum(r, v) })
		} else {
			outer(m, p, p.rows, loadCoef, p.width, loadIn, p.sum)
		}
		if p.rows*p.width*m.vectorBytes() >= 4*rowBytes {
			m.prefetch(at(pAhead, constantBytes))
		}
		m.prefetch(at(pAhead, 0))
		m.increase(pAhead, field("Product_Fetch+Fetch_Stride"))
		m.increase(pIn, field("Product_InStride"))
		m.increase(pCoef, field("Product_CoefStride"))
	})
}

func outer(m machine, p panel, held int, hold func(vector, int), streamed int, stream func(vector, int), sum func(h, s int) vector) {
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

func storePanel(m machine, p panel, out scalar) {
	p.each(m, func(sum vector, offset int) { m.store(at(out, offset), sum) })
}

func accumulatePanel(m machine, p panel, out scalar) {
	const low = pCoef
	shrink, high, moved := p.spare(0), p.spare(1), p.spare(2)
	m.move(low, out)
	m.increase(low, field("Product_Low"))
	m.broadcast(shrink, field("Product_Shrink"))
	p.each(m, func(change vector, offset int) {
		m.copy(high, at(out, offset))
		m.addProduct(change, shrink, high)
		m.binary(add, change, change, at(low, offset))
		m.binary(add, moved, high, change)
		m.store(at(out, offset), moved)
		m.binary(sub, moved, moved, high)
		m.binary(sub, change, change, moved)
		m.store(at(low, offset), change)
	})
}
