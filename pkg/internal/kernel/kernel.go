// Package kernel holds the vector loops of the engine, for each instruction set.
//
// Particles lie in tiles: a row of a tile is one number for each of its 64 particles. Each kernel
// is defined by its plain Go twin in portable.go; gen/ writes the assembly for all tiers from one
// description. Strides are in bytes.
package kernel

//go:generate go run -tags purego ./gen

import (
	"fmt"
	"strings"
)

// The shape of a tile.
const (
	Tile     = 64       // particles in a tile
	RowBytes = 4 * Tile // bytes in one of its rows
	Lanes    = 16       // floats in the widest vector
)

// PanelRows is how many rows of a Product are computed at once.
const PanelRows = 6

// Product describes, for each of some tiles, the rows pᵣ = Σₜ Coef[t][r]·In[t].
type Product struct {
	Tiles, Rows, Terms int // all at least 1

	In               *float32
	InStride, InTile int
	Coef             *float32
	CoefStride       int
	Out              *float32 // consecutive rows
	OutTile          int

	// Accumulate alone: Out is the high half of a two-float number, and the low half lies
	// Low bytes on.
	Low    int
	Shrink float32

	// Memory that is wanted next: each pass of the inner loop fetches AheadStride ≤ 128 bytes more.
	Ahead       uintptr
	AheadStride int
}

// Steps describes consecutive samples of a block, for each of some tiles. For sample k it finds
//
//	z = Z[k] + Σ_{l<depth} cₗ·Slopes[l],   a = scale·A + Σ_{l<depth} eₗ·Values[l],
//
// adds a·σ(z) to Sums[k], and records Slopes[k] = a·σ′(z) and Values[k] = σ(z).
type Steps struct {
	Tiles, First, Count int // samples First … First+Count−1; Tiles and Count are at least 1

	// Program lists for each sample its depth (as integer bits), its scale, and then each cₗ,
	// followed by eₗ in mode MovingA.
	Program *float32
	Z       *float32
	ZTile   int
	ZAhead  int // distance from Z[k] to memory that is wanted next
	// Slopes has a row for each sample; in mode MovingA each is followed by its row of Values.
	Slopes     *float32
	SlopesTile int
	// A is the row of a. In mode MovingA the row before it is 1 for particles and 0 for padding.
	A     *float32
	ATile int
	Sums  *float32 // Lanes for each sample, from First
	Unit  *Constant
}

// Mode says how much of Steps is needed.
type Mode int

// The modes.
const (
	Frozen  Mode = iota // every depth is 0, and only Sums are wanted
	FixedA              // a is not trained: scale is 1 and there are no Values
	MovingA             // everything
	modes
)

// Reduction describes Out[k] = the total of the Lanes of Sums[k], which are then cleared.
type Reduction struct {
	Count     int // at least 1
	Sums, Out *float32
}

// Set is the kernels of one tier.
type Set struct {
	Name string
	// Strips is how often a Product runs its inner loop for each term and PanelRows rows.
	Strips int
	// Multiply sets Out[r] = pᵣ.
	Multiply func(*Product)
	// Accumulate adds pᵣ + Shrink·Out[r] to Out[r], keeping in the low half what rounding drops.
	Accumulate func(*Product)
	Steps      [forms][modes]func(*Steps)
	Reduce     func(*Reduction)
	normals    func(draw) // by value, so that it stays on the stack
}

// Tiers lists the sets that this CPU runs, best first.
var Tiers = append(vectorTiers(), &portable)

// Named finds a tier; the empty name is the best one.
func Named(name string) (*Set, error) {
	var names []string
	for _, set := range Tiers {
		if name == "" || strings.EqualFold(name, set.Name) {
			return set, nil
		}
		names = append(names, set.Name)
	}
	return nil, fmt.Errorf("this CPU has no kernel %q; it has %s", name, strings.Join(names, ", "))
}
