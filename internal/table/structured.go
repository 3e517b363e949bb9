package table

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// This file reads NumPy's structured arrays, whose fields are named columns of numbers or of text.

const (
	// targetTitle is the title of a field that holds the target, whatever the columns are called.
	targetTitle  = "target"
	pythonString = `('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")`
)

var (
	npyFields = regexp.MustCompile(`["']descr["']\s*:\s*\[`)
	// A field is (name, type), where the name may be (title, name), and a length may follow the type.
	npyField = regexp.MustCompile(`^\s*\((?:\(` + pythonString + `,\s*` + pythonString + `\)|` + pythonString +
		`),\s*["']([<>|=]?)([a-zA-Z])(\d{1,7})[^"']*["'](?:,\s*\((\d{1,6}),\))?\),?`)
)

// field says where in a record the value of a column is, and how it is stored.
type field struct {
	kind         string // such as f8, or a bare U or S for text
	offset, size int
	order        binary.ByteOrder
	value        func(bits uint64) float64 // nil unless it is a number
}

// records is a structured array whose header has been read.
type records struct {
	names      []string
	fields     []field
	rows, size int
	target     int // the column with the targetTitle, or −1
	vector     int // the length of the longest field that stands for several columns, as x does for x1 … xd
}

// parseRecords reads a header whose list of fields starts at the given place.
func parseRecords(text string, start int) (*records, error) {
	r, rest := &records{target: -1}, text[start:]
	for found := npyField.FindStringSubmatch(rest); found != nil; found = npyField.FindStringSubmatch(rest) {
		rest = rest[len(found[0]):]
		r.add(unquotePython(found[1]), unquotePython(found[2]+found[3]), found[4:])
		if len(r.names) > MaxColumns || r.size > maxLineBytes {
			return nil, fmt.Errorf("a row passes the limit of %d columns or %d MiB", MaxColumns, maxLineBytes>>20)
		}
	}
	shape := npyShape.FindStringSubmatch(text[:start] + rest)
	if shape == nil || !strings.HasPrefix(strings.TrimSpace(rest), "]") || len(r.names) == 0 || r.size == 0 {
		return nil, errors.New("the array's fields must be numbers, text or vectors of them")
	}
	lengths := npyLength.FindAllString(shape[1], -1)
	if len(lengths) == 1 {
		r.rows, _ = strconv.Atoi(lengths[0]) // out of range, it is the largest int
	}
	if r.rows < 1 {
		return nil, fmt.Errorf("the array has fields and the shape (%.60s), but needs a list of rows", shape[1])
	}
	return r, nil
}

// add takes a field's byte order, kind, size and length as the header spells them.
func (r *records) add(title, name string, spelled []string) {
	f := field{kind: spelled[1] + spelled[2], order: binary.LittleEndian}
	f.value = npyTypes[f.kind]
	f.size, _ = strconv.Atoi(spelled[2])
	if spelled[0] == ">" {
		f.order = binary.BigEndian
	}
	switch spelled[1] {
	case "U":
		f.kind, f.size = "U", 4*f.size
	case "S":
		f.kind = "S"
	case "V": // padding
		r.size += f.size
		return
	}
	if title == targetTitle {
		r.target = len(r.names)
	}
	length, err := strconv.Atoi(spelled[3])
	r.vector = max(r.vector, length)
	for k := range cmp.Or(length, 1) {
		column := strings.Join(strings.Fields(name), " ")
		if err == nil {
			column += strconv.Itoa(k + 1)
		}
		f.offset = r.size
		r.names, r.fields, r.size = append(r.names, column), append(r.fields, f), r.size+f.size
	}
}

// unquotePython undoes Python's repr of a string.
func unquotePython(literal string) string {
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

// unnamed reports whether the features must go by their place. So they do if they are one vector, or have the names
// 0, 1, 2 … that pandas gives by default, and the training table has none of those.
func (r *records) unnamed(training *Schema) bool {
	if r.vector == len(r.names) || r.target >= 0 && r.vector == len(r.names)-1 {
		return true
	}
	known := map[string]bool{}
	for _, name := range slices.Concat(training.Features, training.Layout) {
		known[name] = true
	}
	for j, name := range r.names {
		if j != r.target && (name != strconv.Itoa(j) || known[name]) {
			return false
		}
	}
	return true
}

// layout matches the fields with the columns that are wanted.
func (r *records) layout(want Columns) (*layout, error) {
	h, byPlace := header{names: r.names}, want.like != nil && r.unnamed(want.like)
	switch {
	case r.target < 0 && byPlace:
		h = header{names: numberedNames(len(r.names)), numbered: true}
	case r.target < 0:
	case byPlace:
		names, err := want.nameColumns(len(r.names))
		if err != nil || !slices.Contains(names, want.like.Target) {
			return nil, fmt.Errorf("x has %d columns in place of the %d features", len(r.names)-1, want.dim)
		}
		// Only the target's place is known without the training table.
		inputs := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == want.like.Target })
		h.names = slices.Insert(inputs, r.target, want.like.Target)
	case want.like == nil && want.Target != "" && fold(want.Target) != fold(r.names[r.target]):
		return nil, fmt.Errorf("the array has its own target, so %s cannot be chosen", quote(want.Target))
	default:
		want.Target = r.names[r.target]
	}
	l, err := newLayout(h, want)
	if err == nil && len(l.unnamed) > 0 {
		return nil, fmt.Errorf("column %d has no name: name it, or choose the features", l.unnamed[0]+1)
	}
	return l, err
}

func (s *source) structuredTable(r *records, want Columns) (*Table, error) {
	l, err := r.layout(want)
	if err != nil {
		return nil, err
	}
	t, width := l.table, len(l.table.Features)
	if err := cmp.Or(s.checkLength(r.rows, r.size), s.checkRoom(r.rows, width)); err != nil {
		return nil, err
	}
	t.X, t.Y = make([]float64, 0, r.rows*width), make([]float64, 0, r.rows)
	record := make([]byte, r.size)
	for i := range r.rows {
		if _, err := io.ReadFull(s, record); err != nil {
			return nil, errors.Join(err, io.ErrUnexpectedEOF)
		}
		for place, j := range l.columns {
			if err := l.take(&r.fields[j], record, place == width); err != nil {
				return nil, fmt.Errorf("row %d (counted from 0), column %s: %w", i, quote(l.names[j]), err)
			}
		}
	}
	return t, nil
}

// take adds one value of a record to the table.
func (l *layout) take(f *field, record []byte, isTarget bool) error {
	t, raw := l.table, record[f.offset:][:f.size]
	var v float64
	var err error
	switch {
	case f.value != nil:
		v, err = f.number(raw)
	case f.kind != "U" && f.kind != "S":
		err = fmt.Errorf("its type is %q; save float32, float64, whole numbers or text", f.kind)
	case isTarget && l.want.Classes:
		cell := f.text(raw)
		v, err = t.class(cell)
		err = cmp.Or(l.checkClass(cell), err)
	default:
		v, err = textNumber(f.text(raw), isTarget)
	}
	if isTarget {
		t.Y = append(t.Y, v)
	} else {
		t.X = append(t.X, v)
	}
	return err
}

func (f *field) number(raw []byte) (float64, error) {
	var v float64
	switch f.size {
	case 8:
		v = f.value(f.order.Uint64(raw))
	case 4:
		v = f.value(uint64(f.order.Uint32(raw)))
	case 2:
		v = f.value(uint64(f.order.Uint16(raw)))
	default:
		v = f.value(uint64(raw[0]))
	}
	switch {
	case math.IsNaN(v):
		return 0, errors.New("the value is missing")
	case !finite(v):
		return 0, fmt.Errorf("%g is not a finite number", v)
	case f.kind == "f4": // it counts as the decimal that it prints as, just as in a CSV file of the same table
		return strconv.ParseFloat(strconv.FormatFloat(v, 'g', -1, 32), 64)
	}
	return v, nil
}

// text decodes UTF-32 or, for the kind S, UTF-8. NumPy pads both with zeros.
func (f *field) text(raw []byte) string {
	text := string(raw)
	if f.kind == "U" {
		var runes []rune
		for unit := range slices.Chunk(raw, 4) {
			runes = append(runes, rune(f.order.Uint32(unit)))
		}
		text = string(runes)
	}
	return strings.TrimSpace(strings.TrimRight(text, "\x00"))
}

// textNumber reads a number that is stored as text.
func textNumber(cell string, isTarget bool) (float64, error) {
	v, mark, ok := number(cell)
	switch {
	case ok && (mark != ',' || !oneGroup.MatchString(cell)):
		return v, nil
	case ok:
		return 0, fmt.Errorf("%s may hold a decimal mark or a thousands separator", quote(cell))
	case isTarget && !noClass.MatchString(cell):
		return 0, fmt.Errorf("%s: %w", whyNotNumber(cell), ErrText)
	}
	return 0, errors.New(whyNotNumber(cell))
}
