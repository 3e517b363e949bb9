package main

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
