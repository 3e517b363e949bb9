package table

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// This file finds the separator and the header from the first rows of a text file. docs/tables.md states the rules.

const (
	separators  = "\t;|, " // in order of preference: the later ones also occur in names and numbers
	previewRows = 400      // so that the data outnumber up to 199 rows of titles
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

// preview is the top of a file, split by one separator.
type preview struct {
	separator    byte
	rows         []row  // that are not empty
	starts       []row  // for each, the first of the empty rows above it, or else itself
	width, cells int    // the commonest width of a row with a number, without and with its trailing blanks
	numeric      []bool // the columns in which most such rows have a number
}

func findHeader(text string, want Columns) (header, error) {
	if strings.Contains(text, "\x00") {
		return header{}, errors.New("this is not a text file: save it as CSV")
	}
	best, most := newPreview(text, ','), 0
	for _, separator := range []byte(separators) {
		p := newPreview(text, separator)
		score := p.score()
		if score > most {
			best, most = p, score
		}
	}
	if len(best.rows) == 0 {
		return header{}, errors.New("the file is empty")
	}
	return best.header(want)
}

func newPreview(text string, separator byte) *preview {
	p := &preview{separator: separator}
	counts, most := map[int]int{}, 0
	for r := range rows(text, 1, separator) {
		if len(p.starts) == len(p.rows) {
			p.starts = append(p.starts, r)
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
		p.rows = append(p.rows, r)
		if r.hasNumber() {
			counts[r.width]++
			if counts[r.width] >= most {
				p.width, p.cells, most = r.width, len(r.cells), counts[r.width]
			}
		}
		if len(p.rows) == previewRows {
			break
		}
	}
	for j := range p.width {
		numbers := 0
		for _, r := range p.rows {
			if r.width == p.width && 2*numbers < most && isNumber(r.cells[j]) {
				numbers++
			}
		}
		p.numeric = append(p.numeric, 2*numbers >= most)
	}
	return p
}

// score counts the rows that the separator splits into the commonest width. A space counts half, because titles
// contain spaces too.
func (p *preview) score() int {
	score := 0
	for _, r := range p.rows[max(p.namesRow(), 0):] {
		if r.width >= 2 && len(r.cells) >= p.width && r.width <= p.cells {
			score += 2
		}
	}
	if p.separator == ' ' {
		return score / 2
	}
	return score
}

// namesRow returns the header's place among the rows, or −1. It is the first row of the table's width that has a
// word above a column of numbers, unless the next such row shows it to be a title.
func (p *preview) namesRow() int {
	found := -1
	for i, r := range p.rows {
		switch {
		case p.width == 0: // there are no numbers to go by
			return slices.IndexFunc(p.rows, func(r row) bool { return r.width > 1 })
		case r.width > p.cells || r.width < p.width-1 || r.width < p.width && !p.hasRowLabels():
		case !p.hasNames(r):
			return found
		case found < 0 || p.isTitle(p.rows[found], r):
			found = i
		}
	}
	return found
}

var (
	word       = regexp.MustCompile(`^[^-+−.\d]`) // does not match a mistyped number, or one such as 12 kg
	missing    = regexp.MustCompile(`^(?i:|[-.?]|na|n/a|nan|null|none|[-+]?inf(inity)?|#.*)$`)
	sheetError = regexp.MustCompile(`^#(N/A|[A-Z/0]+[!?])`)
	digits     = regexp.MustCompile(`^\d+$`)
)

func (p *preview) hasNames(r row) bool {
	for j, cell := range r.cells[:min(r.width, p.width)] {
		// R's short header stands one column to the left of its values.
		aboveNumbers := p.numeric[j] || r.width < p.width && p.numeric[j+1]
		if aboveNumbers && !isNumber(cell) && !missing.MatchString(cell) && (word.MatchString(cell) || !r.hasNumber()) {
			return true
		}
	}
	return false
}

// isTitle says whether r is a title above the header next, rather than the header above a row of units.
func (p *preview) isTitle(r, next row) bool {
	prose := func(r row) bool { return strings.Contains(r.text(), ", ") }
	gap := next.line > r.line+1+strings.Count(strings.Join(r.cells, ""), "\n")
	sparse := r.width < next.width && !p.hasRowLabels() || slices.Contains(r.cells[1:max(r.width, 1)], "")
	return !next.hasNumber() && (r.hasNumber() || r.comment() || gap || sparse || prose(r) && !prose(next))
}

// hasRowLabels says whether the rows begin as R's write.table begins them, below a header that is one cell short.
func (p *preview) hasRowLabels() bool {
	count := 0
	for _, r := range p.rows {
		if r.width == p.width && r.hasNumber() {
			count++
			if p.numeric[0] && r.rest[0] != '"' && r.cells[0] != strconv.Itoa(count) {
				return false
			}
		}
	}
	return true
}

// isPreamble says whether a row is a comment or a title above a table without a header. It must be much shorter than
// the rows of data. Otherwise a row that has lost one cell would be skipped, and so would a header above rows whose
// decimal commas were taken for separators.
func (p *preview) isPreamble(r row) bool {
	if r.comment() || strings.HasPrefix(r.rest, "sep=") {
		return true
	}
	hasPoints := strings.Contains(p.rows[len(p.rows)-1].text(), ".")
	short := 2*r.width < p.width || r.width < p.width-1 && r.hasNumber() && hasPoints
	return short && p.numeric[0] && p.hasNames(r)
}

func (p *preview) header(want Columns) (header, error) {
	inTable := func(r row) bool {
		// A row whose label is #1 looks like a comment, but predict must not skip it.
		return !p.isPreamble(r) || want.noTarget && r.width == p.width && r.hasNumber() && !p.hasNames(r)
	}
	first, find := slices.IndexFunc(p.rows, inTable), p.trainingHeader
	if first < 0 {
		return header{}, errNoRows
	}
	if want.training != nil {
		find = p.headerByTrainingNames
	}
	at, err := find(first, want)
	if err != nil {
		return header{}, err
	}
	found := header{separator: p.separator, numeric: p.numeric, numbered: at < 0}
	if above := max(at, first) - 1; above >= 0 && !p.rows[above].comment() && (at < 0 || p.rows[above].hasNumber()) {
		found.title = p.rows[above].text()
	}
	if at < 0 {
		found.names, found.data = numberedNames(max(p.width, 1)), p.starts[first]
		return found, nil
	}
	if p.rows[at].width == p.width-1 && p.hasRowLabels() {
		found.names = []string{""}
	}
	for _, cell := range p.rows[at].cells[:p.rows[at].width] {
		found.names = append(found.names, strings.Join(strings.Fields(cell), " "))
	}
	if at+1 == len(p.rows) {
		return header{}, errNoRows
	}
	found.data = p.starts[at+1]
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
