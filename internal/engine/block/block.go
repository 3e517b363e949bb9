// Package block prepares what a block of steps needs apart from particles and residuals: its samples, its step sizes
// and the Gram matrix ⟨xₗ,xₖ⟩.
//
// With Dₗ = a·σ′(zₗ) for the block's sample l, a particle's z at sample k follows from the recurrence
//
//	zₖ = Pₖ·⟨w⁰,xₖ⟩ + Σₗ Dₗ·rₗ·carry[k,l]·⟨xₗ,xₖ⟩,
//
// where w⁰ is w at the start of the block, l runs over earlier steps, P is the decay since the block began, and
// carry[k,l] is 2sₗ/(α·batch) times the decay from l to k. The same holds for b with x = 1, and for a with σ(zₗ) in the
// place of Dₗ too. So the steps of a block can be taken without touching w. With several outputs, Dₗ·rₗ stands for
// ⟨a,rₗ⟩·σ′(zₗ).
package block

import (
	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/pkg/samples"
)

// EffectStride is the length of a row of effects. It leaves room for what kernel.ScaleRows spills.
const EffectStride = kernel.Tile

// Block is consecutive samples. Its zero value is ready for a Builder to fill, and its memory is reused.
type Block struct {
	From, To int64 // steps; both are 0 for held-out samples
	samples.Batch

	// Groups that follow the same rule share one Group. One that is not trained has a Decay of 1 and no Push.
	A, B, W *Group

	// Columns is Pₖ·xₖ, feature by feature from the constant on, with Stride floats for each.
	Columns []float32
	Stride  int

	// Effects is the Gram matrix times the carry. It has Parts rows of EffectStride for each sample l. The first is its
	// Effect on each sample k. A second is what a trained a at sample k gains for each unit of r·σ at sample l.
	// A block of one step has none.
	Effects []float32
	Parts   int

	overlaps []float32 // see Overlap
	batch    int

	fullBatch bool // the samples are a table's rows in their order, and the Columns have no decay

	groups [3]Group
	sizes  []float64 // the step sizes that they describe,
	tau    float64   // and the temperature
}

// Group is how a block moves a, b or w. Its weights include the Gain of the activation's kernel.Unit.
//
// On a sphere only the direction of w counts. So there w does not decay, and its Push and Noise are divided by
// 1 − 2λs instead.
type Group struct {
	Decay   []float32 // for each sample, P
	Push    []float32 // for each sample, 2s/(α·batch)
	Closing []float32 // for each sample, its Push times the decay from it to the end of the block
	Keep    []float32 // for each step, 1 − 2λs
	Shrink  float32   // the decay of the whole block, less 1
	Noise   float32   // √(4τs), in a block of one step
}

// EffectsOf is the Effect of sample l on each sample.
func (b *Block) EffectsOf(l int) []float32 { return b.Effects[l*b.Parts*EffectStride:][:EffectStride] }

// CarriesOf is the second row of Effects for sample l, in a block that has two Parts.
func (b *Block) CarriesOf(l int) []float32 { return b.Effects[(2*l+1)*EffectStride:][:EffectStride] }

// Effect is what z at sample k gains for each unit of r·a·σ′ at sample l, of an earlier step.
// On a sphere it leaves out b.
func (b *Block) Effect(l, k int) float32 { return b.EffectsOf(l)[k] }

// Overlap is the dot product of sample l with the one so many places before it in the same batch. It is there if the
// block has several steps and w is on a sphere.
func (b *Block) Overlap(l, before int) float32 { return b.overlaps[l*b.batch+before] }
