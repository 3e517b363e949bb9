package main

import "github.com/meanfield/meanfield/internal/kernel"

// Registers of dots.
const (
	dLeftCount scalar = 1 + iota
	dRightCount
	dTiles
	dOut
	dLefts  // a pointer for each row of a panel
	dRights = dLefts + kernel.DotRows
)

func dotsField(side, name string) address { return field("Dots_" + side + "+Rows_" + name) }

// dots takes a few left rows at a time, and passes all the right rows by them: as many at once as there is room for.
func dots(m machine) {
	heights := []int{kernel.DotRows, 2, 1}
	widths := heights
	if kernel.DotRows*(kernel.DotRows+1) >= m.vectors() {
		widths = []int{kernel.DotRows - 1, 2, 1}
	}
	begin := func(cursor string, first address) {
		m.get(dTiles, first)
		m.put(field(cursor), dTiles)
	}
	advance := func(cursor string, stride address, rows int) {
		m.get(dTiles, field(cursor))
		for range rows {
			m.increase(dTiles, stride)
		}
		m.put(field(cursor), dTiles)
	}
	begin("Dots_LeftRow", dotsField("Left", "First"))
	begin("Dots_OutRow", field("Dots_Out"))
	m.get(dLeftCount, dotsField("Left", "Count"))
	inPanels(m, dLeftCount, heights, func(height int) {
		begin("Dots_RightRow", dotsField("Right", "First"))
		m.get(dOut, field("Dots_OutRow"))
		m.get(dRightCount, dotsField("Right", "Count"))
		inPanels(m, dRightCount, widths, func(width int) {
			p := panel{rows: height, width: width}
			sumDots(m, p)
			storeDots(m, p)
			m.increase(dOut, 4*width)
			advance("Dots_RightRow", dotsField("Right", "Stride"), width)
		})
		advance("Dots_LeftRow", dotsField("Left", "Stride"), height)
		advance("Dots_OutRow", field("Dots_OutStride"), height)
	})
}

// sumDots leaves in a panel's registers its sums for each lane.
func sumDots(m machine, p panel) {
	eachSide := func(visit func(side string, pointers, count scalar)) {
		visit("Left", dLefts, scalar(p.rows))
		visit("Right", dRights, scalar(p.width))
	}
	eachSide(func(side string, pointers, count scalar) {
		m.get(pointers, field("Dots_"+side+"Row"))
		for i := pointers + 1; i < pointers+count; i++ {
			m.move(i, i-1)
			m.increase(i, dotsField(side, "Stride"))
		}
	})
	p.each(m, func(sum vector, _ int) { m.zero(sum) })
	m.get(dTiles, field("Dots_Tiles"))
	repeat(m, "tile", dTiles, func() {
		for offset := 0; offset < rowBytes; offset += m.vectorBytes() {
			load := func(pointers scalar) side {
				return func(dst vector, i int) { m.copy(dst, at(pointers+scalar(i), offset)) }
			}
			if p.spare(p.rows) < vector(m.vectors()) {
				outer(m, p, p.rows, load(dLefts), p.width, load(dRights), p.sum)
			} else { // on AVX2 this takes the register that is kept for choosing lanes, which dots never does
				outer(m, p, p.width, load(dRights), p.rows, load(dLefts), func(j, r int) vector { return p.sum(r, j) })
			}
		}
		eachSide(func(side string, pointers, count scalar) {
			for i := range count {
				m.increase(pointers+i, dotsField(side, "TileStride"))
			}
		})
	})
}

// storeDots adds up the lanes of each sum.
func storeDots(m machine, p panel) {
	const out = dLefts
	m.move(out, dOut)
	// storeTotal needs registers among the first sixteen, so the last sum steps aside.
	last := p.spare(-1)
	spare := max(last, 1)
	m.copy(p.spare(1), last)
	for r := range p.rows {
		for j := range p.width {
			sum := p.sum(r, j)
			if sum == last {
				sum = 0
				m.copy(sum, p.spare(1))
			}
			m.storeTotal(at(out, 4*j), sum, spare)
		}
		m.increase(out, field("Dots_OutStride"))
	}
}
