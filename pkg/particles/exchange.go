package particles

import (
	"context"
	"fmt"
	"slices"
)

// ledger is how far a shard has got. Besides the log, it only notes work that need not be done
// twice: none of it changes the bits.
type ledger struct {
	closed int64     // the step that the state is at; always between blocks
	log    []float64 // residuals committed since
	broken error

	opened   bool      // z holds the first block
	recorded int       // slopes holds so many of its samples,
	assumed  []float64 // as they are after these residuals

	tried []float64 // spare is the state after these residuals

	tries, usualTries, lastTries int // since the last commit, and before the two latest
}

// Exchange implements Engine.
func (s *Shard) Exchange(ctx context.Context, commit, guess []float64, out *Outcome) error {
	if s.broken != nil {
		return s.broken
	}
	m := s.model
	if len(commit)%m.batch() != 0 || len(guess)%m.batch() != 0 {
		return fmt.Errorf("residuals come in batches of %d", m.batch())
	}
	if most := max(m.windowRows(), m.blockRows()); len(guess) > most {
		return fmt.Errorf("%d samples are too many to try at once; the limit is %d", len(guess), most)
	}
	if s.stepAfter(len(s.log)+len(commit)+len(guess)) > m.Steps {
		return fmt.Errorf("the run has only %d steps", m.Steps)
	}
	s.broken = s.exchange(ctx, commit, guess, out)
	return s.broken
}

func (s *Shard) stepAfter(samples int) int64 { return s.closed + int64(samples/s.model.batch()) }

func (s *Shard) exchange(ctx context.Context, commit, guess []float64, out *Outcome) error {
	if len(commit) > 0 {
		s.usualTries, s.lastTries, s.tries = min(s.lastTries, s.tries), s.tries, 0
		s.log = append(s.log, commit...)
		if err := s.closeBlocks(ctx); err != nil {
			return err
		}
	}
	if len(guess) > 0 {
		s.tries++
		if err := s.try(guess); err != nil {
			return err
		}
	}
	if out == nil {
		return s.run(ctx, nil)
	}
	out.reset(len(guess))
	skip, labels := len(s.log), out.Labels
	for i := 0; len(labels) > 0; i, skip = i+1, 0 {
		labels = labels[copy(labels, s.blocks[i].Y[skip:]):]
	}
	return s.run(ctx, out.Sums)
}

// closeBlocks plans to add every block that the log completes to the state.
func (s *Shard) closeBlocks(ctx context.Context) error {
	log, batch := s.log, s.model.batch()
	if len(s.tried) > 0 && len(log) >= len(s.tried) && slices.Equal(s.tried, log[:len(s.tried)]) {
		s.state, s.spare = s.spare, s.state
		for end := s.stepAfter(len(s.tried)); s.closed < end; {
			log = log[s.retire():]
		}
	}
	s.tried = s.tried[:0]
	for planned := 0; len(log) > 0; {
		if err := s.feed(s.closed + 1); err != nil {
			return err
		}
		b := s.blocks[0]
		if len(log) < b.rows() {
			break
		}
		residuals := log[:b.rows()]
		buffers := scratch
		if s.opened {
			buffers = keptZ
		} else {
			s.planOpen(b, buffers)
		}
		valid := s.stillRecorded(residuals, batch)
		if valid > 0 {
			buffers = keptZ | keptSlopes
		}
		s.planSteps(b, buffers, residuals, Span{valid, b.rows()}, discard)
		s.planClose(b, buffers, residuals)
		log = log[s.retire():]
		// A long replay goes in parts, or its samples would fill the memory.
		if planned += b.rows(); planned > min(s.model.windowRows(), 1024) {
			if err := s.run(ctx, nil); err != nil {
				return err
			}
			planned = 0
		}
	}
	s.log = append(s.log[:0], log...)
	return nil
}

// retire moves past the first block and returns its number of samples.
func (s *Shard) retire() int {
	b := s.blocks[0]
	s.blocks, s.plan.retired = s.blocks[1:], append(s.plan.retired, b)
	s.closed, s.opened, s.recorded = b.to, false, 0
	return b.rows()
}

// stillRecorded counts the samples whose history in s.slopes also holds after these residuals.
func (s *Shard) stillRecorded(residuals []float64, batch int) int {
	if s.recorded == 0 {
		return 0
	}
	same := 0
	for same < min(len(residuals), len(s.assumed)) && residuals[same] == s.assumed[same] {
		same++
	}
	return min(s.recorded, (same/batch+1)*batch)
}

func (s *Shard) try(guess []float64) error {
	committed := len(s.log)
	residuals := append(s.log, guess...)
	s.log = residuals[:committed]
	if err := s.feed(s.stepAfter(len(residuals))); err != nil {
		return err
	}
	if s.z != nil && len(residuals) <= s.blocks[0].rows() {
		s.tryWithinBlock(residuals, committed)
		return nil
	}
	return s.tryAcrossBlocks(residuals, committed)
}

// tryWithinBlock keeps ⟨w,x⟩ for all particles, so a further try costs no matrix product.
func (s *Shard) tryWithinBlock(residuals []float64, committed int) {
	b, batch := s.blocks[0], s.model.batch()
	if !s.opened {
		s.planOpen(b, keptZ)
		s.opened = true
	}
	if whole := committed == 0 && len(residuals) == b.rows() && b.rows() > batch; whole {
		if allZero(residuals) {
			s.planFrozen(b, keptZ, b.rows(), 0)
			return
		}
		if s.model.blockBytes(s.span.Len()) > cacheBytes {
			// Finding the history again on commit is cheaper than sending it through memory.
			s.planSteps(b, keptZ, residuals, Span{0, b.rows()}, 0)
			return
		}
	}
	valid := min(s.stillRecorded(residuals, batch), committed)
	s.planSteps(b, keptZ|keptSlopes, residuals, Span{valid, committed}, discard)
	s.planSteps(b, keptZ|keptSlopes, residuals, Span{committed, len(residuals)}, 0)
	s.recorded, s.assumed = len(residuals), append(s.assumed[:0], residuals...)
}

// tryAcrossBlocks takes a few tiles at a time through all the blocks, in a copy of their state.
func (s *Shard) tryAcrossBlocks(residuals []float64, committed int) (err error) {
	m := s.model
	oneStep := len(residuals) == m.batch()
	frozen := oneStep || (committed == 0 && m.Decay == 0 && m.Temperature == 0 && allZero(residuals))
	end := s.stepAfter(len(residuals))
	// What is probably the last try is kept, so that committing it is free.
	keep := !frozen && s.tries >= s.usualTries && m.stateBytes(s.span.Len()) <= spareBytes && m.RestAfter(end) == end
	buffers := scratch
	switch {
	case keep:
		if s.spare == nil {
			if s.spare, err = s.allocate(s.record.size); err != nil {
				return err
			}
		}
		s.tried, buffers = append(s.tried[:0], residuals...), spareState
		s.planCopy(buffers)
	case !frozen:
		buffers = scratchState
		s.planCopy(buffers)
	}
	for i, done := 0, 0; done < len(residuals); i++ {
		b := s.blocks[i]
		own := residuals[done:min(done+b.rows(), len(residuals))]
		s.planOpen(b, buffers)
		if frozen {
			s.planFrozen(b, buffers, len(own), done)
		} else {
			known := max(committed-done, 0)
			s.planSteps(b, buffers, own, Span{0, known}, discard)
			s.planSteps(b, buffers, own, Span{known, len(own)}, done+known-committed)
		}
		if done += len(own); !frozen && (keep || done < len(residuals)) {
			s.planClose(b, buffers, own)
		}
	}
	return nil
}
