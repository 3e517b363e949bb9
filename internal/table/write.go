package table

import (
	"encoding/csv"
	"fmt"
	"io"
	"math"
)

// Write writes rows of numbers and of the program's own labels as CSV, with digits enough to read back exactly.
// A nil, or a number that is not finite, is an empty cell.
func Write(w io.Writer, columns []string, rows [][]any) error {
	out, cells := csv.NewWriter(w), make([]string, len(columns))
	_ = out.Write(columns) // Error reports it
	for _, row := range rows {
		clear(cells)
		for j, value := range row {
			if v, _ := value.(float64); value != nil && math.Abs(v) <= math.MaxFloat64 {
				cells[j] = fmt.Sprint(value)
			}
		}
		_ = out.Write(cells)
	}
	out.Flush()
	return out.Error()
}
