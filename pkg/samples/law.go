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
}

// Setting names some fields of a Law.
type Setting int

// The settings.
const (
	DeltaSetting       Setting = iota // Delta
	InformativeSetting                // Informative
	TargetSetting                     // Target and Noise
	TableSetting                      // Table and Cyclic
)

// Table holds labelled rows.
type Table struct {
	X []float64 // row by row
	Y []float64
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
