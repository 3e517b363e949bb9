package cpu

import (
	"github.com/meanfield/meanfield/internal/engine/block"
	"github.com/meanfield/meanfield/internal/kernel"
)

// planSphereSteps describes some whole steps of a block, and the one before them.
func (p *part) planSphereSteps(b *block.Block, residuals []float32, samples span) *kernel.SphereStep {
	steps := kernel.AsSphereSteps(p.plan.reserve(samples.To * kernel.SphereStepFloats))
	radius2, batch := float32(p.model.Sphere*p.model.Sphere), p.model.BatchSize()
	for k := max(samples.From-batch, 0); k < samples.To; k++ {
		step, place := &steps[k], k%batch
		*step = kernel.BlankSphereStep
		step.DecayA, step.DecayB = b.A.Decay[k], b.B.Decay[k]
		step.Dot = int64(kernel.RunningRowDot-(batch-1-place)) * kernel.RowBytes
		if place == 0 {
			step.Begins, step.Follows = 1, int64(min(k, batch))
		}
		if k >= samples.To-batch {
			continue // no step follows it yet
		}
		if place == batch-1 { // it is the first to be added
			step.KeepA, step.KeepB = b.A.Keep[k/batch], b.B.Keep[k/batch]
		}
		push := b.W.Push[k] * residuals[k]
		step.PushA, step.PushB = b.A.Push[k]*residuals[k], b.B.Push[k]*residuals[k]
		step.Linear, step.Square = 2*push/radius2, push*push*b.Overlap(k, 0)/radius2
		for i := range place {
			step.Overlaps[i] = push * b.Overlap(k, i+1)
		}
	}
	return &steps[0]
}
