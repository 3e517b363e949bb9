package table

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// This file finds the separator and the header from the look of the first rows.

const (
	separators = "\t;|, " // in order of preference: the later ones also occur in names and numbers
	headRows   = 400      // half may be titles, and the data still outnumber them
)

// header says how the rows are laid out.
type header struct {
	separator byte
	names     []string
	numbered  bool   // the file names no columns, so the names are x1 … xd and y
	data      row    // where the data begin
	numeric   []bool // the columns in which most of the first rows have a number
	title     string // a line above the data that might have been taken for a row
}

// head is the top of a file, split by one separator.
type head struct {
	separator    byte
	rows         []row  // that are not empty
	starts       []row  // for each, the first of the empty rows above it, or else itself
	width, cells int    // of the commonest row with a number: without and with the blanks at its end
	numeric      []bool // the columns in which most such rows have a number
}

func findHeader(text string, want Columns) (header, error) {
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
	return best.header(want)
}

func newHead(text string, separator byte) *head {
	h := &head{separator: separator}
	counts, most := map[int]int{}, 0
	for r := range rows(text, 1, separator) {
		if len(h.starts) == len(h.rows) {
			h.starts = append(h.starts, r)
		}
		if r.width == 0 {
			continue
		}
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
	prose := func(r row) bool { return strings.Contains(r.text(), ", ") }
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

// isPreamble says whether a row stands above a table that has no names, and is no part of it. A header or a row of
// data that has lost a cell must not pass for that, nor a header above rows that decimal commas have split.
func (h *head) isPreamble(r row) bool {
	if r.comment() || strings.HasPrefix(r.rest, "sep=") {
		return true
	}
	hasPoints := strings.Contains(h.rows[len(h.rows)-1].text(), ".")
	short := 2*r.width < h.width || r.width < h.width-1 && r.hasNumber() && hasPoints
	return short && h.numeric[0] && h.hasNames(r)
}

func (h *head) header(want Columns) (header, error) {
	inTable := func(r row) bool {
		// A row whose label is #1 looks like a comment, but must not go without its prediction.
		return !h.isPreamble(r) || want.noTarget && r.width == h.width && r.hasNumber() && !h.hasNames(r)
	}
	first, find := slices.IndexFunc(h.rows, inTable), h.trainingHeader
	if first < 0 {
		return header{}, errNoRows
	}
	if want.like != nil {
		find = h.storedHeader
	}
	at, err := find(first, want)
	if err != nil {
		return header{}, err
	}
	found := header{separator: h.separator, numeric: h.numeric, numbered: at < 0}
	if above := max(at, first) - 1; above >= 0 && !h.rows[above].comment() && (at < 0 || h.rows[above].hasNumber()) {
		found.title = h.rows[above].text()
	}
	if at < 0 {
		found.names, found.data = numberedNames(max(h.width, 1)), h.starts[first]
		return found, nil
	}
	if h.rows[at].width == h.width-1 && h.hasRowLabels() {
		found.names = []string{""}
	}
	for _, cell := range h.rows[at].cells[:h.rows[at].width] {
		found.names = append(found.names, strings.Join(strings.Fields(cell), " "))
	}
	if at+1 == len(h.rows) {
		return header{}, errNoRows
	}
	found.data = h.starts[at+1]
	return found, nil
}

var errNoRows = errors.New("there are no data rows below the header")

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
