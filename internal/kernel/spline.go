package kernel

import (
	"math"
	"slices"
	"unsafe"
)

// A Spline is the form that holds any activation: a cubic for each cell of the line. A cell's number is read off
// the bits of |z|, so its cost does not depend on how many there are.

// Cubic is a polynomial in the distance from the start of its cell, constant term first.
type Cubic [4]float32

const cubicBytes = int(unsafe.Sizeof(Cubic{}))

// At returns the value and the slope at t.
func (c *Cubic) At(t float32) (value, slope float32) {
	// The conversions keep every compiler from fusing, so that all give the same bits.
	top := float32(c[3] * t)
	second := top + c[2]
	first := float32(second*t) + c[1]
	return float32(first*t) + c[0], float32((top+second)*t) + first
}

// Grid cuts each side of 0 into cells: 2^Bits equal ones for each doubling of |z| + Knee.
type Grid struct {
	Knee  float32 // a power of two
	Bits  int
	Reach float32 // the cell of this |z| is the last, and has no end
}

const (
	mantissaBits = 23
	signBit      = 1 << 31
)

func (g Grid) shift() int { return mantissaBits - g.Bits }

// Cell numbers the cell of z, counting outwards from 0.
func (g Grid) Cell(z float32) int {
	return int(math.Float32bits(min(max(z, -z), g.Reach)+g.Knee)-math.Float32bits(g.Knee)) >> g.shift()
}

// Start is the least |z| of a cell.
func (g Grid) Start(cell int) float32 {
	return math.Float32frombits(math.Float32bits(g.Knee)+uint32(cell)<<g.shift()) - g.Knee
}

// Side is the part of a spline that lies on one side of 0, from there outwards. The left one includes 0.
type Side struct {
	Kinks  []float32 // each belongs to the piece on its left
	Cubics []Cubic   // one for each cell, and one more for each kink, which splits its cell
}

// Period says that σ(z + Length) = σ(z) + Rise. A Length of 0 says nothing.
type Period struct{ Length, Rise float64 }

// Places in the table of a spline. Its splits follow, and then its cubics, packed.
const (
	splineSize      = iota
	splineSplits    // how many. Each is a z, and what is added beyond it to the offset of the cubic.
	splineMagnitude // keeps the bits of |z|
	splineKnee
	splineLast // the greatest |z| + Knee that is told apart
	splineMask // keeps the bits of that sum which name its cell
	splineShift
	splineOffset // added to the shifted bits, gives the offset of the cubic in bytes, left of all splits
	splineFrequency
	splineBackHigh // minus the period, as the sum of two floats
	splineBackLow
	splineRise
	splineHeader
)

// NewSpline tabulates σ from its cubics. If it has a period, z is first moved to the one around 0.
func NewSpline(grid Grid, period Period, left, right Side) Unit {
	bytes := func(cubics int) Constant { return integer(uint32(cubics * cubicBytes)) }
	t := make([]Constant, splineHeader)
	for _, kink := range left.Kinks {
		t = append(t, everyLane(kink), bytes(-1))
	}
	t = append(t, everyLane(0), bytes(len(left.Cubics)))
	for _, kink := range right.Kinks {
		t = append(t, everyLane(kink), bytes(1))
	}
	const perConstant = Lanes / len(Cubic{})
	t[splineSplits] = integer(uint32(len(t)-splineHeader) / 2)
	t[splineOffset] = bytes(len(t)*perConstant + len(left.Kinks) - int(math.Float32bits(grid.Knee)>>grid.shift()))
	t[splineKnee], t[splineLast] = everyLane(grid.Knee), everyLane(grid.Reach+grid.Knee)
	t[splineMagnitude], t[splineMask] = integer(signBit-1), integer(math.MaxUint32<<grid.shift())
	t[splineShift] = integer(uint32(grid.shift() - math.Ilogb(float64(cubicBytes))))
	if period.Length > 0 {
		high := float64(float32(period.Length))
		copy(t[splineFrequency:], table(1/period.Length, -high, high-period.Length, period.Rise))
	}
	for cubics := range slices.Chunk(slices.Concat(left.Cubics, right.Cubics), perConstant) {
		var packed Constant
		for i, cubic := range cubics {
			copy(packed[i*len(cubic):], cubic[:])
		}
		t = append(t, packed)
	}
	t[splineSize] = integer(uint32(len(t)))
	return Unit{Spline, 1, t}
}

// spline is the twin of the activation of that name in the generator.
func spline(t []Constant, z float32) (value, slope float32) {
	word := func(place int) uint32 { return math.Float32bits(t[place][0]) }
	var periods float32
	if word(splineFrequency) != 0 {
		periods = float32(math.RoundToEven(float64(z * t[splineFrequency][0])))
		z = fused(periods, t[splineBackLow][0], fused(periods, t[splineBackHigh][0], z))
	}
	sign := math.Float32bits(z) & signBit
	sum := math.Float32frombits(math.Float32bits(z)^sign) + t[splineKnee][0]
	cell := min(math.Float32bits(sum), word(splineLast)) & word(splineMask)
	offset := cell>>word(splineShift) + word(splineOffset)
	for split := range int(word(splineSplits)) {
		if z > t[splineHeader+2*split][0] {
			offset += word(splineHeader + 2*split + 1)
		}
	}
	start := math.Float32frombits(math.Float32bits(math.Float32frombits(cell)-t[splineKnee][0]) ^ sign)
	const floatBytes = 4
	first := offset / floatBytes
	value, slope = (*Cubic)(t[first/Lanes][first%Lanes:]).At(z - start)
	return fused(periods, t[splineRise][0], value), slope
}
