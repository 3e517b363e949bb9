package table

import (
	"fmt"
	"slices"
	"strings"
)

// layout says which cell of a row goes where.
type layout struct {
	header
	features []int
	unnamed  []int // spacer columns, which must be empty
	chosen   bool  // the user named the features
}

func newLayout(h header, features []string) (*layout, error) {
	l := &layout{header: h, chosen: len(features) > 0}
	if l.chosen {
		return l, l.choose(features)
	}
	seen := make(map[string]int, len(h.names))
	for j, name := range h.names {
		if earlier, twice := seen[name]; twice {
			return nil, fmt.Errorf("columns %d and %d are both named %s: rename one", earlier+1, j+1, quote(name))
		}
		switch {
		case name == "" && j == 0: // row labels, as pandas and R write them
		case name == "":
			l.unnamed = append(l.unnamed, j)
		case j != h.target:
			l.features, seen[name] = append(l.features, j), j
		default:
			seen[name] = j
		}
	}
	if len(l.features) == 0 {
		return nil, fmt.Errorf("there is no feature column beside the target %s", quote(h.names[h.target]))
	}
	return l, nil
}

func (l *layout) choose(features []string) error {
	for _, name := range features {
		j, err := l.column(name)
		switch {
		case err != nil:
			return err
		case j == l.target:
			return fmt.Errorf("%s is the target, so it cannot be a feature too", quote(name))
		case slices.Contains(l.features, j):
			return fmt.Errorf("the feature %s is chosen twice", quote(name))
		}
		l.features = append(l.features, j)
	}
	return nil
}

func (l *layout) emptyTable() *Table {
	t := &Table{Target: l.names[l.target]}
	for _, j := range l.features {
		t.Features = append(t.Features, l.names[j])
	}
	if !l.chosen && l.names[0] == "" {
		t.Notes = append(t.Notes, "The first column has no name, so it is taken for row labels and left out.")
	}
	return t
}

func (l *layout) widthError(cells []string) error {
	if len(cells) < len(l.names) {
		return fmt.Errorf(", column %s: the value is missing; the row has %d of the header's %d cells and starts with %s",
			quote(l.names[len(cells)]), len(cells), len(l.names), quote(cells[0]))
	}
	hint := ""
	if l.separator == ',' {
		hint = "; a comma inside a number or a text needs quotes around the cell"
	}
	return fmt.Errorf(": the row has %d cells but the header names %d%s", filledWidth(cells), len(l.names), hint)
}

func (l *layout) cellError(cells []string, j int) error {
	var numeric []string
	for _, k := range l.features {
		if isNumber(cells[k]) {
			numeric = append(numeric, l.names[k])
		}
	}
	hint := ""
	switch {
	case len(numeric) == 0 && !isNumber(cells[l.target]):
		hint = "; if the row holds units or a remark, delete it"
	case len(numeric) > 0 && j != l.target && !l.chosen && !grouped.MatchString(strings.TrimSpace(cells[j])):
		hint = "; correct it, or leave the column out by choosing the features from " + List(numeric)
	}
	return fmt.Errorf(", column %s: %s%s", quote(l.names[j]), whyNotNumber(cells[j]), hint)
}
