package table

import (
	"math"
	"slices"
)

// Schema says how a row of a file becomes an x. The zero Schema reads x1 … xd as they are.
type Schema struct {
	Features []string `json:"features,omitempty"`
	// A feature is standardised to (value − Mean)/Deviation. Both are nil if the values are used as they are.
	Mean      []float64 `json:"mean,omitempty"`
	Deviation []float64 `json:"deviation,omitempty"`
}

// Read loads the x of a file, row by row and standardised. The file has the Features, or x1 … x<dim>, or just dim
// columns and no header.
func (s Schema) Read(path string, dim int) ([]float64, error) {
	t, err := Read(path, Columns{Features: s.Features, dim: dim, noTarget: true})
	if err != nil {
		return nil, err
	}
	s.Apply(t.X)
	return t.X, nil
}

// Like chooses the same columns in another file, where they may also be x1 … xd and y.
func (t *Table) Like(header *bool) Columns {
	return Columns{Target: t.Target, Features: t.Features, Header: header, dim: len(t.Features)}
}

// Standardise sets the Mean and Deviation to those of some rows. A constant feature is only centred.
func (s *Schema) Standardise(x []float64) {
	dim := len(s.Features)
	count := float64(len(x) / dim)
	s.Mean, s.Deviation = make([]float64, dim), make([]float64, dim)
	// Sums from the first row leave a constant feature at exactly 0, and lose no digits to an offset.
	for row := range slices.Chunk(x, dim) {
		for j, v := range row {
			s.Mean[j] += v - x[j]
		}
	}
	for j, sum := range s.Mean {
		s.Mean[j] = x[j] + sum/count
	}
	for row := range slices.Chunk(x, dim) {
		for j, v := range row {
			s.Deviation[j] += float64((v - s.Mean[j]) * (v - s.Mean[j])) // not fused, so that all CPUs agree
		}
	}
	for j, sum := range s.Deviation {
		s.Deviation[j] = math.Sqrt(sum / count)
		if s.Deviation[j] <= constantSpread*math.Abs(s.Mean[j]) {
			s.Deviation[j] = 1
		}
	}
}

// constantSpread is the relative deviation that rounding alone gives, as between 0.3 and 0.1 + 0.2.
const constantSpread = 1e-15

// Apply standardises rows in place.
func (s Schema) Apply(x []float64) {
	if s.Mean == nil {
		return
	}
	for row := range slices.Chunk(x, len(s.Mean)) {
		for j, v := range row {
			row[j] = (v - s.Mean[j]) / s.Deviation[j]
		}
	}
}
