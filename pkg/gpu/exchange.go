package gpu

import (
	"cmp"
	"context"
	"slices"

	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/pkg/gpu/internal/driver"
	"github.com/meanfield/meanfield/pkg/particles"
)

// ledger is how far a shard has got. Besides the log, none of it changes the bits.
type ledger struct {
	closed int64     // the step that the state is at; always between blocks
	log    []float64 // residuals committed since
	tried  []float64 // spare is the state after these residuals

	queue    chunks // the blocks from closed on, as far as they are prepared
	uploaded bool   // chunkBuffer has the queue,
	skipped  int    // after so many floats

	residuals []float32
	sums      []particles.Sum
}

// pass says what one launch does with the first chunks of the queue.
type pass struct {
	commits, closes, count int
	keep, still            bool
}

func (s *Shard) stepAfter(samples int) int64 { return s.closed + int64(samples/s.batch) }

// blockAt is the number of samples in the block that begins so many samples after the state.
// Blocks end wherever the particles can be exported, and may end more often.
func (s *Shard) blockAt(samples int) int {
	step, length := s.stepAfter(samples), int64(s.blockRows/s.batch)
	return int(min((step/length+1)*length, layout.Of(s.model).RestAfter(step+1))-step) * s.batch
}

// wholeBlocks is how many of the first samples lie in blocks that end among them. It stops counting
// after a number of blocks.
func (s *Shard) wholeBlocks(samples, blocks int) (whole int) {
	for ; blocks > 0 && whole < samples && whole+s.blockAt(whole) <= samples; blocks-- {
		whole += s.blockAt(whole)
	}
	return whole
}

// Exchange implements particles.Engine. It is one launch, besides that which gathers the sums, unless
// the commit is long.
func (s *Shard) Exchange(ctx context.Context, commit, guess []float64, out *particles.Outcome) error {
	if err := cmp.Or(s.broken, layout.Of(s.model).CheckExchange(s.stepAfter(len(s.log)), len(commit), len(guess))); err != nil {
		return err
	}
	if out == nil {
		out = new(particles.Outcome)
	}
	out.Labels, out.Sums, out.Feedback = out.Labels[:0], out.Sums[:0], out.Feedback[:0]
	s.log = append(s.log, commit...)
	if kept := len(s.tried); kept > 0 && len(s.log) >= kept && slices.Equal(s.tried, s.log[:kept]) {
		s.state, s.spare = s.spare, s.state
		s.retire(kept)
	}
	s.tried = s.tried[:0]
	s.broken = s.card.device.Use(func(q *driver.Queue) error {
		for ctx.Err() == nil {
			committed := s.wholeBlocks(len(s.log), ceilDiv(s.pieceChunks(), ceilDiv(s.blockRows, s.rows)))
			if committed == len(s.log) || committed+s.blockAt(committed) > len(s.log) {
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

// advance adds the first samples of the log, which are whole blocks, to the state. With a guess, it
// tries the rest of the log and then the guess.
func (s *Shard) advance(q *driver.Queue, committed int, guess []float64, out *particles.Outcome) error {
	residuals := s.log[:committed]
	if len(guess) > 0 {
		residuals = append(s.log, guess...)
		s.log = residuals[:len(s.log)]
	}
	if len(residuals) == 0 {
		return nil
	}
	if err := s.prepare(q, len(residuals)); err != nil {
		return err
	}
	p := s.plan(residuals, committed)
	s.residuals = append(s.residuals[:0], make([]float32, p.count*s.rows)...)
	for c, rest := 0, residuals; len(rest) > 0; c++ {
		own := rest[:min(s.queue.counts[c], len(rest))]
		for k, r := range own {
			s.residuals[c*s.rows+k] = float32(r)
		}
		rest = rest[len(own):]
	}
	driver.Upload(q, &s.residualBuffer, s.residuals)
	sums := s.sweep(q, p, s.queue.counts)
	if len(guess) > 0 {
		out.Labels = append(out.Labels, s.queue.labels[len(s.log):len(residuals)]...)
		out.Sums = append(out.Sums, sums[len(s.log)-committed:][:len(guess)]...)
	}
	if p.keep {
		s.tried = append(s.tried, residuals[committed:]...)
	}
	s.retire(committed)
	return nil
}

// prepare sees that the card has the blocks of the first samples.
func (s *Shard) prepare(q *driver.Queue, samples int) error {
	for ready := len(s.queue.labels); ready < samples; ready = len(s.queue.labels) {
		err := s.feed.Training(&s.block, s.stepAfter(ready), s.stepAfter(ready+s.blockAt(ready)))
		if err != nil {
			return err
		}
		s.queue.add(&s.block, s.stepAfter(ready))
		s.uploaded = false
	}
	if !s.uploaded {
		driver.Upload(q, &s.chunkBuffer, s.queue.floats)
		s.uploaded, s.skipped = true, 0
	}
	return nil
}

// plan closes no block that it need not. The last one of a try matters only if the try is kept,
// and none does if the try moves nothing, as at a first guess.
func (s *Shard) plan(residuals []float64, committed int) pass {
	m, tried := s.model, residuals[committed:]
	p := pass{commits: s.queue.covering(committed), count: s.queue.covering(len(residuals))}
	p.closes = p.commits
	p.still = m.Decay == 0 && m.Temperature == 0 && !slices.ContainsFunc(tried, func(r float64) bool { return r != 0 })
	if len(tried) == 0 || p.still {
		return p
	}
	last := s.wholeBlocks(len(residuals)-1, p.count)
	p.closes = s.queue.covering(last)
	if last > committed && last+s.blockAt(last) == len(residuals) && s.spareTiles == s.tiles && m.Train.W {
		p.closes, p.keep = p.count, true
	}
	return p
}

// sweep launches a pass over chunks of so many samples, and waits. It returns a sum for each sample
// after the commits, which is valid until the next call.
func (s *Shard) sweep(q *driver.Queue, p pass, counts []int) []particles.Sum {
	shared, onChip := s.shared()
	blocks := s.tiles
	if !onChip && p.closes > p.commits {
		blocks = s.spareTiles
	}
	train := s.model.Train
	argument := sweepArgument{
		shard: s.argument(), unit: s.unit, totals: s.totals.prepare(q, (p.count-p.commits)*s.rows*sumWords),
		spare: s.spare.Address, chunks: s.chunkBuffer.Address + driver.Address(4*s.skipped), residuals: s.residualBuffer.Address,
		commits: int32(p.commits), closes: int32(p.closes), count: int32(p.count),
		keep: asInt[int32](p.keep), still: asInt[int32](p.still), onChip: asInt[int32](onChip),
		trainA: asInt[int32](train.A), trainB: asInt[int32](train.B), trainW: asInt[int32](train.W),
	}
	driver.Launch(q, sweepName(s.rows), blocks, lanes, shared, argument)
	if p.count == p.commits {
		q.Wait()
		return nil
	}
	words := s.totals.gather(q, argument.totals)
	s.sums = s.sums[:0]
	for c, count := range counts[p.commits:p.count] {
		for k := range count {
			s.sums = append(s.sums, sumAt(words, c*s.rows+k))
		}
	}
	return s.sums
}

// retire moves past the first samples of the log, which the state now includes.
func (s *Shard) retire(samples int) {
	s.closed = s.stepAfter(samples)
	s.skipped += s.queue.drop(samples)
	s.log = slices.Delete(s.log, 0, samples)
}
