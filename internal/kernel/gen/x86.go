package main

import (
	"fmt"
	"math/bits"
	"strings"
)

// x86 is AVX-512, or AVX2 with its last register kept for masks and rotations.
type x86 struct {
	listing
	wide    bool
	doubles bool // lanes are float64
}

const x86Spare vector = 15

var (
	x86Scalars   = strings.Fields("AX BX CX DX SI DI R8 R9 R10 R11 R12 R13 R14 R15")
	x86Mnemonics = map[operation]string{
		add: "VADDPS", sub: "VSUBPS", mul: "VMULPS", div: "VDIVPS", least: "VMINPS", greatest: "VMAXPS",
		and: "VANDPS", xor: "VXORPS", addInt: "VPADDD", sqrt: "VSQRTPS", toFloat: "VCVTDQ2PS",
		shiftLeft: "VPSLLD", shiftRight: "VPSRLD", rotateLeft: "VPROLD",
		shiftRightBy: "VPSRLVD", leastUnsigned: "VPMINUD",
		zipLow: "VUNPCKLPS", zipHigh: "VUNPCKHPS", zipLowPairs: "VUNPCKLPD", zipHighPairs: "VUNPCKHPD",
	}
)

func (x *x86) vectorBytes() int {
	if x.wide {
		return 64
	}
	return 32
}

func (x *x86) vectors() int {
	if x.wide {
		return 32
	}
	return int(x86Spare)
}

var x86Doubles = strings.NewReplacer("PS", "PD", "SS", "SD")

func (x *x86) do(mnemonic string, operands ...any) {
	if x.doubles {
		mnemonic = x86Doubles.Replace(mnemonic)
	}
	names := make([]string, len(operands))
	for i, o := range operands {
		switch o := o.(type) {
		case scalar:
			names[i] = x86Scalars[o]
		case vector:
			names[i] = fmt.Sprint(map[bool]string{true: "Z", false: "Y"}[x.wide], int(o))
		case address:
			names[i] = fmt.Sprintf("%s(%s)", o.displacement(), x86Scalars[o.base])
		case int:
			names[i] = immediate(o)
		case string:
			names[i] = o
		}
	}
	x.emit(mnemonic, names...)
}

func (x *x86) enter(name string) {
	fmt.Fprintf(x, "\nTEXT ·%s(SB), NOSPLIT, $%d-8\n", name, frameBytes)
	x.do("MOVQ", "args+0(FP)", args)
}

func (x *x86) leave()                         { x.do("VZEROUPPER"); x.do("RET") }
func (x *x86) get(dst scalar, from address)   { x.do("MOVQ", from, dst) }
func (x *x86) get32(dst scalar, from address) { x.do("MOVL", from, dst) }
func (x *x86) put(to address, src scalar)     { x.do("MOVQ", src, to) }
func (x *x86) set(dst scalar, value int)      { x.do("MOVQ", value, dst) }
func (x *x86) move(dst, src scalar)           { x.do("MOVQ", src, dst) }
func (x *x86) increase(dst scalar, by any)    { x.do("ADDQ", by, dst) }
func (x *x86) multiply(dst scalar, by any)    { x.do("IMULQ", by, dst) }
func (x *x86) double(dst scalar, times int)   { x.do("SHLQ", times, dst) }
func (x *x86) jump(label string)              { x.do("JMP", label) }
func (x *x86) prefetch(from address)          { x.do("PREFETCHT1", from) }

func (x *x86) jumpIfBelow(s scalar, limit int, label string) {
	x.do("CMPQ", s, limit)
	x.do("JLT", label)
}

func (x *x86) countDown(s scalar, label string) { x.do("DECQ", s); x.do("JNZ", label) }

func (x *x86) copy(dst vector, src operand)       { x.do("VMOVUPS", src, dst) }
func (x *x86) store(to address, src vector)       { x.do("VMOVUPS", src, to) }
func (x *x86) broadcast(dst vector, from address) { x.do("VBROADCASTSS", from, dst) }
func (x *x86) zero(dst vector)                    { x.binary(xor, dst, dst, dst) }
func (x *x86) horner(value, z vector, c operand)  { x.do("VFMADD213PS", c, z, value) }

func (x *x86) loadFirst(dst vector, from address) { x.do("VMOVSS", from, fmt.Sprint("X", int(dst))) }

func (x *x86) scratch(dst scalar) {
	x.do("LEAQ", fmt.Sprintf("%d(SP)", constantBytes-1), dst)
	x.do("ANDQ", -constantBytes, dst)
}

func (x *x86) loadQuads(dst vector, table scalar, offsets address, spare scalar) {
	from := fmt.Sprintf("(%s)(%s*1)", x86Scalars[table], x86Scalars[spare])
	for quad := range x.vectorBytes() / quadBytes {
		x.get32(spare, at(offsets.base, offsets.offset+quad*quadBytes))
		switch {
		case quad == 0:
			x.do("VMOVUPS", from, fmt.Sprint("X", int(dst)))
		case x.wide:
			x.do("VINSERTF32X4", quad, from, dst, dst)
		default:
			x.do("VINSERTF128", quad, from, dst, dst)
		}
	}
}

func (x *x86) unary(op operation, dst, src vector) {
	const toNearest = 0
	switch {
	case op != round:
		x.do(x86Mnemonics[op], src, dst)
	case x.wide:
		x.do("VRNDSCALEPS", toNearest, src, dst)
	default:
		x.do("VROUNDPS", toNearest, src, dst)
	}
}

func (x *x86) binary(op operation, dst, a vector, b operand) { x.do(x86Mnemonics[op], b, a, dst) }

func (x *x86) shift(op operation, dst, src vector, bits int) {
	if op == rotateLeft && !x.wide {
		x.shift(shiftRight, x86Spare, src, 32-bits)
		x.shift(shiftLeft, dst, src, bits)
		x.binary(xor, dst, dst, x86Spare)
		return
	}
	x.do(x86Mnemonics[op], bits, src, dst)
}

// masked is a vector of which AVX-512 uses only the chosen lanes.
type masked vector

func (x *x86) addProduct(sum, a vector, b operand) {
	if b, ok := b.(masked); ok {
		x.do("VFMADD231PS", vector(b), a, "K1", sum)
		return
	}
	x.do("VFMADD231PS", b, a, sum)
}

func (x *x86) where(predicate int, a vector, b operand) {
	if x.wide {
		x.do("VCMPPS", predicate, b, a, "K1")
	} else {
		x.do("VCMPPS", predicate, b, a, x86Spare)
	}
}

const equal, orderedGreater = 0, 0x1e

func (x *x86) whereAbove(a vector, b operand) { x.where(orderedGreater, a, b) }
func (x *x86) whereEqual(a, b vector)         { x.where(equal, a, b) }

func (x *x86) jumpIfNoneChosen(label string) {
	if x.wide {
		x.do("KORTESTW", "K1", "K1")
	} else {
		x.do("VTESTPS", x86Spare, x86Spare)
	}
	x.do("JEQ", label)
}

func (x *x86) choose(dst vector, src operand) {
	if x.wide {
		x.do("VBLENDMPS", src, dst, "K1", dst)
	} else {
		x.do("VBLENDVPS", x86Spare, src, dst, dst)
	}
}

func (x *x86) keepChosen(dst, src vector) {
	if x.wide {
		x.do("VMOVAPS.Z", src, "K1", dst)
	} else {
		x.binary(and, dst, src, x86Spare)
	}
}

func (x *x86) chosen(room, src vector) operand {
	if x.wide {
		return masked(src)
	}
	x.keepChosen(room, src)
	return room
}

// A table is one vector.
func (x *x86) packedBits() int                 { return bits.Len(uint(x.vectorBytes()/4)) - 1 }
func (x *x86) startLookUps()                   {}
func (x *x86) lookUpsLeave() vector            { return vector(x.vectors()) }
func (x *x86) lookUp(dst, index, table vector) { x.do("VPERMPS", table, index, dst) }

func (x *x86) toIndex(room vector, slopeBits operand) vector {
	if held, ok := slopeBits.(vector); ok {
		return held
	}
	x.copy(room, slopeBits)
	return room
}

func (x *x86) setBit(dst vector, bit operand) {
	if x.wide {
		x.do("VPORD", bit, dst, "K1", dst)
	} else {
		x.binary(and, x86Spare, x86Spare, bit)
		x.binary(xor, dst, dst, x86Spare)
	}
}

func (x *x86) addIntChosen(dst, src vector) {
	if x.wide {
		x.do("VPADDD", src, dst, "K1", dst)
	} else {
		x.binary(addInt, dst, dst, x.chosen(x86Spare, src))
	}
}

func (x *x86) storeTotal(to address, src, spare vector) {
	name := func(size string, v vector) string { return fmt.Sprint(size, int(v)) }
	fold := func(size string) { x.do("VADDPS", name(size, spare), name(size, src), name(size, src)) }
	if x.wide {
		x.do("VEXTRACTF32X8", 1, src, name("Y", spare))
		fold("Y")
	}
	x.do("VEXTRACTF128", 1, name("Y", src), name("X", spare))
	fold("X")
	shuffles := []int{0b1110, 0b01}
	if x.doubles {
		shuffles = shuffles[1:]
	}
	for _, shuffle := range shuffles {
		x.do("VPERMILPS", shuffle, name("X", src), name("X", spare))
		fold("X")
	}
	x.do("VMOVSS", name("X", src), to)
}
