package cpu

import (
	"unsafe"

	"github.com/meanfield/meanfield/internal/engine/block"
	"github.com/meanfield/meanfield/internal/kernel"
)

// planWalk is planSteps for a layout that Walks.
func (p *part) planWalk(b *block.Block, in buffers, residuals []float64, samples span, sums int) {
	t := task{kind: walkTask, buffers: in, block: b, rows: samples, sums: sums, coef: &p.work.zeros[0]}
	t.scales = &p.weights(b.A, residuals)[0]
	if len(b.Effects) > 0 {
		t.coef, t.coefStride = p.coefficients(b.Effects, b.Parts*block.EffectStride, samples, p.repeated(residuals, 1))
	}
	if p.findsZInSteps(in) {
		t.terms = p.model.Data.Dim
	}
	p.plan.add(t)
}

// planRestoration finds the slopes of a block from the values that its try kept, and moves a by the residuals.
func (p *part) planRestoration(b *block.Block, tried, residuals []float64) {
	p.plan.add(task{
		kind: restoreTask, buffers: keptValues, block: b, rows: span{To: b.Len()},
		scales: &p.weights(b.A, tried)[0], coef: &p.weights(b.A, residuals)[0],
	})
}

func (p *part) walk(t *task, v *view, tiles span) {
	k, b := &p.work.walk, t.block
	k.Tiles, k.First, k.Count, k.Unit = tiles.Len(), t.rows.From, t.rows.Len(), &p.builder.Unit.Table[0]
	k.Coef, k.CoefStride, k.Pushes = t.coef, t.coefStride, t.scales
	k.Z, k.ZTile = unsafe.SliceData(v.z), 4*p.floats[zRegion]
	k.Terms, k.X, k.XStride = t.terms, &b.Columns[b.Stride], 4*b.Stride
	k.Slopes, k.SlopesTile = &v.history[0], 4*p.floats[historyRegion]
	k.Values, k.ValuesTile, k.ValuesAhead = &v.values[0], 4*p.floats[valuesRegion], 0
	k.A, k.ATile = &v.state[p.record.High], 4*p.record.Size
	k.Sums, k.Fetch = &p.work.unwanted[0], p.fetch(t, tiles)
	if t.sums != discard {
		k.Sums = &p.work.lanes[t.sums*kernel.Lanes]
	}
	if t.fetchesValues() {
		k.ValuesAhead = k.ValuesTile * tiles.Len()
	}
	p.kernels.Walk[p.walkForm](k)
}

func (p *part) restore(t *task, v *view, tiles span) {
	k := &p.work.restoration
	k.Tiles, k.Count, k.Unit = tiles.Len(), t.rows.Len(), &p.builder.Unit.Table[0]
	k.Pushes, k.Weights, k.Fetch = t.scales, t.coef, p.fetch(t, tiles)
	k.Slopes, k.SlopesTile = &v.history[0], 4*p.floats[historyRegion]
	k.Values, k.ValuesTile = &v.values[0], 4*p.floats[valuesRegion]
	k.A, k.ATile, k.Low = &v.state[p.record.High], 4*p.record.Size, 4*(p.record.Low-p.record.High)
	p.kernels.Restore[p.walkForm](k)
}
