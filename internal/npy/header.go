// Package npy reads and writes the files of numpy.save. It reads versions 1 to 3 of the format: plain arrays of numbers
// in one or two dimensions, and structured arrays, whose rows have named fields. It writes float64 matrices.
package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/charmap"
)

// Magic begins every file.
const Magic = "\x93NUMPY"

// maxBytes bounds a header, which may name every column, and a row of a structured array.
const maxBytes = 16 << 20

// ErrFormat says that a file is not an array of a kind that this package reads.
var ErrFormat = errors.New("this is not a .npy file of plain numbers, as numpy.save writes it")

// Header describes the values that follow it.
type Header struct {
	Rows     int
	Columns  int  // 1 for an array of one dimension
	ByColumn bool // the values are stored one column after another
	Type     Type // of a value; in a structured array that is a row, and Fields describes its parts
	Fields   []Field
}

// Field is a named part of a row.
type Field struct {
	Name, Title string
	Type        Type
	Offset      int // in bytes, from the start of the row
	Length      int // if the field is a vector; otherwise 0
}

const pythonString = `('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")`

// The header is a Python dictionary, whose keys may come in any order.
var (
	plainType = regexp.MustCompile(`["']descr["']\s*:\s*["']([<>|=]?)([a-zA-Z])(\d{0,7})`)
	fieldList = regexp.MustCompile(`["']descr["']\s*:\s*\[`)
	byColumn  = regexp.MustCompile(`["']fortran_order["']\s*:\s*(True|False)`)
	shape     = regexp.MustCompile(`["']shape["']\s*:\s*\(([\d\s,L]*)\)`)
	length    = regexp.MustCompile(`\d+`)
	// A field is (name, type), where the name may be (title, name), and a length may follow the type.
	field = regexp.MustCompile(`^\s*\((?:\(` + pythonString + `,\s*` + pythonString + `\)|` + pythonString +
		`),\s*["']([<>|=]?)([a-zA-Z])(\d{1,7})[^"']*["'](?:,\s*\((\d{1,6}),\))?\),?`)
)

// ReadHeader leaves r at the first value. The array has at least one row and one column.
func ReadHeader(r io.Reader) (*Header, error) {
	text, err := readText(r)
	if err != nil {
		return nil, err
	}
	h := &Header{}
	if at := fieldList.FindStringIndex(text); at != nil {
		rest, err := h.parseFields(text[at[1]:])
		if err != nil {
			return nil, err
		}
		// The list is cut out, since the name of a field may look like a key.
		return h, h.parseShape(text[:at[0]] + rest)
	}
	spelled := plainType.FindStringSubmatch(text)
	if spelled == nil {
		return nil, ErrFormat
	}
	h.Type = newType(spelled[1], spelled[2], spelled[3])
	if !h.Type.IsNumber() {
		return nil, fmt.Errorf("the array has the type %q; save float32, float64 or whole numbers", h.Type.Name)
	}
	return h, h.parseShape(text)
}

// readText reads the magic string, the version, the length of the dictionary, and the dictionary.
func readText(r io.Reader) (string, error) {
	start := make([]byte, len(Magic)+2)
	if _, err := io.ReadFull(r, start); err != nil || string(start[:len(Magic)]) != Magic {
		return "", ErrFormat
	}
	version := start[len(Magic)]
	if version < 1 || version > 3 {
		return "", fmt.Errorf("the .npy format has version %d; versions 1 to 3 are known", version)
	}
	var size [4]byte
	stored := size[:]
	if version == 1 {
		stored = size[:2]
	}
	if err := ReadFull(r, stored); err != nil {
		return "", err
	}
	count := binary.LittleEndian.Uint32(size[:])
	if count > maxBytes {
		return "", fmt.Errorf("the .npy header claims %d bytes; the limit is %d", count, maxBytes)
	}
	text := make([]byte, count)
	if err := ReadFull(r, text); err != nil || version == 3 {
		return string(text), err
	}
	return charmap.ISO8859_1.NewDecoder().String(string(text))
}

func (h *Header) parseShape(text string) error {
	order, spelled := byColumn.FindStringSubmatch(text), shape.FindStringSubmatch(text)
	if order == nil || spelled == nil {
		return ErrFormat
	}
	h.ByColumn = order[1] == "True"
	lengths := length.FindAllString(spelled[1], -1)
	dimensions := len(lengths)
	lengths = append(lengths, "1", "1")
	h.Rows, _ = strconv.Atoi(lengths[0]) // out of range, it is the largest int
	h.Columns, _ = strconv.Atoi(lengths[1])
	switch {
	case h.Fields != nil && (dimensions != 1 || h.Rows < 1):
		return fmt.Errorf("the array has fields and the shape (%.60s), but needs a list of rows", spelled[1])
	case dimensions < 1 || dimensions > 2 || h.Rows < 1 || h.Columns < 1:
		return fmt.Errorf("the array has the shape (%.60s), but needs rows and columns", spelled[1])
	}
	return nil
}

// parseFields reads a list of fields from after its opening bracket, and returns the text that follows them.
func (h *Header) parseFields(text string) (rest string, err error) {
	for found := field.FindStringSubmatch(text); found != nil; found = field.FindStringSubmatch(text) {
		text = text[len(found[0]):]
		f := Field{Title: unquote(found[1]), Name: unquote(found[2] + found[3]), Offset: h.Type.Size}
		f.Type = newType(found[4], found[5], found[6])
		f.Length, _ = strconv.Atoi(found[7])
		h.Type.Size += f.Type.Size * max(f.Length, 1)
		if h.Type.Size > maxBytes {
			return "", fmt.Errorf("a row passes the limit of %d MiB", maxBytes>>20)
		}
		if isPadding := found[5] == "V"; !isPadding {
			h.Fields = append(h.Fields, f)
		}
	}
	if !strings.HasPrefix(strings.TrimSpace(text), "]") || h.Fields == nil || h.Type.Size == 0 {
		return "", errors.New("the array's fields must be numbers, text or vectors of them")
	}
	return text, nil
}

// unquote undoes Python's repr of a string.
func unquote(literal string) string {
	var text []rune
	for rest := literal[min(len(literal), 1):]; len(rest) > 1; {
		c, _, tail, err := strconv.UnquoteChar(rest, literal[0])
		if err != nil {
			return literal
		}
		text, rest = append(text, c), tail
	}
	return string(text)
}

// ReadFull is io.ReadFull for bytes that the header has promised, so that any end of the file is unexpected.
func ReadFull(r io.Reader, buffer []byte) error {
	_, err := io.ReadFull(r, buffer)
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
