package main

import (
	"errors"
	"fmt"
	"go/format"
	"strings"
)

// This file writes package lanes, whose rows are as many bytes as a tile's, in float64.

// Registers of its routines.
const (
	lCount scalar = 1 + iota
	lOut
	lIn
	lX
	lZ
	lC
	lD
	lStrip
)

const doubleBytes = 8

var laneRoutines = []struct {
	name  string
	write func(machine)
}{
	{"combine", combineLanes}, {"inner", innerLanes}, {"dots", dotLanes},
	{"scale", scaleLanes}, {"spread", spreadLanes}, {"recur", recurLanes},
}

// addLanes adds, for each architecture, the assembly and the Go functions that choose among its instruction sets.
func addLanes(files map[string][]byte) (err error) {
	type target struct {
		name string
		machine
	}
	for arch, targets := range map[string][]target{
		"amd64": {{"avx512", &x86{wide: true, doubles: true}}, {"avx2", &x86{doubles: true}}},
		"arm64": {{"neon", &neon{doubles: true}}},
		"other": nil,
	} {
		source, assembly := header+"package lanes\n", header+"#include \"go_asm.h\"\n#include \"textflag.h\"\n"
		for _, routine := range laneRoutines {
			cases := ""
			for _, m := range targets {
				name := routine.name + strings.ToUpper(m.name)
				source += fmt.Sprintf("\n//go:noescape\nfunc %s(args *call)\n", name)
				cases += fmt.Sprintf("case %q:\n%s(args)\nreturn true\n", m.name, name)
				m.enter(name)
				routine.write(m)
				m.leave()
			}
			source += "\nfunc " + routine.name + "(args *call) bool {\n"
			source += "switch instructionSet {\n" + cases + "}\nreturn false\n}\n"
		}
		for _, m := range targets {
			assembly += m.text().String()
		}
		stem := "../lanes/sets_" + arch
		if targets == nil {
			source = strings.Replace(source, "!purego", "purego || !(amd64 || arm64)", 1)
		} else {
			files[stem+".s"] = []byte(assembly)
		}
		formatted, formatErr := format.Source([]byte(source))
		files[stem+".go"], err = formatted, errors.Join(err, formatErr)
	}
	return err
}

// laneStrip is a stretch of a row, held in the first registers.
type laneStrip struct {
	machine
	width int
}

// held is a register of the nth stretch that is held. Those after the last one are spare.
func (s laneStrip) held(n, v int) vector         { return vector(n*s.width + v) }
func (s laneStrip) in(row scalar, v int) address { return at(row, v*s.vectorBytes()) }

// eachLaneStrip loads the arguments for each stretch, which is as wide as lets so many be held beside four spares.
func eachLaneStrip(m machine, held int, body func(laneStrip)) {
	s := laneStrip{m, rowBytes / m.vectorBytes()}
	for held*s.width+4 > m.vectors() {
		s.width /= 2
	}
	strips(m, lStrip, rowBytes, s.width*m.vectorBytes(), func(toStrip func(scalar)) {
		for i, name := range []string{"count", "out", "in", "x", "z", "c", "d"} {
			m.get(lCount+scalar(i), field("call_"+name))
		}
		for _, row := range []scalar{lOut, lIn, lX, lZ} {
			toStrip(row)
		}
		body(s)
	})
}

// sumRows leaves in the first stretch a sum of terms, each of which may use the register of its c and the next.
// A narrow stretch has two sums, so that a term need not wait for the one before it.
func (s laneStrip) sumRows(term func(sum, c vector, v int), next func()) {
	const enoughSums = 8
	sums := []int{1}
	if s.width < enoughSums {
		sums = []int{2, 1}
	}
	c := s.held(sums[0], 0)
	for sum := range c {
		s.zero(sum)
	}
	inPanels(s, lCount, sums, func(rows int) {
		for row := range rows {
			s.broadcast(c, at(lC, 0))
			for v := range s.width {
				term(s.held(row, v), c, v)
			}
			s.increase(lIn, rowBytes)
			next()
		}
	})
	for v := range (sums[0] - 1) * s.width {
		s.binary(add, s.held(0, v), s.held(0, v), s.held(1, v))
	}
}

func combineLanes(m machine) {
	eachLaneStrip(m, 1, func(s laneStrip) {
		term := func(sum, c vector, v int) { s.addProduct(sum, c, s.in(lIn, v)) }
		s.sumRows(term, func() { s.increase(lC, field("call_stride")) })
		y := s.held(1, 0)
		for v := range s.width {
			s.copy(y, s.in(lOut, v))
			s.addProduct(y, s.held(0, v), s.in(lX, v))
			s.store(s.in(lOut, v), y)
		}
	})
}

func innerLanes(m machine) {
	eachLaneStrip(m, 1, func(s laneStrip) {
		term := func(sum, c vector, v int) {
			s.binary(mul, c+1, c, s.in(lIn, v))
			s.addProduct(sum, c+1, s.in(lZ, v))
		}
		s.sumRows(term, func() {
			s.increase(lZ, rowBytes)
			s.increase(lC, doubleBytes)
		})
		for v := range s.width {
			s.binary(add, s.held(0, v), s.held(0, v), s.in(lOut, v))
			s.store(s.in(lOut, v), s.held(0, v))
		}
	})
}

// dotLanes holds a whole row on every instruction set.
func dotLanes(m machine) {
	eachLaneStrip(m, 1, func(s laneStrip) {
		for v := range s.width {
			s.copy(s.held(0, v), s.in(lX, v))
			s.binary(mul, s.held(0, v), s.held(0, v), s.in(lZ, v))
		}
		total, spare := s.held(1, 0), s.held(1, 1)
		repeat(s, "row", lCount, func() {
			s.loadFirst(total, at(lOut, 0))
			for v := range s.width {
				s.addProduct(total, s.held(0, v), s.in(lIn, v))
			}
			s.storeTotal(at(lOut, 0), total, spare)
			s.increase(lIn, rowBytes)
			s.increase(lOut, doubleBytes)
		})
	})
}

func scaleLanes(m machine) {
	eachLaneStrip(m, 1, func(s laneStrip) {
		for v := range s.width {
			s.copy(s.held(0, v), s.in(lX, v))
		}
		product := s.held(1, 0)
		repeat(s, "row", lCount, func() {
			for v := range s.width {
				s.binary(mul, product, s.held(0, v), s.in(lIn, v))
				s.store(s.in(lOut, v), product)
			}
			s.increase(lIn, rowBytes)
			s.increase(lOut, rowBytes)
		})
	})
}

func spreadLanes(m machine) {
	eachLaneStrip(m, 0, func(s laneStrip) {
		const c, sum vector = 0, 1
		repeat(s, "row", lCount, func() {
			s.broadcast(c, at(lC, 0))
			for v := range s.width {
				s.copy(sum, s.in(lOut, v))
				s.addProduct(sum, c, s.in(lIn, v))
				s.store(s.in(lOut, v), sum)
			}
			s.increase(lIn, field("call_stride"))
			s.increase(lOut, rowBytes)
			s.increase(lC, doubleBytes)
		})
	})
}

func recurLanes(m machine) {
	eachLaneStrip(m, 2, func(s laneStrip) {
		for v := range s.width {
			s.copy(s.held(0, v), s.in(lIn, v))
			s.copy(s.held(1, v), at(lIn, rowBytes+v*s.vectorBytes()))
		}
		up, back, factor, next := s.held(2, 0), s.held(2, 1), s.held(2, 2), s.held(2, 3)
		repeat(s, "row", lCount, func() {
			s.broadcast(up, at(lC, 0))
			s.broadcast(back, at(lD, 0))
			s.zero(next)
			s.binary(sub, back, next, back)
			for v := range s.width {
				now, before := s.held(0, v), s.held(1, v)
				s.binary(add, next, now, s.in(lOut, v))
				s.store(s.in(lOut, v), next)
				s.binary(mul, next, back, s.in(lZ, v))
				s.binary(mul, next, next, before)
				s.binary(mul, factor, up, s.in(lX, v))
				s.copy(before, now)
				s.horner(now, factor, next)
			}
			s.increase(lOut, rowBytes)
			s.increase(lC, doubleBytes)
			s.increase(lD, doubleBytes)
		})
	})
}
