// Package samples describes the law of the data, and draws samples from it.
//
// A [Law] is the plain description that users write and result folders store. Its [Distribution] knows the mathematics
// of that kind of law: its symmetry, its quadrature, and whether it is finite or Gaussian. Other packages ask those
// questions and never test the kind, so a new kind needs one file here and one line in the list of kinds.
//
// In a [Stream], sample k is a function of the seed and k alone, so every worker can make its own copy of the data.
package samples

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// Kind names a kind of data law. It is the value of data.kind in an experiment file.
type Kind string

// kinds lists every kind of law, with the constructor of its Distribution.
var kinds = []struct {
	name Kind
	open func(Law) Distribution
}{
	{TwoGaussians, newTwoGaussians},
	{Gaussian, newGaussian},
	{Hypercube, newHypercube},
	{File, newTable},
}

// Kinds returns the names of all kinds.
func Kinds() (names []string) {
	for _, kind := range kinds {
		names = append(names, string(kind.name))
	}
	return names
}

// Law is the law of a sample (x, y). A kind reads Dim and the fields of its Settings, and ignores the others.
type Law struct {
	Kind Kind
	Dim  int

	Delta       float64
	Informative int

	Target string // a formula in x1 … xd
	Noise  float64

	Table  *Table
	Cyclic bool // take the rows in their order, again and again, instead of at random

	// Outputs is the number k of labels of a sample; 0 means 1. Only a table can have several.
	Outputs int `json:",omitzero"`
	// Classes says that y is one-hot: it has 1 for the sample's class, and 0 for the other outputs.
	Classes bool `json:",omitzero"`
}

// MostOutputs is the most labels that a sample can have.
const MostOutputs = 256

// OutputCount is the number of labels of a sample.
func (l Law) OutputCount() int { return max(l.Outputs, 1) }

// Setting names some fields of a Law.
type Setting int

// The settings.
const (
	DeltaSetting       Setting = iota // Delta
	InformativeSetting                // Informative
	TargetSetting                     // Target and Noise
	TableSetting                      // Table, Cyclic, Outputs and Classes
)

// Table holds labelled rows.
type Table struct {
	X []float64 // row by row
	Y []float64 // row by row, with a label for each output
}

// Rows counts the rows, if each has so many features. A nil table has none.
func (t *Table) Rows(dim int) int {
	if t == nil {
		return 0
	}
	return len(t.X) / dim
}

// Rows counts the rows of the law's Table.
func (l Law) Rows() int { return l.Table.Rows(l.Dim) }

// Row returns the features and the labels of a row of the law's Table. They share its memory.
func (l Law) Row(i int) (x, y []float64) {
	k := l.OutputCount()
	return l.Table.X[i*l.Dim:][:l.Dim], l.Table.Y[i*k:][:k]
}

// Distribution returns the mathematics of the law, which must be valid.
func (l Law) Distribution() Distribution {
	for _, kind := range kinds {
		if kind.name == l.Kind {
			return kind.open(l)
		}
	}
	return nil
}

// Validate reports why the law cannot be sampled.
func (l Law) Validate() error {
	if l.Dim < 1 {
		return errors.New("the dimension must be at least 1")
	}
	if l.Distribution() == nil {
		return fmt.Errorf("unknown data kind %q", l.Kind)
	}
	switch {
	case l.Outputs < 0 || l.Outputs > MostOutputs:
		return fmt.Errorf("the data have %d outputs; the limit is %d", l.Outputs, MostOutputs)
	case l.Outputs > 1 && !l.IsTable():
		return fmt.Errorf("only a table can have several outputs, and the data are %s", l.Kind)
	case l.Classes && l.Outputs < 2:
		return errors.New("classes need an output each, so at least two")
	}
	return l.Distribution().validate()
}

// Reads reports whether the kind of the law has a setting.
func (l Law) Reads(s Setting) bool {
	d := l.Distribution()
	return d != nil && slices.Contains(d.Settings(), s)
}

// IsTable reports whether the samples are the rows of the law's Table.
func (l Law) IsTable() bool { return l.Reads(TableSetting) }

// HasTarget reports whether y = Target(x) + Noise·g, for a standard normal g.
func (l Law) HasTarget() bool { return l.Reads(TargetSetting) }

// LabelNoise is the deviation of the normal noise that is added to the labels.
func (l Law) LabelNoise() float64 {
	if !l.HasTarget() {
		return 0
	}
	return l.Noise
}

// Symmetry returns that of the law's Distribution.
func (l Law) Symmetry() Symmetry { return l.Distribution().Symmetry() }

// IsFinite reports whether x takes finitely many values.
func (l Law) IsFinite() bool { return l.Distribution().Atoms(l.Dim) < math.Inf(1) }

// IsGaussian reports whether x is a mixture of normal laws, so that expectations have series and closed forms.
func (l Law) IsGaussian() bool { return l.Distribution().Components() != nil }
