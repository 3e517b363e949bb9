package samples

import "github.com/meanfield/meanfield/internal/kernel"

// Draw returns a finite sample of the law. The rows for a smaller count are the first of those for a larger one. They
// are independent of the Training and HeldOut streams of every seed.
func (l Law) Draw(count int, seed uint64) (*Table, error) {
	const numbersInBatch = 1 << 16 // so that the rows are in memory only once
	stream, err := NewStream(l, seed, Purpose(kernel.DrawnRows))
	if err != nil {
		return nil, err
	}
	rows := &Table{X: make([]float64, 0, count*l.Dim), Y: make([]float64, 0, count)}
	size := max(numbersInBatch/l.Dim, 1)
	for first := 0; first < count; first += size {
		x, y := stream.Rows(int64(first), min(size, count-first))
		rows.X, rows.Y = append(rows.X, x...), append(rows.Y, y...)
	}
	return rows, nil
}
