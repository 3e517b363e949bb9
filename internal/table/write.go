package table

import (
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
)

// Writer writes every CSV file of the project.
type Writer struct {
	out   *csv.Writer
	cells []string
}

// NewWriter starts a file with its header.
func NewWriter(w io.Writer, columns []string) *Writer {
	out := Continue(w, len(columns))
	for j, name := range columns {
		out.cells[j] = asText(name)
	}
	_ = out.out.Write(out.cells) // Flush reports it
	return out
}

// Continue appends to a file that already has a header with so many columns.
func Continue(w io.Writer, columns int) *Writer {
	return &Writer{out: csv.NewWriter(w), cells: make([]string, columns)}
}

// Row writes one row. A float64 gets the fewest digits that read back exactly, and a string stays text in a
// spreadsheet. A nil, a number that is not finite, and a value that the row lacks are empty cells.
func (w *Writer) Row(values ...any) {
	clear(w.cells)
	for j, value := range values {
		switch v := value.(type) {
		case nil:
		case string:
			w.cells[j] = asText(v)
		case Class:
			w.cells[j] = string(v)
			if !isNumber(string(v)) {
				w.cells[j] = asText(string(v))
			}
		case float64:
			if finite(v) {
				w.cells[j] = strconv.FormatFloat(v, 'g', -1, 64)
			}
		default:
			w.cells[j] = fmt.Sprint(v)
		}
	}
	_ = w.out.Write(w.cells) // Flush reports it
}

// Err reports the first error in writing so far.
func (w *Writer) Err() error { return w.out.Error() }

// Flush writes out the rows, and reports the first error.
func (w *Writer) Flush() error {
	w.out.Flush()
	return w.out.Error()
}

// Write writes a whole file.
func Write(w io.Writer, columns []string, rows [][]any) error {
	out := NewWriter(w, columns)
	for _, row := range rows {
		out.Row(row...)
	}
	return out.Flush()
}

// asText keeps a spreadsheet from running a text as a formula.
func asText(text string) string {
	if strings.IndexAny(text, "=+-@\t\r") == 0 {
		return "'" + text
	}
	return text
}

func finite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }
