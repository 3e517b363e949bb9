// Package pilot carries what a sample of the particles sees of the next block, which lets one try settle that block.
//
// When a try is exactly one whole block, the slabs that are layout.InPilot look at the samples of the block after it.
// They do so as they were before the try, and do not move. With Dₖ = a·σ′(zₖ), they give a forecast of each ŷₖ, and of
// its response to each earlier residual rₗ:
//
//	K[k,l] = α·(effect[l,k]·E DₗDₖ + 2s/α·E σₗσₖ).
//
// It travels as whole numbers in Outcome.Feedback, so its total is the same however the slabs are shared out. It
// counts its particles, so engines that give none can share a run with those that do.
package pilot

import (
	"math"

	"github.com/meanfield/meanfield/internal/engine"
	"github.com/meanfield/meanfield/internal/engine/block"
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/internal/kernel"
)

// Places in the feedback. After the header come a sum for each sample, and then K row by row, for l < k.
const (
	wordSlabs = iota
	wordSensitivity
	wordJump
	wordParticles
	headerWords
)

// unit is the value of 1 in the feedback.
const unit = 0x1p-32

// huge stands for any greater sensitivity or jump. A sum of many is still within a word's range.
const huge = 1 << 10

// Stride is the floats from one row of a Moments's products to the next.
const Stride = kernel.Tile

// Moments is what one slab sees of a block of several steps. As in the kernels, σ is divided by the unit's Gain.
type Moments struct {
	LargestA float64 // the largest |a| of its first tile

	// The rest is left out unless the layout HasPilot.
	Particles int
	Sums      []float32 // Σ a·σ for each sample
	// Sums of products for each pair of samples l < k, at k·Stride + l:
	Slopes []float32 // of D
	Values []float32 // of σ, if a is trained
	Radial []float32 // of D·⟨w,x⟩, on a sphere
}

// Add adds a slab's sight of a block to the feedback, which at first is empty.
func Add(feedback []int64, m layout.Layout, b *block.Block, gain float64, moments *Moments) []int64 {
	count := len(moments.Sums)
	if len(feedback) == 0 {
		feedback = engine.Resized(feedback, headerWords+count+pairs(count))
		clear(feedback)
	}
	feedback[wordSlabs]++
	shift := sensitivity(m, b, moments.LargestA)
	feedback[wordSensitivity] += word(shift)
	feedback[wordJump] += word(min(shift*moments.LargestA*m.Kink()/math.Abs(gain), huge))
	feedback[wordParticles] += int64(moments.Particles)
	sums, responses := feedback[headerWords:][:count], feedback[headerWords+count:]
	for k, sum := range moments.Sums {
		sums[k] += word(gain * float64(sum))
		for l := range k / m.BatchSize() * m.BatchSize() {
			at := k*Stride + l
			response := float32(b.Effect(l, k) * moments.Slopes[at])
			if moments.Values != nil {
				response += float32(b.A.Push[l] * moments.Values[at])
			}
			if moments.Radial != nil {
				inwards := float32(b.W.Push[l] / float32(m.Sphere*m.Sphere) * moments.Radial[at])
				response += float32(b.B.Push[l]*moments.Slopes[at]) - inwards
			}
			responses[pairs(k)+l] += word(gain * float64(response))
		}
	}
	return feedback
}

// sensitivity is about how far z moves in the block, at most, for residuals of size 1 and a slope of 1.
func sensitivity(m layout.Layout, b *block.Block, a float64) float64 {
	if m.Train.A {
		a = max(a, 1) // a change of a small a changes its slopes too
	}
	last, squares := b.Len()-1, 0.0
	for l := range last {
		effect := float64(b.Effect(l, last))
		squares += float64(effect * effect)
	}
	return min(a*math.Sqrt(squares), huge)
}

// word is 0 for what does not fit, since CPUs convert that differently. The forecast is then poor, and no more.
func word(value float64) int64 {
	if !(math.Abs(value) < 0x1p62*unit) {
		return 0
	}
	return int64(value / unit)
}

func pairs(samples int) int { return samples * (samples - 1) / 2 }

// Forecast is the feedback of all the engines, as means.
type Forecast struct {
	// Sensitivity is how far an error in the residuals moves z within the block, for each unit of it; +Inf if unknown.
	Sensitivity float64
	// Jump is about how far ŷ moves, for residuals of size 1, if one particle passes a kink; +Inf if unknown.
	Jump float64
	// Predictions has ŷ for each sample, or is empty if there was no pilot.
	Predictions []float64

	responses []float64
}

// Read takes the feedback for a block of so many samples. What does not suit it counts as none.
func (f *Forecast) Read(feedback []int64, m layout.Layout, samples int) {
	f.Sensitivity, f.Predictions, f.responses = math.Inf(1), f.Predictions[:0], f.responses[:0]
	f.Jump = math.Inf(1)
	if len(feedback) < headerWords || feedback[wordSlabs] <= 0 {
		return
	}
	f.Sensitivity = float64(feedback[wordSensitivity]) * unit / float64(feedback[wordSlabs])
	f.Jump = float64(feedback[wordJump]) * unit / float64(feedback[wordSlabs]) * m.Alpha() / float64(m.N)
	if feedback[wordParticles] <= 0 || len(feedback) != headerWords+samples+pairs(samples) {
		return
	}
	scale := m.Alpha() * unit / float64(feedback[wordParticles])
	for _, sum := range feedback[headerWords:][:samples] {
		f.Predictions = append(f.Predictions, scale*float64(sum))
	}
	for _, response := range feedback[headerWords+samples:] {
		f.responses = append(f.responses, scale*float64(response))
	}
}

// Response returns K[k,l] for l < k.
func (f *Forecast) Response(k int) []float64 { return f.responses[pairs(k):][:k] }
