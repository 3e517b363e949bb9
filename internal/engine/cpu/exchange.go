package cpu

import (
	"context"
	"slices"

	"github.com/meanfield/meanfield/internal/engine"
	"github.com/meanfield/meanfield/internal/engine/block"
	"github.com/meanfield/meanfield/internal/engine/commitlog"
)

func (p *part) exchange(c *call) error {
	if len(c.commit) > 0 {
		p.log.Commit(c.commit, c.tried)
		if err := p.applyBlocks(c.ctx); err != nil {
			return err
		}
	}
	if len(c.guess) > 0 {
		if err := p.try(c.guess); err != nil {
			return err
		}
	}
	p.expect(len(c.guess))
	skip, labels := len(p.log.Pending()), p.out.Labels
	for i := 0; len(labels) > 0; i, skip = i+1, 0 {
		labels = labels[copy(labels, p.blocks[i].Y[skip:]):]
	}
	err := p.run(c.ctx, p.out.Sums)
	if p.forecaster.asked {
		p.out.Feedback, p.forecaster.asked = p.forecaster.feedback, false
	}
	return err
}

// applyBlocks plans to update the particles by every block that is now wholly committed.
func (p *part) applyBlocks(ctx context.Context) error {
	if adopted := p.log.Adopt(); adopted > 0 {
		p.memory[stateRegion], p.memory[spareRegion] = p.memory[spareRegion], p.memory[stateRegion]
		p.retire(adopted)
	}
	// A long replay goes in parts, or its samples would fill the memory.
	const mostPlanned = 1024
	for planned := 0; !p.log.UpToDate(); {
		if err := p.prepare(p.log.Step() + 1); err != nil {
			return err
		}
		b := p.blocks[0]
		if len(p.log.Pending()) < len(b.Y) {
			break
		}
		tried, residuals := p.log.Tried()[:len(b.Y)], p.log.Pending()[:len(b.Y)]
		history := p.planHistory(b, tried)
		if history == keptValues {
			p.planUpdateFromValues(b, tried, residuals)
		} else {
			p.planUpdate(b, history, residuals)
		}
		p.retire(len(b.Y))
		planned += b.Len()
		if planned > min(p.model.WindowSamples(), mostPlanned) {
			if err := p.run(ctx, nil); err != nil {
				return err
			}
			planned = 0
		}
	}
	return nil
}

// planHistory plans to compute whatever part of the current block's history is not stored, and returns the buffers in
// which the history will be.
func (p *part) planHistory(b *block.Block, slopesUnder []float64) buffers {
	in, from := scratch, p.resumeFrom(slopesUnder, len(b.Y))
	switch {
	case from == len(b.Y):
		return p.kept
	case p.log.State() != commitlog.HoldsZ:
		p.planProduct(b, in)
		from = 0
	case from > 0 && p.kept == keptHistory:
		in = keptZ | keptHistory
	default:
		in, from = keptZ, 0
	}
	p.planTry(b, in, slopesUnder, from, len(slopesUnder), discard)
	return in &^ keptZ
}

// resumeFrom is the first residual, up to a limit, whose kept history does not hold under these residuals.
func (p *part) resumeFrom(slopesUnder []float64, limit int) int {
	recorded, valid := p.log.Recorded(slopesUnder)
	valid = min(valid, limit)
	if p.model.BlocksOnSphere() && valid < recorded {
		return 0 // on a sphere, the running ‖w‖ is already past that sample
	}
	return valid
}

// retire drops the first blocks, which have so many residuals and are now part of the particles.
func (p *part) retire(residuals int) {
	p.log.Advance(residuals)
	count := 0
	for count < len(p.blocks) && p.blocks[count].To <= p.log.Step() {
		count++
	}
	p.plan.retired = append(p.plan.retired, p.blocks[:count]...)
	p.blocks = slices.Delete(p.blocks, 0, count)
	p.forecaster.feedback = p.forecaster.feedback[:0]
}

func (p *part) try(guess []float64) error {
	committed := len(p.log.Pending())
	residuals, slopesUnder := p.log.Try(guess)
	if err := p.prepare(p.log.StepAfter(len(slopesUnder))); err != nil {
		return err
	}
	b := p.blocks[0]
	oneStep := b.Len() == p.model.BatchSize()
	whole := committed == 0 && len(guess) == len(b.Y) && !oneStep
	switch {
	case !p.policy.KeepsZ || len(slopesUnder) > len(b.Y):
		p.tryAcrossBlocks(residuals, slopesUnder, committed)
	case oneStep && p.outputs > 1:
		// The history needs the step's own residuals, so it is left to the commit.
		p.keepZ(b)
		p.planFrozen(b, keptZ, len(b.Y), 0)
	case oneStep:
		// One try settles it, so z need not go through memory.
		p.planProduct(b, keptHistory)
		p.planTry(b, keptHistory, slopesUnder, 0, 0, 0)
		p.stored(keptHistory, slopesUnder)
	case whole:
		p.tryWholeBlock(b, slopesUnder)
	default:
		p.tryPartOfBlock(b, slopesUnder, committed)
	}
	if whole {
		return p.askForecast()
	}
	return nil
}

// keepZ finds ⟨w,x⟩ for all particles, so that a further try costs no matrix product.
func (p *part) keepZ(b *block.Block) {
	if p.log.State() != commitlog.HoldsZ {
		p.planProduct(b, keptZ)
		p.log.StoredZ()
	}
}

// tryWholeBlock stores z and the history only if a later call is likely to use them, since storing costs bandwidth.
func (p *part) tryWholeBlock(b *block.Block, guess []float64) {
	frozen := engine.AllZero(guess) && (p.model.Decay == 0 || !p.model.Train.A)
	in := scratch
	if p.log.State() == commitlog.HoldsZ || (p.log.MayBeRepeated() && !p.model.FindsZ()) {
		in = keptZ
		p.keepZ(b)
	}
	if frozen {
		p.planFrozen(b, in, len(b.Y), 0)
		return
	}
	keeps := p.policy.KeepsBoth
	if in != keptZ {
		keeps = p.policy.KeepsHistory
		p.planProduct(b, in)
	}
	if keeps && p.log.MayReuseHistory() {
		history := keptHistory
		if p.model.KeepsValuesOnly() {
			history = keptValues
		}
		in |= history
		p.stored(history, guess)
	}
	p.planTry(b, in|p.summed, guess, 0, 0, 0)
}

func (p *part) tryPartOfBlock(b *block.Block, slopesUnder []float64, committed int) {
	p.keepZ(b)
	from := 0
	if p.kept == keptHistory {
		from = p.resumeFrom(slopesUnder, committed)
	}
	p.planTry(b, keptZ|keptHistory, slopesUnder, from, committed, 0)
	p.stored(keptHistory, slopesUnder)
}

// stored records that the plan keeps a history, or its values, under these residuals.
func (p *part) stored(history buffers, residuals []float64) {
	p.kept = history
	p.log.StoredHistory(residuals)
}

// tryAcrossBlocks takes a few tiles at a time through all the blocks, in a copy of their state.
func (p *part) tryAcrossBlocks(residuals, slopesUnder []float64, committed int) {
	m := p.model
	oneStep := len(slopesUnder) == m.ResidualsPerStep()
	frozen := oneStep || (committed == 0 && m.Decay == 0 && m.Temperature == 0 && engine.AllZero(slopesUnder))
	end := p.log.StepAfter(len(slopesUnder))
	// What is probably the last try is kept, so that committing it is free.
	keep := !frozen && committed == 0 && p.log.MayBeLast() && p.policy.KeepsTries && m.BoundaryFrom(end) == end
	in := scratch
	switch {
	case keep:
		in = spareState
		p.planCopy(in)
		p.log.StoredSpare(slopesUnder)
	case !frozen && len(slopesUnder) > len(p.blocks[0].Y):
		in = scratchState
		p.planCopy(in)
	}
	for i, done := 0, 0; done < len(slopesUnder); i++ {
		b := p.blocks[i]
		own := span{From: done, To: min(done+len(b.Y), len(slopesUnder))}
		if frozen {
			p.planFrozen(b, in, own.Len(), done)
		} else {
			known := max(committed-done, 0)
			p.planProduct(b, in)
			p.planTry(b, in|p.summed, slopesUnder[own.From:own.To], 0, known, done+known-committed)
		}
		if !frozen && (keep || own.To < len(slopesUnder)) {
			p.planUpdate(b, in|p.summed, residuals[own.From:own.To])
		}
		done = own.To
	}
}
