package table

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// separators is in order of preference: commas also occur in names and numbers.
const separators = "\t;|,"

// headRows is how many non-empty rows are searched for the header.
const headRows = 200

// record is a non-empty row near the top of the file.
type record struct {
	cells []string // trimmed, without trailing blanks
	end   int      // the offset of the next line
}

// header is the row of column names.
type header struct {
	separator  byte
	names      []string
	target     int
	end, lines int // the bytes and lines up to the first row of data
}

// findHeader finds the separator and the row that names the target.
func findHeader(text, target string) (header, error) {
	if strings.TrimSpace(text) == "" {
		return header{}, errors.New("the file is empty")
	}
	if strings.Contains(text[:min(len(text), 32)], "\x00") {
		return header{}, errors.New("this is not a text file: save it as CSV")
	}
	splits := make([][]record, len(separators))
	for i := range separators {
		splits[i] = topRecords(text, separators[i])
	}
	name := target
	if name == "" {
		name = "y"
	}
	split, row := locate(splits, func(records []record) int { return rowNaming(records, name) })
	if row < 0 {
		split, row = locate(splits, rowOfNames)
	}
	if row < 0 {
		return header{}, errors.New("found no header: a row must name at least two columns, " +
			"separated by commas, semicolons or tabs")
	}
	found := splits[split][row]
	h := header{separator: separators[split], names: found.cells, end: found.end}
	h.lines = strings.Count(text[:h.end], "\n")
	if len(h.names) > MaxColumns {
		return header{}, fmt.Errorf("%d columns pass the limit of %d", len(h.names), MaxColumns)
	}
	if target == "" && len(matches(h.names, name)) == 0 {
		h.target = len(h.names) - 1
		return h, nil
	}
	var err error
	h.target, err = h.column(name)
	return h, err
}

func topRecords(text string, separator byte) []record {
	if strings.IndexByte(text, separator) < 0 {
		return nil
	}
	var records []record
	for s := newSplitter(text, separator); s.rest != "" && len(records) < headRows; {
		cells := s.row(nil)
		if cells = cells[:filledWidth(cells)]; len(cells) == 0 {
			continue
		}
		for j, cell := range cells {
			cells[j] = strings.Join(strings.Fields(strings.ToValidUTF8(cell, "\uFFFD")), " ")
		}
		cells[0] = strings.TrimPrefix(cells[0], "# ") // as numpy.savetxt writes a header
		records = append(records, record{cells, len(text) - len(s.rest)})
	}
	return records
}

// locate tries find with each separator, and keeps the header that most rows below it fit. The row is −1 if none.
func locate(splits [][]record, find func([]record) int) (split, row int) {
	row, best := -1, -1
	for i, records := range splits {
		at := find(records)
		if at < 0 {
			continue
		}
		fitting := 0
		for _, r := range records[at+1:] {
			if len(r.cells) == len(records[at].cells) && slices.ContainsFunc(r.cells, isNumber) {
				fitting++
			}
		}
		if fitting > best {
			split, row, best = i, at, fitting
		}
	}
	return split, row
}

// rowNaming returns the last row that holds name before numbers start below it, since a title may hold it too.
func rowNaming(records []record, name string) int {
	row, column := -1, 0
	for i, r := range records {
		if row >= 0 && len(r.cells) > max(1, column) && isNumber(r.cells[column]) {
			break
		}
		// A row with numbers never displaces a header: it is data with a label that equals the name.
		if at := matches(r.cells, name); len(at) > 0 && len(r.cells) > 1 && (row < 0 || !slices.ContainsFunc(r.cells, isNumber)) {
			row, column = i, at[0]
		}
	}
	return row
}

// rowOfNames returns the first row that is as wide as the last and holds no number, unless data comes first.
func rowOfNames(records []record) int {
	if len(records) == 0 {
		return -1
	}
	width := max(2, len(records[len(records)-1].cells))
	for i, r := range records {
		if len(r.cells) < width || slices.Contains(r.cells[1:], "") {
			continue
		}
		if !slices.ContainsFunc(r.cells, isNumber) {
			return i
		}
		if isNumber(r.cells[0]) {
			break
		}
	}
	return -1
}

// matches returns the columns spelled exactly as name or, failing that, alike but for case and spaces.
func matches(names []string, name string) []int {
	var exact, alike []int
	name = norm.NFC.String(strings.Join(strings.Fields(name), " "))
	for j, candidate := range names {
		if candidate = norm.NFC.String(candidate); candidate == name {
			exact = append(exact, j)
		} else if strings.EqualFold(candidate, name) {
			alike = append(alike, j)
		}
	}
	if exact != nil {
		return exact
	}
	return alike
}

func (h header) column(name string) (int, error) {
	switch at := matches(h.names, name); {
	case len(at) == 0 || strings.TrimSpace(name) == "":
		return 0, fmt.Errorf("no column is named %s; the columns are %s", quote(name), List(h.names))
	case len(at) > 1:
		return 0, fmt.Errorf("columns %d and %d are both named %s: rename one", at[0]+1, at[1]+1, quote(name))
	default:
		return at[0], nil
	}
}

// List shows the first few names in a message.
func List(names []string) string {
	const most = 12
	var shown []string
	for _, name := range names[:min(len(names), most)] {
		shown = append(shown, quote(name))
	}
	if len(names) > most {
		shown = append(shown, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(shown, ", ")
}
