package kernel

import (
	"math"
	"unsafe"
)

// Walk describes the recurrence of a block whose a is trained, with one sample a step and no decay, for each of some
// tiles. For sample k it finds
//
//	z = Z[k] + Σ_{l<k} Coef[l][k]·Slopes[l],   a = A + Σ_{l<k} Pushes[l]·Values[l],
//
// adds a·σ(z) to Sums[k], and records Slopes[k] = a·σ′(z) and Values[k] = σ(z). It is Steps in mode MovingA, but takes
// one operation for a where that takes k. The kernel overwrites First and Count.
type Walk struct {
	Tiles, First, Count int // samples First … First+Count−1; Tiles and Count are at least 1

	Coef       *float32
	CoefStride int
	Pushes     *float32

	Z     *float32
	ZTile int
	// If Terms is not 0, Z[k] is found on the spot as b + Σₜ X[t][k]·w[t].
	Terms   int
	X       *float32
	XStride int

	// The row before Slopes is room for a.
	Slopes, Values         *float32
	SlopesTile, ValuesTile int
	// A is the row of a, which b and w follow. The row before it is 1 for particles and 0 for padding.
	A     *float32
	ATile int
	Sums  *float32 // Lanes for each sample, from First
	Unit  *Constant

	Fetch           // see WalkIterations
	ValuesAhead int // each row of Values that is written prefetches the row so far ahead

	// The assembly's own. Its addresses end up past their arrays, where the garbage collector must see no pointer.
	Left   int     // samples of the present panel
	Column uintptr // the coefficients of its steps on the present sample
	Sum    uintptr // that sample's lanes
}

// WalkPanels are the numbers of samples that a Walk or an Update holds in registers. It takes the first that fits.
var WalkPanels = []int{4, 1}

// WalkIterations is how often a Walk prefetches for one strip of a tile: once for each term of a panel's z.
func WalkIterations(first, count, terms int) (iterations int) {
	for _, samples := range WalkPanels {
		for ; count >= samples; first, count = first+samples, count-samples {
			iterations += terms + first
		}
	}
	return iterations
}

// UpdateIterations is the same for an Update.
func UpdateIterations(count, rows int) int { return (count/WalkPanels[0] + count%WalkPanels[0]) * rows }

// Update describes how some tiles take the steps of a whole Walk, of which only the Values were kept. It finds the
// Slopes again, with the same bits. Then it adds Σₖ Weights[k]·Values[k] to a, and Σₖ Coef[k][r]·Slopes[k] to row r of
// Out, each with the bits of Set.Accumulate.
type Update struct {
	Tiles, Count, Rows int // only Rows may be 0

	Pushes, Weights *float32
	Coef            *float32
	CoefStride      int

	Values     *float32
	ValuesTile int
	A          *float32
	ATile      int
	Out, Low   int // the distances from a to the first row, and from a high half to its low half
	Unit       *Constant

	Fetch // see UpdateIterations

	TileA, TileValues uintptr // the assembly's own, as in a Walk
}

// Rectifier is the form under which a Walk takes the Ramp max(z, 0), whose slope follows from its value.
const Rectifier = forms

// WalkForm is the form of the unit's Walk and Update.
func (u Unit) WalkForm() Form {
	if t := u.Table; u.Form == Ramp && t[0][0] > 0 && math.IsInf(float64(t[1][0]), 1) && t[2][0] == -t[0][0] {
		return Rectifier
	}
	return u.Form
}

// HasUpdate says whether σ′ follows from σ, so that the form has an Update.
func (f Form) HasUpdate() bool { return f == Rectifier || f == Hyperbolic }

// slopeFromValue is the twin of σ′ in a form that HasUpdate.
func (f Form) slopeFromValue(unit Unit, value float32) float32 {
	switch {
	case f == Hyperbolic:
		return hyperbolicSlope(unit.Table, value)
	case value > 0:
		return 1
	}
	return 0
}

func (f Form) unitAt(table *Constant) Unit {
	if f == Rectifier {
		return unitAt(Ramp, table)
	}
	return unitAt(f, table)
}

func walksGo() (all [forms + 1]func(*Walk)) {
	for form := range forms + 1 {
		all[form] = form.walk
	}
	return all
}

func (f Form) walk(w *Walk) {
	unit := f.unitAt(w.Unit)
	for tile := range w.Tiles {
		state := func(row int) *row { return rowAt(w.A, tile*w.ATile+row*RowBytes) }
		slopes := func(k int) *row { return rowAt(w.Slopes, tile*w.SlopesTile+k*RowBytes) }
		values := func(k int) *row { return rowAt(w.Values, tile*w.ValuesTile+k*RowBytes) }
		a, live := *state(RowA), state(-1)
		for l := range w.First {
			addMultiple(&a, *shifted(w.Pushes, 4*l), values(l))
		}
		for k := w.First; k < w.First+w.Count; k++ {
			z := *state(RowB)
			if w.Terms == 0 {
				z = *rowAt(w.Z, tile*w.ZTile+k*RowBytes)
			}
			for t := range w.Terms {
				addMultiple(&z, *shifted(w.X, t*w.XStride+4*k), state(RowW+t))
			}
			for l := range k {
				addMultiple(&z, *shifted(w.Coef, l*w.CoefStride+4*k), slopes(l))
			}
			sums := unsafe.Slice(shifted(w.Sums, (k-w.First)*4*Lanes), Lanes)
			for i := range z {
				value, slope := unit.At(z[i])
				sums[i%Lanes] += float32(a[i] * value)
				if f == Rectifier { // which is 0 on the padding anyway
					slope = f.slopeFromValue(unit, value)
				} else {
					value *= live[i]
				}
				slopes(k)[i], values(k)[i] = a[i]*slope, value
			}
			addMultiple(&a, *shifted(w.Pushes, 4*k), values(k))
		}
	}
}

func (f Form) update(u *Update) {
	unit, slopes := f.unitAt(u.Unit), make([]row, u.Count)
	for tile := range u.Tiles {
		high, values := shifted(u.A, tile*u.ATile), shifted(u.Values, tile*u.ValuesTile)
		a := *rowAt(high, 0)
		for k := range slopes {
			for i, value := range rowAt(values, k*RowBytes) {
				slopes[k][i] = a[i] * f.slopeFromValue(unit, value)
			}
			addMultiple(&a, *shifted(u.Pushes, 4*k), rowAt(values, k*RowBytes))
		}
		p := Product{Tiles: 1, Terms: u.Count, InStride: RowBytes, Low: u.Low}
		p.Rows, p.In, p.Coef, p.CoefStride, p.Out = 1, values, u.Weights, 4, high
		accumulateGo(&p)
		p.Rows, p.In, p.Coef, p.CoefStride, p.Out = u.Rows, &slopes[0][0], u.Coef, u.CoefStride, shifted(high, u.Out)
		accumulateGo(&p)
	}
}
