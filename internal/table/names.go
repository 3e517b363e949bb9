package table

import (
	"fmt"
	"slices"
	"strconv"
)

// This file settles which row is the header where its look does not, by the names that are asked for.

// rowNaming looks below the row at, which may be a title as wide as the table, for a header that has the given name.
// It stops at the data, unless it is certain that there is a header and none so far has the name.
func (h *head) rowNaming(at int, name string, certain bool) int {
	for i := at + 1; i < len(h.rows) && !isNumber(name); i++ {
		switch r := h.rows[i]; {
		case r.width != h.width:
		case h.hasNames(r) && r.holds(name):
			at = i
		case h.hasNames(r) || i == 0:
		case !certain || h.rows[max(at, 0)].holds(name):
			return at
		}
	}
	return at
}

// trainingHeader returns the header's place, or −1, in a table that is to be trained on.
func (h *head) trainingHeader(first int, want Columns) (int, error) {
	at, top, certain := h.namesRow(), h.rows[first], want.Header != nil
	if certain && !*want.Header {
		return -1, nil
	}
	if want.Target != "" {
		at = h.rowNaming(at, want.Target, certain)
	}
	// Names that are numbers may stand beside the name of a column of classes. A y may be such a class itself.
	namesTarget := word.MatchString(want.Target) && fold(want.Target) != "y" && top.holds(want.Target)
	switch {
	case at >= 0:
		return at, nil
	case certain || namesTarget || h.isWords(top):
		return first, nil
	case mayBeNames(h.rows[first:], true) || slices.ContainsFunc(top.cells, targetName.MatchString):
		return 0, fmt.Errorf("line %d might be names or data: put names above the data, or say which with "+
			"regress's --header or --no-header, or an experiment's data.header%s", top.line, top.start())
	}
	return -1, nil
}

// storedHeader is trainingHeader for a table that is read against a training table, whose names are known.
func (h *head) storedHeader(first int, want Columns) (int, error) {
	at, top, certain := h.namesRow(), h.rows[first], want.Header != nil
	switch {
	case at <= first && slices.ContainsFunc(want.layouts(), top.equals):
		return first, nil
	case at >= 0 && want.Features != nil:
		return h.rowNaming(at, want.Features[0], false), nil
	case at >= 0 || certain && !*want.Header:
		return at, nil
	case h.isWords(top) || certain && top.holds(append([]string{want.Target}, want.Features...)...):
		return first, nil
	case mayBeNames(h.rows[first:], false) || top.holds(want.Features...):
		return 0, fmt.Errorf("line %d might be names or data: begin with a row of the training table's names, "+
			"in its order%s", top.line, top.start())
	}
	return -1, nil
}

func (h *head) isWords(r row) bool { return r.width > 1 && !r.hasNumber() && h.hasNames(r) }

// mayBeNames says whether the numbers in the first row are whole, and stand above fractions or count up: from 0 as
// pandas' names do or, if anyStart is set, as years do.
func mayBeNames(rows []row, anyStart bool) bool {
	var names []int
	for _, cell := range rows[0].cells {
		name, err := strconv.Atoi(cell)
		if err != nil && isNumber(cell) || name < 0 {
			return false
		}
		if err == nil {
			names = append(names, name)
		}
	}
	if len(slices.Compact(slices.Sorted(slices.Values(names)))) < len(names) {
		return false
	}
	even := len(names) > 2 || len(names) == 2 && names[1] == names[0]+1
	for j := 2; j < len(names); j++ {
		even = even && names[j] > names[j-1] && names[j]-names[j-1] == names[1]-names[0]
	}
	return even && (anyStart || names[0] == 0 && names[1] == 1) ||
		len(rows) > 1 && len(names) > 1 && !slices.ContainsFunc(rows[1].cells, digits.MatchString)
}

// equals says whether the row is these names, be it after the empty cell that stands above row labels.
func (r row) equals(names []string) bool {
	cells := r.cells[:r.width]
	if len(cells) == len(names)+1 && cells[0] == "" {
		cells = cells[1:]
	}
	return len(names) > 0 && slices.EqualFunc(cells, names, func(a, b string) bool { return fold(a) == fold(b) })
}

// holds says whether the row has all these names, in any order and however a number among them is spelled.
func (r row) holds(names ...string) bool {
	cells := map[string]bool{}
	for _, cell := range r.cells {
		cells[fold(className(cell))] = true
	}
	lacks := func(name string) bool { return !cells[fold(className(name))] }
	return len(names) > 0 && !slices.ContainsFunc(names, lacks)
}
