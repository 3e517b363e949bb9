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
		t.coef, t.coefStride = p.coefficients(b.Effects, block.EffectStride, samples, p.repeated(residuals, 1))
	}
	if p.findsZInSteps(in) {
		t.terms = p.model.Data.Dim
	}
	p.plan.add(t)
}

// planUpdateFromValues is planUpdate for a block whose try has kept only its values.
func (p *part) planUpdateFromValues(b *block.Block, tried, residuals []float64) {
	features := p.model.JointFeatures()
	if p.model.SplitsBias() {
		features.From = 0
	}
	t := task{kind: updateTask, buffers: keptValues, block: b, rows: features, terms: b.Len()}
	t.scales, t.weights = &p.weights(b.A, tried)[0], &p.weights(b.A, residuals)[0]
	if width := features.Len(); width > 0 {
		weights := p.weights(p.builder.Joint(b), residuals)
		coef := p.plan.reserve(b.Len() * width)
		kernel.ScaleRows(coef, width, b.X[features.From:], p.model.Data.Dim+1, weights, width)
		if p.model.SplitsBias() {
			for l, weight := range p.weights(b.B, residuals) {
				coef[l*width] = weight
			}
		}
		t.coef, t.coefStride = &coef[0], 4*width
	}
	p.plan.add(t)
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
		k.ValuesAhead = k.ValuesTile * p.group
	}
	p.kernels.Walk[p.walkForm](k)
}

func (p *part) update(t *task, v *view, tiles span) {
	k := &p.work.update
	k.Tiles, k.Count, k.Rows, k.Unit = tiles.Len(), t.terms, t.rows.Len(), &p.builder.Unit.Table[0]
	k.Pushes, k.Weights, k.Coef, k.CoefStride = t.scales, t.weights, t.coef, t.coefStride
	k.Values, k.ValuesTile, k.Fetch = &v.values[0], 4*p.floats[valuesRegion], p.fetch(t, tiles)
	k.A, k.ATile = &v.state[p.record.High], 4*p.record.Size
	k.Out, k.Low = (kernel.RowB+t.rows.From)*kernel.RowBytes, 4*(p.record.Low-p.record.High)
	p.kernels.Update[p.walkForm](k)
}
