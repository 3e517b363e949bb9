package main

import "fmt"

// neon is arm64's vector unit. It has no memory operands, so it keeps registers to load them into.
type neon struct {
	listing
	doubles bool // lanes are float64
}

const (
	neonOperand vector = 29 + iota
	neonSpare
	neonMask
	neonScalar scalar = 16
)

// neonDoubles is the bit that turns an instruction on float32 into that on float64.
const neonDoubles = 1 << 22

// Go's assembler lacks most floating-point vector instructions, so these are encoded here.
type encoding struct {
	name string
	bits uint32
}

var (
	neonEncodings = map[operation]encoding{
		add: {"fadd", 0x4e20d400}, sub: {"fsub", 0x4ea0d400}, mul: {"fmul", 0x6e20dc00}, div: {"fdiv", 0x6e20fc00},
		least: {"fmin", 0x4ea0f400}, greatest: {"fmax", 0x4e20f400},
		and: {"and", 0x4e201c00}, xor: {"eor", 0x6e201c00}, addInt: {"add", 0x4ea08400},
		sqrt: {"fsqrt", 0x6ea1f800}, toFloat: {"scvtf", 0x4e21d800}, round: {"frintn", 0x4e218800},
		shiftRightBy: {"ushl", 0x6ea04400}, leastUnsigned: {"umin", 0x6ea06c00},
		zipLow: {"zip1", 0x4e803800}, zipHigh: {"zip2", 0x4e807800},
		zipLowPairs: {"zip1.2d", 0x4ec03800}, zipHighPairs: {"zip2.2d", 0x4ec07800},
	}
	neonNegate   = encoding{"neg", 0x6ea0b800}
	neonGreater  = encoding{"fcmgt", 0x6ea0e400}
	neonEqual    = encoding{"fcmeq", 0x4e20e400}
	neonMulInt   = encoding{"mul", 0x4ea09c00}
	neonAddPairs = encoding{"faddp", 0x6e20d400}
)

func (n *neon) encode(e encoding, dst vector, sources ...vector) {
	bits, comment := e.bits|uint32(dst), fmt.Sprintf("%s v%d", e.name, dst)
	if n.doubles {
		bits |= neonDoubles
	}
	for i, src := range sources {
		bits |= uint32(src) << (5 + 11*i)
		comment += fmt.Sprintf(", v%d", src)
	}
	n.emit("WORD", fmt.Sprintf("$%#08x // %s", bits, comment))
}

func (s scalar) arm() string   { return fmt.Sprint("R", int(s)) }
func (a address) arm() string  { return fmt.Sprintf("%s(%s)", a.displacement(), a.base.arm()) }
func (v vector) whole() string { return fmt.Sprint("F", int(v)) }
func (v vector) words() string { return fmt.Sprintf("V%d.S4", v) }
func (v vector) bytes() string { return fmt.Sprintf("V%d.B16", v) }

// floats names a vector's lanes.
func (n *neon) floats(v vector) string {
	if n.doubles {
		return fmt.Sprintf("V%d.D2", v)
	}
	return v.words()
}

// moveFirst is the instruction that loads or stores one lane.
func (n *neon) moveFirst() string {
	if n.doubles {
		return "FMOVD"
	}
	return "FMOVS"
}

func (n *neon) loadFirst(dst vector, from address) { n.emit(n.moveFirst(), from.arm(), dst.whole()) }

func (n *neon) register(o operand) vector {
	if v, ok := o.(vector); ok {
		return v
	}
	n.copy(neonOperand, o)
	return neonOperand
}

func (n *neon) vectorBytes() int { return 16 }
func (n *neon) vectors() int     { return int(neonOperand) }

func (n *neon) enter(name string) {
	fmt.Fprintf(n, "\nTEXT ·%s(SB), NOSPLIT, $%d-8\n", name, frameBytes)
	n.emit("MOVD", "args+0(FP)", args.arm())
}

func (n *neon) leave()                         { n.emit("RET") }
func (n *neon) get(dst scalar, from address)   { n.emit("MOVD", from.arm(), dst.arm()) }
func (n *neon) get32(dst scalar, from address) { n.emit("MOVWU", from.arm(), dst.arm()) }
func (n *neon) put(to address, src scalar)     { n.emit("MOVD", src.arm(), to.arm()) }
func (n *neon) set(dst scalar, value int)      { n.emit("MOVD", immediate(value), dst.arm()) }
func (n *neon) move(dst, src scalar)           { n.emit("MOVD", src.arm(), dst.arm()) }
func (n *neon) double(dst scalar, times int)   { n.emit("LSL", immediate(times), dst.arm()) }
func (n *neon) jump(label string)              { n.emit("B", label) }

// PRFM takes no negative offset.
func (n *neon) prefetch(from address) {
	if from.offset < 0 {
		n.emit("ADD", "$"+from.displacement(), from.base.arm(), neonScalar.arm())
		from = at(neonScalar, 0)
	}
	n.emit("PRFM", from.arm(), "PLDL2KEEP")
}

func (n *neon) increase(dst scalar, by any) {
	switch by := by.(type) {
	case int:
		n.emit("ADD", immediate(by), dst.arm())
	case scalar:
		n.emit("ADD", by.arm(), dst.arm())
	case address:
		n.get(neonScalar, by)
		n.increase(dst, neonScalar)
	}
}

func (n *neon) multiply(dst scalar, by any) {
	if from, ok := by.(address); ok {
		n.get(neonScalar, from)
		by = neonScalar
	}
	n.emit("MUL", by.(scalar).arm(), dst.arm())
}

func (n *neon) jumpIfBelow(s scalar, limit int, label string) {
	n.emit("CMP", immediate(limit), s.arm())
	n.emit("BLT", label)
}

func (n *neon) countDown(s scalar, label string) {
	n.emit("SUBS", "$1", s.arm())
	n.emit("BNE", label)
}

func (n *neon) copy(dst vector, src operand) {
	if from, ok := src.(address); ok {
		n.emit("FMOVQ", from.arm(), dst.whole())
	} else {
		n.emit("VMOV", src.(vector).bytes(), dst.bytes())
	}
}

func (n *neon) store(to address, src vector) { n.emit("FMOVQ", src.whole(), to.arm()) }

func (n *neon) broadcast(dst vector, from address) {
	n.emit("ADD", "$"+from.displacement(), from.base.arm(), neonScalar.arm())
	n.emit("VLD1R", "("+neonScalar.arm()+")", "["+n.floats(dst)+"]")
}

func (n *neon) zero(dst vector)                     { n.emit("VMOVI", "$0", dst.bytes()) }
func (n *neon) unary(op operation, dst, src vector) { n.encode(neonEncodings[op], dst, src) }

func (n *neon) binary(op operation, dst, a vector, b operand) {
	if op == shiftRightBy { // which is a shift to the left by minus as much
		n.encode(neonNegate, neonSpare, n.register(b))
		b = neonSpare
	}
	n.encode(neonEncodings[op], dst, a, n.register(b))
}

// The frame begins with the link register. The stack is aligned for vectors.
func (n *neon) scratch(dst scalar) { n.emit("ADD", immediate(quadBytes), "RSP", dst.arm()) }

func (n *neon) loadQuads(dst vector, table scalar, offsets address, spare scalar) {
	n.get32(spare, offsets)
	n.increase(spare, table)
	n.copy(dst, at(spare, 0))
}

func (n *neon) shift(op operation, dst, src vector, bits int) {
	switch op {
	case shiftLeft:
		n.emit("VSHL", immediate(bits), src.words(), dst.words())
	case shiftRight:
		n.emit("VUSHR", immediate(bits), src.words(), dst.words())
	default:
		n.shift(shiftLeft, neonSpare, src, bits)
		n.emit("VSRI", immediate(32-bits), src.words(), neonSpare.words())
		n.copy(dst, neonSpare)
	}
}

func (n *neon) addProduct(sum, a vector, b operand) {
	n.emit("VFMLA", n.floats(n.register(b)), n.floats(a), n.floats(sum))
}

func (n *neon) horner(value, z vector, c operand) {
	n.copy(neonSpare, c)
	n.addProduct(neonSpare, value, z)
	n.copy(value, neonSpare)
}

func (n *neon) whereAbove(a vector, b operand) { n.encode(neonGreater, neonMask, a, n.register(b)) }

func (n *neon) jumpIfNoneChosen(label string) {
	n.emit("VADDV", neonMask.words(), fmt.Sprint("V", int(neonMask)))
	n.emit("VMOV", fmt.Sprintf("V%d.S[0]", neonMask), neonScalar.arm())
	n.emit("CBZW", neonScalar.arm(), label)
}

func (n *neon) choose(dst vector, src operand) {
	n.emit("VBIT", neonMask.bytes(), n.register(src).bytes(), dst.bytes())
}

func (n *neon) whereEqual(a, b vector)     { n.encode(neonEqual, neonMask, a, b) }
func (n *neon) keepChosen(dst, src vector) { n.binary(and, dst, src, neonMask) }

func (n *neon) chosen(room, src vector) operand {
	n.keepChosen(room, src)
	return room
}

func (n *neon) setBit(dst vector, bit operand) {
	n.keepChosen(neonMask, n.register(bit))
	n.binary(xor, dst, dst, neonMask)
}

func (n *neon) addIntChosen(dst, src vector) { n.binary(addInt, dst, dst, n.chosen(neonMask, src)) }

// NEON looks up bytes, in a table of two vectors. These turn a number into the places of a float's four.
const neonSpread, neonBytes = neonOperand - 2, neonOperand - 1

func (n *neon) packedBits() int { return 3 }

func (n *neon) lookUpsLeave() vector { return neonSpread }

func (n *neon) startLookUps() {
	for i, word := range []int{0x04040404, 0x03020100} {
		n.set(neonScalar, word)
		n.emit("VDUP", neonScalar.arm(), (neonSpread + vector(i)).words())
	}
}

func (n *neon) toIndex(room vector, slopeBits operand) vector {
	n.encode(neonMulInt, room, n.register(slopeBits), neonSpread)
	n.binary(xor, room, room, neonBytes)
	return room
}

func (n *neon) lookUp(dst, index, table vector) {
	n.emit("VTBL", index.bytes(), "["+table.bytes()+", "+(table+1).bytes()+"]", dst.bytes())
}

func (n *neon) storeTotal(to address, src, spare vector) {
	n.encode(neonAddPairs, spare, src, src)
	if !n.doubles {
		n.encode(neonAddPairs, spare, spare, spare)
	}
	n.emit(n.moveFirst(), spare.whole(), to.arm())
}
