package samples

import (
	"fmt"
	"math/bits"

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
func (t table) Atoms(int) float64        { return float64(len(t.law.Table.Y)) }
func (t table) QuadratureSize(n int) int { return min(n, len(t.law.Table.Y)) }

// Quadrature picks rows evenly by the rank of their labels, which keeps the law of the labels. If all rows are wanted
// it returns the table itself, which must not be changed.
func (t table) Quadrature(_ Symmetry, n int, seed uint64) *Table {
	all, dim := t.law.Table, t.law.Dim
	if n == len(all.Y) {
		return all
	}
	picked := &Table{X: make([]float64, 0, n*dim)}
	for _, row := range stratify.ByKey(n, len(all.Y), seed, func(row int) float64 { return all.Y[row] }) {
		picked.X, picked.Y = append(picked.X, all.X[row*dim:][:dim]...), append(picked.Y, all.Y[row])
	}
	return picked
}

func (t table) validate() error {
	rows := t.law.Table
	if rows == nil || len(rows.Y) == 0 || len(rows.X) != len(rows.Y)*t.law.Dim {
		return fmt.Errorf("the table needs at least one row, with %d features each", t.law.Dim)
	}
	return nil
}

func (t table) sampler(source kernel.Source) sampler {
	rows, cyclic := t.law.Table, t.law.Cyclic
	return func(_ *Batch, index int64, _ float32, x []float32) float64 {
		row := int(index % int64(len(rows.Y)))
		if source.Purpose == kernel.HeldOutSamples {
			row = heldOutRow(source, index, len(rows.Y))
		} else if !cyclic {
			row = source.Below(len(rows.Y), uint64(index))
		}
		for j, value := range rows.X[row*len(x):][:len(x)] {
			x[j] = float32(value)
		}
		return rows.Y[row]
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
