package table

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/meanfield/meanfield/internal/npy"
)

// This file reads NumPy's structured arrays, whose fields are named columns of numbers or of text.

// targetTitle is the title of a field that holds the target, whatever the columns are called.
const targetTitle = "target"

// records lists the columns of a structured array. A field x that is a vector gives the columns x1, x2 and so on.
type records struct {
	names  []string
	fields []npy.Field // one for each column
	target int         // the column with the targetTitle, or −1
	vector int         // the length of the longest vector
}

func newRecords(h *npy.Header) (*records, error) {
	r := &records{target: -1}
	for _, f := range h.Fields {
		if len(r.names)+max(f.Length, 1) > MaxColumns {
			return nil, fmt.Errorf("a row passes the limit of %d columns", MaxColumns)
		}
		if f.Title == targetTitle {
			r.target = len(r.names)
		}
		r.vector = max(r.vector, f.Length)
		for k := range max(f.Length, 1) {
			name := strings.Join(strings.Fields(f.Name), " ")
			if f.Length > 0 {
				name += strconv.Itoa(k + 1)
			}
			r.names, r.fields = append(r.names, name), append(r.fields, f)
			f.Offset += f.Type.Size
		}
	}
	return r, nil
}

// unnamed reports whether the features must be matched by position. That is so if they are one vector, or if they have
// pandas' default names 0, 1, 2 … and the training table has none of those names.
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
	h, byPlace := header{names: r.names}, want.training != nil && r.unnamed(want.training)
	switch {
	case r.target < 0 && byPlace:
		h = header{names: numberedNames(len(r.names)), numbered: true}
	case r.target < 0:
	case byPlace:
		names, err := want.nameColumns(len(r.names))
		if err != nil || !slices.Contains(names, want.training.Target) {
			return nil, fmt.Errorf("x has %d columns in place of the %d features", len(r.names)-1, want.dim)
		}
		// Only the target's place is known without the training table.
		inputs := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == want.training.Target })
		h.names = slices.Insert(inputs, r.target, want.training.Target)
	case want.training == nil && want.Target != "" && fold(want.Target) != fold(r.names[r.target]):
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

func (s *source) structuredTable(h *npy.Header, want Columns) (*Table, error) {
	r, err := newRecords(h)
	if err != nil {
		return nil, err
	}
	l, err := r.layout(want)
	if err != nil {
		return nil, err
	}
	t, width := l.table, len(l.table.Features)
	if err := s.checkRoom(h.Rows, width); err != nil {
		return nil, err
	}
	t.X, t.Y = make([]float64, 0, h.Rows*width), make([]float64, 0, h.Rows)
	record := make([]byte, h.Type.Size)
	for i := range h.Rows {
		if err := npy.ReadFull(s, record); err != nil {
			return nil, err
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
func (l *layout) take(f *npy.Field, record []byte, isTarget bool) error {
	t, raw := l.table, record[f.Offset:]
	var v float64
	var err error
	switch {
	case f.Type.IsNumber():
		v, err = fieldNumber(&f.Type, raw)
	case !f.Type.IsText():
		err = fmt.Errorf("its type is %q; save float32, float64, whole numbers or text", f.Type.Name)
	case isTarget && l.want.Classes:
		cell := strings.TrimSpace(f.Type.Text(raw))
		v, err = t.class(cell)
		err = cmp.Or(l.checkClass(cell), err)
	default:
		v, err = textNumber(strings.TrimSpace(f.Type.Text(raw)), isTarget)
	}
	if isTarget {
		t.Y = append(t.Y, v)
	} else {
		t.X = append(t.X, v)
	}
	return err
}

func fieldNumber(t *npy.Type, raw []byte) (float64, error) {
	v := t.Number(raw)
	switch {
	case math.IsNaN(v):
		return 0, errors.New("the value is missing")
	case !finite(v):
		return 0, fmt.Errorf("%g is not a finite number", v)
	case t.Name == "f4": // it counts as the decimal that it prints as, just as in a CSV file of the same table
		return strconv.ParseFloat(strconv.FormatFloat(v, 'g', -1, 32), 64)
	}
	return v, nil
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
