package table

import "strings"

// splitter cuts text into rows of cells without copying. It reads RFC 4180, and also what encoding/csv
// either refuses or lets swallow the rows below: spaces around a quoted cell, and quotes that do not enclose one.
type splitter struct {
	rest      string // lines end in LF or, without quotes, in CRLF
	separator byte
	quotes    bool // the text has some
	lines     int  // consumed so far
}

func newSplitter(text string, separator byte) *splitter {
	return &splitter{rest: text, separator: separator, quotes: strings.Contains(text, `"`)}
}

// row appends the cells of the next row.
func (s *splitter) row(cells []string) []string {
	line, below, _ := strings.Cut(s.rest, "\n")
	for {
		if s.quotes {
			if cell, after, ok := s.quoted(); ok {
				inside := strings.Count(cell, "\n")
				cells, s.lines = append(cells, strings.ReplaceAll(cell, `""`, `"`)), s.lines+inside
				if line, below, _ = strings.Cut(after, "\n"); line == "" {
					break
				}
				line, s.rest = line[1:], after[1:]
				continue
			}
		}
		end := strings.IndexByte(line, s.separator)
		if end < 0 {
			cells = append(cells, strings.TrimSuffix(line, "\r"))
			break
		}
		cells, line, s.rest = append(cells, line[:end]), line[end+1:], s.rest[end+1:]
	}
	s.rest = below
	s.lines++
	return cells
}

// quoted reads the next cell if it is wholly in quotes. What follows starts at a separator or a line end.
func (s *splitter) quoted() (cell, after string, ok bool) {
	text, ok := strings.CutPrefix(strings.TrimLeft(s.rest, " "), `"`)
	for end := 0; ok; end += 2 {
		next := strings.IndexByte(text[end:], '"')
		if next < 0 {
			break
		}
		if end += next; !strings.HasPrefix(text[end:], `""`) {
			after = strings.TrimLeft(text[end+1:], " ")
			return text[:end], after, after == "" || after[0] == '\n' || after[0] == s.separator
		}
	}
	return "", "", false
}
