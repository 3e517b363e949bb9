package main

import "github.com/meanfield/meanfield/internal/kernel"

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

func scaleRows(m machine) {
	const rows, factors, inRow, outRow, in, out, left scalar = 1, 2, 3, 4, 5, 6, 7
	const factor, product vector = 0, 1
	m.get(rows, field("scaling_Rows"))
	m.get(factors, field("scaling_Factors"))
	m.get(inRow, field("scaling_In"))
	m.get(outRow, field("scaling_Out"))
	repeat(m, "row", rows, func() {
		m.broadcast(factor, at(factors, 0))
		m.move(in, inRow)
		m.move(out, outRow)
		m.get(left, field("scaling_Width"))
		lanes := m.vectorBytes() / 4
		m.increase(left, lanes-1)
		inPanels(m, left, []int{lanes}, func(int) {
			m.binary(mul, product, factor, at(in, 0))
			m.store(at(out, 0), product)
			m.increase(in, m.vectorBytes())
			m.increase(out, m.vectorBytes())
		})
		m.increase(factors, 4)
		m.increase(inRow, field("scaling_InStride"))
		m.increase(outRow, field("scaling_OutStride"))
	})
}

// dots takes as many of the left rows at a time as leave room for their sums.
func dots(m machine) {
	const tiles, out, lefts, rights scalar = 1, 2, 3, 3 + kernel.DotRows
	p := panel{rows: kernel.DotRows, width: kernel.DotRows}
	if int(p.spare(p.rows)) >= m.vectors() {
		p.rows /= 2
	}
	aim := func(pointers scalar, name string, first, count int) {
		for i := range count {
			m.get(pointers+scalar(i), field(name))
			for range first + i {
				m.increase(pointers+scalar(i), field("Dots_RowStride"))
			}
		}
	}
	m.get(out, field("Dots_Out"))
	for first := 0; first < kernel.DotRows; first += p.rows {
		p.each(m, func(sum vector, _ int) { m.zero(sum) })
		aim(lefts, "Dots_Left", first, p.rows)
		aim(rights, "Dots_Right", 0, p.width)
		m.get(tiles, field("Dots_Tiles"))
		repeat(m, "tile", tiles, func() {
			for offset := 0; offset < rowBytes; offset += m.vectorBytes() {
				load := func(pointers scalar) side {
					return func(dst vector, i int) { m.copy(dst, at(pointers+scalar(i), offset)) }
				}
				outer(m, p, p.rows, load(lefts), p.width, load(rights), p.sum)
			}
			for i := range scalar(p.rows) {
				m.increase(lefts+i, field("Dots_TileStride"))
			}
			for i := range scalar(p.width) {
				m.increase(rights+i, field("Dots_TileStride"))
			}
		})
		// storeTotal needs registers among the first sixteen, so the last sum steps aside.
		last := p.spare(-1)
		m.copy(p.spare(0), last)
		for r := range p.rows {
			for j := range p.width {
				sum := p.sum(r, j)
				if sum == last {
					sum = 0
					m.copy(sum, p.spare(0))
				}
				m.storeTotal(at(out, 4*j), sum, last)
			}
			m.increase(out, field("Dots_OutStride"))
		}
	}
}
