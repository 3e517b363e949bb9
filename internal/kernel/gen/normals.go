package main

import (
	"slices"

	"github.com/meanfield/meanfield/internal/kernel"
)

// Registers of the generator of normals.
const (
	nGroups scalar = 1 + iota
	nOut
	nTable
	nStrip
	nPointer
)

// Threefry is one long chain, so several groups go through it side by side, in four registers each.
func abreast(m machine) int { return min((m.vectors()-7)/4, 4) }

// groupNumber is the register after those. Six spare ones follow it.
func groupNumber(m machine) vector { return vector(4 * abreast(m)) }

func constant(name string) address { return entry(nTable, name, 0) }

func normals(m machine) {
	m.get(nGroups, field("draw_Groups"))
	m.get(nOut, field("draw_Out"))
	m.get(nTable, field("draw_Constants"))
	nGroup := groupNumber(m)
	m.zero(nGroup)
	inPanels(m, nGroups, slices.Compact([]int{abreast(m), 2, 1}), func(groups int) {
		strips(m, nStrip, constantBytes, m.vectorBytes(), func(toStrip func(scalar)) {
			m.move(nPointer, nTable)
			toStrip(nPointer)
			threefry(m, vector(4*groups), entry(nPointer, "normalLane", 0))
			m.move(nPointer, nOut)
			toStrip(nPointer)
			for word := 0; word < 4*groups; word += 2 {
				boxMuller(m, vector(word), vector(word+1), word*constantBytes)
			}
		})
		for range groups {
			m.binary(addInt, nGroup, nGroup, constant("normalNext"))
		}
		m.increase(nOut, groups*rowBytes)
	})
}

// threefry leaves its words in the first registers, four for each group.
func threefry(m machine, words vector, lane address) {
	key := groupNumber(m) + 1
	addKey := func(number int) {
		for word := range vector(4) {
			m.broadcast(key, address{args, 16*number + 4*int(word), "draw_Keys"})
			for v := word; v < words; v += 4 {
				m.binary(addInt, v, v, key)
			}
		}
	}
	for first := vector(0); first < words; first += 4 {
		m.copy(first, lane)
		if first == 0 {
			m.copy(1, groupNumber(m))
		} else {
			m.binary(addInt, first+1, first-3, constant("normalNext"))
		}
		m.zero(first + 2)
		m.zero(first + 3)
	}
	addKey(0)
	for round := range 20 {
		for v := vector(0); v < words; v += 2 {
			partner := v + 1 ^ vector(round%2*2) // the cipher's permutation swaps words 1 and 3
			m.binary(addInt, v, v, partner)
			m.shift(rotateLeft, partner, partner, kernel.Rotations[round%8][v/2%2])
			m.binary(xor, partner, partner, v)
		}
		if round%4 == 3 {
			addKey(round/4 + 1)
		}
	}
}

// boxMuller follows its twin operation for operation.
func boxMuller(m machine, p, q vector, offset int) {
	s := groupNumber(m) + 1
	square, radius, sin, cos, sign := s+1, s+2, s+3, s+4, s+5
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

	angle := s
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
