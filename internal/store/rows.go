package store

import (
	"io"
	"iter"
	"slices"

	"github.com/meanfield/meanfield/internal/table"
)

// cell is one value of a row, under its column's name.
type cell struct {
	column string
	value  any
}

type row []cell

// add appends a cell, unless its column has no name.
func (r *row) add(column string, value float64) {
	if column != "" {
		*r = append(*r, cell{column, value})
	}
}

// numeral is a number as it is to be written. A seed has more digits than a float64.
type numeral string

// content is the value as a cell holds it.
func (v Value) content() any {
	if v.Numeric {
		return numeral(v.Text)
	}
	return v.Text
}

// writeTable writes the given columns, and after them any others that the rows have. A cell that
// a row lacks is empty. It goes through the rows twice.
func (f *Folder) writeTable(name string, columns []string, rows iter.Seq[row]) error {
	columns = slices.Clone(columns)
	place := map[string]int{}
	for i, column := range columns {
		place[column] = i
	}
	for r := range rows {
		for _, c := range r {
			if _, known := place[c.column]; !known {
				place[c.column] = len(columns)
				columns = append(columns, c.column)
			}
		}
	}
	return f.Write(f.Path(name), func(w io.Writer) error {
		out, values := table.NewWriter(w, columns), make([]any, len(columns))
		for r := range rows {
			clear(values)
			for _, c := range r {
				values[place[c.column]] = c.value
			}
			out.Row(values...)
		}
		return out.Flush()
	})
}
