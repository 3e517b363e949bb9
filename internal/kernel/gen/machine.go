package main

import (
	"fmt"
	"strings"
)

type (
	scalar int // a general register; args holds the kernel's one argument
	vector int // a vector register
	// address is base + offset + symbol, where the symbol is an expression in go_asm.h's names.
	address struct {
		base   scalar
		offset int
		symbol string
	}
	operand any // a vector or an address
)

const args scalar = 0

const (
	rowBytes = 256
	// constantBytes is the size of a kernel.Constant, and of a cache line.
	constantBytes = 64
	// frameBytes leaves room to begin the scratch memory on a cache line.
	frameBytes = scratchBytes + constantBytes
	quadBytes  = 16
)

func at(base scalar, offset int) address { return address{base: base, offset: offset} }
func field(name string) address          { return address{base: args, symbol: name} }

// entry is the table entry i places after a named constant.
func entry(table scalar, name string, i int) address {
	return address{table, i * constantBytes, fmt.Sprintf("(const_%s*%d)", name, constantBytes)}
}

func (a address) displacement() string {
	if a.symbol == "" {
		return fmt.Sprint(a.offset)
	}
	return fmt.Sprintf("(%s+%d)", a.symbol, a.offset)
}

type operation int

const (
	add operation = iota
	sub
	mul
	div
	least    // gives the second operand if that is NaN
	greatest // likewise
	and
	xor
	addInt
	sqrt
	toFloat
	shiftLeft
	shiftRight
	rotateLeft
	shiftRightBy // the count in each lane of the second operand
	leastUnsigned
	round // to the nearest whole number
	// Within each four lanes, these take single lanes, or pairs of them, from the two operands in turn.
	zipLow
	zipHigh
	zipLowPairs
	zipHighPairs
)

// machine is the few instructions that the kernels are written in. One of doubles has only their arithmetic.
type machine interface {
	text() *listing
	vectorBytes() int
	vectors() int // registers free for kernels

	enter(name string)
	leave()
	get(dst scalar, from address)
	get32(dst scalar, from address)
	put(to address, src scalar)
	set(dst scalar, value int)
	move(dst, src scalar)
	increase(dst scalar, by any) // an int, a scalar or an address
	multiply(dst scalar, by any) // a scalar or an address
	double(dst scalar, times int)
	jump(label string)
	jumpIfBelow(s scalar, limit int, label string)
	countDown(s scalar, label string) // jumps unless the decrement gives 0
	prefetch(from address)
	scratch(dst scalar) // points at scratchBytes on the stack

	copy(dst vector, src operand)
	store(to address, src vector)
	broadcast(dst vector, from address)
	loadFirst(dst vector, from address) // clears the other lanes
	// loadQuads fills each four lanes from the table, at the 32-bit offset in the same place after offsets.
	loadQuads(dst vector, table scalar, offsets address, spare scalar)
	zero(dst vector)
	unary(op operation, dst, src vector)
	binary(op operation, dst, a vector, b operand)
	shift(op operation, dst, src vector, bits int)
	addProduct(sum, a vector, b operand) // sum += a·b
	horner(value, z vector, c operand)   // value = value·z + c
	whereAbove(a vector, b operand)      // chooses lanes, for the following
	whereEqual(a, b vector)
	jumpIfNoneChosen(label string)            // the last use of a choice
	choose(dst vector, src operand)           // leaves the other lanes
	keepChosen(dst, src vector)               // clears them
	chosen(room, src vector) operand          // keepChosen for addProduct, which may need no room
	setBit(dst vector, bit operand)           // the last use of a choice
	addIntChosen(dst, src vector)             // likewise
	storeTotal(to address, src, spare vector) // overwrites both registers

	packedBits() int
	startLookUps()
	lookUpsLeave() vector                          // how many registers
	toIndex(room vector, slopeBits operand) vector // returns the register of the index: room, or that of the slope bits
	lookUp(dst, index, table vector)               // the table is in consecutive registers
}

type listing struct {
	strings.Builder
	labels int
}

func (l *listing) text() *listing { return l }

func (l *listing) emit(mnemonic string, operands ...string) {
	fmt.Fprintln(l, strings.TrimRight("\t"+mnemonic+" "+strings.Join(operands, ", "), " "))
}

func (l *listing) newLabel(name string) string {
	l.labels++
	return fmt.Sprint(name, l.labels)
}

func (l *listing) mark(label string) { fmt.Fprintf(l, "\n%s:\n", label) }

func immediate(value int) string { return fmt.Sprint("$", value) }

// repeat runs the body count times, where count ≥ 1 is in a register.
func repeat(m machine, name string, count scalar, body func()) {
	top := m.text().newLabel(name)
	m.text().mark(top)
	body()
	m.countDown(count, top)
}

// unlessBelow skips the body if s < limit.
func unlessBelow(m machine, s scalar, limit int, body func()) {
	end := m.text().newLabel("skip")
	m.jumpIfBelow(s, limit, end)
	body()
	m.text().mark(end)
}

// either runs ifZero or otherwise, according to s.
func either(m machine, s scalar, ifZero, otherwise func()) {
	end := m.text().newLabel("done")
	unlessBelow(m, s, 1, func() {
		otherwise()
		m.jump(end)
	})
	ifZero()
	m.text().mark(end)
}

// inPanels uses up a count in pieces of the given sizes, largest first.
func inPanels(m machine, count scalar, sizes []int, body func(size int)) {
	for _, size := range sizes {
		again := m.text().newLabel("panel")
		m.text().mark(again)
		unlessBelow(m, count, size, func() {
			body(size)
			m.increase(count, -size)
			m.jump(again)
		})
	}
}

// strips runs the body for each stretch of a row that is the given bytes wide. The body calls
// toStrip on each pointer that should follow the stretch.
func strips(m machine, offset scalar, row, bytes int, body func(toStrip func(scalar))) {
	if bytes == row {
		body(func(scalar) {})
		return
	}
	top := m.text().newLabel("strip")
	m.set(offset, 0)
	m.text().mark(top)
	body(func(pointer scalar) { m.increase(pointer, offset) })
	m.increase(offset, bytes)
	m.jumpIfBelow(offset, row, top)
}
