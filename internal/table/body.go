package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"strings"
	"sync"
)

// This file reads the rows of a text, a block on each core.

const (
	blocksAhead = 8 // more would only wait for the one core that decodes
	// garbagePercent is how far garbage may outgrow the table. By default it would double it.
	garbagePercent = 4
)

// loading lets one table load at a time, since the collector's setting belongs to the process.
var loading sync.Mutex

// block is the numbers in a run of lines.
type block struct {
	x, y  []float64
	marks marks
	last  row
	err   error
}

func (s *source) textTable(want Columns) (*Table, error) {
	text := newBlocks(s)
	top, err := readTop(text)
	if err != nil {
		return nil, err
	}
	h, err := findHeader(top, want.Header)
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
		all.x, all.y = append(all.x, b.x...), append(all.y, b.y...)
		all.marks.merge(b.marks)
		if b.last.line > 0 {
			all.last = b.last
		}
		return s.checkRoom(len(all.x)/width, width)
	})
	if err != nil {
		return nil, err
	}
	err = all.marks.check(l.separator)
	if err != nil {
		return nil, err
	}
	l.table.X, l.table.Y = all.x, all.y
	return l.table, l.checkFoot(all.last)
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
	loading.Lock()
	defer loading.Unlock()
	defer debug.SetGCPercent(debug.SetGCPercent(garbagePercent))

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
	*b = block{x: b.x[:0], y: b.y[:0], marks: marks{kinds: make([]kind, len(l.columns))}}
	for r := range rows(text, line, l.separator) {
		b.last, b.err = r, l.parseRow(b, r)
		if b.err != nil {
			break
		}
	}
	return b
}

func (l *layout) parseRow(b *block, r row) error {
	if len(r.cells) < len(l.names) || r.width > len(l.names) {
		return l.widthError(r)
	}
	for _, j := range l.unnamed {
		if r.cells[j] != "" {
			return fmt.Errorf("line %d, column %d: %s has no name above it; name the column or choose the features",
				r.line, j+1, quote(r.cells[j]))
		}
	}
	for place, j := range l.columns {
		v, mark, ok := number(r.cells[j])
		if !ok {
			return l.cellError(r, j)
		}
		b.marks.see(mark, r.cells[j], r.line, place)
		if place < len(l.table.Features) {
			b.x = append(b.x, v)
		} else {
			b.y = append(b.y, v)
		}
	}
	return nil
}
