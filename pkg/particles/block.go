package particles

import (
	"fmt"
	"math"

	"github.com/meanfield/meanfield/internal/kernel"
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

	columns []float32 // Pₖ·xₖ, feature by feature
	stride  int

	// links[l][k] is carry[k,l]·⟨xₗ,xₖ⟩ for l < k; if a is trained, each is followed by carry[k,l].
	// A block of one step has none.
	links []float32
	decay []float32 // Pₖ

	closing []float32 // carry to the end of the block, for each sample
	shrink  float32   // P − 1 at the end
	noise   float32   // √(4τs), in a block of one step
}

func (b *block) rows() int { return len(b.Y) }

// draw fills the block with samples, as they are before any decay.
func (b *block) draw(stream *samples.Stream, first int64, rows, features int) error {
	stream.Fill(&b.Batch, first, rows)
	for k, y := range b.Y {
		if !(math.Abs(y) <= math.MaxFloat32) {
			return fmt.Errorf("the target is %v at sample %d: it must be finite for every x", y, first+int64(k))
		}
	}
	b.stride = rows
	if rows%tileSize == 0 {
		b.stride += kernel.Lanes // or all columns would compete for a few cache sets
	}
	// The Gram product reads a whole tile's width of the last column.
	b.columns = resized(b.columns, features*b.stride+tileSize)
	transpose(b.columns, b.stride, b.X, features)
	return nil
}

func transpose(dst []float32, stride int, src []float32, width int) {
	k := 0
	for ; (k+4)*width <= len(src); k += 4 {
		r0, r1, r2, r3 := src[k*width:][:width], src[(k+1)*width:][:width], src[(k+2)*width:][:width], src[(k+3)*width:][:width]
		for j := range r0 {
			four := (*[4]float32)(dst[j*stride+k:])
			four[0], four[1], four[2], four[3] = r0[j], r1[j], r2[j], r3[j]
		}
	}
	for ; k*width < len(src); k++ {
		for j, value := range src[k*width:][:width] {
			dst[j*stride+k] = value
		}
	}
}

// prepare makes the training block whose steps are already set.
func (p *part) prepare(b *block) error {
	m, batch := p.model, p.model.BatchSize()
	steps := int(b.to - b.from)
	if err := b.draw(p.training, b.from*int64(batch), steps*batch, m.Data.Dim+1); err != nil {
		return err
	}
	b.decay, b.closing, p.work.keep = b.decay[:0], b.closing[:0], p.work.keep[:0]
	shrink := 0.0 // kept apart from 1, which would swallow it
	for step := b.from; step < b.to; step++ {
		size := p.schedule.Size(step)
		if !(size >= 0 && size <= math.MaxFloat32) {
			return fmt.Errorf("the schedule gives step %d the size %v: it must be finite and not negative", step+1, size)
		}
		for range batch {
			b.decay, b.closing = append(b.decay, float32(1+shrink)), append(b.closing, float32(2*size*p.unit.Gain/float64(batch)))
		}
		loss := 2 * m.Decay * size
		shrink -= loss * (1 + shrink)
		p.work.keep = append(p.work.keep, float32(1-loss))
		if m.Temperature > 0 {
			b.noise = float32(math.Sqrt(4 * m.Temperature * size))
		}
	}
	b.shrink, b.links = float32(shrink), b.links[:0]
	if steps == 1 {
		return nil
	}
	p.link(b)
	for j := p.trained.From; j < p.trained.To && m.Decay != 0; j++ {
		column := b.columns[j*b.stride:][:len(b.decay)]
		for k, decay := range b.decay {
			column[k] *= decay
		}
	}
	return nil
}

// link finds the block's links, and carries its step sizes to its end.
func (p *part) link(b *block) {
	rows, batch, parts := b.rows(), p.model.BatchSize(), p.model.HistoryRows()
	gram := p.work.gram[:rows*tileSize]
	if p.trained.Len() == 0 {
		clear(gram)
	} else {
		// The samples serve as a tile of particles.
		x := &b.columns[p.trained.From*b.stride]
		p.work.product = kernel.Product{
			Tiles: 1, Rows: rows, Terms: p.trained.Len(), Out: &gram[0], Fetch: idle(gram),
			In: x, InStride: 4 * b.stride, Coef: x, CoefStride: 4 * b.stride,
		}
		p.kernels.Multiply(&p.work.product)
	}
	b.links = resized(b.links, rows*rows*parts+kernel.Lanes)
	if parts == 1 && batch == 1 && p.model.Decay == 0 {
		// This also fills in l ≥ k, which no kernel uses.
		kernel.ScaleRows(b.links, rows, gram, tileSize, b.closing, rows)
		return
	}
	clear(b.links)
	for l, carry := range b.closing {
		links, dots := b.links[l*rows*parts:][:rows*parts], gram[l*tileSize:][:rows]
		for step := l/batch + 1; step < len(p.work.keep); step++ {
			for k := step * batch; k < (step+1)*batch; k++ {
				links[k*parts+parts-1] = carry
				links[k*parts] = carry * dots[k]
			}
			carry *= p.work.keep[step]
		}
		b.closing[l] = carry
	}
}

// feed prepares the blocks up to a step.
func (p *part) feed(to int64) error {
	from := p.closed
	if ready := len(p.blocks); ready > 0 {
		from = p.blocks[ready-1].to
	}
	for from < to {
		b := p.newBlock()
		b.from, b.to = from, p.model.BlockEnd(from)
		if err := p.prepare(b); err != nil {
			return err
		}
		p.blocks, from = append(p.blocks, b), b.to
	}
	return nil
}

func (p *part) newBlock() *block {
	if last := len(p.unused) - 1; last >= 0 {
		b := p.unused[last]
		p.unused = p.unused[:last]
		return b
	}
	return &block{}
}
