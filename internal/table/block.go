package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	blockBytes   = 1 << 20
	maxLineBytes = 16 << 20
)

// blockReader cuts text into blocks of whole rows, which can be parsed side by side.
type blockReader struct {
	r      io.Reader
	buffer []byte
	total  int64
}

// next returns the next block, or io.EOF after the last.
func (b *blockReader) next() (string, error) {
	for {
		held := len(b.buffer)
		b.buffer = slices.Grow(b.buffer, blockBytes)
		n, err := io.ReadFull(b.r, b.buffer[held:held+blockBytes])
		b.buffer, b.total = b.buffer[:held+n], b.total+int64(n)
		switch {
		case b.total > MaxBytes:
			return "", fmt.Errorf("the text is longer than the limit of %d GiB", MaxBytes>>30)
		case errors.Is(err, io.EOF) && held == 0:
			return "", io.EOF
		case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
			return b.take(len(b.buffer)), nil
		case err != nil:
			return "", err
		}
		// A final CR may be half of a CRLF, so it is no place to cut.
		end := bytes.LastIndexAny(b.buffer[:len(b.buffer)-1], "\r\n") + 1
		if end > 0 && b.buffer[end] == '\n' {
			end++
		}
		if cut := outsideQuotes(b.buffer[:end]); cut > 0 {
			return b.take(cut), nil
		}
		if len(b.buffer) > maxLineBytes {
			if end == 0 {
				return "", fmt.Errorf("a line is longer than the limit of %d MiB", maxLineBytes>>20)
			}
			return b.take(end), nil // a stray quote
		}
	}
}

func (b *blockReader) take(n int) string {
	text := string(b.buffer[:n])
	b.buffer = b.buffer[:copy(b.buffer, b.buffer[n:])]
	return text
}

// outsideQuotes returns the length of the longest run of whole lines that leaves no quoted cell open.
func outsideQuotes(lines []byte) int {
	quote := []byte{'"'}
	end := len(lines)
	for open := bytes.Count(lines, quote); open%2 == 1; {
		start := bytes.LastIndexAny(lines[:bytes.LastIndexByte(lines[:end], '"')], "\r\n") + 1
		open -= bytes.Count(lines[start:end], quote)
		end = start
	}
	return end
}

// unixLines turns CRLF and CR into LF.
func unixLines(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

// block is the rows of a run of lines. Its line numbers count from its own start.
type block struct {
	x, y         []float64
	marks        marks
	bytes, lines int
	lastRow      int   // the line of the last row read, or of err
	err          error // reads on from "line N"
}

func (l *layout) parseBlock(text string) *block {
	b := &block{bytes: len(text)}
	text = unixLines(text)
	b.lines = strings.Count(text, "\n")
	rows := min(b.lines, len(text)/len(l.names)) + 1
	b.x, b.y = make([]float64, 0, rows*len(l.features)), make([]float64, 0, rows)
	var cells []string
	for s := newSplitter(text, l.separator); s.rest != "" && b.err == nil; {
		line := s.lines + 1
		cells = s.row(cells[:0])
		b.err = l.parseRow(b, line, cells)
	}
	return b
}

func (l *layout) parseRow(b *block, line int, cells []string) error {
	filled := filledWidth(cells)
	if filled == 0 {
		return nil
	}
	b.lastRow = line
	if len(cells) < len(l.names) || filled > len(l.names) {
		return l.widthError(cells)
	}
	for _, j := range l.unnamed {
		if strings.TrimSpace(cells[j]) != "" {
			return fmt.Errorf(", column %d: %s has no name above it; name the column or choose the features", j+1, quote(cells[j]))
		}
	}
	for _, j := range l.features {
		v, ok := b.marks.number(cells[j], line)
		if !ok {
			return l.cellError(cells, j)
		}
		b.x = append(b.x, v)
	}
	v, ok := b.marks.number(cells[l.target], line)
	if !ok {
		return l.cellError(cells, l.target)
	}
	b.y = append(b.y, v)
	return nil
}

// filledWidth counts the cells up to the last that is not blank.
func filledWidth(cells []string) int {
	n := len(cells)
	for n > 0 && strings.TrimSpace(cells[n-1]) == "" {
		n--
	}
	return n
}
