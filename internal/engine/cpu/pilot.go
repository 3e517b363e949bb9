package cpu

import (
	"github.com/meanfield/meanfield/internal/engine/block"
	"github.com/meanfield/meanfield/internal/engine/pilot"
	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/internal/pages"
)

// forecaster is a part's share of the pilot.
type forecaster struct {
	present  bool    // some of the part's slabs are in the pilot
	asked    bool    // this call gives the feedback,
	due      bool    // and must find it first
	feedback []int64 // on the block after the current one

	product            task      // for the next block
	z, history, radial []float32 // for one slab
	lanes              []float32
	moments            pilot.Moments
}

// askForecast has the pilot's slabs forecast the next block when the plan reaches them, unless they already have.
func (p *part) askForecast() error {
	l, end := &p.forecaster, p.blocks[0].To
	if !l.present || end == p.model.Steps {
		return nil
	}
	if err := p.prepare(end + 1); err != nil {
		return err
	}
	l.asked = len(p.blocks[1].Effects) > 0
	l.due = l.asked && len(l.feedback) == 0
	if l.due && p.model.HasPilot() {
		l.product = p.newProduct(p.blocks[1], scratch, span{To: p.blocks[1].Len()})
	}
	return nil
}

func (p *part) addFeedback(tiles span) {
	l, b := &p.forecaster, p.blocks[1]
	first, _ := p.tile(tiles.From)
	l.moments.LargestA, l.moments.LargestNorm = first.largest(p.rows.A)
	if p.model.HasPilot() {
		p.forecast(b, tiles)
	}
	l.feedback = pilot.Add(l.feedback, p.model, b, p.builder.Unit.Gain, &l.moments)
}

// forecastMode is the kernel that gives a slab's slopes, and its values if a is trained.
func (p *part) forecastMode() kernel.Mode {
	if p.model.Train.A {
		return kernel.MovingA
	}
	return kernel.FixedA
}

func (p *part) allocateForecaster() {
	l, m := &p.forecaster, p.model
	floats := m.SlabTiles() * p.model.BlockSamples() * tileSize
	l.z, l.history = pages.Aligned(m.BlockSamples()*tileSize), pages.Aligned(floats*p.forecastMode().HistoryRows())
	l.lanes, l.moments.Sums = pages.Aligned(m.BlockSamples()*kernel.Lanes), make([]float32, m.BlockSamples())
	l.moments.Slopes = make([]float32, p.model.BlockSamples()*pilot.Stride)
	if m.Train.A {
		l.moments.Values = make([]float32, len(l.moments.Slopes))
	}
	if m.BlocksOnSphere() {
		l.radial, l.moments.Radial = pages.Aligned(floats), make([]float32, len(l.moments.Slopes))
	}
}

// forecast takes a slab through a block's samples as if they were independent.
func (p *part) forecast(b *block.Block, tiles span) {
	l, mode := &p.forecaster, p.forecastMode()
	if l.history == nil {
		p.allocateForecaster()
	}
	parts, rowFloats := mode.HistoryRows(), p.model.BlockSamples()*tileSize
	l.moments.Particles = 0
	for i := range tiles.Len() {
		state, history := p.view(scratch, tiles.From+i).state, l.history[i*parts*rowFloats:]
		p.multiply(&l.product, state, l.z, 1, kernel.Idle(l.z))
		p.work.steps = kernel.Steps{
			Tiles: 1, Count: b.Len(), Unit: &p.builder.Unit.Table[0], Coef: &p.work.zeros[0], Scales: &b.A.Decay[0],
			Z: &l.z[0], Slopes: &history[0], A: &state[p.record.High], Sums: &l.lanes[0], Fetch: kernel.Idle(l.z),
		}
		p.kernels.Steps[p.builder.Unit.Form][mode](&p.work.steps)
		t, particles := p.tile(tiles.From + i)
		l.moments.Particles += particles.Len()
		for k := 0; l.radial != nil && k < b.Len(); k++ {
			radialRow(l.radial[i*rowFloats+k*tileSize:], history[k*parts*tileSize:], l.z[k*tileSize:], t)
		}
	}
	l.moments.Sums = p.reduce(l.lanes, l.moments.Sums[:b.Len()])
	p.products(l.moments.Slopes, l.history[kernel.SlopeRow*tileSize:], parts, tiles.Len(), b.Len())
	if l.moments.Values != nil {
		p.products(l.moments.Values, l.history[kernel.ValueRow*tileSize:], parts, tiles.Len(), b.Len())
	}
	if l.moments.Radial != nil {
		p.products(l.moments.Radial, l.radial, 1, tiles.Len(), b.Len())
	}
}

// radialRow is a·σ′·⟨w,x⟩ for one sample.
func radialRow(out, slopes, z []float32, t tile) {
	out, slopes, z = out[:tileSize], slopes[:tileSize], z[:tileSize]
	for lane, b := range t.high[kernel.RowB*tileSize:][:tileSize] {
		out[lane] = slopes[lane] * (z[lane] - b)
	}
}

// products sums, over some tiles, the products of two samples' rows. Each sample has so many rows.
func (p *part) products(out, rows []float32, parts, tiles, samples int) {
	of := func(from, to int) kernel.Rows {
		stride := parts * kernel.RowBytes
		first := &rows[from*parts*tileSize]
		return kernel.Rows{First: first, Count: to - from, Stride: stride, TileStride: p.model.BlockSamples() * stride}
	}
	for from := 0; from < samples; from += kernel.DotRows {
		to := min(from+kernel.DotRows, samples)
		p.dots(out[from*pilot.Stride:], pilot.Stride, of(from, to), of(0, to), tiles)
	}
}
