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

// This file reads the rows of a text, a block on each core.

const blocksAhead = 8 // more would only wait for the one core that decodes

// block is the numbers in a run of lines.
type block struct {
	x, y   []float64
	labels []string // in place of y, if the target holds classes
	gap    int      // the first empty line, where that would be a missing value if a row followed
	marks  marks
	last   row
	err    error
}

func (s *source) textTable(want Columns) (*Table, error) {
	text := newBlocks(s)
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
	lines, err := s.countLines(width)
	if err != nil {
		return nil, err
	}
	all := &block{x: make([]float64, 0, lines*width), y: make([]float64, 0, lines)}
	all.marks.kinds = make([]kind, len(l.columns))
	err = l.eachBlock(text, func(b *block) error {
		all.x, all.y, all.gap = append(all.x, b.x...), append(all.y, b.y...), cmp.Or(all.gap, b.gap)
		for _, label := range b.labels {
			y, err := l.table.class(label)
			if err != nil {
				return err
			}
			all.y = append(all.y, y)
		}
		all.marks.merge(b.marks)
		if b.last.line > 0 {
			all.last = b.last
		}
		if all.gap > 0 && all.gap < all.last.line {
			return gapError(all.gap)
		}
		return s.checkRoom(len(all.x)/width, width)
	})
	if err != nil {
		return nil, err
	}
	l.table.X, l.table.Y = all.x, all.y
	return l.table, cmp.Or(all.marks.check(l.separator), l.table.checkTotal(all.last))
}

// readTop returns enough blocks to hold the header and some rows below it.
func readTop(text *blocks) (string, error) {
	top := ""
	for strings.Count(top, "\n") < headRows && len(top) < maxLineBytes/2 {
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

// countLines reads ahead, so that the table is allocated once, and is refused unparsed if it is too large.
func (s *source) countLines(features int) (int, error) {
	if s.file.Size() > MaxBytes {
		return 0, errTooLong
	}
	r, err := unpack(s.file)
	buffer, lines := make([]byte, blockBytes), 1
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
			err = s.checkRoom(lines, features)
		}
	}
	if !errors.Is(err, io.EOF) {
		return 0, err
	}
	return lines, nil
}

// eachBlock parses the blocks side by side, and hands them over in order.
func (l *layout) eachBlock(text *blocks, take func(*block) error) error {
	var pending []chan *block
	spare := new(block)
	for next, line := l.data.rest, l.data.line; next != "" || len(pending) > 0; {
		if next != "" && len(pending) < blocksAhead {
			done := make(chan *block, 1)
			go func(b *block, text string, line int) { done <- l.parse(b, text, line) }(spare, next, line)
			pending, spare, line = append(pending, done), new(block), line+strings.Count(next, "\n")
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

// parse fills a block, whose memory it uses again.
func (l *layout) parse(b *block, text string, line int) *block {
	*b = block{x: b.x[:0], y: b.y[:0], labels: b.labels[:0], marks: marks{kinds: make([]kind, len(l.columns))}}
	for r := range rows(text, line, l.separator) {
		switch {
		case r.width > 0:
			b.last, b.err = r, l.parseRow(b, r)
		case !l.want.noTarget: // without a result for each row, an empty one does no harm
		case len(r.cells) > 1 || strings.Contains(r.text(), `"`):
			b.err = gapError(r.line)
		case len(l.names) == 1:
			b.gap = cmp.Or(b.gap, r.line)
		}
		if b.err != nil {
			break
		}
	}
	return b
}

func gapError(line int) error {
	return fmt.Errorf("line %d: the row has no values, so it can have no prediction: fill it in or delete it", line)
}

func (l *layout) parseRow(b *block, r row) error {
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
			b.marks.see(mark, r.cells[j], r.line, place)
		}
		var err error
		switch isTarget := place == len(l.table.Features); {
		case isTarget && l.want.Classes:
			b.labels, err = append(b.labels, r.cells[j]), l.checkClass(r.cells[j])
		case !ok:
			err = l.cellError(r, j, isTarget)
		case isTarget:
			b.y = append(b.y, v)
		default:
			b.x = append(b.x, v)
		}
		if err != nil {
			return fmt.Errorf("line %d, column %s: %w%s", r.line, quote(l.names[j]), err, r.start())
		}
	}
	return nil
}

// cellError explains a cell that is no number. It gives advice only where the whole column looks like text.
func (l *layout) cellError(r row, j int, isTarget bool) error {
	cell, problem := r.cells[j], whyNotNumber(r.cells[j])
	var numeric []string
	for _, k := range l.columns[:len(l.table.Features)] {
		if isNumber(r.cells[k]) {
			numeric = append(numeric, l.names[k])
		}
	}
	switch {
	case j < len(l.numeric) && l.numeric[j] || grouped.MatchString(cell) || l.numbered && !word.MatchString(cell):
	case isTarget && !noClass.MatchString(cell):
		return fmt.Errorf("%s: %w", problem, ErrText)
	case !isTarget && len(numeric) > 0 && l.want.like == nil && l.want.Features == nil:
		problem += "; correct it, or leave the column out by choosing the features from " + List(numeric)
	}
	return errors.New(problem)
}
