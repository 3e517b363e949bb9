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
// one operation for a where that takes k. The kernel overwrites its argument.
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

	left   int      // samples of the present panel
	column *float32 // the coefficients of its steps on the present sample
}

// WalkPanels are the numbers of samples whose z a Walk finds at once. It takes the first that fits.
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

// Restoration describes how some tiles get the Slopes of a whole Walk back from its Values, with the same bits. It also
// adds Σₖ Weights[k]·Values[k] to a, as Set.Accumulate would. So a history that is kept for long takes half the memory.
type Restoration struct {
	Tiles, Count    int // both at least 1
	Pushes, Weights *float32

	Slopes, Values         *float32
	SlopesTile, ValuesTile int
	A                      *float32
	ATile, Low             int // the low half of a lies Low bytes after it
	Unit                   *Constant

	Fetch // an iteration is one sample of one strip
}

// Rectifier is the form under which a Walk takes the Ramp max(z, 0), whose slope follows from its value.
const Rectifier = forms

// WalkForm is the form of the unit's Walk and Restoration.
func (u Unit) WalkForm() Form {
	if t := u.Table; u.Form == Ramp && t[0][0] > 0 && math.IsInf(float64(t[1][0]), 1) && t[2][0] == -t[0][0] {
		return Rectifier
	}
	return u.Form
}

// Restorable says whether σ′ follows from σ, so that there is a Restoration.
func (f Form) Restorable() bool { return f == Rectifier || f == Hyperbolic }

// slopeFromValue is the twin of σ′ in a Restorable form.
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

func (f Form) restore(r *Restoration) {
	unit := f.unitAt(r.Unit)
	for tile := range r.Tiles {
		high := shifted(r.A, tile*r.ATile)
		a, change := *rowAt(high, 0), row{}
		for k := range r.Count {
			values, slopes := rowAt(r.Values, tile*r.ValuesTile+k*RowBytes), rowAt(r.Slopes, tile*r.SlopesTile+k*RowBytes)
			for i, value := range values {
				slopes[i] = a[i] * f.slopeFromValue(unit, value)
			}
			addMultiple(&a, *shifted(r.Pushes, 4*k), values)
			addMultiple(&change, *shifted(r.Weights, 4*k), values)
		}
		(&Product{Low: r.Low}).accumulate(high, change)
	}
}
