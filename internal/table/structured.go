package table

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/meanfield/meanfield/internal/npy"
	"github.com/meanfield/meanfield/pkg/samples"
)

// This file reads NumPy's structured arrays, whose fields are named columns of numbers or of text.

// targetTitle matches the title of a field that holds a target, whatever the columns are called. NumPy wants titles to
// differ, so they may be numbered.
var targetTitle = regexp.MustCompile(`^target( \d+)?$`)

// records lists the columns of a structured array. A field x that is a vector gives the columns x1, x2 and so on.
type records struct {
	names   []string
	fields  []npy.Field // one for each column
	targets []int       // the columns with a targetTitle
	vector  int         // the length of the longest vector among the others
}

func newRecords(h *npy.Header) (*records, error) {
	r := &records{}
	for _, f := range h.Fields {
		if len(r.names)+max(f.Length, 1) > MaxColumns {
			return nil, fmt.Errorf("a row passes the limit of %d columns", MaxColumns)
		}
		isTarget := targetTitle.MatchString(f.Title)
		if !isTarget {
			r.vector = max(r.vector, f.Length)
		}
		for k := range max(f.Length, 1) {
			name := strings.Join(strings.Fields(f.Name), " ")
			if f.Length > 0 {
				name += strconv.Itoa(k + 1)
			}
			if isTarget {
				r.targets = append(r.targets, len(r.names))
			}
			r.names, r.fields = append(r.names, name), append(r.fields, f)
			f.Offset += f.Type.Size
		}
	}
	if len(r.targets) > samples.MostOutputs {
		return nil, fmt.Errorf("y has %d columns; the limit is %d", len(r.targets), samples.MostOutputs)
	}
	return r, nil
}

// unnamed reports whether the features must be matched by position. That is so if they are one vector, or if they have
// pandas' default names 0, 1, 2 … and the training table has none of those names.
func (r *records) unnamed(training *Schema) bool {
	if r.vector == len(r.names)-len(r.targets) {
		return true
	}
	known := map[string]bool{}
	for _, name := range slices.Concat(training.Features, training.Layout) {
		known[name] = true
	}
	for j, name := range r.names {
		if !slices.Contains(r.targets, j) && (name != strconv.Itoa(j) || known[name]) {
			return false
		}
	}
	return true
}

// ownTargets returns the array's target columns in the order of those that are wanted. Test rows give them by position
// if they are one column, a vector, or have none of the names.
func (r *records) ownTargets(want Columns) ([]int, error) {
	if want.Targets == nil {
		return r.targets, nil
	}
	var named []int
	for _, name := range want.Targets {
		at := slices.IndexFunc(r.targets, func(j int) bool { return r.names[j] == name })
		if at < 0 {
			at = slices.IndexFunc(r.targets, func(j int) bool { return fold(r.names[j]) == fold(name) })
		}
		if at >= 0 {
			named = append(named, r.targets[at])
		}
	}
	isTest := want.training != nil
	switch {
	case isTest && len(r.targets) != len(want.Targets):
		return nil, fmt.Errorf("y has %s, but the training table has %s", english.Plural(len(r.targets), "column", ""),
			english.Plural(len(want.Targets), "target", ""))
	case isTest && (len(named) == 0 || r.fields[r.targets[0]].Length > 0):
		return r.targets, nil
	case isTest && len(named) != len(want.Targets):
		return nil, fmt.Errorf("y has the columns %s, but the training table has the targets %s",
			List(r.namesOf(r.targets)), List(want.Targets))
	case len(named) != len(r.targets) || len(named) != len(want.Targets):
		return nil, fmt.Errorf("the array has its own target, %s, so %s cannot be chosen: name none",
			List(r.namesOf(r.targets)), List(want.Targets))
	}
	return named, nil
}

func (r *records) namesOf(columns []int) (names []string) {
	for _, j := range columns {
		names = append(names, r.names[j])
	}
	return names
}

// trainingNames names the columns of a test array as the training table does. Only the places of its targets are known
// without that table.
func (r *records) trainingNames(want Columns, targets []int) ([]string, error) {
	names, _ := want.nameColumns(len(r.names)) // a width that fits no layout has no names
	inputs := slices.DeleteFunc(slices.Clone(names), want.training.isTarget)
	if count := len(r.names) - len(targets); len(inputs) != count {
		return nil, fmt.Errorf("x has %d columns in place of the %d features", count, want.dim)
	}
	names = make([]string, len(r.names))
	for j := range names {
		if at := slices.Index(targets, j); at >= 0 {
			names[j] = want.Targets[at]
		} else {
			names[j], inputs = inputs[0], inputs[1:]
		}
	}
	return names, nil
}

// layout matches the fields with the columns that are wanted.
func (r *records) layout(want Columns) (*layout, error) {
	h, byPlace := header{names: r.names}, want.training != nil && r.unnamed(want.training)
	switch {
	case r.targets == nil && byPlace:
		h = header{names: numberedNames(len(r.names)), numbered: true}
	case r.targets != nil && (byPlace || !want.noTarget):
		targets, err := r.ownTargets(want)
		if err == nil && byPlace {
			h.names, err = r.trainingNames(want, targets)
		} else {
			want.Targets = r.namesOf(targets)
		}
		if err != nil {
			return nil, err
		}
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
	if err := s.checkRoom(h.Rows, l.rowValues()); err != nil {
		return nil, err
	}
	t.X, t.Y = make([]float64, 0, h.Rows*width), make([]float64, 0, h.Rows*len(t.Targets))
	record := make([]byte, h.Type.Size)
	for i := range h.Rows {
		if err := npy.ReadFull(s, record); err != nil {
			return nil, err
		}
		for place, j := range l.columns {
			v, err := r.value(l, j, record, place >= width)
			switch {
			case err != nil:
				return nil, cellFault(i, l.names[j], err)
			case place < width:
				t.X = append(t.X, v)
			default:
				t.Y = append(t.Y, v)
			}
		}
	}
	return l.finish()
}

// value reads one cell of a record.
func (r *records) value(l *layout, column int, record []byte, isTarget bool) (float64, error) {
	f := &r.fields[column]
	raw, isClass := record[f.Offset:], isTarget && l.want.Classes
	switch {
	case f.Type.IsNumber():
		v, err := fieldNumber(f, raw)
		if err == nil && isClass {
			return l.classes.take(numberName(v))
		}
		return v, err
	case !f.Type.IsText():
		return 0, fmt.Errorf("its type is %q; save float32, float64, whole numbers or text", f.Type.Name)
	}
	cell := strings.TrimSpace(f.Type.Text(raw))
	if isClass {
		l.classes.text = true
		return l.classes.take(cell)
	}
	v, mark, ok := number(cell)
	switch {
	case !ok:
		return 0, l.textError(cell, isTarget, func(k int) bool { return r.fields[k].Type.IsNumber() })
	case mark == ',' && oneGroup.MatchString(cell):
		return 0, fmt.Errorf("%s may hold a decimal mark or a thousands separator", quote(cell))
	}
	return v, nil
}

// fieldNumber reads a number. A float32 in a column of its own counts as the decimal that it prints as, just as in a
// CSV file of the same table. In a vector it counts exactly, as in a plain array.
func fieldNumber(f *npy.Field, raw []byte) (float64, error) {
	v := f.Type.Number(raw)
	switch {
	case math.IsNaN(v):
		return 0, errors.New("the value is missing")
	case !finite(v):
		return 0, fmt.Errorf("%g is not a finite number", v)
	case f.Length == 0 && f.Type.Name == "f4":
		return strconv.ParseFloat(strconv.FormatFloat(v, 'g', -1, 32), 64)
	}
	return v, nil
}
