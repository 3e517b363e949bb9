package cpu

import (
	"github.com/meanfield/meanfield/internal/engine"
	"github.com/meanfield/meanfield/internal/engine/block"
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/internal/pages"
)

// With several outputs, a and r are vectors. No kernel follows a through a block, since that is known from its start a⁰
// and the values σₗ. With P and the carry of package block, at sample k
//
//	⟨a,rₖ⟩ = Pₖ·⟨a⁰,rₖ⟩ + Σₗ carry[k,l]·⟨rₗ,rₖ⟩·σₗ,
//	Σᵢ a·σₖ = Pₖ·Σᵢ a⁰·σₖ + Σₗ carry[k,l]·rₗ·Σᵢ σₗσₖ,
//
// where i runs over the particles. The first takes the place of a in the recurrence. The second is found afterwards,
// from dot products of rows over a whole slab.

// outputsWorkspace is the further memory that several outputs need.
type outputsWorkspace struct {
	values, history []float32 // for one slab
	gram            []float32 // ⟨rₗ,rₖ⟩, with a tile's row for each l
	overlaps        []float32 // Σᵢ σₗσₖ, with such a row for each k
	carried         []float32 // those times the carry, with a row for each l
	changes         []float32 // what the steps add to the sums, with a row for each output
	totals          []float32 // the sums of a slab, sample by sample
}

// valuesTile is the floats from one tile of the slab's values to the next. Without the spare rows, all tiles would
// compete for a few cache sets.
const valuesTile = (layout.SummedSamples + kernel.DotRows) * tileSize

func (p *part) newOutputsWorkspace() outputsWorkspace {
	rows := func(count int) []float32 { return pages.Aligned(count * tileSize) }
	return outputsWorkspace{
		values: pages.Aligned(p.model.SlabTiles() * valuesTile),
		gram:   rows(tileSize), overlaps: rows(tileSize), carried: rows(tileSize),
		changes: rows(p.outputs), totals: rows(p.outputs),
	}
}

// slabHistory is made on first use, since a long batch would make it large and does not need it.
func (p *part) slabHistory() []float32 {
	if p.work.outputs.history == nil {
		p.work.outputs.history = pages.Aligned(p.model.SlabTiles() * p.floats[historyRegion])
	}
	return p.work.outputs.history
}

// planFrozenOutputs is planFrozen for several outputs. It takes a long batch in pieces whose values stay in the cache.
func (p *part) planFrozenOutputs(b *block.Block, in buffers, count, sums int) {
	for from := 0; from < count; from += layout.SummedSamples {
		samples := span{From: from, To: min(from+layout.SummedSamples, count)}
		t := task{kind: stepsTask, buffers: in, block: b, mode: kernel.OnlyValues, rows: samples, sums: discard}
		if in&keptZ == 0 && !p.findsZInSteps(in) {
			p.plan.add(p.newProduct(b, in, samples))
		}
		p.plan.add(t)
		t.kind, t.sums = sumTask, sums+from*p.outputs
		p.plan.add(t)
	}
}

// aimAtValues has the steps of such a piece write to the slab's values, from their first row on. A z that is not kept
// begins with the piece too.
func (p *part) aimAtValues(k *kernel.Steps, t *task, v *view, tiles span) {
	k.First, k.X = 0, &t.block.Columns[p.features.From*t.block.Stride+t.rows.From]
	if t.buffers&keptZ != 0 {
		k.Z = &v.z[t.rows.From*tileSize]
	}
	k.Slopes, k.SlopesTile = &p.work.outputs.values[(tiles.From-p.work.slabTile)*valuesTile], 4*valuesTile
}

// planOutputSteps runs the recurrence from a sample to that of the last residuals. It returns them as floats.
func (p *part) planOutputSteps(b *block.Block, in buffers, residuals []float64, from int) []float32 {
	samples := span{From: from, To: len(residuals) / p.outputs}
	rows, stride := p.repeated(residuals, 1), block.ColumnStride(samples.To)
	columns := p.plan.reserve(p.outputs * stride)
	kernel.Transpose(columns, stride, rows, p.outputs)
	t := task{
		kind: stepsTask, buffers: in, block: b, mode: kernel.MovingA, rows: samples, sums: discard,
		coef: &p.work.zeros[0], scales: &columns[0], scalesStride: 4 * stride, outputs: p.outputs,
	}
	if len(b.Effects) > 0 {
		p.kernels.Gram(p.work.outputs.gram, columns, stride, p.outputs, samples.To)
		t.coef, t.coefStride = p.outputCoefficients(b, samples)
		for o := 0; p.model.Decay != 0 && o < p.outputs; o++ {
			for k, decay := range b.A.Decay[:samples.To] {
				columns[o*stride+k] *= decay
			}
		}
	}
	if p.findsZInSteps(in) {
		t.terms = p.features.Len()
	}
	p.plan.add(t)
	return rows
}

// outputCoefficients gives the effects of each sample on the z and the ⟨a,r⟩ of some later ones. The rows overlap in
// memory, as those of coefficients do.
func (p *part) outputCoefficients(b *block.Block, samples span) (*float32, int) {
	width := samples.Len()
	coef := p.plan.reserve(samples.From + 2*samples.To*width)
	for l := range samples.To {
		later := span{From: max(l+1, samples.From), To: samples.To}
		copy(coef[2*l*width+later.From:], b.EffectsOf(l)[later.From:later.To])
		onA, gram := coef[(2*l+1)*width+later.From:], p.work.outputs.gram[l*tileSize+later.From:]
		for k, carry := range b.CarriesOf(l)[later.From:later.To] {
			onA[k] = carry * gram[k]
		}
	}
	return &coef[0], 4 * width
}

// addSums carries out a sumTask: it adds a slab's Σ a·σ to the sums, for each of the task's samples and each output.
func (p *part) addSums(t *task, tiles span, sums []engine.Sum) {
	w, v := &p.work, p.view(t.buffers, tiles.From)
	a := kernel.Rows{First: &v.state[p.record.High], Count: p.outputs, Stride: kernel.RowBytes}
	a.TileStride = 4 * p.record.Size
	sums = sums[t.sums:]
	for from := t.rows.From; from < t.rows.To; from += layout.SummedSamples {
		samples := span{From: from, To: min(from+layout.SummedSamples, t.rows.To)}
		totals := w.outputs.totals[:samples.Len()*p.outputs]
		p.dots(totals, p.outputs, p.valuesOf(t, v, samples), a, tiles.Len())
		if t.mode == kernel.MovingA && p.model.Train.A && len(t.block.Effects) > 0 {
			p.addStepsOfA(totals, t, v, tiles.Len())
		}
		p.addTotals(sums, totals)
		sums = sums[len(totals):]
	}
}

// valuesOf finds the rows of σ for some samples of a sumTask.
func (p *part) valuesOf(t *task, v *view, samples span) kernel.Rows {
	if t.mode == kernel.OnlyValues {
		first := &p.work.outputs.values[0]
		return kernel.Rows{First: first, Count: samples.Len(), Stride: kernel.RowBytes, TileStride: 4 * valuesTile}
	}
	first := &v.history[samples.From*p.sampleBytes/4+kernel.ValueRow*tileSize]
	tileBytes := 4 * p.floats[historyRegion]
	return kernel.Rows{First: first, Count: samples.Len(), Stride: p.sampleBytes, TileStride: tileBytes}
}

// addStepsOfA turns totals under a⁰ into those under the a of each sample.
func (p *part) addStepsOfA(totals []float32, t *task, v *view, tiles int) {
	w, b, samples := &p.work.outputs, t.block, t.rows
	for from := max(samples.From, 1); from < samples.To; from += kernel.DotRows {
		later := span{From: from, To: min(from+kernel.DotRows, samples.To)}
		earlier := span{To: later.To - 1}
		p.dots(w.overlaps[from*tileSize:], tileSize, p.valuesOf(t, v, later), p.valuesOf(t, v, earlier), tiles)
	}
	for l := range samples.To {
		carried, first := w.carried[l*tileSize:][:samples.To], max(l+1, samples.From)
		clear(carried[samples.From:first])
		carries := b.CarriesOf(l)[:len(carried)]
		for k := first; k < len(carried); k++ {
			carried[k] = carries[k] * w.overlaps[k*tileSize+l]
		}
	}
	// In this product the lanes are samples, and not particles.
	k := &p.work.product
	k.Tiles, k.Rows, k.Terms, k.Fetch = 1, p.outputs, samples.To, kernel.Idle(w.carried)
	k.In, k.InStride, k.Coef, k.CoefStride, k.Out = &w.carried[0], kernel.RowBytes, t.coef, 4*p.outputs, &w.changes[0]
	p.kernels.Multiply(k)
	for k := samples.From; k < samples.To; k++ {
		own, decay := totals[(k-samples.From)*p.outputs:][:p.outputs], b.A.Decay[k]
		for o, total := range own {
			own[o] = float32(decay*total) + w.changes[o*tileSize+k]
		}
	}
}
