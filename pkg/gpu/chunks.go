package gpu

import (
	"math"
	"slices"

	"github.com/meanfield/meanfield/internal/engine/block"
	"github.com/meanfield/meanfield/pkg/particles"
)

// Places in a Chunk and in a Sample of sweep.h. A Chunk's own numbers take the room of one Sample.
const (
	chunkCount = iota
	chunkEndsBlock
	chunkStepLow
	chunkStepHigh
	chunkShrink
	chunkNoise
)

const (
	sampleDecayW = iota
	sampleDecayB
	sampleDecayA
	sampleClosing
	sampleKeep
	samplePush
	sampleEndsStep
	sampleFloats = 8
)

// chunks is consecutive samples, in the form that a sweep reads.
type chunks struct {
	shape
	train particles.Groups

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

// drop forgets the first samples, which are whole chunks. It returns how many floats those took.
func (c *chunks) drop(samples int) int {
	count := c.covering(samples)
	floats := count * c.chunkFloats()
	c.floats, c.counts, c.labels = slices.Delete(c.floats, 0, floats), slices.Delete(c.counts, 0, count), slices.Delete(c.labels, 0, samples)
	return floats
}

// add appends a block that begins at a step.
func (c *chunks) add(b *block.Block, step int64) {
	c.labels = append(c.labels, b.Y...)
	for first := 0; first < len(b.Y); first += c.rows {
		count, at := min(c.rows, len(b.Y)-first), len(c.floats)
		c.floats, c.counts = append(c.floats, make([]float32, c.chunkFloats())...), append(c.counts, count)
		chunk := c.floats[at:]
		chunk[chunkCount] = math.Float32frombits(uint32(count))
		if first+count == len(b.Y) {
			chunk[chunkEndsBlock], chunk[chunkShrink], chunk[chunkNoise] = math.Float32frombits(1), c.group(b).Shrink, c.group(b).Noise
			chunk[chunkStepLow], chunk[chunkStepHigh] = math.Float32frombits(uint32(step)), math.Float32frombits(uint32(step>>32))
		}
		x := chunk[c.headFloats():]
		for k := range count {
			c.describe(b, first+k, chunk[(1+k)*sampleFloats:][:sampleFloats], chunk[c.linksAt()+k*c.rows:][:c.rows])
			for j, value := range b.X[(first+k)*(c.dim+1)+1:][:c.dim] {
				x[j*c.rows+k] = value
			}
		}
	}
}

func (c *chunks) group(b *block.Block) *block.Group {
	switch {
	case b.W == nil:
		return new(block.Group)
	case c.train.W:
		return b.W
	case c.train.B:
		return b.B
	}
	return b.A
}

// describe fills in sample l of a block, and its links.
func (c *chunks) describe(b *block.Block, l int, sample, links []float32) {
	sample[sampleDecayW], sample[sampleDecayB], sample[sampleDecayA], sample[sampleKeep] = 1, 1, 1, 1
	if b.W == nil {
		return
	}
	step := l / c.batch
	next := (step + 1) * c.batch
	for place, trained := range [...]bool{sampleDecayW: c.train.W, sampleDecayB: c.train.B, sampleDecayA: c.train.A} {
		if trained {
			sample[place] = c.group(b).Decay[l]
		}
	}
	sample[sampleClosing], sample[samplePush] = c.group(b).Closing[l], c.group(b).Closing[l]
	if c.train.A && next < len(b.Y) {
		sample[samplePush] = b.Carry(l, next)
	}
	if l == step*c.batch {
		sample[sampleKeep] = c.group(b).Keep[step]
	}
	if l == next-1 {
		sample[sampleEndsStep] = 1
	}
	for k := next; k < len(b.Y); k++ {
		links[k-l-1] = b.Link(l, k)
	}
}
