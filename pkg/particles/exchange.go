package particles

import (
	"context"
	"slices"
)

// ledger is how far a part has got. Besides the log, it only notes work that need not be done
// twice: none of it changes the bits.
type ledger struct {
	closed int64     // the step that the state is at; always between blocks
	log    []float64 // residuals committed since

	opened   bool      // z holds the first block
	overZ    bool      // or its slopes, in their stead
	recorded int       // slopes holds so many of its samples,
	assumed  []float64 // as they are after these residuals

	tried []float64 // spare is the state after these residuals

	counting bool   // the overlaps, in this try
	tries    int    // since the last commit
	earlier  [2]int // and before the two latest
}

func (p *part) stepAfter(samples int) int64 { return p.closed + int64(samples/p.model.BatchSize()) }

func (p *part) exchange(ctx context.Context, commit, guess []float64) error {
	if len(commit) > 0 {
		p.earlier, p.tries = [2]int{p.earlier[1], p.tries}, 0
		p.log = append(p.log, commit...)
		if err := p.closeBlocks(ctx); err != nil {
			return err
		}
	}
	if len(guess) > 0 {
		p.tries++
		if err := p.try(guess); err != nil {
			return err
		}
	}
	p.out.reset(len(guess))
	skip, labels := len(p.log), p.out.Labels
	for i := 0; len(labels) > 0; i, skip = i+1, 0 {
		labels = labels[copy(labels, p.blocks[i].Y[skip:]):]
	}
	err := p.run(ctx, p.out.Sums)
	if p.counting {
		p.counting, p.counts = false, p.overlaps.Counts()
	}
	return err
}

// closeBlocks plans to add every block that the log completes to the state.
func (p *part) closeBlocks(ctx context.Context) error {
	log := p.log
	if len(p.tried) > 0 && len(log) >= len(p.tried) && slices.Equal(p.tried, log[:len(p.tried)]) {
		p.state, p.spare = p.spare, p.state
		for end := p.stepAfter(len(p.tried)); p.closed < end; {
			log = log[p.retire():]
		}
	}
	p.tried = p.tried[:0]
	for planned := 0; len(log) > 0; {
		if err := p.feed(p.closed + 1); err != nil {
			return err
		}
		b := p.blocks[0]
		if len(log) < b.rows() {
			break
		}
		residuals := log[:b.rows()]
		buffers, valid := scratch, p.stillRecorded(residuals, b.rows())
		switch {
		case valid == b.rows() && p.overZ:
			buffers = keptZ | slopesOverZ
		case valid == b.rows():
			buffers = keptSlopes
		case !p.opened:
			p.planOpen(b, buffers)
			valid = 0
		case valid > 0:
			buffers = keptZ | keptSlopes
		default:
			buffers = keptZ
		}
		p.planSteps(b, buffers, residuals, Span{From: valid, To: b.rows()}, discard)
		p.planClose(b, buffers, residuals)
		log = log[p.retire():]
		// A long replay goes in parts, or its samples would fill the memory.
		if planned += b.rows(); planned > min(p.model.WindowRows(), 1024) {
			if err := p.run(ctx, nil); err != nil {
				return err
			}
			planned = 0
		}
	}
	p.log = append(p.log[:0], log...)
	return nil
}

// retire moves past the first block and returns its number of samples.
func (p *part) retire() int {
	b := p.blocks[0]
	p.blocks, p.plan.retired = p.blocks[1:], append(p.plan.retired, b)
	p.closed, p.opened, p.overZ, p.recorded = b.to, false, false, 0
	return b.rows()
}

// stillRecorded counts the samples, up to a limit, whose record also holds after these residuals.
func (p *part) stillRecorded(residuals []float64, limit int) int {
	same, batch := 0, p.model.BatchSize()
	for same < min(len(residuals), len(p.assumed), p.recorded) && residuals[same] == p.assumed[same] {
		same++
	}
	return min(p.recorded, (same/batch+1)*batch, limit)
}

func (p *part) try(guess []float64) error {
	committed := len(p.log)
	residuals := append(p.log, guess...)
	p.log = residuals[:committed]
	if err := p.feed(p.stepAfter(len(residuals))); err != nil {
		return err
	}
	if b := p.blocks[0]; p.overlaps != nil && committed == 0 && len(guess) == b.rows() && b.to-b.from > 1 && allZero(guess) {
		p.counting = true
		p.overlaps.Begin(b.rows())
	}
	if p.KeepsZ && len(residuals) <= p.blocks[0].rows() {
		p.tryWithinBlock(residuals, committed)
	} else {
		p.tryAcrossBlocks(residuals, committed)
	}
	return nil
}

func (p *part) mayBeLastTry() bool { return p.tries >= min(p.earlier[0], p.earlier[1]) }

// tryWithinBlock keeps ⟨w,x⟩ for all particles, so a further try costs no matrix product.
func (p *part) tryWithinBlock(residuals []float64, committed int) {
	b, batch := p.blocks[0], p.model.BatchSize()
	if b.rows() == batch {
		// One try settles a block of one step, so z need not go through memory.
		p.planOpen(b, keptSlopes)
		p.planSteps(b, keptSlopes, residuals, Span{From: 0, To: batch}, 0)
		p.recorded, p.assumed = batch, p.assumed[:0]
		return
	}
	if !p.opened {
		p.planOpen(b, keptZ)
		p.opened, p.overZ, p.recorded = true, false, 0
	}
	if all := (Span{From: 0, To: b.rows()}); committed == 0 && len(residuals) == b.rows() {
		switch {
		case allZero(residuals) && (p.model.Decay == 0 || !p.model.Train.A):
			p.planFrozen(b, keptZ, b.rows(), 0)
			return
		case !p.KeepsHistory && p.slopesTile == p.zTile && p.tries == p.earlier[0] && p.tries == p.earlier[1]:
			// This is very likely the last try, so its history can take the place of z.
			p.planSteps(b, keptZ|slopesOverZ, residuals, all, 0)
			p.opened, p.overZ, p.recorded, p.assumed = false, true, b.rows(), append(p.assumed[:0], residuals...)
			return
		case !p.KeepsHistory || !p.mayBeLastTry():
			// Finding the history again on commit is cheaper than sending it through memory.
			p.planSteps(b, keptZ, residuals, all, 0)
			return
		}
	}
	valid := p.stillRecorded(residuals, committed)
	p.planSteps(b, keptZ|keptSlopes, residuals, Span{From: valid, To: committed}, discard)
	p.planSteps(b, keptZ|keptSlopes, residuals, Span{From: committed, To: len(residuals)}, 0)
	p.recorded, p.assumed = len(residuals), append(p.assumed[:0], residuals...)
}

// tryAcrossBlocks takes a few tiles at a time through all the blocks, in a copy of their state.
func (p *part) tryAcrossBlocks(residuals []float64, committed int) {
	m := p.model
	oneStep := len(residuals) == m.BatchSize()
	frozen := oneStep || (committed == 0 && m.Decay == 0 && m.Temperature == 0 && allZero(residuals))
	end := p.stepAfter(len(residuals))
	// What is probably the last try is kept, so that committing it is free.
	keep := !frozen && committed == 0 && p.mayBeLastTry() && p.KeepsTries && m.RestAfter(end) == end
	buffers := scratch
	switch {
	case keep:
		p.tried, buffers = append(p.tried[:0], residuals...), spareState
		p.planCopy(buffers)
	case !frozen && len(residuals) > p.blocks[0].rows():
		buffers = scratchState
		p.planCopy(buffers)
	}
	for i, done := 0, 0; done < len(residuals); i++ {
		b := p.blocks[i]
		own := residuals[done:min(done+b.rows(), len(residuals))]
		p.planOpen(b, buffers)
		if frozen {
			p.planFrozen(b, buffers, len(own), done)
		} else {
			known := max(committed-done, 0)
			p.planSteps(b, buffers, own, Span{From: 0, To: known}, discard)
			p.planSteps(b, buffers, own, Span{From: known, To: len(own)}, done+known-committed)
		}
		if done += len(own); !frozen && (keep || done < len(residuals)) {
			p.planClose(b, buffers, own)
		}
	}
}
