package main

import "github.com/meanfield/meanfield/internal/kernel"

// transpose loads four columns of a vector's worth of rows, and transposes each square of 4 × 4.
func transpose(m machine) {
	const strip, quads, in, out, offsets, spare scalar = 1, 2, 3, 4, 5, 6
	const rows, pairs vector = 0, 4
	strips(m, strip, constantBytes, m.vectorBytes(), func(toStrip func(scalar)) {
		m.get(quads, field("transposition_Quads"))
		m.get(in, field("transposition_In"))
		m.get(out, field("transposition_Out"))
		m.move(offsets, args) // they come first
		toStrip(out)
		toStrip(offsets)
		repeat(m, "quad", quads, func() {
			for row := range vector(4) {
				m.loadQuads(rows+row, in, at(offsets, 4*int(row)), spare)
			}
			for i, zip := range []operation{zipLow, zipHigh} {
				m.binary(zip, pairs+vector(2*i), rows, rows+1)
				m.binary(zip, pairs+vector(2*i+1), rows+2, rows+3)
			}
			for column := range vector(4) {
				pair := pairs + column/2*2
				m.binary([]operation{zipLowPairs, zipHighPairs}[column%2], rows+column, pair, pair+1)
				m.store(at(out, 0), rows+column)
				m.increase(out, field("transposition_OutStride"))
			}
			m.increase(in, quadBytes)
		})
	})
}

func gram(m machine) {
	const strip, panels, terms, first, left, right, out, stride scalar = 1, 2, 3, 4, 5, 6, 7, 8
	const column, factor vector = kernel.GramRows, kernel.GramRows + 1
	m.get(stride, field("gramStrip_Stride"))
	strips(m, strip, constantBytes, m.vectorBytes(), func(toStrip func(scalar)) {
		m.get(panels, field("gramStrip_Panels"))
		m.get(first, field("gramStrip_Left"))
		m.get(out, field("gramStrip_Out"))
		toStrip(out)
		repeat(m, "panel", panels, func() {
			for sum := range vector(kernel.GramRows) {
				m.zero(sum)
			}
			m.get(terms, field("gramStrip_Terms"))
			m.move(left, first)
			m.get(right, field("gramStrip_Right"))
			toStrip(right)
			repeat(m, "term", terms, func() {
				m.copy(column, at(right, 0))
				for row := range kernel.GramRows {
					m.broadcast(factor, at(left, 4*row))
					m.addProduct(vector(row), factor, column)
				}
				m.increase(left, stride)
				m.increase(right, stride)
			})
			for row := range kernel.GramRows {
				m.store(at(out, row*rowBytes), vector(row))
			}
			m.increase(first, 4*kernel.GramRows)
			m.increase(out, kernel.GramRows*rowBytes)
		})
	})
}
