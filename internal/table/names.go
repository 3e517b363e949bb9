package table

import (
	"fmt"
	"slices"
	"strconv"
)

// This file uses the names that are asked for to decide which row is the header, where the rows alone leave that open.

// rowNaming returns the last row of names from row at on that contains the given name, or else at. That finds the
// header below a title that is as wide as the table. The search ends at the first row of numbers, unless the user has
// said that there is a header and no row so far has the name.
func (p *preview) rowNaming(at int, name string, certain bool) int {
	for i := at + 1; i < len(p.rows) && !isNumber(name); i++ {
		switch r := p.rows[i]; {
		case r.width != p.width:
		case p.hasNames(r) && r.holds(name):
			at = i
		case p.hasNames(r) || i == 0:
		case !certain || p.rows[max(at, 0)].holds(name):
			return at
		}
	}
	return at
}

// trainingHeader returns the header's place, or −1, in a table that is to be trained on.
func (p *preview) trainingHeader(first int, want Columns) (int, error) {
	at, top, certain := p.namesRow(), p.rows[first], want.Header != nil
	if certain && !*want.Header {
		return -1, nil
	}
	target := want.firstTarget()
	if target != "" {
		at = p.rowNaming(at, target, certain)
	}
	// In a header such as 400.5,450.5,kind only the target has a word for its name. A y proves nothing, since it may be
	// the class of a first row of data.
	namesTarget := word.MatchString(target) && fold(target) != "y" && top.holds(target)
	switch {
	case at >= 0:
		return at, nil
	case certain || namesTarget || p.isWords(top):
		return first, nil
	case mayBeNames(p.rows[first:], true) || slices.ContainsFunc(top.cells, targetName.MatchString):
		return 0, fmt.Errorf("line %d might be names or data: put names above the data, or say which with "+
			"regress's --header or --no-header, or an experiment's data.header%s", top.line, top.start())
	}
	return -1, nil
}

// headerByTrainingNames is trainingHeader for test rows and new rows, where the names to expect are known.
func (p *preview) headerByTrainingNames(first int, want Columns) (int, error) {
	at, top, certain := p.namesRow(), p.rows[first], want.Header != nil
	switch {
	case at <= first && slices.ContainsFunc(want.layouts(), top.equals):
		return first, nil
	case at >= 0 && want.Features != nil:
		return p.rowNaming(at, want.Features[0], false), nil
	case at >= 0 || certain && !*want.Header:
		return at, nil
	case p.isWords(top) || certain && top.holds(slices.Concat(want.Targets, want.Features)...):
		return first, nil
	case mayBeNames(p.rows[first:], false) || top.holds(want.Features...):
		return 0, fmt.Errorf("line %d might be names or data: begin with a row of the training table's names, "+
			"in its order%s", top.line, top.start())
	}
	return -1, nil
}

func (p *preview) isWords(r row) bool { return r.width > 1 && !r.hasNumber() && p.hasNames(r) }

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

// equals says whether the row is these names, perhaps after the empty cell that stands above row labels.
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
