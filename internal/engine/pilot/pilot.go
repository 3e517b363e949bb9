// Package pilot forecasts the next block from a sample of the particles, so that one try can settle that block.
//
// When a try is exactly one whole block, the slabs that are layout.InPilot also evaluate the samples of the block after
// it. They use their parameters from before the try, and do not move. That gives two things. The first is a forecast of
// each ŷₖ, from which the first guess of the residuals is made. The second is the Jacobian of ŷₖ in each earlier
// residual rₗ, with which the trainer takes a Newton step. With Dₖ = a·σ′(zₖ) and means over the particles, it is
//
//	K[k,l] = α·(effect[l,k]·E DₗDₖ + 2s/α·E σₗσₖ),
//
// where the effect is that of block.Block.Effect.
//
// Both travel as fixed-point integers in Outcome.Feedback, so their totals are the same however the slabs are shared
// out. The feedback counts its own particles, so engines that give none can share a run with those that do.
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

// unit is the value that the integer 1 stands for in the feedback.
const unit = 0x1p-32

// huge caps the sensitivity and the jump, so that a sum over many slabs stays within the range of an int64.
const huge = 1 << 10

// Stride is the floats from one row of a Moments's products to the next.
const Stride = kernel.Tile

// Moments holds one slab's sums over its particles, for a block of several steps. As in the kernels, σ is divided by
// the unit's Gain.
type Moments struct {
	LargestA, LargestNorm float64 // in its first tile: the largest |a| for any output, and the largest ‖a‖

	// The rest is left out unless the layout HasPilot.
	Particles int
	Sums      []float32 // Σ a·σ for each sample
	// Sums of products for each pair of samples l < k, at k·Stride + l:
	Slopes []float32 // of D
	Values []float32 // of σ, if a is trained
	Radial []float32 // of D·⟨w,x⟩, on a sphere
}

// Add adds a slab's moments for a block to the feedback, which at first is empty.
func Add(feedback []int64, m layout.Layout, b *block.Block, gain float64, moments *Moments) []int64 {
	count := len(moments.Sums)
	if len(feedback) == 0 {
		feedback = engine.Resized(feedback, headerWords+count+pairs(count))
		clear(feedback)
	}
	feedback[wordSlabs]++
	shift := sensitivity(m, b, moments.LargestNorm)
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

// word converts to fixed point. It gives 0 for a value that does not fit, because CPUs convert such a value
// differently. That only makes the forecast poor, which costs a further try.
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

// Response returns row k of the Jacobian: K[k,l] for l < k.
func (f *Forecast) Response(k int) []float64 { return f.responses[pairs(k):][:k] }
