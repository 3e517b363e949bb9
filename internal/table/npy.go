package table

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"

	"golang.org/x/text/encoding/charmap"
)

// This file reads what numpy.save writes: versions 1 to 3 of its format, with any plain number type.

const (
	npyMagic     = "\x93NUMPY"
	maxNpyHeader = maxLineBytes // it may name every column
)

// The header is a Python dictionary, whose keys may come in any order.
var (
	npyType    = regexp.MustCompile(`["']descr["']\s*:\s*["']([<>|=]?)(\w+)`)
	npyFortran = regexp.MustCompile(`["']fortran_order["']\s*:\s*(True|False)`)
	npyShape   = regexp.MustCompile(`["']shape["']\s*:\s*\(([\d\s,L]*)\)`)
	npyLength  = regexp.MustCompile(`\d+`)

	errNotNpy = errors.New("this is not a .npy file of plain numbers, as numpy.save writes it")
)

// npyTypes turns a value's bits into the value, for each type.
var npyTypes = map[string]func(bits uint64) float64{
	"f8": math.Float64frombits,
	"f4": func(bits uint64) float64 { return float64(math.Float32frombits(uint32(bits))) },
	"i8": convert[int64], "i4": convert[int32], "i2": convert[int16], "i1": convert[int8],
	"u8": convert[uint64], "u4": convert[uint32], "u2": convert[uint16], "u1": convert[uint8], "b1": convert[uint8],
}

func convert[T int64 | int32 | int16 | int8 | uint64 | uint32 | uint16 | uint8](bits uint64) float64 {
	return float64(T(bits))
}

// array is a .npy file whose header has been read. An array of one dimension is a column.
type array struct {
	*source
	rows, columns int
	byColumn      bool
	bigEndian     bool
	size          int // of a value, in bytes
	value         func(bits uint64) float64
}

// Array loads a .npy file of finite numbers, row by row. Its shape is checked first.
func (f File) Array(check func(rows, columns int) error) (values []float64, err error) {
	err = f.open(func(s *source) error {
		text, err := s.npyHeader()
		if err != nil {
			return err
		}
		a, err := s.array(text)
		if err != nil {
			return err
		}
		err = check(a.rows, a.columns)
		if err != nil {
			return err
		}
		values = make([]float64, a.rows*a.columns)
		return a.each(func(i, j int, v float64) bool {
			values[i*a.columns+j] = v
			return finite(v)
		})
	})
	return values, err
}

func (s *source) arrayTable(want Columns) (*Table, error) {
	text, err := s.npyHeader()
	if err != nil {
		return nil, err
	}
	if at := npyFields.FindStringIndex(text); at != nil {
		r, err := parseRecords(text, at[1])
		if err != nil {
			return nil, err
		}
		return s.structuredTable(r, want)
	}
	a, err := s.array(text)
	if err != nil {
		return nil, err
	}
	if want.Header != nil && *want.Header {
		return nil, errors.New("a .npy array has no header")
	}
	l, err := newLayout(header{names: numberedNames(a.columns), numbered: true}, want)
	if err != nil {
		return nil, err
	}
	t, width := l.table, len(l.table.Features)
	err = s.checkRoom(a.rows, width)
	if err != nil {
		return nil, err
	}
	t.X, t.Y = make([]float64, a.rows*width), make([]float64, a.rows*(len(l.columns)-width))
	places := make([]int, a.columns) // counted from 1, and 0 for a column that is not read
	for place, j := range l.columns {
		places[j] = place + 1
	}
	return t, a.each(func(i, j int, v float64) bool {
		place := places[j]
		switch {
		case place == 0:
			return true
		case place > width:
			t.Y[i] = v
		default:
			t.X[i*width+place-1] = v
		}
		return finite(v)
	})
}

func (s *source) array(text string) (*array, error) {
	kind, fortran := npyType.FindStringSubmatch(text), npyFortran.FindStringSubmatch(text)
	shape := npyShape.FindStringSubmatch(text)
	if kind == nil || fortran == nil || shape == nil {
		return nil, errNotNpy
	}
	a := &array{source: s, byColumn: fortran[1] == "True", bigEndian: kind[1] == ">"}
	a.value = npyTypes[kind[2]]
	if a.value == nil {
		return nil, fmt.Errorf("the array has the type %.20q; save float32, float64 or whole numbers", kind[2])
	}
	a.size = int(kind[2][1] - '0')
	lengths := append(npyLength.FindAllString(shape[1], -1), "1", "1")
	a.rows, _ = strconv.Atoi(lengths[0]) // out of range, it is the largest int
	a.columns, _ = strconv.Atoi(lengths[1])
	dimensions := len(lengths) - 2
	if dimensions < 1 || dimensions > 2 || a.rows < 1 || a.columns < 1 {
		return nil, fmt.Errorf("the array has the shape (%.60s), but needs rows and columns", shape[1])
	}
	if a.columns > MaxColumns+2 { // a particle has a and b beside its weights
		return nil, fmt.Errorf("%d columns pass the limit of %d", a.columns, MaxColumns)
	}
	return a, s.checkLength(a.rows, a.size*a.columns)
}

// checkLength finds a file too short for its rows before room is made for them.
func (s *source) checkLength(rows, rowBytes int) error {
	magic := make([]byte, len(npyMagic))
	_, _ = s.file.ReadAt(magic, 0) // the size of a pipe or a packed file says nothing
	if string(magic) == npyMagic && int64(rows) > s.file.Size()/int64(rowBytes) {
		return io.ErrUnexpectedEOF
	}
	return nil
}

func (s *source) npyHeader() (string, error) {
	start, err := s.Peek(len(npyMagic) + 6)
	if err != nil || !startsWith(s.Reader, npyMagic) {
		return "", errNotNpy
	}
	version, field := start[len(npyMagic)], start[len(npyMagic)+2:]
	skip, length := len(start), binary.LittleEndian.Uint32(field)
	if version == 1 {
		skip, length = len(start)-2, uint32(binary.LittleEndian.Uint16(field))
	}
	if version < 1 || version > 3 {
		return "", fmt.Errorf("the .npy format has version %d; versions 1 to 3 are known", version)
	}
	if length > maxNpyHeader {
		return "", fmt.Errorf("the .npy header claims %d bytes; the limit is %d", length, maxNpyHeader)
	}
	text := make([]byte, skip+int(length))
	_, err = io.ReadFull(s, text)
	if err != nil || version == 3 {
		return string(text[skip:]), err
	}
	return charmap.ISO8859_1.NewDecoder().String(string(text[skip:]))
}

// each hands over the values with their row and column. One that take refuses is not finite.
func (a *array) each(take func(i, j int, v float64) bool) error {
	outer, inner := a.rows, a.columns
	if a.byColumn {
		outer, inner = inner, outer
	}
	const widest = 8
	buffer := make([]byte, blockBytes+widest)
	var left []byte
	for p := range outer {
		for q := range inner {
			if len(left) == 0 {
				left = buffer[:min(blockBytes/a.size, (outer-p)*inner-q)*a.size]
				if _, err := io.ReadFull(a, left); err != nil {
					return errors.Join(err, io.ErrUnexpectedEOF)
				}
			}
			// The bytes of the next values are read too, and dropped by the shift or the conversion.
			bits := binary.LittleEndian.Uint64(left[:widest])
			if a.bigEndian {
				bits = binary.BigEndian.Uint64(left[:widest]) >> (8 * (widest - a.size))
			}
			left = left[a.size:]
			i, j, v := p, q, a.value(bits)
			if a.byColumn {
				i, j = q, p
			}
			if !take(i, j, v) {
				return fmt.Errorf("the array holds %g at [%d, %d]; every value must be finite", v, i, j)
			}
		}
	}
	return nil
}
