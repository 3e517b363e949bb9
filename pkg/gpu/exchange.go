package gpu

import (
	"cmp"
	"context"

	"github.com/meanfield/meanfield/internal/engine"
	"github.com/meanfield/meanfield/pkg/gpu/internal/driver"
)

// Samples are counted from where the particles stand, which is the commit log's Step.

// blockAt is the number of samples in the block that begins after so many.
// Blocks end wherever the particles can be exported, and may end more often.
func (s *Shard) blockAt(samples int) int {
	step, length := s.log.StepAfter(samples), int64(s.blockRows/s.batch)
	return int(min((step/length+1)*length, s.model.BlockEnd(step))-step) * s.batch
}

// wholeBlocks is how many of the first samples lie in blocks that end among them. It stops counting
// after a number of blocks.
func (s *Shard) wholeBlocks(samples, blocks int) (whole int) {
	for ; blocks > 0 && whole < samples && whole+s.blockAt(whole) <= samples; blocks-- {
		whole += s.blockAt(whole)
	}
	return whole
}

// Exchange implements particles.Engine. A GPU keeps no history between calls, so it ignores what was tried. Unless the
// commit is long, the host waits for the GPU once.
func (s *Shard) Exchange(ctx context.Context, commit, tried, guess []float64, out *engine.Outcome) error {
	if err := cmp.Or(s.broken, s.log.Check(len(commit), len(tried), len(guess))); err != nil {
		return err
	}
	if out == nil {
		out = new(engine.Outcome)
	}
	out.Labels, out.Sums, out.Feedback = out.Labels[:0], out.Sums[:0], out.Feedback[:0]
	s.log.Commit(commit, nil)
	if adopted := s.log.Adopt(); adopted > 0 {
		s.state, s.spare = s.spare, s.state
		s.retire(adopted)
	}
	pieceBlocks := ceilDiv(s.pieceChunks(), ceilDiv(s.blockRows, s.rows))
	s.broken = s.device.driver.Use(func(q *driver.Queue) error {
		for ctx.Err() == nil {
			pending := len(s.log.Pending())
			committed := s.wholeBlocks(pending, pieceBlocks)
			if committed == pending || committed+s.blockAt(committed) > pending {
				return s.advance(q, committed, guess, out)
			}
			if err := cmp.Or(s.advance(q, committed, nil, nil), q.Err()); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
	return s.broken
}

// advance moves the particles through the first pending samples, which are whole blocks. With a guess, it then
// tries the rest of them and the guess.
func (s *Shard) advance(q *driver.Queue, committed int, guess []float64, out *engine.Outcome) error {
	residuals := s.log.Pending()[:committed]
	if len(guess) > 0 {
		residuals, _ = s.log.Try(guess)
	}
	if len(residuals) == 0 {
		return nil
	}
	end, forecast := len(residuals), 0
	if end-len(guess) == committed {
		forecast = s.toForecast(committed, end)
	}
	if err := s.prepare(end + forecast); err != nil {
		return err
	}
	p := s.plan(residuals, committed)
	p.forecast = forecast
	s.sendChunks(q, s.queue.covering(end+forecast))
	s.sendResiduals(q, residuals, p.count)
	words, seen := s.launchSweep(q, p)
	// The host prepares the next window while the GPU works. What fails now fails again when it is needed.
	_ = s.prepare(end + forecast + len(guess))
	if forecast > 0 {
		_ = s.builder.Training(&s.forecaster.next, s.log.StepAfter(end), s.log.StepAfter(end+forecast))
	}
	q.Wait()

	if forecast > 0 {
		out.Feedback = s.feedback(out.Feedback, seen)
	}
	if first := end - len(guess); len(guess) > 0 {
		out.Labels = append(out.Labels, s.queue.labels[first:end]...)
		s.sums = s.appendSums(s.sums[:0], words, s.queue.counts[p.commits:p.count])
		out.Sums = append(out.Sums, s.sums[first-committed:][:len(guess)]...)
	}
	s.retire(committed)
	if p.keep {
		s.log.StoredSpare(residuals[committed:])
	}
	return nil
}

// prepare sees that the queue has the blocks of the first samples, as far as the run goes.
func (s *Shard) prepare(samples int) error {
	for len(s.queue.labels) < samples {
		ready := len(s.queue.labels)
		from := s.log.StepAfter(ready)
		if from == s.model.Steps {
			break
		}
		if err := s.builder.Training(&s.block, from, s.log.StepAfter(ready+s.blockAt(ready))); err != nil {
			return err
		}
		s.queue.add(&s.block)
	}
	return nil
}

// sendChunks sees that the GPU has the first chunks of the queue.
func (s *Shard) sendChunks(q *driver.Queue, count int) {
	if s.sent.Len() < count {
		s.chunkBuffer.Send(q, s.queue.floats[:count*s.chunkFloats()])
		s.sent.From, s.sent.To = 0, count
	}
}

// sendResiduals gives each of the first chunks its residuals, and zeros for the rest of its rows.
func (s *Shard) sendResiduals(q *driver.Queue, residuals []float64, chunks int) {
	s.residuals = engine.Resized(s.residuals, chunks*s.rows)
	clear(s.residuals)
	for c, count := range s.queue.counts[:chunks] {
		own := residuals[:min(count, len(residuals))]
		for k, r := range own {
			s.residuals[c*s.rows+k] = float32(r)
		}
		residuals = residuals[len(own):]
	}
	s.residualBuffer.Send(q, s.residuals)
}

// retire moves past the first pending samples, which the particles now include.
func (s *Shard) retire(samples int) {
	s.log.Advance(samples)
	s.sent.From = min(s.sent.From+s.queue.drop(samples), s.sent.To)
}
