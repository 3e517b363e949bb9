package table

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// sighting is the first cell of some kind; line 0 means that there was none.
type sighting struct {
	line int
	text string
}

// mark records the use of one decimal mark.
type mark struct {
	first   sighting
	decimal bool // some cell cannot be read as grouped thousands
}

// marks gathers the evidence on whether 1,234 and 1.234 are near one or near a thousand.
type marks struct{ point, comma mark }

var (
	oneGroup = regexp.MustCompile(`^[-+−]?[1-9]\d{0,2}[.,]\d{3}$`)
	grouped  = regexp.MustCompile(`^[-+−]?\d{1,3}([.,'’\p{Zs}]\d{3})+([.,]\d+)?$`)
)

// number reads a finite number with either decimal mark, and notes which it was.
func (m *marks) number(cell string, line int) (float64, bool) {
	if v, mark, ok := shortDecimal(cell); ok && (mark == 0 || mark == '.' && m.point.decimal || mark == ',' && m.comma.decimal) {
		return v, true
	}
	cell = strings.TrimSpace(cell)
	if !m.point.decimal && strings.IndexByte(cell, '.') >= 0 {
		m.point.see(cell, line)
	}
	var v float64
	var err error
	if comma := strings.IndexByte(cell, ','); comma < 0 {
		v, err = strconv.ParseFloat(cell, 64)
	} else {
		m.comma.see(cell, line)
		v, err = strconv.ParseFloat(cell[:comma]+"."+cell[comma+1:], 64)
	}
	if err != nil && strings.Contains(cell, "−") {
		return m.number(strings.ReplaceAll(cell, "−", "-"), line)
	}
	// ParseFloat follows Go, in which a code such as 2024_01 is a number.
	return v, err == nil && math.Abs(v) <= math.MaxFloat64 && strings.IndexByte(cell, '_') < 0
}

// shortDecimal reads the commonest cells, such as -12.5, in a third of ParseFloat's time and to the same bits:
// 15 digits and their power of ten are both exact, so their quotient is rounded once. The mark is 0 if there is none.
func shortDecimal(cell string) (v float64, mark byte, ok bool) {
	if cell == "" || len(cell) > 15 {
		return 0, 0, false
	}
	first := 0
	if cell[0] == '-' {
		first = 1
	}
	var digits int64
	decimals := 0
	for i := first; i < len(cell); i++ {
		if c := cell[i]; c-'0' < 10 {
			digits = 10*digits + int64(c-'0')
		} else if mark == 0 && i > first && (c == '.' || c == ',') {
			mark, decimals = c, len(cell)-1-i
		} else {
			return 0, 0, false
		}
	}
	return float64(1-2*first) * float64(digits) / math.Pow10(decimals), mark, len(cell) > first
}

func isNumber(cell string) bool {
	_, ok := new(marks).number(cell, 0)
	return ok
}

func (m *mark) see(cell string, line int) {
	if m.first.line == 0 {
		m.first = sighting{line, strings.Clone(cell)}
	}
	m.decimal = m.decimal || !oneGroup.MatchString(cell)
}

// merge adds the marks of a block that starts after so many lines.
func (m *marks) merge(later marks, lines int) {
	m.point.merge(later.point, lines)
	m.comma.merge(later.comma, lines)
}

func (m *mark) merge(later mark, lines int) {
	if m.first.line == 0 && later.first.line > 0 {
		m.first = sighting{lines + later.first.line, later.first.text}
	}
	m.decimal = m.decimal || later.decimal
}

// check refuses a file in which a mark might group thousands. Semicolons imply decimal commas,
// other separators decimal points; the unexpected mark needs one cell that proves it.
func (m *marks) check(separator byte) error {
	if point, comma := m.point.first, m.comma.first; point.line > 0 && comma.line > 0 {
		return fmt.Errorf("line %d has %s and line %d has %s: use one decimal mark and no thousands separators",
			point.line, quote(point.text), comma.line, quote(comma.text))
	}
	unexpected := m.comma
	if separator == ';' {
		unexpected = m.point
	}
	if first := unexpected.first; first.line > 0 && !unexpected.decimal {
		return fmt.Errorf("line %d: %s may hold a decimal mark or a thousands separator: "+
			"remove thousands separators, or write this value with a fourth decimal", first.line, quote(first.text))
	}
	return nil
}

// whyNotNumber explains a cell that number refused.
func whyNotNumber(cell string) string {
	cell = strings.TrimSpace(cell)
	v, _ := strconv.ParseFloat(cell, 64)
	switch {
	case cell == "":
		return "the value is missing"
	case math.IsInf(v, 0) || math.IsNaN(v):
		return quote(cell) + " is not a finite number"
	case grouped.MatchString(cell):
		return quote(cell) + " has thousands separators: save the file without them"
	}
	return quote(cell) + " is not a number"
}

// quote shows a cell in a message, shortened and with control characters escaped.
func quote(cell string) string { return fmt.Sprintf("%.60q", strings.TrimSpace(cell)) }
