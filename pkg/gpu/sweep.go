package gpu

import (
	"github.com/meanfield/meanfield/internal/engine"
	"github.com/meanfield/meanfield/pkg/gpu/internal/driver"
)

// pass says what one launch does with the first chunks on the GPU. Sweep in sweep.h explains the fields.
type pass struct {
	commits, closes, count int
	keep, still            bool
	forecast               int // samples of the chunk after these, for the pilot
}

// plan applies no more blocks to the particles than it must. The last block of a try matters only if the try is kept,
// and none does if the try moves nothing, as when all its residuals are 0.
func (s *Shard) plan(residuals []float64, committed int) pass {
	m, tried := s.model, residuals[committed:]
	p := pass{commits: s.queue.covering(committed), count: s.queue.covering(len(residuals))}
	p.closes = p.commits
	p.still = m.Decay == 0 && m.Temperature == 0 && engine.AllZero(tried)
	if len(tried) == 0 || p.still {
		return p
	}
	last := s.wholeBlocks(len(residuals)-1, p.count)
	p.closes = s.queue.covering(last)
	severalBlocks := last > committed && last+s.blockAt(last) == len(residuals)
	if severalBlocks && s.spareTiles == s.tiles && m.Train.W && s.log.MayBeLast() {
		p.closes, p.keep = p.count, true
	}
	return p
}

// launchSweep starts a pass. It returns the words of a sum for each row of each chunk after the commits, which are
// there once the host has waited. So are those of the pilot.
func (s *Shard) launchSweep(q *driver.Queue, p pass) (sums, seen []int64) {
	m, words := s.model, (p.count-p.commits)*s.rows*sumWords
	shared, onChip := s.shared()
	blocks := s.tiles
	if p.closes > p.commits || s.splitsBatch() {
		blocks = s.spareTiles
	}
	argument := sweepArgument{
		shard: s.argument(), unit: s.unit, seed: m.Seed,
		totals: s.totals.prepare(q, words+s.forecastWords(p.forecast)),
		spare:  s.spare.Address, partial: s.partial.Address,
		chunks: s.chunkAddress(0), residuals: s.residualBuffer.Address,
		commits: int32(p.commits), closes: int32(p.closes), count: int32(p.count),
		keep: asInt[int32](p.keep), still: asInt[int32](p.still), onChip: asInt[int32](onChip),
		decays: asInt[int32](m.Decay != 0), onSphere: asInt[int32](m.BlocksOnSphere()), sphere: sphereOf(m.Sphere),
		trainA: asInt[int32](m.Train.A), trainB: asInt[int32](m.Train.B), trainW: asInt[int32](m.Train.W),
	}
	driver.Launch(q, sweepName(s.rows), blocks, lanes, shared, argument)
	if p.forecast > 0 {
		s.launchForecast(q, p.count, argument.totals, words)
	}
	all := s.totals.gather(q, argument.totals)
	return all[:words], all[words:]
}

// chunkAddress is where the GPU has a chunk of the queue.
func (s *Shard) chunkAddress(chunk int) driver.Address {
	return s.chunkBuffer.Address + driver.Address(floatBytes*(s.sent.From+chunk)*s.chunkFloats())
}

// appendSums reads the words of a sweep over chunks of so many samples.
func (s *Shard) appendSums(sums []engine.Sum, words []int64, counts []int) []engine.Sum {
	for c, count := range counts {
		for k := range count {
			sums = append(sums, sumAt(words, c*s.rows+k))
		}
	}
	return sums
}
