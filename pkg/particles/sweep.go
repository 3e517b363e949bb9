package particles

import (
	"context"
	"unsafe"

	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/internal/pages"
)

// workspace is the memory that a plan runs in.
type workspace struct {
	z, slopes, state, noise []float32 // for one group of tiles
	lanes, unwanted, totals []float32 // for sums
	zeros                   []float32 // the links of a block of one step
	gram                    []float32 // ⟨xₗ,xₖ⟩ for a block
	keep                    []float32 // 1 − 2λs for each step of a block

	product   kernel.Product
	steps     kernel.Steps
	reduction kernel.Reduction
}

func (p *part) newWorkspace() workspace {
	m := p.model
	w := workspace{
		z:        pages.Aligned(p.group * p.zTile),
		slopes:   pages.Aligned(p.group * p.slopesTile),
		state:    pages.Aligned(p.group * p.record.size),
		gram:     pages.Aligned(tileSize * tileSize),
		unwanted: pages.Aligned(m.BlockRows() * kernel.Lanes),
		zeros:    pages.Aligned(max(m.BlockRows()*m.HistoryRows(), kernel.MostGateBits*kernel.Lanes)),
	}
	if m.Temperature > 0 {
		w.noise = pages.Aligned(m.Width() * tileSize)
	}
	return w
}

// run carries out the plan on every tile, and adds what it sums to the given sums.
func (p *part) run(ctx context.Context, sums []Sum) error {
	plan, w := &p.plan, &p.work
	if len(w.totals) < len(sums) {
		w.lanes, w.totals = pages.Aligned(len(sums)*kernel.Lanes), make([]float32, len(sums))
	}
	if p.Fetches {
		p.spreadFetches()
	}
	group := p.group
	if len(plan.tasks) == 1 && plan.tasks[0].buffers == keptZ|keptSlopes && plan.tasks[0].rows.Len() == 1 {
		group = p.tiles() // nothing is used twice
	}
	for slab := 0; slab < p.slabs() && len(plan.tasks) > 0; slab++ {
		if slab%16 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		for first, end := p.slabTiles[slab], p.slabTiles[slab+1]; first < end; first += group {
			for i := range plan.tasks {
				p.runTask(&plan.tasks[i], Span{From: first, To: min(first+group, end)})
			}
		}
		if len(sums) > 0 {
			w.reduction = kernel.Reduction{Count: len(sums), Sums: &w.lanes[0], Out: &w.totals[0]}
			p.kernels.Reduce(&w.reduction)
			for k, total := range w.totals[:len(sums)] {
				sums[k].Add(p.unit.Gain * float64(total))
			}
		}
	}
	p.unused = append(p.unused, plan.retired...)
	plan.tasks, plan.numbers, plan.retired = plan.tasks[:0], plan.numbers[:0], plan.retired[:0]
	return nil
}

// view is where a task finds its first tile, with the floats from one tile to the next.
func (p *part) view(in buffers, tile int) (state, z, slopes []float32, zTile, slopesTile int) {
	state, z, slopes = p.state[tile*p.record.size:], p.work.z, p.work.slopes
	zTile, slopesTile = p.zTile, p.slopesTile
	if in&spareState != 0 {
		state = p.spare[tile*p.record.size:]
	} else if in&scratchState != 0 {
		state = p.work.state
	}
	if in&keptZ != 0 {
		z, zTile = p.z[tile*p.keptTile:], p.keptTile
	}
	if in&keptSlopes != 0 {
		if p.gates != nil {
			slopesTile = p.keptTile
		}
		slopes = p.slopes[tile*slopesTile:]
	} else if in&slopesOverZ != 0 {
		slopes = z
	}
	return state, z, slopes, zTile, slopesTile
}

func (p *part) runTask(t *task, tiles Span) {
	size := p.record.size
	state, z, slopes, zTile, slopesTile := p.view(t.buffers, tiles.From)
	switch t.kind {
	case copyTask:
		copy(state, p.state[tiles.From*size:tiles.To*size])
	case openTask:
		k := p.product(t, tiles)
		k.In, k.InStride, k.InTile = &state[p.record.high+(ColumnB+p.features.From)*tileSize], kernel.RowBytes, 4*size
		k.Coef, k.CoefStride = p.columns(t.block)
		k.Out, k.OutTile = &z[0], 4*zTile
		p.kernels.Multiply(k)
	case moveTask:
		k := p.product(t, tiles)
		k.In, k.InStride, k.InTile = &slopes[t.history*tileSize], kernel.RowBytes*p.model.HistoryRows(), 4*slopesTile
		k.Out, k.OutTile = &state[p.record.high+t.rows.From*tileSize], 4*size
		if p.gates != nil {
			k.A = (ColumnA - t.rows.From) * kernel.RowBytes
			p.gates.Accumulate(k)
		} else {
			p.kernels.Accumulate(k)
		}
	case stepsTask:
		k := &p.work.steps
		k.Tiles, k.First, k.Count, k.Unit = tiles.Len(), t.rows.From, t.rows.Len(), &p.unit.Table[0]
		k.Coef, k.CoefStride, k.Scales = t.coef, t.coefStride, unsafe.SliceData(t.block.decay)
		k.Z, k.ZTile, k.Terms = unsafe.SliceData(z), 4*zTile, 0
		if p.opensInSteps(t.buffers) {
			k.Terms, k.W = p.features.Len(), (ColumnB+p.features.From)*kernel.RowBytes
			k.X, k.XStride = p.columns(t.block)
		}
		k.Slopes, k.SlopesTile = &slopes[0], 4*slopesTile
		k.A, k.ATile = &state[p.record.high], 4*size
		k.Sums, k.Fetch = &p.work.unwanted[0], p.fetch(t, tiles)
		if t.sums != discard {
			k.Sums = &p.work.lanes[t.sums*kernel.Lanes]
		}
		switch {
		case p.gates != nil && t.mode == kernel.FixedA:
			p.gates.Steps(k)
		case p.counting && t.mode == kernel.Frozen:
			p.overlaps.Steps(k)
		default:
			p.kernels.Steps[p.unit.Form][t.mode](k)
		}
	case noiseTask:
		for i := range tiles.Len() {
			p.addNoise(t, tiles.From+i, p.record.tile(state, i))
		}
	}
}

func (p *part) columns(b *block) (first *float32, stride int) {
	return &b.columns[p.features.From*b.stride], 4 * b.stride
}

// product fills in what opening and moving have in common.
func (p *part) product(t *task, tiles Span) *kernel.Product {
	k := &p.work.product
	k.Tiles, k.Rows, k.Terms, k.Coef, k.CoefStride = tiles.Len(), t.rows.Len(), t.terms, t.coef, t.coefStride
	k.Low, k.Shrink = 4*(p.record.low-p.record.high), t.shrink
	k.Fetch = p.fetch(t, tiles)
	return k
}

func (p *part) addNoise(t *task, index int, to tile) {
	m := p.model
	_, span := p.tile(index)
	noise := p.work.noise[:t.rows.Len()*tileSize]
	source := kernel.Source{Seed: m.Seed, Purpose: kernel.Noise, Stream: uint64(t.block.from)}
	source.Normals(noise, uint64(span.From/tileSize*m.Width()+t.rows.From))
	clearPadding(noise, span.Len())
	p.addRows(to, t.rows, noise, &t.block.noise)
}

// addRows adds a multiple of some rows to a tile: a product in which each row is a tile with one term.
func (p *part) addRows(to tile, rows Span, from []float32, factor *float32) {
	p.work.product = kernel.Product{
		Tiles: rows.Len(), Rows: 1, Terms: 1, Coef: factor, Fetch: idle(from),
		In: &from[0], InTile: kernel.RowBytes,
		Out: &to.high[rows.From*tileSize], OutTile: kernel.RowBytes, Low: 4 * len(to.high),
	}
	p.kernels.Accumulate(&p.work.product)
}
