package kernel

import (
	"math"
	"unsafe"
)

// On a sphere of radius R, a block's w is v/ν, where v = w⁰ + Σ cₗ·νₗ·xₗ and ν = ‖v‖/R. Mode OnSphere finds ⟨v,xₖ⟩ as
// other modes find z, and ν² − 1 from ‖v + c·x‖² = ‖v‖² + 2c·⟨v,x⟩ + c²‖x‖². It keeps a and b apart.
//
// A step is added to ν², a and b only when the next step begins, since its residuals may change until then. The samples
// of a batch are added one by one, from the last, and each corrects the ⟨v,x⟩ of those that are still to be added.

// SphereStep is what mode OnSphere needs for one sample. It begins as a copy of BlankSphereStep.
type SphereStep struct {
	Begins  int64 // 1 for the first sample of a step
	Follows int64 // and then the number of samples in the step before it, which is 0 for the block's first
	Dot     int64 // the distance from the history to the running row that keeps the sample's ⟨v,x⟩

	DecayA, DecayB float32 // since the block began

	// These say how the sample is added.
	KeepA, PushA   float32 // a ← KeepA·a + PushA·σ
	KeepB, PushB   float32 // b ← KeepB·b + PushB·a·σ′
	Linear, Square float32 // with S = ν·a·σ′, ν² gains S·(Linear·⟨v,x⟩ + Square·S)

	// The vector kernels find 1/ν = (1 + n)^(−½) from its series, which spares them the wait for a root and a division,
	// unless an n² is above the limit. The series' error is then at most 2·10⁻⁸.
	series [SphereSeriesTerms]float32 // the highest power first
	limit  float32

	// Overlaps[i]·S is what ⟨v,x⟩ gains for the sample that lies i + 1 places before this one in its batch.
	Overlaps [SphereStepFloats - 19]float32
}

// The size of a SphereStep, and the length of its series.
const (
	SphereStepFloats  = 64
	SphereSeriesTerms = 4
)

// BlankSphereStep is a sample that changes nothing.
var BlankSphereStep = SphereStep{
	KeepA: 1, KeepB: 1, series: [...]float32{-5.0 / 16, 3.0 / 8, -1.0 / 2, 1}, limit: 0x1p-12,
}

// AsSphereSteps views some floats as SphereSteps.
func AsSphereSteps(floats []float32) []SphereStep {
	return unsafe.Slice((*SphereStep)(unsafe.Pointer(&floats[0])), len(floats)/SphereStepFloats)
}

// The running rows hold the state of the recurrence after the last sample that was taken. They lie just before the
// first row of the history.
const (
	RunningRowA       = -1 - iota // a, which is all that a Walk needs
	RunningRowChangeA             // what the steps have added to a,
	RunningRowChangeB             // to b
	RunningRowChangeN             // and to ν²
	RunningRowNorm                // ν
	RunningRowShrink              // 1/ν − 1
	RunningRowDot                 // ⟨v,x⟩ for the step's last sample; the rest of a batch has the rows before it
)

// sphereTile is the twin of mode OnSphere.
func (s *Steps) sphereTile(tile int, unit Unit) {
	at := func(row int) *row { return rowAt(s.Slopes, tile*s.SlopesTile+row*RowBytes) }
	history := func(k, part int) *row { return at(k*OnSphere.HistoryRows() + part) }
	state := func(row int) *row { return rowAt(s.A, tile*s.ATile+row*RowBytes) }
	live, a0, b0 := state(-1), state(0), state(1)
	a, norm, shrink := at(RunningRowA), at(RunningRowNorm), at(RunningRowShrink)
	changeA, changeB, changeN := at(RunningRowChangeA), at(RunningRowChangeB), at(RunningRowChangeN)
	steps := unsafe.Slice(s.SphereSteps, s.First+s.Count)

	for k := s.First; k < s.First+s.Count; k++ {
		step, z := &steps[k], s.initialZ(tile, k)
		for l := 0; l < k && s.CoefStride != 0; l++ {
			addMultiple(&z, *shifted(s.Coef, l*s.CoefStride+4*k), history(l, SlopeRow))
		}
		if k == 0 {
			*changeA, *changeB, *changeN = row{}, row{}, row{}
		}
		for back := range int(step.Follows) {
			l := k - 1 - back
			added, slopes, dot := &steps[l], history(l, SlopeRow), at(RunningRowDot-back)
			for i, slope := range slopes {
				changeA[i] = float32(added.KeepA*changeA[i]) + float32(added.PushA*history(l, ValueRow)[i])
				changeB[i] = float32(added.KeepB*changeB[i]) + float32(added.PushB*history(l, BiasRow)[i])
				changeN[i] += float32(slope * (float32(added.Linear*dot[i]) + float32(added.Square*slope)))
			}
			for i, overlap := range added.Overlaps[:int(step.Follows)-1-back] {
				addMultiple(at(RunningRowDot-back-1-i), overlap, slopes)
			}
		}
		dot := at(int(step.Dot) / RowBytes)
		for i := range z {
			if step.Begins != 0 {
				a[i], norm[i] = float32(step.DecayA*a0[i])+changeA[i], squareRoot(1+changeN[i])
				shrink[i] = 1/norm[i] - 1
			}
			dot[i] = z[i] - float32(step.DecayB*b0[i])
			// Under residuals of 0 this keeps the bits of z, as mode Frozen does.
			z[i] = z[i] + changeB[i] + float32(dot[i]*shrink[i])
		}
		value, slope := s.activate(unit, k-s.First, &z, a)
		for i := range z {
			history(k, SlopeRow)[i], history(k, ValueRow)[i] = slope[i]*norm[i], value[i]*live[i]
		}
		*history(k, BiasRow) = slope
	}
}

func squareRoot(x float32) float32 { return float32(math.Sqrt(float64(x))) }

// Retraction describes w ← R·(w + Δ)/‖w + Δ‖ for one tile, where Δ = Change + Noise·Normals. It overwrites Change.
//
// Since ‖w‖ = R, the factor follows from q = (2⟨w,Δ⟩ + ‖Δ‖²)/R², which is as exact as Δ however small that is.
// The measured ‖w‖² − R² is mostly rounding, so it is removed only at the rate of 2|q|. That keeps ‖w‖ from drifting.
type Retraction struct {
	Rows    int
	W       *float32 // the high halves
	Low     int      // the distance to the low halves
	Change  *float32
	Normals *float32 // or nil
	Noise   float32
	Radius2 float32
}

func retractGo(r *Retraction) {
	var gain, norm2, shrink row
	for j := range r.Rows {
		change := rowAt(r.Change, j*RowBytes)
		if r.Normals != nil {
			addMultiple(change, r.Noise, rowAt(r.Normals, j*RowBytes))
		}
		for i, w := range rowAt(r.W, j*RowBytes) {
			gain[i] += float32(change[i] * (w + change[i] + w))
			norm2[i] += float32(w * w)
		}
	}
	for i := range shrink {
		q := gain[i] / r.Radius2
		q += float32(min(2*max(q, -q), 1) * (norm2[i]/r.Radius2 - 1))
		root := squareRoot(1 + q)
		shrink[i] = -q / (root * (1 + root))
	}
	for j := range r.Rows {
		high, low := rowAt(r.W, j*RowBytes), rowAt(r.W, j*RowBytes+r.Low)
		for i, change := range rowAt(r.Change, j*RowBytes) {
			change = change + float32(shrink[i]*(high[i]+change)) + low[i]
			moved := high[i] + change
			high[i], low[i] = moved, change-(moved-high[i])
		}
	}
}
