// Package table reads numeric columns from delimited text as people and spreadsheets save it.
// A value is read as written or refused by line and column: nothing becomes zero and no row is dropped.
package table

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/meanfield/meanfield/internal/machine"
)

// Limits on one file.
const (
	MaxBytes   = 8 << 30
	MaxValues  = 500_000_000 // rows × columns read
	MaxColumns = 100_000
)

// Columns chooses what to read, by header name. Letter case and stray spaces do not matter.
type Columns struct {
	Target   string   // empty: the column "y" if there is one, or else the last
	Features []string // empty: all the other columns, in order
}

// Table holds the chosen columns: at least one row and one feature, all finite.
type Table struct {
	Target   string // as the file spells it, like Features
	Features []string
	X        []float64 // row by row, len(Y) × len(Features)
	Y        []float64
	Notes    []string // what the user should know about how the file was read
}

// Read loads the chosen columns of a file. Every error names the file and is the input's fault.
func Read(path string, want Columns) (*Table, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return nil, fmt.Errorf("%s is a folder, not a table", path)
	}
	return parseNamed(path, file, info.Size(), want)
}

// Parse is Read for a file that is already in memory.
func Parse(name string, data []byte, want Columns) (*Table, error) {
	return parseNamed(name, bytes.NewReader(data), int64(len(data)), want)
}

func parseNamed(name string, r io.Reader, size int64, want Columns) (*Table, error) {
	t, err := parse(r, size, machine.Memory(), want)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return t, nil
}

// parse reads a table of about size bytes; size is 0 for a pipe.
func parse(r io.Reader, size, memory int64, want Columns) (*Table, error) {
	if size > MaxBytes {
		return nil, fmt.Errorf("the file is larger than the limit of %d GiB", MaxBytes>>30)
	}
	text := &blockReader{r: transform.NewReader(bufio.NewReaderSize(r, 1<<16), unicode.BOMOverride(transform.Nop))}
	var first block
	if err := text.fill(&first); err != nil {
		return nil, err
	}
	top := unixLines(string(first.text))
	head, err := findHeader(top, want.Target)
	if err != nil {
		return nil, err
	}
	l, err := newLayout(head, want.Features)
	if err != nil {
		return nil, err
	}
	b := builder{layout: l, table: l.emptyTable(), size: size, memory: memory, lines: head.lines}
	first.text = []byte(top[head.end:])
	if err := b.addAll(&first, text); err != nil {
		return nil, err
	}
	return b.finish()
}

// builder joins parsed blocks in file order.
type builder struct {
	*layout
	table   *Table
	marks   marks
	size    int64 // of the file
	memory  int64 // that the process may use
	read    int64 // bytes of rows so far
	lines   int   // lines so far
	lastRow int   // the line of the latest row
}

// addAll parses first and the rest of the text, a block on each core. Blocks are used again:
// as garbage they would double the memory of a large table.
func (b *builder) addAll(first *block, text *blockReader) error {
	var pending []*block
	for next := first; ; {
		started := next
		started.parsed.Go(func() { b.parseBlock(started) })
		pending, next = append(pending, started), new(block)
		if len(pending) > 2*runtime.GOMAXPROCS(0) {
			next, pending = pending[0], pending[1:]
			if err := b.add(next); err != nil {
				return err
			}
		}
		if err := text.fill(next); err != nil {
			return err
		}
		if len(next.text) == 0 {
			break
		}
	}
	for _, p := range pending {
		if err := b.add(p); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) add(p *block) error {
	if p.parsed.Wait(); p.err != nil {
		return fmt.Errorf("line %d%w", b.lines+p.lastRow, p.err)
	}
	t, width := b.table, len(b.features)
	b.read += int64(len(p.text))
	rows := len(t.Y) + len(p.y)
	// Projecting to the end of the file allocates once, and refuses an oversized file at its start.
	projected := float64(rows) * max(1, float64(b.size)/float64(max(1, b.read)))
	if most := b.maxRows(); rows > most || rows > 1000 && projected > 1.5*float64(most) {
		return fmt.Errorf("about %.3g rows of %d columns are too many: %d fit, within the limit of %d values and %.1f GiB of memory",
			projected, width+1, most, MaxValues, float64(b.memory)/(1<<30))
	}
	if rows > cap(t.Y) {
		room := int(min(1.05*projected, float64(b.maxRows())))
		if b.size == 0 {
			room *= 2 // a pipe gives nothing to project from
		}
		// slices.Grow would clear the gigabytes first, while every other core waits.
		t.X, t.Y = append(make([]float64, 0, room*width), t.X...), append(make([]float64, 0, room), t.Y...)
	}
	t.X, t.Y = append(t.X, p.x...), append(t.Y, p.y...)
	b.marks.merge(p.marks, b.lines)
	if len(p.y) > 0 {
		b.lastRow = b.lines + p.lastRow
	}
	b.lines += p.lines
	return nil
}

// maxRows leaves a third of the memory, and three values a row, for the work done on the table.
func (b *builder) maxRows() int {
	columns := int64(len(b.features) + 1)
	return int(min(MaxValues/columns, b.memory/12/(columns+3)))
}

func (b *builder) finish() (*Table, error) {
	if len(b.table.Y) == 0 {
		return nil, errors.New("there are no data rows below the header")
	}
	if err := b.marks.check(b.separator); err != nil {
		return nil, err
	}
	if hasLabels := len(b.names) > len(b.features)+1; hasLabels && b.table.endsInTotals() {
		return nil, fmt.Errorf("line %d holds the totals of the rows above it, not data: delete it", b.lastRow)
	}
	return b.table, nil
}

// endsInTotals reports whether the last row is the sum of the others, as at the foot of a spreadsheet.
func (t *Table) endsInTotals() bool {
	last, width := len(t.Y)-1, len(t.Features)
	isTotal := func(values []float64, stride int) bool {
		sum, total := 0.0, values[last*stride]
		for i := range last {
			sum += values[i*stride]
		}
		return math.Abs(sum-total) <= 1e-9*math.Abs(total)
	}
	// A sum of one nonzero term is a coincidence that sparse data often shows.
	if last < 3 || slices.Contains(t.Y[:last], t.Y[last]) || !isTotal(t.Y, 1) {
		return false
	}
	for j := range width {
		if !isTotal(t.X[j:], width) {
			return false
		}
	}
	return true
}
