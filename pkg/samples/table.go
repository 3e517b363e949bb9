package samples

import (
	"fmt"
	"math/bits"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/internal/stratify"
)

// File draws the rows of a Table. Its HeldOut stream visits every row once, in a shuffled order, before it repeats.
const File Kind = "file"

// InOrder is the index, beyond any that is sampled, from which a table's HeldOut stream gives the rows in their own
// order. A sum over all rows is far quicker so.
const InOrder = 1 << 30

type table struct{ general }

func newTable(law Law) Distribution { return table{general{law}} }

func (table) Settings() []Setting        { return []Setting{TableSetting} }
func (t table) Atoms(int) float64        { return float64(t.law.Rows()) }
func (t table) QuadratureSize(n int) int { return min(n, t.law.Rows()) }

// Quadrature picks rows evenly by the rank of their LabelKeys, which keeps the law of the labels. If all rows are
// wanted it returns the table itself, which must not be changed.
func (t table) Quadrature(_ Symmetry, n int, seed uint64) *Table {
	if n == t.law.Rows() {
		return t.law.Table
	}
	picked := &Table{X: make([]float64, 0, n*t.law.Dim)}
	for _, row := range stratify.ByKey(n, t.law.Rows(), seed, t.law.labelKey) {
		x, y := t.law.Row(row)
		picked.X, picked.Y = append(picked.X, x...), append(picked.Y, y...)
	}
	return picked
}

// LabelKeys gives each row of the law's Table one number to be stratified by: the index of its class, or else its first
// label. The result must not be changed.
func (l Law) LabelKeys() []float64 {
	if l.OutputCount() == 1 {
		return l.Table.Y
	}
	keys := make([]float64, l.Rows())
	for row := range keys {
		keys[row] = l.labelKey(row)
	}
	return keys
}

func (l Law) labelKey(row int) float64 {
	_, y := l.Row(row)
	if l.Classes {
		return float64(Class(y))
	}
	return y[0]
}

// Class is the index of the largest entry of one sample's labels or predictions. Of equal ones it takes the first.
func Class(y []float64) int { return floats.MaxIdx(y) }

func (t table) validate() error {
	l, rows := t.law, t.law.Rows()
	if rows == 0 || len(l.Table.X) != rows*l.Dim || len(l.Table.Y) != rows*l.OutputCount() {
		return fmt.Errorf("the table needs one or more rows of %d features and %d labels", l.Dim, l.OutputCount())
	}
	for row := 0; l.Classes && row < rows; row++ {
		if _, y := l.Row(row); !oneHot(y) {
			return fmt.Errorf("the labels of row %d are not those of a class, which are one 1 and otherwise 0", row+1)
		}
	}
	return nil
}

func oneHot(y []float64) bool {
	ones := 0
	for _, label := range y {
		if label == 1 {
			ones++
		} else if label != 0 {
			return false
		}
	}
	return ones == 1
}

func (t table) sampler(source kernel.Source) sampler {
	all, rows, cyclic := t.law.Table, t.law.Rows(), t.law.Cyclic
	return func(_ *Batch, index int64, _ float32, x []float32, y []float64) {
		row := int(index % int64(rows))
		if source.Purpose == kernel.HeldOutSamples {
			row = heldOutRow(source, index, rows)
		} else if !cyclic {
			row = source.Below(rows, uint64(index))
		}
		for j, value := range all.X[row*len(x):][:len(x)] {
			x[j] = float32(value)
		}
		copy(y, all.Y[row*len(y):])
	}
}

// heldOutRow is the row that a held-out sample is, in a table of so many rows.
func heldOutRow(source kernel.Source, index int64, rows int) int {
	if index >= InOrder {
		return int((index - InOrder) % int64(rows))
	}
	return shuffle(source, int(index%int64(rows)), rows)
}

// shuffle is a random permutation of the numbers below count that stores nothing. A Feistel network permutes a slightly
// larger range, and is applied again until the result is below count.
func shuffle(source kernel.Source, row, count int) int {
	const rounds = 4 // the fewest after which both the permutation and its inverse look random
	size := 1 << ((bits.Len(uint(count)) + 1) / 2)
	for {
		left, right := row/size, row%size
		for round := range rounds {
			left, right = right, left^source.Below(size, uint64(rounds*right+round))
		}
		row = left*size + right
		if row < count {
			return row
		}
	}
}
