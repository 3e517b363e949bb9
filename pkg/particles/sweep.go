package particles

import (
	"context"
	"unsafe"

	"github.com/meanfield/meanfield/pkg/internal/kernel"
	"github.com/meanfield/meanfield/pkg/particles/internal/pages"
)

// thread is one thread's working memory.
type thread struct {
	z, slopes, state, noise []float32 // for one group of tiles

	lanes, unwanted, totals []float32
	sums                    []Sum
	summed                  bool
	row                     []float64

	product   kernel.Product
	steps     kernel.Steps
	reduction kernel.Reduction
	_         [64]byte // keeps threads off each other's cache lines
}

// groupTiles is how many tiles go through a plan together: as many as fit the first-level cache.
func (m *Model) groupTiles() int {
	return max(int((36<<10)/(m.stateBytes(1)+m.blockBytes(1))), 1)
}

func (s *Shard) newThread() *thread {
	m, group := s.model, s.group
	th := &thread{
		z:        pages.Aligned(group * s.zTile),
		slopes:   pages.Aligned(group * s.zTile * m.historyRows()),
		state:    pages.Aligned(group * s.record.size),
		unwanted: pages.Aligned(m.blockRows() * kernel.Lanes),
	}
	if m.Temperature > 0 {
		th.noise = pages.Aligned(m.Width() * tileSize)
	}
	return th
}

// run carries out the plan on every tile, and adds what it sums to the given sums.
func (s *Shard) run(ctx context.Context, sums []Sum) error {
	p := &s.plan
	if len(p.tasks) > 0 {
		// Below this much work for each, a thread costs more to call than it saves.
		const threadWork = 1000
		threads := s.spreadFetches() * s.tiles() / threadWork
		p.ctx, p.sums = ctx, len(sums)
		s.team.Run(threads, s.slabs(), p.runSlab)
	}
	for _, th := range s.threads {
		if th.summed {
			for k := range sums {
				sums[k].Merge(th.sums[k])
			}
			th.summed = false
		}
	}
	s.unused = append(s.unused, p.retired...)
	p.tasks, p.numbers, p.retired = p.tasks[:0], p.numbers[:0], p.retired[:0]
	return ctx.Err()
}

func (s *Shard) runSlab(thread, slab int) {
	p, th := &s.plan, s.threads[thread]
	if p.ctx.Err() != nil {
		return
	}
	if len(th.totals) < p.sums {
		th.lanes, th.totals, th.sums = pages.Aligned(p.sums*kernel.Lanes), make([]float32, p.sums), make([]Sum, p.sums, p.sums+8)
	}
	end, group := s.slabTiles[slab+1], s.group
	if len(p.tasks) == 1 && p.tasks[0].buffers == keptZ|keptSlopes {
		group = end
	}
	for first := s.slabTiles[slab]; first < end; first += group {
		for i := range p.tasks {
			s.runTask(&p.tasks[i], th, Span{first, min(first+group, end)})
		}
	}
	if p.sums == 0 {
		return
	}
	th.reduction = kernel.Reduction{Count: p.sums, Sums: &th.lanes[0], Out: &th.totals[0]}
	s.kernels.Reduce(&th.reduction)
	if !th.summed {
		clear(th.sums[:p.sums])
		th.summed = true
	}
	for k, total := range th.totals[:p.sums] {
		th.sums[k].Add(float64(total))
	}
}

// address is for prefetching only, which may point past the end of an array.
func address(floats []float32, bytes int) uintptr {
	return uintptr(unsafe.Pointer(unsafe.SliceData(floats))) + uintptr(bytes)
}

func (s *Shard) runTask(t *task, th *thread, tiles Span) {
	size, slopesTile := s.record.size, s.zTile*s.model.historyRows()
	state, z, slopes := s.state[tiles.From*size:], th.z, th.slopes
	if t.buffers&spareState != 0 {
		state = s.spare[tiles.From*size:]
	} else if t.buffers&scratchState != 0 {
		state = th.state
	}
	if t.buffers&keptZ != 0 {
		z = s.z[tiles.From*s.zTile:]
	}
	if t.buffers&keptSlopes != 0 {
		slopes = s.slopes[tiles.From*slopesTile:]
	}
	switch t.kind {
	case copyTask:
		copy(state, s.state[tiles.From*size:tiles.To*size])
	case openTask:
		p := s.product(t, th, tiles)
		p.In, p.InStride, p.InTile = &state[s.record.high+(ColumnB+s.features.From)*tileSize], kernel.RowBytes, 4*size
		p.Out, p.OutTile = &z[0], 4*s.zTile
		s.kernels.Multiply(p)
	case moveTask:
		p := s.product(t, th, tiles)
		p.In, p.InStride, p.InTile = &slopes[t.history*tileSize], kernel.RowBytes*s.model.historyRows(), 4*slopesTile
		p.Out, p.OutTile = &state[s.record.high+t.rows.From*tileSize], 4*size
		s.kernels.Accumulate(p)
	case stepsTask:
		k := &th.steps
		k.Tiles, k.First, k.Count, k.Program, k.Unit = tiles.Len(), t.rows.From, t.rows.Len(), t.coef, &s.unit.Table[0]
		k.Z, k.ZTile, k.ZAhead = &z[0], 4*s.zTile, 4*s.zTile*int(t.buffers&keptZ)
		k.Slopes, k.SlopesTile = &slopes[0], 4*slopesTile
		k.A, k.ATile = &state[s.record.high], 4*size
		k.Sums = &th.unwanted[0]
		if t.sums != discard {
			k.Sums = &th.lanes[t.sums*kernel.Lanes]
		}
		s.kernels.Steps[s.unit.Form][t.mode](k)
	case noiseTask:
		for i := range tiles.Len() {
			s.addNoise(t, th, tiles.From+i, s.record.tile(state, i))
		}
	}
}

// product fills in what opening and moving have in common.
func (s *Shard) product(t *task, th *thread, tiles Span) *kernel.Product {
	next := s.state
	if t.aheadSpare {
		next = s.spare
	}
	p := &th.product
	p.Tiles, p.Rows, p.Terms, p.Coef, p.CoefStride = tiles.Len(), t.rows.Len(), t.terms, t.coef, t.coefStride
	p.Low, p.Shrink = 4*(s.record.low-s.record.high), t.shrink
	p.Ahead, p.AheadStride = address(next, 4*s.record.size*tiles.To+t.ahead*tiles.Len()), t.aheadStride
	return p
}

func (s *Shard) addNoise(t *task, th *thread, index int, to tile) {
	m := s.model
	_, span := s.tile(index)
	noise := th.noise[:t.rows.Len()*tileSize]
	source := kernel.Source{Seed: m.Seed, Purpose: kernel.Noise, Stream: uint64(t.step)}
	source.Normals(noise, uint64(span.From/tileSize*m.Width()+t.rows.From))
	clearPadding(noise, span.Len())
	// Each row is its own tile, with one term.
	th.product = kernel.Product{
		Tiles: t.rows.Len(), Rows: 1, Terms: 1, Coef: t.coef,
		In: &noise[0], InTile: kernel.RowBytes,
		Out: &to.high[t.rows.From*tileSize], OutTile: kernel.RowBytes, Low: 4 * len(to.high),
		Ahead: address(noise, 0),
	}
	s.kernels.Accumulate(&th.product)
}
