// Package samples turns a data law or a table into an addressable stream:
// sample k is a pure function of the seed and k, so every worker makes its own copy.
package samples

import (
	"errors"
	"fmt"

	"github.com/meanfield/meanfield/pkg/formula"
)

// Kind names a family of data laws.
type Kind string

// The data kinds.
const (
	// TwoGaussians has y = ±1; the first Informative coordinates have deviation 1 + y·Delta, the rest 1.
	TwoGaussians Kind = "two-gaussians"
	// Gaussian has standard normal x and y = Target(x) + Noise·g.
	Gaussian Kind = "gaussian"
	// Hypercube has x uniform on {−1, 1}ᵈ and y = Target(x) + Noise·g.
	Hypercube Kind = "hypercube"
	// File draws the rows of a Table.
	File Kind = "file"
)

// Law is the law of a sample (x, y).
type Law struct {
	Kind Kind
	Dim  int

	Delta       float64
	Informative int

	Target string // a formula in x1 … xd
	Noise  float64

	Table  *Table
	Cyclic bool // take the rows as they stand, again and again, instead of at random
}

// Table holds labelled rows.
type Table struct {
	X []float64 // row by row, len(Y) × Dim
	Y []float64
}

// Validate reports why the law cannot be sampled.
func (l Law) Validate() error {
	if l.Dim < 1 {
		return errors.New("the dimension must be at least 1")
	}
	switch l.Kind {
	case TwoGaussians:
		if l.Informative < 0 || l.Informative > l.Dim {
			return fmt.Errorf("%d informative coordinates do not fit dimension %d", l.Informative, l.Dim)
		}
	case Gaussian, Hypercube:
		if _, err := formula.ParseTarget(l.Target, l.Dim); err != nil {
			return err
		}
	case File:
		if l.Table == nil || len(l.Table.Y) == 0 || len(l.Table.X) != len(l.Table.Y)*l.Dim {
			return fmt.Errorf("the table needs at least one row, with %d features each", l.Dim)
		}
	default:
		return fmt.Errorf("unknown data kind %q", l.Kind)
	}
	return nil
}
