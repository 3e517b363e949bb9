package table

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// number reads a finite number, or true or false. Its mark is the decimal point or comma, or else 0.
func number(cell string) (v float64, mark byte, ok bool) {
	switch {
	case strings.IndexByte(cell, '.') >= 0:
		mark = '.'
	case strings.IndexByte(cell, ',') >= 0:
		mark, cell = ',', strings.Replace(cell, ",", ".", 1)
	case strings.EqualFold(cell, "true"):
		return 1, 0, true
	case strings.EqualFold(cell, "false"):
		return 0, 0, true
	}
	v, err := strconv.ParseFloat(cell, 64)
	if err != nil {
		v, err = strconv.ParseFloat(strings.ReplaceAll(cell, "−", "-"), 64)
	}
	// ParseFloat follows Go, in which a code such as 2024_01 is a number.
	return v, mark, err == nil && finite(v) && strings.IndexByte(cell, '_') < 0
}

func isNumber(cell string) bool {
	_, _, ok := number(cell)
	return ok
}

var (
	oneGroup = regexp.MustCompile(`^[-+−]?[1-9]\d{0,2}[.,]\d{3}$`)
	grouped  = regexp.MustCompile(`^[-+−]?\d{1,3}([.,'’\p{Zs}]\d{3})+([.,]\d+)?$`)
)

// whyNotNumber explains a cell that number refused.
func whyNotNumber(cell string) string {
	v, _ := strconv.ParseFloat(cell, 64)
	switch {
	case cell == "":
		return "the value is missing"
	case !finite(v):
		return quote(cell) + " is not a finite number"
	case grouped.MatchString(cell):
		return quote(cell) + " has thousands separators: save the file without them"
	}
	return quote(cell) + " is not a number"
}

// marks collects the evidence on whether a comma or a point, as in 1,234 or 1.234, is a decimal mark or groups
// thousands.
type marks struct {
	point, comma mark
	kinds        []kind // for each column that is read
}

// mark records the use of one decimal mark.
type mark struct {
	first   string // the first cell that has the mark
	line    int
	decimal bool // some cell cannot be read as grouped thousands
}

// kind says how the cells of a column are written.
type kind uint8

const (
	withPoint kind = 1 << iota
	withoutMark
)

func (m *marks) see(mark byte, cell string, line, column int) {
	switch {
	case mark == ',':
		m.comma.see(cell, line)
	case m.point.decimal:
	case mark == '.':
		m.point.see(cell, line)
		m.kinds[column] |= withPoint
	default:
		m.kinds[column] |= withoutMark
	}
}

func (m *mark) see(cell string, line int) {
	if !m.decimal {
		m.merge(mark{cell, line, !oneGroup.MatchString(cell)})
	}
}

func (m *mark) merge(later mark) {
	*m = mark{cmp.Or(m.first, later.first), cmp.Or(m.line, later.line), m.decimal || later.decimal}
}

func (m *marks) merge(later marks) {
	m.point.merge(later.point)
	m.comma.merge(later.comma)
	for j, k := range later.kinds {
		m.kinds[j] |= k
	}
}

// check refuses a file in which a mark might group thousands. Semicolons imply decimal commas, and other separators
// decimal points; the unexpected mark needs one cell that proves it. Spreadsheets of every country write tabs, so
// there a point needs proof too if it comes and goes within a column, as in 950 and 1.100.
func (m *marks) check(separator byte) error {
	if m.point.line > 0 && m.comma.line > 0 {
		return fmt.Errorf("line %d has %s and line %d has %s: use one decimal mark and no thousands separators",
			m.point.line, quote(m.point.first), m.comma.line, quote(m.comma.first))
	}
	suspect := m.comma
	if separator == ';' || separator != ',' && slices.Contains(m.kinds, withPoint|withoutMark) {
		suspect = m.point
	}
	if suspect.line > 0 && !suspect.decimal {
		const advice = "remove thousands separators, or write this value with a fourth decimal"
		return fmt.Errorf("line %d: %s may hold a decimal mark or a thousands separator: "+advice,
			suspect.line, quote(suspect.first))
	}
	return nil
}
