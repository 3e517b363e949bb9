package kernel

import (
	"math"
	"unsafe"
)

// On a sphere of radius R, a block's w is v/ν, where v = w⁰ + Σ cₗ·νₗ·xₗ and ν = ‖v‖/R. Mode OnSphere finds ⟨v,xₖ⟩ as
// other modes find z, and ν² − 1 from ‖v + c·x‖² = ‖v‖² + 2c·⟨v,x⟩ + c²‖x‖². It keeps a and b apart.

// SphereStep is what mode OnSphere needs for one sample. All but the decays describe the step that led to it.
type SphereStep struct {
	DecayA, DecayB float32 // since the block began
	KeepA, PushA   float32 // a ← KeepA·a + PushA·σ
	KeepB, PushB   float32 // b ← KeepB·b + PushB·a·σ′
	Linear, Square float32 // with S = ν·a·σ′, ν² gains S·(Linear·⟨v,x⟩ + Square·S)
	One            float32 // since kernels have no literals
	_              [7]float32
}

// SphereStepFloats is the size of a SphereStep.
const SphereStepFloats = 16

// AsSphereSteps views some floats as SphereSteps.
func AsSphereSteps(floats []float32) []SphereStep {
	return unsafe.Slice((*SphereStep)(unsafe.Pointer(&floats[0])), len(floats)/SphereStepFloats)
}

// The running rows hold the state of the recurrence after the last sample that was taken. They lie just before the
// first row of the history.
const (
	RunningRowA       = -1 - iota // a, which is all that mode RunningA needs
	RunningRowChangeA             // what the steps have added to a,
	RunningRowChangeB             // to b
	RunningRowChangeN             // and to ν²
	RunningRowDot                 // ⟨v,x⟩
	RunningRowNorm                // ν
)

// sphereTile is the twin of mode OnSphere.
func (s *Steps) sphereTile(tile int, unit Unit) {
	at := func(row int) *row { return rowAt(s.Slopes, tile*s.SlopesTile+row*RowBytes) }
	history := func(k, part int) *row { return at(k*OnSphere.HistoryRows() + part) }
	state := func(row int) *row { return rowAt(s.A, tile*s.ATile+row*RowBytes) }
	live, a0, b0 := state(-1), state(0), state(1)
	a, dot, norm := at(RunningRowA), at(RunningRowDot), at(RunningRowNorm)
	changeA, changeB, changeN := at(RunningRowChangeA), at(RunningRowChangeB), at(RunningRowChangeN)

	for k := s.First; k < s.First+s.Count; k++ {
		step, z := unsafe.Slice(s.SphereSteps, k+1)[k], s.initialZ(tile, k)
		for l := 0; l < k && s.CoefStride != 0; l++ {
			addMultiple(&z, *shifted(s.Coef, l*s.CoefStride+4*k), history(l, SlopeRow))
		}
		if k == 0 {
			*changeA, *changeB, *changeN = row{}, row{}, row{}
		}
		for i := range z {
			if k > 0 {
				slope := history(k-1, SlopeRow)[i]
				changeA[i] = float32(step.KeepA*changeA[i]) + float32(step.PushA*history(k-1, ValueRow)[i])
				changeB[i] = float32(step.KeepB*changeB[i]) + float32(step.PushB*history(k-1, BiasRow)[i])
				changeN[i] += float32(slope * (float32(step.Linear*dot[i]) + float32(step.Square*slope)))
			}
			a[i] = float32(step.DecayA*a0[i]) + changeA[i]
			dot[i], norm[i] = z[i]-float32(step.DecayB*b0[i]), squareRoot(1+changeN[i])
			z[i] = z[i] + changeB[i] + float32(dot[i]*(1/norm[i]-1))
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
