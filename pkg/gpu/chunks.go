package gpu

import (
	"math"
	"slices"

	"github.com/meanfield/meanfield/internal/engine/block"
	"github.com/meanfield/meanfield/internal/kernel"
)

// Places in a Chunk of chunk.h. Its own numbers take the room of one Sample.
const (
	chunkCount = iota
	chunkEndsBlock
	chunkStepLow
	chunkStepHigh
	chunkShrinks
	chunkNoises = chunkShrinks + kernel.RowW + 1
)

// Places in a Sample.
const (
	sampleDecayW = iota
	sampleDecayB
	sampleDecayA
	sampleEndsStep
	sampleClosingW
	sampleClosingB
	sampleKeepA
	samplePushA
	sampleKeepB
	samplePushB
	sampleSquare
	sampleStep
	sampleFloats
)

// chunks is consecutive samples, in the form that a sweep reads.
type chunks struct {
	shape
	floats []float32
	counts []int     // the samples in each chunk
	labels []float64 // one for each sample
}

// covering is the number of chunks that the first samples lie in.
func (c *chunks) covering(samples int) (count int) {
	for ; samples > 0; count++ {
		samples -= c.counts[count]
	}
	return count
}

// drop forgets the first samples, which are whole chunks. It returns how many chunks those were.
func (c *chunks) drop(samples int) int {
	count := c.covering(samples)
	c.floats = slices.Delete(c.floats, 0, count*c.chunkFloats())
	c.counts = slices.Delete(c.counts, 0, count)
	c.labels = slices.Delete(c.labels, 0, samples)
	return count
}

// add appends a block.
func (c *chunks) add(b *block.Block) {
	c.labels = append(c.labels, b.Y...)
	for first := 0; first < b.Len(); first += c.rows {
		count := min(c.rows, b.Len()-first)
		c.floats, c.counts = append(c.floats, make([]float32, c.chunkFloats())...), append(c.counts, count)
		chunk := c.floats[len(c.floats)-c.chunkFloats():]
		chunk[chunkCount] = math.Float32frombits(uint32(count))
		if b.To > b.From && first+count == b.Len() {
			describeEnd(b, chunk)
		}
		x := chunk[c.headFloats():]
		for k := range count {
			c.describe(b, first+k, chunk[(1+k)*sampleFloats:], chunk[c.effectsAt()+k*c.rows:][:c.rows])
			for j, value := range b.X[(first+k)*(c.dim+1)+1:][:c.dim] {
				x[j*c.rows+k] = value
			}
		}
	}
}

// describeEnd fills in the last chunk of a block.
func describeEnd(b *block.Block, chunk []float32) {
	chunk[chunkEndsBlock] = math.Float32frombits(1)
	chunk[chunkStepLow] = math.Float32frombits(uint32(b.From))
	chunk[chunkStepHigh] = math.Float32frombits(uint32(b.From >> 32))
	for column, group := range [...]*block.Group{kernel.RowA: b.A, kernel.RowB: b.B, kernel.RowW: b.W} {
		chunk[chunkShrinks+column], chunk[chunkNoises+column] = group.Shrink, group.Noise
	}
}

// describe fills in sample l of a block, and its effects.
func (c *chunks) describe(b *block.Block, l int, sample, effects []float32) {
	sample[sampleDecayW], sample[sampleDecayB], sample[sampleDecayA] = 1, 1, 1
	sample[sampleKeepA], sample[sampleKeepB] = 1, 1
	if b.To == b.From { // it is held out
		return
	}
	sample[sampleDecayW], sample[sampleDecayB], sample[sampleDecayA] = b.W.Decay[l], b.B.Decay[l], b.A.Decay[l]
	sample[sampleClosingW], sample[sampleClosingB] = b.W.Closing[l], b.B.Closing[l]
	sample[samplePushA], sample[samplePushB] = b.A.Push[l], b.B.Push[l]
	step := l / c.batch
	next := (step + 1) * c.batch
	sample[sampleStep] = float32(step)
	if l == step*c.batch {
		sample[sampleKeepA], sample[sampleKeepB] = b.A.Keep[step], b.B.Keep[step]
	}
	if l == next-1 {
		sample[sampleEndsStep] = 1
	}
	if next < b.Len() && c.onSphere {
		sample[sampleSquare] = b.Overlap(l, 0)
		for before := range l % c.batch { // these meet the history, which enters z at the top
			effects[c.rows-2-before] = b.Overlap(l, before+1)
		}
	}
	for k := next; k < b.Len(); k++ {
		effects[k-l-1] = b.Effect(l, k)
	}
}
