package table

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// This file finds the separator and the header from the look of the first rows. The names asked for play no part.

const (
	separators = "\t;|, " // in order of preference: the later ones also occur in names and numbers
	headRows   = 400      // half may be titles, and the data still outnumber them
)

// header says how the rows are laid out.
type header struct {
	separator byte
	names     []string
	numbered  bool // the file names no columns, so the names are x1 … xd and y
	data      row  // the first row of data; its line is 0 if there is none
}

// head is the top of a file, split by one separator.
type head struct {
	separator    byte
	rows         []row
	width, cells int    // of the commonest row with a number: without and with the blanks at its end
	numeric      []bool // the columns in which most such rows have a number
}

func findHeader(text string, named *bool) (header, error) {
	if strings.Contains(text, "\x00") {
		return header{}, errors.New("this is not a text file: save it as CSV")
	}
	best, most := newHead(text, ','), 0
	for _, separator := range []byte(separators) {
		h := newHead(text, separator)
		score := h.score()
		if score > most {
			best, most = h, score
		}
	}
	if len(best.rows) == 0 {
		return header{}, errors.New("the file is empty")
	}
	return best.header(named)
}

func newHead(text string, separator byte) *head {
	h := &head{separator: separator}
	counts, most := map[int]int{}, 0
	for r := range rows(text, 1, separator) {
		r.cells = slices.Clone(r.cells)
		if r.comment() { // numpy.savetxt writes a header so, with whatever separator was typed in it
			r.cells[0] = strings.TrimLeft(r.cells[0], "# ")
			if separator == ' ' || r.width == 1 {
				isSeparator := func(c rune) bool { return strings.ContainsRune(separators, c) }
				r.cells = strings.FieldsFunc(strings.Join(r.cells, " "), isSeparator)
				r.width = len(r.cells)
			}
		}
		h.rows = append(h.rows, r)
		if r.hasNumber() {
			counts[r.width]++
			if counts[r.width] >= most {
				h.width, h.cells, most = r.width, len(r.cells), counts[r.width]
			}
		}
		if len(h.rows) == headRows {
			break
		}
	}
	for j := range h.width {
		numbers := 0
		for _, r := range h.rows {
			if r.width == h.width && 2*numbers < most && isNumber(r.cells[j]) {
				numbers++
			}
		}
		h.numeric = append(h.numeric, 2*numbers >= most)
	}
	return h
}

// score counts the rows that the separator explains. Any prose has spaces, so they count half.
func (h *head) score() int {
	score := 0
	for _, r := range h.rows[max(h.namesRow(), 0):] {
		if r.width >= 2 && len(r.cells) >= h.width && r.width <= h.cells {
			score += 2
		}
	}
	if h.separator == ' ' {
		return score / 2
	}
	return score
}

// namesRow returns the header's place among the rows, or −1. It is the first row of the table's width that has a
// word above a column of numbers, unless the next such row shows it to be a title.
func (h *head) namesRow() int {
	found := -1
	for i, r := range h.rows {
		switch {
		case h.width == 0: // there are no numbers to go by
			return slices.IndexFunc(h.rows, func(r row) bool { return r.width > 1 })
		case r.width > h.cells || r.width < h.width-1 || r.width < h.width && !h.hasRowLabels():
		case !h.hasNames(r):
			return found
		case found < 0 || h.isTitle(h.rows[found], r):
			found = i
		}
	}
	return found
}

var (
	word       = regexp.MustCompile(`^[^-+−.\d]`) // as against a number with a slip or a unit in it
	missing    = regexp.MustCompile(`^(?i:|[-.?]|na|n/a|nan|null|none|[-+]?inf(inity)?|#.*)$`)
	sheetError = regexp.MustCompile(`^#(N/A|[A-Z/0]+[!?])`)
	digits     = regexp.MustCompile(`^\d+$`)
)

func (h *head) hasNames(r row) bool {
	for j, cell := range r.cells[:min(r.width, h.width)] {
		// R's short header stands one column to the left of its values.
		aboveNumbers := h.numeric[j] || r.width < h.width && h.numeric[j+1]
		if aboveNumbers && !isNumber(cell) && !missing.MatchString(cell) && (word.MatchString(cell) || !r.hasNumber()) {
			return true
		}
	}
	return false
}

// isTitle says whether r is a title above the header next, rather than the header above a row of units.
func (h *head) isTitle(r, next row) bool {
	prose := func(r row) bool {
		line, _, _ := strings.Cut(r.rest, "\n")
		return strings.Contains(line, ", ")
	}
	gap := next.line > r.line+1+strings.Count(strings.Join(r.cells, ""), "\n")
	sparse := r.width < next.width && !h.hasRowLabels() || slices.Contains(r.cells[1:max(r.width, 1)], "")
	return !next.hasNumber() && (r.hasNumber() || r.comment() || gap || sparse || prose(r) && !prose(next))
}

// hasRowLabels says whether the rows begin as R's write.table begins them, below a header that is one cell short.
func (h *head) hasRowLabels() bool {
	count := 0
	for _, r := range h.rows {
		if r.width == h.width && r.hasNumber() {
			count++
			if h.numeric[0] && r.rest[0] != '"' && r.cells[0] != strconv.Itoa(count) {
				return false
			}
		}
	}
	return true
}

func (h *head) header(named *bool) (header, error) {
	at := h.namesRow()
	first := slices.IndexFunc(h.rows, func(r row) bool { return !r.comment() && !strings.HasPrefix(r.rest, "sep=") })
	switch {
	case first < 0:
		return header{}, errNoRows
	case named != nil && !*named:
		at = -1
	case at >= 0:
	case named != nil || h.rows[first].width > 1 && !h.rows[first].hasNumber() && h.hasNames(h.rows[first]):
		at = first
	case mayBeNames(h.rows[first:]):
		return header{}, fmt.Errorf("line %d might be names or data: put names above the data, or say which with "+
			"regress's --header or --no-header, or an experiment's data.header", h.rows[first].line)
	}
	if at < 0 {
		return header{h.separator, numberedNames(max(h.width, 1)), true, h.rows[first]}, nil
	}
	found := header{separator: h.separator}
	if h.rows[at].width == h.width-1 && h.hasRowLabels() {
		found.names = []string{""}
	}
	for _, cell := range h.rows[at].cells[:h.rows[at].width] {
		found.names = append(found.names, strings.Join(strings.Fields(cell), " "))
	}
	if at+1 == len(h.rows) {
		return header{}, errNoRows
	}
	found.data = h.rows[at+1]
	return found, nil
}

var errNoRows = errors.New("there are no data rows below the header")

// mayBeNames says whether the numbers in the first row are whole, and count up as pandas' names and years do, or stand
// above fractions.
func mayBeNames(rows []row) bool {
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
	return even || len(rows) > 1 && len(names) > 1 && !slices.ContainsFunc(rows[1].cells, digits.MatchString)
}

func (r row) hasNumber() bool { return slices.ContainsFunc(r.cells, isNumber) }

// comment says whether the row begins with a #, other than that of a spreadsheet's #N/A.
func (r row) comment() bool { return r.rest[0] == '#' && !sheetError.MatchString(r.rest) }

// numberedNames is x1, x2 … and a last y.
func numberedNames(count int) []string {
	names := make([]string, count)
	for j := range names {
		names[j] = "x" + strconv.Itoa(j+1)
	}
	names[count-1] = "y"
	return names
}
