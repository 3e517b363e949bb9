package table

import (
	"errors"
	"fmt"
	"io"

	"github.com/meanfield/meanfield/internal/npy"
	"github.com/meanfield/meanfield/pkg/samples"
)

// This file reads plain .npy arrays, whose columns have no names.

// Array loads a .npy file of finite numbers, row by row. Its shape is checked first.
func (f File) Array(check func(rows, columns int) error) (values []float64, err error) {
	err = f.open(func(s *source) error {
		h, err := s.arrayHeader()
		if err != nil {
			return err
		}
		if h.Fields != nil {
			return npy.ErrFormat
		}
		if err := check(h.Rows, h.Columns); err != nil {
			return err
		}
		values = make([]float64, h.Rows*h.Columns)
		return s.eachValue(h, func(i, j int, v float64) bool {
			values[i*h.Columns+j] = v
			return finite(v)
		})
	})
	return values, err
}

// arrayHeader also refuses an array that is too wide, or longer than its file, before any memory is allocated for it.
func (s *source) arrayHeader() (*npy.Header, error) {
	h, err := npy.ReadHeader(s)
	if err != nil {
		return nil, err
	}
	if h.Columns > MaxColumns+samples.MostOutputs+1 { // a particle has a and b beside its weights
		return nil, fmt.Errorf("%d columns pass the limit of %d", h.Columns, MaxColumns)
	}
	// A pipe or a gzipped file does not show the magic string here, and its size says nothing.
	magic := make([]byte, len(npy.Magic))
	_, _ = s.file.ReadAt(magic, 0)
	if string(magic) == npy.Magic && int64(h.Rows) > s.file.Size()/int64(h.Columns*h.Type.Size) {
		return nil, io.ErrUnexpectedEOF
	}
	return h, nil
}

func (s *source) arrayTable(want Columns) (*Table, error) {
	h, err := s.arrayHeader()
	switch {
	case err != nil:
		return nil, err
	case h.Fields != nil:
		return s.structuredTable(h, want)
	case want.Header != nil && *want.Header:
		return nil, errors.New("a .npy array has no header")
	}
	l, err := newLayout(header{names: numberedNames(h.Columns), numbered: true}, want)
	if err != nil {
		return nil, err
	}
	t, width, targets := l.table, len(l.table.Features), len(l.table.Targets)
	if err := s.checkRoom(h.Rows, l.rowValues()); err != nil {
		return nil, err
	}
	t.X, t.Y = make([]float64, h.Rows*width), make([]float64, h.Rows*targets)
	places := make([]int, h.Columns) // counted from 1, and 0 for a column that is not read
	for place, j := range l.columns {
		places[j] = place + 1
	}
	err = s.eachValue(h, func(i, j int, v float64) bool {
		place := places[j]
		switch {
		case place == 0:
			return true
		case place > width:
			t.Y[i*targets+place-width-1] = v
		default:
			t.X[i*width+place-1] = v
		}
		return finite(v)
	})
	if err != nil {
		return nil, err
	}
	for i := 0; i < len(t.Y) && want.Classes; i++ {
		t.Y[i], err = l.classes.take(numberName(t.Y[i]))
		if err != nil {
			return nil, cellFault(i, t.Targets[0], err)
		}
	}
	return l.finish()
}

// cellFault says where in an array a value was refused.
func cellFault(row int, column string, err error) error {
	return fmt.Errorf("row %d (counted from 0), column %s: %w", row, quote(column), err)
}

// eachValue calls take with every value and its row and column. If take returns false, the value is reported as not
// finite.
func (s *source) eachValue(h *npy.Header, take func(i, j int, v float64) bool) error {
	outer, inner := h.Rows, h.Columns
	if h.ByColumn {
		outer, inner = inner, outer
	}
	buffer := make([]float64, chunkBytes/8)
	var left []float64
	for p := range outer {
		for q := range inner {
			if len(left) == 0 {
				left = buffer[:min(len(buffer), (outer-p)*inner-q)]
				if err := h.ReadValues(s, left); err != nil {
					return err
				}
			}
			i, j := p, q
			if h.ByColumn {
				i, j = q, p
			}
			if !take(i, j, left[0]) {
				return fmt.Errorf("the array holds %g at [%d, %d]; every value must be finite", left[0], i, j)
			}
			left = left[1:]
		}
	}
	return nil
}
