package main

import "github.com/meanfield/meanfield/pkg/internal/kernel"

// Registers of the generator of normals.
const (
	nGroups scalar = 1 + iota
	nOut
	nTable
	nStrip
	nPointer

	nGroup vector = 4 // after the four words
)

func constant(name string) address { return entry(nTable, name, 0) }

func normals(m machine) {
	m.get(nGroups, field("draw_Groups"))
	m.get(nOut, field("draw_Out"))
	m.get(nTable, field("draw_Constants"))
	m.zero(nGroup)
	repeat(m, "group", nGroups, func() {
		strips(m, nStrip, constantBytes, m.vectorBytes(), func(shift func(scalar)) {
			m.move(nPointer, nTable)
			shift(nPointer)
			threefry(m, entry(nPointer, "normalLane", 0))
			m.move(nPointer, nOut)
			shift(nPointer)
			boxMuller(m, 0, 1, 0)
			boxMuller(m, 2, 3, 2*constantBytes)
		})
		m.binary(addInt, nGroup, nGroup, constant("normalNext"))
		m.increase(nOut, rowBytes)
	})
}

// threefry leaves its four words in registers 0 to 3.
func threefry(m machine, lane address) {
	const key = nGroup + 1
	addKey := func(number int) {
		for word := range vector(4) {
			m.broadcast(key, address{args, 16*number + 4*int(word), "draw_Keys"})
			m.binary(addInt, word, word, key)
		}
	}
	m.copy(0, lane)
	m.copy(1, nGroup)
	m.zero(2)
	m.zero(3)
	addKey(0)
	pairs := [2][2]vector{{0, 1}, {2, 3}}
	for round := range 20 {
		for i, pair := range pairs {
			m.binary(addInt, pair[0], pair[0], pair[1])
			m.shift(rotateLeft, pair[1], pair[1], kernel.Rotations[round%8][i])
			m.binary(xor, pair[1], pair[1], pair[0])
		}
		pairs[0][1], pairs[1][1] = pairs[1][1], pairs[0][1]
		if round%4 == 3 {
			addKey(round/4 + 1)
		}
	}
}

// boxMuller follows its twin operation for operation.
func boxMuller(m machine, p, q vector, offset int) {
	const s, square, radius, sin, cos, sign = nGroup + 1, nGroup + 2, nGroup + 3, nGroup + 4, nGroup + 5, nGroup + 6
	series := func(dst vector, name string) {
		m.copy(dst, constant(name))
		for i := 1; i < kernel.SeriesTerms; i++ {
			m.binary(mul, dst, dst, square)
			m.binary(add, dst, dst, entry(nTable, name, i))
		}
	}
	m.shift(shiftRight, p, p, 1)
	m.unary(toFloat, p, p)
	m.binary(add, p, p, constant("normalHalf"))
	m.binary(addInt, p, p, constant("normalCarry"))
	m.binary(and, s, p, constant("normalMantissa"))
	m.binary(addInt, s, s, constant("normalRoot"))
	m.binary(add, square, s, constant("normalOne"))
	m.binary(sub, s, s, constant("normalOne"))
	m.binary(div, s, s, square)
	m.binary(mul, square, s, s)
	series(sin, "normalLog")
	m.binary(mul, s, sin, s)
	m.shift(shiftRight, p, p, 23)
	m.unary(toFloat, p, p)
	m.copy(radius, constant("normalTop"))
	m.binary(sub, radius, radius, p)
	m.binary(mul, radius, radius, constant("normalLn2"))
	m.binary(sub, radius, radius, s)
	m.unary(sqrt, radius, radius)

	const angle = s
	m.shift(shiftRight, angle, q, 8)
	m.unary(toFloat, angle, angle)
	m.binary(mul, angle, angle, constant("normalArc"))
	m.binary(add, angle, angle, constant("normalStart"))
	m.binary(mul, square, angle, angle)
	series(sin, "normalSin")
	m.binary(mul, sin, sin, angle)
	series(cos, "normalCos")
	for i, op := range []operation{sub, add} {
		m.binary(op, p, cos, sin)
		m.binary(mul, p, p, radius)
		if i == 1 {
			m.shift(shiftRight, q, q, 1)
		}
		m.shift(shiftLeft, sign, q, 31)
		m.binary(xor, p, p, sign)
		m.store(at(nPointer, offset+i*constantBytes), p)
	}
}
