package table

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/transform"
)

// This file turns bytes into text, text into chunks of whole rows, and those into cells.

const (
	chunkBytes   = 256 << 10 // a chunk and its numbers stay in a core's cache
	maxLineBytes = 16 << 20
)

// Decode reads UTF-8, UTF-16 or Windows-1252 as UTF-8. A byte-order mark stays, as U+FEFF.
func Decode(r io.Reader) io.Reader {
	buffered := bufio.NewReaderSize(r, chunkBytes)
	start, _ := buffered.Peek(chunkBytes) // a later read returns the same error
	// The library looks at 1024 bytes, and ASCII tells it nothing.
	nonASCII := bytes.TrimLeftFunc(start, func(r rune) bool { return r < utf8.RuneSelf })
	if len(nonASCII) == 0 {
		return buffered
	}
	encoding, _, _ := charset.DetermineEncoding(nonASCII, "")
	return transform.NewReader(buffered, encoding.NewDecoder())
}

// chunker cuts text into chunks of whole rows, which can be parsed in parallel.
type chunker struct {
	scanner *bufio.Scanner
	bytes   int64
}

func newChunker(r io.Reader) *chunker {
	scanner := bufio.NewScanner(Decode(r))
	scanner.Buffer(make([]byte, chunkBytes), maxLineBytes)
	scanner.Split(cutChunk)
	return &chunker{scanner: scanner}
}

var errTooLong = fmt.Errorf("the text is longer than the limit of %d GiB", MaxBytes>>30)

// next returns a chunk whose lines end in LF. It is empty at the end of the file.
func (c *chunker) next() (string, error) {
	c.scanner.Scan()
	text := c.scanner.Text()
	c.bytes += int64(len(text))
	if c.bytes > MaxBytes {
		return "", errTooLong
	}
	if errors.Is(c.scanner.Err(), bufio.ErrTooLong) {
		return "", fmt.Errorf("a line is longer than the limit of %d MiB", maxLineBytes>>20)
	}
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n"), c.scanner.Err()
}

// cutChunk waits until the scanner's buffer is full, and takes the whole lines that leave no quoted cell open.
func cutChunk(data []byte, atEOF bool) (int, []byte, error) {
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	if len(data) < cap(data) || len(data) == 0 {
		return 0, nil, nil
	}
	// A last CR may be half of a CRLF, so it ends no line.
	end := bytes.LastIndexAny(bytes.TrimSuffix(data, []byte("\r")), "\r\n") + 1
	// A stray quote must not hold back the rest of the file.
	for quotes := bytes.Count(data[:end], []byte(`"`)); quotes%2 == 1 && len(data) < maxLineBytes; {
		start := bytes.LastIndexAny(data[:bytes.LastIndexByte(data[:end], '"')], "\r\n") + 1
		quotes -= bytes.Count(data[start:end], []byte(`"`))
		end = start
	}
	if end == 0 {
		return 0, nil, nil
	}
	return end, data[:end], nil
}

// row is a row of cells.
type row struct {
	cells []string // trimmed
	width int      // the cells up to the last that is not blank
	line  int
	rest  string // the text from this row on
}

// text is the row's first line.
func (r row) text() string {
	line, _, _ := strings.Cut(r.rest, "\n")
	return line
}

// start ends a message about the row.
func (r row) start() string { return fmt.Sprintf(" (the line starts with %.40q)", r.text()) }

// rows splits text that begins on the given line. A row's cells are overwritten by the next.
func rows(text string, line int, separator byte) iter.Seq[row] {
	return func(yield func(row) bool) {
		quoted := newQuotedReader(separator)
		var cells []string
		for text != "" {
			r := row{line: line, rest: text}
			first, below, _ := strings.Cut(text, "\n")
			if strings.Contains(first, `"`) {
				cells, below = quoted.read(text)
				line += strings.Count(text[:len(text)-len(below)], "\n")
			} else {
				cells = split(cells[:0], first, separator)
				line++
			}
			for j, cell := range cells {
				cells[j] = strings.TrimSpace(cell)
				if cells[j] != "" {
					r.width = j + 1
				}
			}
			r.cells, text = cells, below
			if !yield(r) {
				return
			}
		}
	}
}

// split appends the cells of a line that has no quotes.
func split(cells []string, line string, separator byte) []string {
	if separator == ' ' {
		return append(cells, strings.Fields(line)...)
	}
	for {
		end := strings.IndexByte(line, separator)
		if end < 0 {
			return append(cells, line)
		}
		cells, line = append(cells, line[:end]), line[end+1:]
	}
}

// quotedReader reads single rows with encoding/csv.
type quotedReader struct {
	*csv.Reader
	buffer *bufio.Reader // the Reader's own
}

func newQuotedReader(separator byte) quotedReader {
	buffer := bufio.NewReader(nil)
	r := csv.NewReader(buffer)
	r.Comma, r.FieldsPerRecord, r.ReuseRecord, r.TrimLeadingSpace = rune(separator), -1, true, separator != '\t'
	return quotedReader{r, buffer}
}

// read returns the first row of the text, and what lies below it. A row whose quotes enclose no cells, as in
// `5" disk`, is its first line alone: lenient quoting would swallow the rows below.
func (r quotedReader) read(text string) (cells []string, below string) {
	r.buffer.Reset(strings.NewReader(text))
	start := r.InputOffset()
	cells, err := r.Read()
	if err == nil {
		return cells, text[r.InputOffset()-start:]
	}
	line, below, _ := strings.Cut(text, "\n")
	cells = split(nil, line, byte(r.Comma))
	for j, cell := range cells {
		cell = strings.TrimSpace(cell)
		if len(cell) > 1 && cell[0] == '"' && cell[len(cell)-1] == '"' {
			cells[j] = cell[1 : len(cell)-1]
		}
	}
	return cells, below
}
