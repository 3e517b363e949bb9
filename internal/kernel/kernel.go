// Package kernel holds the vector loops of the engine, for each instruction set.
//
// Particles lie in tiles: a row of a tile is one number for each of its 64 particles. Each kernel is defined by a
// portable version in plain Go, called its twin, which rounds every product so that all CPUs give the same bits. gen/
// writes the assembly for all instruction sets from one description. Strides are in bytes.
package kernel

//go:generate go run -tags purego ./gen

import "unsafe"

// The shape of a tile.
const (
	Tile     = 64       // particles in a tile
	RowBytes = 4 * Tile // bytes in one of its rows
	Lanes    = 16       // floats in the widest vector
)

// The rows of a tile's parameters, if the network has one output. With more, a has a row for each.
const (
	RowA = iota
	RowB
	RowW // w1, which the other coordinates follow
)

// PanelRows is how many rows of a Product are computed at once.
const PanelRows = 6

// The most bytes that each kernel prefetches in one iteration. The strips of a product share them.
const (
	ProductFetch = 128
	PackedFetch  = 256 // Packed.Accumulate
	StepsFetch   = 320
)

// Fetch is memory to prefetch. In each iteration a kernel prefetches the next Stride bytes of it.
type Fetch struct {
	Ahead  uintptr
	Stride int
}

// Idle prefetches only what is in the cache already, for a call that has nothing to prefetch.
func Idle(floats []float32) Fetch {
	return Fetch{Ahead: uintptr(unsafe.Pointer(unsafe.SliceData(floats)))}
}

// Product describes, for each of some tiles, the rows pᵣ = Σₜ Coef[t][r]·In[t].
type Product struct {
	Tiles, Rows, Terms int // all at least 1

	In               *float32
	InStride, InTile int
	Coef             *float32
	CoefStride       int
	Out              *float32 // consecutive rows
	OutTile          int

	// Only for Accumulate: Out is the high half of a sum of two floats, and the low half lies Low bytes on.
	Low    int
	Shrink float32
	A      int // Packed.Accumulate alone: the distance from Out to the row of a

	Fetch // an iteration is one pass of the inner loop
}

// Steps describes consecutive samples of a block, for each of some tiles. For sample k it finds
//
//	z = Z[k] + Σ_{l<k} c[l][k]·Slopes[l],   a = Scales[k]·A + Σ_{l<k} e[l][k]·Values[l],
//
// adds a·σ(z) to Sums[k], and records Slopes[k] = a·σ′(z) and Values[k] = σ(z).
//
// With several outputs, Scales[k]·A is a sum over them, and the Scales are the residuals. So a is then ⟨a,r⟩.
type Steps struct {
	Tiles, First, Count int // samples First … First+Count−1; Tiles and Count are at least 1

	// Coef is c; in mode MovingA each row is followed by that of e. A stride of 0 says that the
	// samples are independent, and needs one row of zeros.
	Coef        *float32
	CoefStride  int
	Scales      *float32
	SphereSteps *SphereStep // in mode OnSphere, for each sample of the block
	// In mode MovingA, so many rows of A follow the first, each with a row of Scales.
	FurtherOutputs, ScalesStride int

	Z     *float32
	ZTile int
	// If Terms is not 0, Z[k] is found on the spot as Σₜ X[t][k]·w[t], with w[0] W bytes after A.
	Terms, W int
	X        *float32
	XStride  int

	// Slopes is the history: Mode.HistoryRows for each sample, after Mode.RunningRows.
	Slopes     *float32
	SlopesTile int
	// A is the row of a. Where there are Values, the row before it is 1 for particles and 0 for padding.
	A     *float32
	ATile int
	Sums  *float32 // Lanes for each sample, from First
	Unit  *Constant

	Fetch           // an iteration is one sample of one tile
	SlopesAhead int // each row of the history that is written prefetches the row so far ahead

	bitRow, bit int // where the slope bit of First lies
	bitValues   *Constant

	Spilled [6]uintptr // where the assembly of mode OnSphere keeps registers
}

// Mode says how much of Steps is needed.
type Mode int

// The modes.
const (
	Frozen     Mode = iota // z = Z[k], a = A, and only Sums are wanted
	FixedA                 // a = A, and there are no Values
	MovingA                // everything
	OnSphere               // w stays on a sphere, and b is the row after a: see SphereStep
	OnlyValues             // z = Z[k], and the history is one row of σ(z) for each sample; there are no Sums
	modes
)

// The rows of a sample's history.
const (
	SlopeRow = iota
	ValueRow
	BiasRow // in mode OnSphere, a·σ′ as b needs it
)

// Recurs says whether a sample depends on those before it.
func (m Mode) Recurs() bool { return m != Frozen && m != OnlyValues }

// HistoryRows is how many rows a tile records for each sample.
func (m Mode) HistoryRows() int { return [modes]int{1, 1, 2, 3, 1}[m] }

// EffectParts is how many rows Coef has for each sample.
func (m Mode) EffectParts() int { return [modes]int{1, 1, 2, 1, 1}[m] }

// RunningRows is how many rows a tile needs before its history. MovingA has room to give way to a Walk.
func (m Mode) RunningRows() int {
	return [modes]int{0, 0, -RunningRowA, -RunningRowDot, 0}[m]
}

// DotRows is the most rows of each side that Dots takes at once.
const DotRows = 4

// Rows is Count rows, at least 1, in each of some tiles.
type Rows struct {
	First                     *float32
	Count, Stride, TileStride int
}

// Dots describes Out[i][j] = Σ Left[i]·Right[j], over all lanes of some tiles. The bits of one such sum do not depend
// on which others are found with it.
type Dots struct {
	Tiles       int // at least 1
	Left, Right Rows
	Out         *float32
	OutStride   int

	LeftRow, RightRow, OutRow uintptr // the assembly's own, as in a Walk
}

// Reduction describes Out[k] = the total of the Lanes of Sums[k], which are then cleared.
type Reduction struct {
	Count     int // at least 1
	Sums, Out *float32
}

// scaling describes Out[r][j] = Factors[r]·In[r][j], for whole vectors that cover Width columns.
type scaling struct {
	Rows, Width         int // both at least 1
	Factors, In, Out    *float32
	InStride, OutStride int
	patterns            *Constant // Packed.Tabulate alone
}

// ScaleRows sets out[r·outStride+j] = factors[r]·in[r·inStride+j] for j < width, row by row.
// It reads and writes up to Lanes−1 floats past the end of each row. Every instruction set gives the same bits.
func ScaleRows(out []float32, outStride int, in []float32, inStride int, factors []float32, width int) {
	if rows := len(factors); rows > 0 && width > 0 {
		_, _ = in[:(rows-1)*inStride+width+Lanes-1], out[:(rows-1)*outStride+width+Lanes-1]
		Sets[0].scale(scaling{rows, width, &factors[0], &in[0], &out[0], 4 * inStride, 4 * outStride, nil})
	}
}

// Set is the kernels of one instruction set.
type Set struct {
	Name string
	// Strips is how often a Product runs its inner loop for each term and PanelRows rows.
	Strips int
	// WalkStrips is into how many strips a Walk and an Update cut a tile.
	WalkStrips int
	// Multiply sets Out[r] = pᵣ.
	Multiply func(*Product)
	// Accumulate adds pᵣ + Shrink·Out[r] to Out[r], keeping in the low half what rounding drops.
	Accumulate func(*Product)
	// Sparse is left empty by a set whose vectors are so wide that a Product reads each coefficient only once.
	Sparse Sparse
	Steps  [forms][modes]func(*Steps)
	// Walk and Update are indexed by Unit.WalkForm.
	Walk    [forms + 1]func(*Walk)
	Update  [forms + 1]func(*Update)
	Reduce  func(*Reduction)
	Dots    func(*Dots)
	Retract func(*Retraction)
	Packed  Packed
	// These take their argument by value, so that it stays on the stack.
	normals   func(draw)
	scale     func(scaling)
	transpose func(transposition)
	gram      func(gramStrip)
}

// Slowness is the least time that the instruction set takes for arithmetic, over that of the widest vectors.
func (s *Set) Slowness() float64 {
	if s.Name == "avx512" {
		return 1
	}
	return 2
}

// Sets lists the sets that this CPU runs, best first.
var Sets = append(vectorSets(), &portable)
