package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"unsafe"
)

const (
	blockBytes   = 1 << 20
	maxLineBytes = 16 << 20
)

// blockReader cuts text into blocks of whole rows, which can be parsed side by side.
type blockReader struct {
	r     io.Reader
	held  []byte // the start of the next block
	total int64
}

// fill gives a block its text, which is empty at the end of the file.
func (r *blockReader) fill(b *block) error {
	for text := append(b.text[:0], r.held...); ; {
		text = slices.Grow(text, blockBytes)
		n, err := io.ReadFull(r.r, text[len(text):][:blockBytes])
		text, r.total = text[:len(text)+n], r.total+int64(n)
		cut, last := len(text), errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		switch {
		case r.total > MaxBytes:
			return fmt.Errorf("the text is longer than the limit of %d GiB", MaxBytes>>30)
		case last:
		case err != nil:
			return err
		case len(text) <= maxLineBytes:
			cut = outsideQuotes(wholeLines(text))
		default: // a stray quote must not hold back the rest of the file
			if cut = len(wholeLines(text)); cut == 0 {
				return fmt.Errorf("a line is longer than the limit of %d MiB", maxLineBytes>>20)
			}
		}
		if cut > 0 || last {
			b.text, r.held = text[:cut], append(r.held[:0], text[cut:]...)
			return nil
		}
	}
}

// wholeLines drops an unfinished last line. A final CR may be half of a CRLF, so it finishes none.
func wholeLines(text []byte) []byte {
	end := bytes.LastIndexAny(text[:len(text)-1], "\r\n") + 1
	if end > 0 && text[end] == '\n' {
		end++
	}
	return text[:end]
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
	text    []byte
	parsed  sync.WaitGroup
	x, y    []float64
	marks   marks
	lines   int
	lastRow int   // the line of the last row read, or of err
	err     error // reads on from "line N"
}

func (l *layout) parseBlock(b *block) {
	// The text is overwritten once the block is joined, so whatever outlives that must copy its part.
	text := unsafe.String(unsafe.SliceData(b.text), len(b.text))
	if strings.Count(text, "\r") != strings.Count(text, "\r\n") || strings.Contains(text, `"`) {
		text = unixLines(text) // the splitter copes with plain CRLF, which saves a copy
	}
	b.x, b.y, b.marks, b.lines = b.x[:0], b.y[:0], marks{}, 0
	var cells []string
	for s := newSplitter(text, l.separator); s.rest != "" && b.err == nil; b.lines = s.lines {
		cells = s.row(cells[:0])
		b.err = l.parseRow(b, b.lines+1, cells)
	}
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
