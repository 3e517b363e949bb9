package table

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize/english"
)

// This file parses the rows of a text file. The text is cut into chunks of whole rows, which are parsed in parallel.

const chunksAhead = 8 // more would only wait for the one core that decodes

// chunk holds what was parsed from some consecutive lines.
type chunk struct {
	x, y   []float64
	labels []string // in place of y, if the target holds classes
	gap    int      // the first empty line, where that would be a missing value if a row followed
	marks  marks
	last   row
	err    error
}

func (s *source) textTable(want Columns) (*Table, error) {
	text := newChunker(s)
	top, err := readTop(text)
	if err != nil {
		return nil, err
	}
	h, err := findHeader(top, want)
	if err != nil {
		return nil, err
	}
	l, err := newLayout(h, want)
	if err != nil {
		return nil, err
	}
	width := len(l.table.Features)
	lines, err := s.countLines(l.rowValues())
	if err != nil {
		return nil, err
	}
	all := &chunk{x: make([]float64, 0, lines*width), y: make([]float64, 0, lines*len(l.table.Targets))}
	all.marks.kinds = make([]kind, len(l.columns))
	err = l.eachChunk(text, func(c *chunk) error {
		all.x, all.y, all.gap = append(all.x, c.x...), append(all.y, c.y...), cmp.Or(all.gap, c.gap)
		for _, label := range c.labels {
			y, err := l.classes.place(label)
			if err != nil {
				return fmt.Errorf("column %s: %w", quote(l.table.Targets[0]), err)
			}
			all.y = append(all.y, y)
		}
		all.marks.merge(c.marks)
		if c.last.line > 0 {
			all.last = c.last
		}
		if all.gap > 0 && all.gap < all.last.line {
			return gapError(all.gap)
		}
		return s.checkRoom(len(all.x)/width, l.rowValues())
	})
	if err != nil {
		return nil, err
	}
	l.table.X, l.table.Y = all.x, all.y
	if err := cmp.Or(all.marks.check(l.separator), l.table.checkTotal(all.last)); err != nil {
		return nil, err
	}
	return l.finish()
}

// readTop returns enough chunks to hold the header and some rows below it.
func readTop(text *chunker) (string, error) {
	top := ""
	for strings.Count(top, "\n") < previewRows && len(top) < maxLineBytes/2 {
		next, err := text.next()
		if err != nil {
			return "", err
		}
		if next == "" {
			break
		}
		top += next
	}
	return strings.TrimPrefix(top, "\uFEFF"), nil
}

// countLines makes a first pass over the file, so that the table is allocated once, and so that a file that is too
// large is refused before it is parsed.
func (s *source) countLines(rowValues int) (int, error) {
	if s.file.Size() > MaxBytes {
		return 0, errTooLong
	}
	r, err := gunzip(s.file)
	buffer, lines := make([]byte, chunkBytes), 1
	for total := 0; err == nil; {
		var n int
		n, err = r.Read(buffer)
		ends := bytes.Count(buffer[:n], []byte("\n"))
		if ends == 0 {
			ends = bytes.Count(buffer[:n], []byte("\r"))
		}
		lines, total = lines+ends, total+n
		if int64(total) > MaxBytes {
			return 0, errTooLong
		}
		if err == nil {
			err = s.checkRoom(lines, rowValues)
		}
	}
	if !errors.Is(err, io.EOF) {
		return 0, err
	}
	return lines, nil
}

// eachChunk parses the chunks in parallel, and calls take with each in the order of the file.
func (l *layout) eachChunk(text *chunker, take func(*chunk) error) error {
	var pending []chan *chunk
	spare := new(chunk)
	for next, line := l.data.rest, l.data.line; next != "" || len(pending) > 0; {
		if next != "" && len(pending) < chunksAhead {
			done := make(chan *chunk, 1)
			go func(c *chunk, text string, line int) { done <- l.parse(c, text, line) }(spare, next, line)
			pending, spare, line = append(pending, done), new(chunk), line+strings.Count(next, "\n")
			var err error
			next, err = text.next()
			if err != nil {
				return err
			}
			continue
		}
		spare, pending = <-pending[0], pending[1:]
		if spare.err != nil {
			return spare.err
		}
		if err := take(spare); err != nil {
			return err
		}
	}
	return nil
}

// parse overwrites a chunk, and reuses its memory.
func (l *layout) parse(c *chunk, text string, line int) *chunk {
	*c = chunk{x: c.x[:0], y: c.y[:0], labels: c.labels[:0], marks: marks{kinds: make([]kind, len(l.columns))}}
	for r := range rows(text, line, l.separator) {
		switch {
		case r.width > 0:
			c.last, c.err = r, l.parseRow(c, r)
		case !l.want.noTarget: // only predict must answer for every row, so an empty row can be skipped
		case len(r.cells) > 1 || strings.Contains(r.text(), `"`):
			c.err = gapError(r.line)
		case len(l.names) == 1:
			c.gap = cmp.Or(c.gap, r.line)
		}
		if c.err != nil {
			break
		}
	}
	return c
}

func gapError(line int) error {
	return fmt.Errorf("line %d: the row has no values, so it can have no prediction: fill it in or delete it", line)
}

func (l *layout) parseRow(c *chunk, r row) error {
	if len(r.cells) < len(l.names) || r.width > len(l.names) {
		return fmt.Errorf("line %d: the row has %s, but the table has %s%s", r.line,
			english.Plural(len(r.cells), "cell", ""), english.Plural(len(l.names), "column", ""), r.start())
	}
	for _, j := range l.unnamed {
		if r.cells[j] != "" {
			return fmt.Errorf("line %d, column %d: %s has no name above it; name the column or choose the features",
				r.line, j+1, quote(r.cells[j]))
		}
	}
	for place, j := range l.columns {
		v, mark, ok := number(r.cells[j])
		if ok {
			c.marks.see(mark, r.cells[j], r.line, place)
		}
		var err error
		switch isTarget := place >= len(l.table.Features); {
		case isTarget && l.want.Classes:
			c.labels, err = append(c.labels, r.cells[j]), l.classes.check(r.cells[j])
		case !ok:
			err = l.cellError(r, j, isTarget)
		case isTarget:
			c.y = append(c.y, v)
		default:
			c.x = append(c.x, v)
		}
		if err != nil {
			return fmt.Errorf("line %d, column %s: %w%s", r.line, quote(l.names[j]), err, r.start())
		}
	}
	return nil
}

// cellError explains a cell that is not a number. It gives advice only where the whole column looks like text.
func (l *layout) cellError(r row, j int, isTarget bool) error {
	cell := r.cells[j]
	if j < len(l.numeric) && l.numeric[j] || grouped.MatchString(cell) || l.numbered && !word.MatchString(cell) {
		return errors.New(whyNotNumber(cell))
	}
	return l.textError(cell, isTarget, func(k int) bool { return isNumber(r.cells[k]) })
}

// textError explains a cell in a column of text. The function says which other columns hold numbers.
func (l *layout) textError(cell string, isTarget bool, isNumeric func(column int) bool) error {
	problem := whyNotNumber(cell)
	if isTarget && !noClass.MatchString(cell) {
		return fmt.Errorf("%s: %w", problem, ErrText)
	}
	var numeric []string
	for _, k := range l.columns[:len(l.table.Features)] {
		if isNumeric(k) {
			numeric = append(numeric, l.names[k])
		}
	}
	if isTarget || numeric == nil || l.want.training != nil || l.want.Features != nil {
		return errors.New(problem)
	}
	advice := "correct it, or leave the column out by choosing the features from " + List(numeric)
	if l.want.Targets == nil {
		advice += ", or name it as the target in place of " + List(l.table.Targets)
	}
	return fmt.Errorf("%s; %s", problem, advice)
}
