package npy

import (
	"encoding/binary"
	"io"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

// Type says how a value is stored.
type Type struct {
	Name string // as NumPy spells it, such as f8 or U12
	Size int    // in bytes

	bigEndian bool
	fromBits  func(uint64) float64 // nil unless the value is a number
}

var numberTypes = map[string]func(uint64) float64{
	"f8": math.Float64frombits,
	"f4": func(word uint64) float64 { return float64(math.Float32frombits(uint32(word))) },
	"i8": convert[int64], "i4": convert[int32], "i2": convert[int16], "i1": convert[int8],
	"u8": convert[uint64], "u4": convert[uint32], "u2": convert[uint16], "u1": convert[uint8], "b1": convert[uint8],
}

func convert[T int64 | int32 | int16 | int8 | uint64 | uint32 | uint16 | uint8](word uint64) float64 {
	return float64(T(word))
}

// newType takes the three parts of a type such as <f8.
func newType(order, letter, count string) Type {
	t := Type{Name: letter + count, bigEndian: order == ">", fromBits: numberTypes[letter+count]}
	t.Size, _ = strconv.Atoi(count)
	if letter == "U" { // its count is one of UTF-32 characters
		t.Size *= 4
	}
	return t
}

// IsNumber reports whether Number can read the type.
func (t *Type) IsNumber() bool { return t.fromBits != nil }

// IsText reports whether Text can read the type.
func (t *Type) IsText() bool { return t.Name[0] == 'U' || t.Name[0] == 'S' }

// Number decodes the number with which raw begins.
func (t *Type) Number(raw []byte) float64 { return t.fromBits(t.word(raw, t.Size)) }

// word reads an unsigned integer of 1, 2, 4 or 8 bytes.
func (t *Type) word(raw []byte, size int) (word uint64) {
	switch size {
	case 8:
		word = binary.LittleEndian.Uint64(raw)
	case 4:
		word = uint64(binary.LittleEndian.Uint32(raw))
	case 2:
		word = uint64(binary.LittleEndian.Uint16(raw))
	default:
		word = uint64(raw[0])
	}
	if t.bigEndian {
		return bits.ReverseBytes64(word) >> (64 - 8*size)
	}
	return word
}

// Text decodes the text with which raw begins: UTF-32 for the type U, and UTF-8 for S. NumPy pads both with zeros.
func (t *Type) Text(raw []byte) string {
	text := string(raw[:t.Size])
	if t.Name[0] == 'U' {
		var runes []rune
		for character := range slices.Chunk(raw[:t.Size], 4) {
			runes = append(runes, rune(t.word(character, 4)))
		}
		text = string(runes)
	}
	return strings.TrimRight(text, "\x00")
}

// ReadValues fills values with the next numbers of a plain array, in the order in which they are stored.
func (h *Header) ReadValues(r io.Reader, values []float64) error {
	var buffer [32 << 10]byte
	for part := range slices.Chunk(values, len(buffer)/h.Type.Size) {
		if err := ReadFull(r, buffer[:len(part)*h.Type.Size]); err != nil {
			return err
		}
		for i := range part {
			part[i] = h.Type.Number(buffer[i*h.Type.Size:])
		}
	}
	return nil
}
