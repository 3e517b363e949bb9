package particles

import (
	"fmt"
	"math"

	"github.com/meanfield/meanfield/pkg/internal/kernel"
	"github.com/meanfield/meanfield/pkg/samples"
)

// block holds what some consecutive steps need, apart from particles and residuals.
//
// With Dₗ = a·σ′(zₗ) for the block's sample l, a particle's z at sample k is
//
//	zₖ = Pₖ·⟨w⁰,xₖ⟩ + Σₗ Dₗ·rₗ·carry[k,l]·⟨xₗ,xₖ⟩,
//
// where l runs over earlier steps, P is the decay since the block began, and carry[k,l] is
// 2sₗ/batch times the decay from l to k. The same holds for a, with σ(zₗ) for Dₗ and no x.
type block struct {
	from, to int64 // steps
	samples.Batch
	err error

	columns []float32 // Pₖ·xₖ, feature by feature
	stride  int

	// For each sample in turn, an entry for each sample of earlier steps.
	carry, gram []float32 // gram includes carry
	decay       []float32 // P at each step

	closing []float32 // carry to the end of the block, for each sample
	shrink  float32   // P − 1 at the end
	noise   float32   // √(4τs), in a block of one step
}

func (b *block) rows() int { return len(b.Y) }

// history is where sample k's entries begin in carry and gram, and how many it has.
func history(k, batch int) (offset, depth int) {
	step := k / batch
	depth = step * batch
	return depth*(depth-batch)/2 + (k-depth)*depth, depth
}

// draw fills the block with samples, as they are before any decay.
func (b *block) draw(stream *samples.Stream, first int64, rows, features int) {
	stream.Fill(&b.Batch, first, rows)
	b.err = nil
	for k, y := range b.Y {
		if b.err == nil && !(math.Abs(y) <= math.MaxFloat32) {
			b.err = fmt.Errorf("the target is %v at sample %d: it must be finite for every x", y, first+int64(k))
		}
	}
	b.stride = rows
	if rows%tileSize == 0 {
		b.stride += kernel.Lanes // or all columns would compete for a few cache sets
	}
	// The Gram product reads a whole tile's width of the last column.
	b.columns = resized(b.columns, features*b.stride+tileSize)
	transpose(b.columns, b.stride, b.X, features)
}

func transpose(dst []float32, stride int, src []float32, width int) {
	k := 0
	for ; (k+4)*width <= len(src); k += 4 {
		r0, r1, r2, r3 := src[k*width:][:width], src[(k+1)*width:][:width], src[(k+2)*width:][:width], src[(k+3)*width:][:width]
		for j := range r0 {
			*(*[4]float32)(dst[j*stride+k:]) = [4]float32{r0[j], r1[j], r2[j], r3[j]}
		}
	}
	for ; k*width < len(src); k++ {
		for j, value := range src[k*width:][:width] {
			dst[j*stride+k] = value
		}
	}
}

// prepare makes the training block whose steps are already set.
func (s *Shard) prepare(b *block, th *thread) {
	m, batch := s.model, s.model.batch()
	steps := int(b.to - b.from)
	b.draw(s.training, b.from*int64(batch), steps*batch, m.Data.Dim+1)
	b.carry, b.decay, b.closing = b.carry[:0], b.decay[:0], b.closing[:0]
	shrink := 0.0 // kept apart from 1, which would swallow it
	for step := range steps {
		size := s.schedule.Size(b.from + int64(step))
		if b.err == nil && !(size >= 0 && size <= math.MaxFloat32) {
			b.err = fmt.Errorf("the schedule gives step %d the size %v: it must be finite and not negative", b.from+int64(step)+1, size)
		}
		for range min(step, 1) * batch {
			b.carry = append(b.carry, b.closing...)
		}
		b.decay = append(b.decay, float32(1+shrink))
		if loss := 2 * m.Decay * size; loss != 0 {
			shrink -= loss * (1 + shrink)
			for l := range b.closing {
				b.closing[l] *= float32(1 - loss)
			}
		}
		for range batch {
			b.closing = append(b.closing, float32(2*size/float64(batch)))
		}
		b.noise = float32(math.Sqrt(4 * m.Temperature * size))
	}
	b.shrink = float32(shrink)
	if steps > 1 {
		s.findGram(b, th)
	}
	if steps > 1 && m.Decay != 0 {
		for j := s.trained.From; j < s.trained.To; j++ {
			column := b.columns[j*b.stride:][:b.rows()]
			for k := batch; k < len(column); k++ {
				column[k] *= b.decay[k/batch]
			}
		}
	}
}

// findGram treats the block's samples as a tile of particles.
func (s *Shard) findGram(b *block, th *thread) {
	b.gram = resized(b.gram, len(b.carry))
	if s.trained.Len() == 0 {
		clear(b.gram)
		return
	}
	x := &b.columns[s.trained.From*b.stride]
	th.product = kernel.Product{
		Tiles: 1, Rows: b.rows(), Terms: s.trained.Len(),
		In: x, InStride: 4 * b.stride, Coef: x, CoefStride: 4 * b.stride, Out: &th.z[0],
		Ahead: address(th.z, 0),
	}
	s.kernels.Multiply(&th.product)
	for k := range b.rows() {
		offset, depth := history(k, s.model.batch())
		carry, gram := b.carry[offset:][:depth], b.gram[offset:][:depth]
		for l, dot := range th.z[k*tileSize:][:depth] {
			gram[l] = carry[l] * dot
		}
	}
}

// feed makes sure that the blocks up to a step are ready, and prepares more while it is at it.
func (s *Shard) feed(to int64) error {
	m, ready := s.model, len(s.blocks)
	from := s.closed
	if ready > 0 {
		from = s.blocks[ready-1].to
	}
	if from < to {
		const floatsAhead = 1 << 14
		ahead := int64(floatsAhead / m.Width() / m.batch())
		for end := min(max(to, from+ahead, from+int64(len(s.threads))*s.blockSteps), m.Steps); from < end; {
			b := s.newBlock()
			b.from, b.to = from, m.blockEnd(from)
			s.blocks, from = append(s.blocks, b), b.to
		}
		fresh := s.blocks[ready:]
		s.team.Run(len(s.threads), len(fresh), func(thread, i int) { s.prepare(fresh[i], s.threads[thread]) })
	}
	for _, b := range s.blocks {
		if b.err != nil || b.to >= to {
			return b.err
		}
	}
	return nil
}

func (s *Shard) newBlock() *block {
	if last := len(s.unused) - 1; last >= 0 {
		b := s.unused[last]
		s.unused = s.unused[:last]
		return b
	}
	return &block{}
}
