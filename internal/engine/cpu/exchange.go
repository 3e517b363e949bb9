package cpu

import (
	"context"
	"slices"

	"github.com/meanfield/meanfield/internal/engine"
	"github.com/meanfield/meanfield/internal/engine/block"
	"github.com/meanfield/meanfield/internal/engine/ledger"
)

func (p *part) exchange(c *call) error {
	if len(c.commit) > 0 {
		p.ledger.Commit(c.commit, c.tried)
		if err := p.closeBlocks(c.ctx); err != nil {
			return err
		}
	}
	if len(c.guess) > 0 {
		if err := p.try(c.guess); err != nil {
			return err
		}
	}
	p.expect(len(c.guess))
	skip, labels := len(p.ledger.Pending()), p.out.Labels
	for i := 0; len(labels) > 0; i, skip = i+1, 0 {
		labels = labels[copy(labels, p.blocks[i].Y[skip:]):]
	}
	err := p.run(c.ctx, p.out.Sums)
	if p.lookout.asked {
		p.out.Feedback, p.lookout.asked = p.lookout.feedback, false
	}
	return err
}

// closeBlocks plans to add every block that the commits complete to the particles.
func (p *part) closeBlocks(ctx context.Context) error {
	if samples := p.ledger.Adopt(); samples > 0 {
		p.memory[stateRegion], p.memory[spareRegion] = p.memory[spareRegion], p.memory[stateRegion]
		p.retire(samples)
	}
	// A long replay goes in parts, or its samples would fill the memory.
	const mostPlanned = 1024
	for planned := 0; !p.ledger.AtRest(); {
		if err := p.prepare(p.ledger.Closed() + 1); err != nil {
			return err
		}
		b := p.blocks[0]
		if len(p.ledger.Pending()) < b.Len() {
			break
		}
		history := p.planHistory(b, p.ledger.Walks()[:b.Len()])
		p.planClose(b, history, p.ledger.Pending()[:b.Len()])
		p.retire(b.Len())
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

// planHistory walks what the ledger lacks of the open block's history, and returns where that will be.
func (p *part) planHistory(b *block.Block, walks []float64) buffers {
	in, from := scratch, p.resumeFrom(walks, b.Len())
	switch {
	case from == b.Len():
		return keptHistory
	case p.ledger.State() != ledger.HoldsZ:
		p.planOpen(b, in)
		from = 0
	case from > 0:
		in = keptZ | keptHistory
	default:
		in = keptZ
	}
	p.planSteps(b, in, walks, span{From: from, To: b.Len()}, discard)
	return in &^ keptZ
}

// resumeFrom is the first sample, up to a limit, whose kept history does not hold under these residuals.
func (p *part) resumeFrom(walks []float64, limit int) int {
	recorded, valid := p.ledger.Recorded(walks)
	valid = min(valid, limit)
	if p.model.Turns() && valid < recorded {
		return 0 // the running rows have gone past it
	}
	return valid
}

// retire moves past the first blocks, which have so many samples.
func (p *part) retire(samples int) {
	p.ledger.Close(samples)
	count := 0
	for count < len(p.blocks) && p.blocks[count].To <= p.ledger.Closed() {
		count++
	}
	p.plan.retired = append(p.plan.retired, p.blocks[:count]...)
	p.blocks = slices.Delete(p.blocks, 0, count)
	p.lookout.feedback = p.lookout.feedback[:0]
}

func (p *part) try(guess []float64) error {
	committed := len(p.ledger.Pending())
	residuals, walks := p.ledger.Try(guess)
	if err := p.prepare(p.ledger.StepAfter(len(walks))); err != nil {
		return err
	}
	b := p.blocks[0]
	oneStep := b.Len() == p.model.BatchSize()
	whole := committed == 0 && len(guess) == b.Len() && !oneStep
	switch {
	case !p.policy.KeepsZ || len(walks) > b.Len():
		p.tryAcrossBlocks(residuals, walks, committed)
	case oneStep:
		// One try settles it, so z need not go through memory.
		p.planOpen(b, keptHistory)
		p.planSteps(b, keptHistory, walks, span{To: b.Len()}, 0)
		p.ledger.Walked(walks)
	case whole:
		p.tryWholeBlock(b, walks)
	default:
		p.tryPartOfBlock(b, walks, committed)
	}
	if whole {
		return p.askLookout()
	}
	return nil
}

// keepZ finds ⟨w,x⟩ for all particles, so that a further try costs no matrix product.
func (p *part) keepZ(b *block.Block) {
	if p.ledger.State() != ledger.HoldsZ {
		p.planOpen(b, keptZ)
		p.ledger.Opened()
	}
}

// tryWholeBlock sends through memory only what is likely to be wanted again.
func (p *part) tryWholeBlock(b *block.Block, guess []float64) {
	frozen := engine.AllZero(guess) && (p.model.Decay == 0 || !p.model.Train.A)
	in := scratch
	if p.ledger.State() == ledger.HoldsZ || (p.ledger.MayBeRepeated() && !p.model.FindsZ()) {
		in = keptZ
		p.keepZ(b)
	} else {
		p.planOpen(b, in)
	}
	if frozen {
		p.planFrozen(b, in, b.Len(), 0)
		return
	}
	keeps := p.policy.KeepsHistory
	if in == keptZ {
		keeps = p.policy.KeepsBoth
	}
	if keeps && p.ledger.MayBeLast() {
		in |= keptHistory
		p.ledger.Walked(guess)
	}
	p.planSteps(b, in, guess, span{To: b.Len()}, 0)
}

func (p *part) tryPartOfBlock(b *block.Block, walks []float64, committed int) {
	p.keepZ(b)
	from := p.resumeFrom(walks, committed)
	p.planSteps(b, keptZ|keptHistory, walks, span{From: from, To: committed}, discard)
	p.planSteps(b, keptZ|keptHistory, walks, span{From: committed, To: len(walks)}, 0)
	p.ledger.Walked(walks)
}

// tryAcrossBlocks takes a few tiles at a time through all the blocks, in a copy of their state.
func (p *part) tryAcrossBlocks(residuals, walks []float64, committed int) {
	m := p.model
	oneStep := len(walks) == m.BatchSize()
	frozen := oneStep || (committed == 0 && m.Decay == 0 && m.Temperature == 0 && engine.AllZero(walks))
	end := p.ledger.StepAfter(len(walks))
	// What is probably the last try is kept, so that committing it is free.
	keep := !frozen && committed == 0 && p.ledger.MayBeLast() && p.policy.KeepsTries && m.RestAfter(end) == end
	in := scratch
	switch {
	case keep:
		in = spareState
		p.planCopy(in)
		p.ledger.Moved(walks)
	case !frozen && len(walks) > p.blocks[0].Len():
		in = scratchState
		p.planCopy(in)
	}
	for i, done := 0, 0; done < len(walks); i++ {
		b := p.blocks[i]
		own := span{From: done, To: min(done+b.Len(), len(walks))}
		p.planOpen(b, in)
		if frozen {
			p.planFrozen(b, in, own.Len(), done)
		} else {
			known := max(committed-done, 0)
			p.planSteps(b, in, walks[done:], span{To: known}, discard)
			p.planSteps(b, in, walks[done:], span{From: known, To: own.Len()}, done+known-committed)
		}
		if !frozen && (keep || own.To < len(walks)) {
			p.planClose(b, in, residuals[own.From:own.To])
		}
		done = own.To
	}
}
