package cpu

import (
	"math"

	"github.com/meanfield/meanfield/internal/engine/block"
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/internal/engine/pilot"
	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/internal/pages"
)

// lookout is a part's share of the pilot.
type lookout struct {
	present  bool    // some of the part's slabs are in the pilot
	asked    bool    // this call gives the feedback,
	due      bool    // and must find it first
	feedback []int64 // on the block after the open one

	z, history, radial []float32 // for one slab
	lanes              []float32
	sight              pilot.Sight
	dots               kernel.Dots
}

// askLookout has the pilot look at the next block as the plan passes its slabs, unless it has done so already.
func (p *part) askLookout() error {
	l, end := &p.lookout, p.blocks[0].To
	if !l.present || end == p.model.Steps {
		return nil
	}
	if err := p.prepare(end + 1); err != nil {
		return err
	}
	l.asked = len(p.blocks[1].Effects) > 0
	l.due = l.asked && len(l.feedback) == 0
	return nil
}

func (p *part) lookAhead(tiles span) {
	l, b := &p.lookout, p.blocks[1]
	first, _ := p.tile(tiles.From)
	largest := float32(0)
	for _, a := range first.high[kernel.RowA*tileSize:][:tileSize] {
		if a*a > largest {
			largest = a * a
		}
	}
	l.sight.LargestA = math.Sqrt(float64(largest))
	if p.model.HasPilot() {
		p.forecast(b, tiles)
	}
	l.feedback = pilot.Add(l.feedback, p.model, b, p.feed.Unit.Gain, &l.sight)
}

// lookMode is the kernel that gives a slab's slopes, and its values if a is trained.
func (p *part) lookMode() kernel.Mode {
	if p.model.Train.A {
		return kernel.MovingA
	}
	return kernel.FixedA
}

// lookRows is a block's samples, rounded up to what kernel.Dots reads.
func (p *part) lookRows() int {
	return layout.CeilDiv(p.model.BlockSamples(), kernel.DotRows) * kernel.DotRows
}

func (p *part) allocateLookout() {
	l, m := &p.lookout, p.model
	floats := layout.CeilDiv(m.Tiles(), m.Slabs()) * p.lookRows() * tileSize
	l.z, l.history = pages.Aligned(p.lookRows()*tileSize), pages.Aligned(floats*p.lookMode().HistoryRows())
	l.lanes, l.sight.Sums = pages.Aligned(m.BlockSamples()*kernel.Lanes), make([]float32, m.BlockSamples())
	l.sight.Slopes = make([]float32, p.lookRows()*pilot.Stride)
	if m.Train.A {
		l.sight.Values = make([]float32, len(l.sight.Slopes))
	}
	if m.Turns() {
		l.radial, l.sight.Radial = pages.Aligned(floats), make([]float32, len(l.sight.Slopes))
	}
}

// forecast takes a slab through a block's samples as if they were independent.
func (p *part) forecast(b *block.Block, tiles span) {
	l, mode := &p.lookout, p.lookMode()
	if l.history == nil {
		p.allocateLookout()
	}
	parts, rowFloats := mode.HistoryRows(), p.lookRows()*tileSize
	l.sight.Particles = 0
	for i := range tiles.Len() {
		state, history := p.view(scratch, tiles.From+i).state, l.history[i*parts*rowFloats:]
		p.multiply(b, state, l.z, 1, kernel.Idle(l.z))
		p.work.steps = kernel.Steps{
			Tiles: 1, Count: b.Len(), Unit: &p.feed.Unit.Table[0], Coef: &p.work.zeros[0], Scales: &b.A.Decay[0],
			Z: &l.z[0], Slopes: &history[0], A: &state[p.record.High], Sums: &l.lanes[0], Fetch: kernel.Idle(l.z),
		}
		p.kernels.Steps[p.feed.Unit.Form][mode](&p.work.steps)
		t, particles := p.tile(tiles.From + i)
		l.sight.Particles += particles.Len()
		for k := 0; l.radial != nil && k < b.Len(); k++ {
			radialRow(l.radial[i*rowFloats+k*tileSize:], history[k*parts*tileSize:], l.z[k*tileSize:], t)
		}
	}
	l.sight.Sums = p.reduce(l.lanes, l.sight.Sums[:b.Len()])
	p.products(l.sight.Slopes, l.history[kernel.SlopeRow*tileSize:], parts, tiles.Len(), b.Len())
	if l.sight.Values != nil {
		p.products(l.sight.Values, l.history[kernel.ValueRow*tileSize:], parts, tiles.Len(), b.Len())
	}
	if l.sight.Radial != nil {
		p.products(l.sight.Radial, l.radial, 1, tiles.Len(), b.Len())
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
	k := &p.lookout.dots
	k.Tiles, k.TileStride, k.RowStride = tiles, parts*p.lookRows()*kernel.RowBytes, parts*kernel.RowBytes
	k.OutStride = 4 * pilot.Stride
	for later := 0; later < samples; later += kernel.DotRows {
		for earlier := 0; earlier <= later; earlier += kernel.DotRows {
			k.Left, k.Right = &rows[later*parts*tileSize], &rows[earlier*parts*tileSize]
			k.Out = &out[later*pilot.Stride+earlier]
			p.kernels.Dots(k)
		}
	}
}
