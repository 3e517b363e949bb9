package cpu

import (
	"context"
	"slices"
	"unsafe"

	"github.com/meanfield/meanfield/internal/engine"
	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/internal/pages"
)

// workspace is the memory that a plan runs in.
type workspace struct {
	z, history, values, state []float32 // for one group of tiles
	change, noise             []float32 // for one tile
	panel                     []float32 // the change of a few rows, for one slab
	lanes, unwanted, totals   []float32 // for sums
	zeros                     []float32 // the effects of a block of one step
	ones                      []float32 // one for each feature
	outputs                   outputsWorkspace

	slabTile   int // the first tile of the present slab
	view       view
	product    kernel.Product
	summing    kernel.Product
	steps      kernel.Steps
	walk       kernel.Walk
	update     kernel.Update
	retraction kernel.Retraction
	reduction  kernel.Reduction
	dots       kernel.Dots
}

func (p *part) newWorkspace() workspace {
	m, stateTiles := p.model, p.group
	if p.outputs > 1 {
		stateTiles = m.SlabTiles()
	}
	w := workspace{
		z:        pages.Aligned(p.group * p.floats[zRegion]),
		history:  pages.Aligned(p.group * p.floats[historyRegion]),
		state:    pages.Aligned(stateTiles * p.record.Size),
		ones:     slices.Repeat([]float32{1}, m.Data.Dim+1),
		unwanted: pages.Aligned(m.BlockSamples() * kernel.Lanes),
		zeros:    pages.Aligned(max(2*m.BlockSamples(), kernel.MostPackedBits*kernel.Lanes)),
	}
	if p.walks {
		w.values = pages.Aligned(p.group * p.floats[valuesRegion])
	}
	if p.outputs > 1 {
		w.outputs = p.newOutputsWorkspace()
	}
	if m.BatchSize() > longBatch || p.outputs > 1 {
		w.panel = pages.Aligned(m.SlabTiles() * panelRows * tileSize)
	}
	if m.Sphere > 0 {
		w.change = pages.Aligned(2 * m.Data.Dim * tileSize) // a high half and a low one
	}
	if m.Temperature > 0 {
		w.noise = pages.Aligned(m.Width() * tileSize)
	}
	return w
}

// run carries out the plan on every tile, and adds what it sums to the given sums.
func (p *part) run(ctx context.Context, sums []engine.Sum) error {
	plan, w := &p.plan, &p.work
	if len(w.totals) < len(sums) && p.outputs == 1 {
		w.lanes, w.totals = pages.Aligned(len(sums)*kernel.Lanes), make([]float32, len(sums))
	}
	if p.policy.Fetches {
		p.spreadFetches()
	}
	group := p.group
	if len(plan.tasks) == 1 && plan.tasks[0].buffers == keptZ|keptHistory && plan.tasks[0].rows.Len() == 1 {
		group = p.tiles() // nothing is used twice
	}
	const slabsBetweenChecks = 16
	for slab := 0; slab < p.slabs() && len(plan.tasks) > 0; slab++ {
		if slab%slabsBetweenChecks == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		tiles := p.slab(slab)
		p.runSlab(tiles, group, sums)
		if p.forecaster.due && p.model.InPilot(p.firstSlab+slab) {
			p.addFeedback(tiles)
		}
	}
	p.forecaster.due = false
	p.unused = append(p.unused, plan.retired...)
	plan.tasks, plan.numbers, plan.retired = plan.tasks[:0], plan.numbers[:0], plan.retired[:0]
	plan.panels = plan.panels[:0]
	return nil
}

// runSlab takes a group of tiles at a time as far as the next sumTask, which needs them all.
func (p *part) runSlab(tiles span, group int, sums []engine.Sum) {
	w := &p.work
	w.slabTile = tiles.From
	for tasks := p.plan.tasks; len(tasks) > 0; {
		count := 0
		for count < len(tasks) && tasks[count].kind != sumTask {
			count++
		}
		for first := tiles.From; first < tiles.To; first += group {
			together := span{From: first, To: min(first+group, tiles.To)}
			for i := range count {
				p.runTask(&tasks[i], together)
			}
		}
		if count == len(tasks) {
			break
		}
		p.addSums(&tasks[count], tiles, sums)
		tasks = tasks[count+1:]
	}
	if p.outputs == 1 {
		p.addTotals(sums, p.reduce(w.lanes, w.totals[:len(sums)]))
	}
}

// addTotals adds a slab's totals to the exact sums.
func (p *part) addTotals(sums []engine.Sum, totals []float32) {
	for k, total := range totals {
		sums[k].Add(p.builder.Unit.Gain * float64(total))
	}
}

// dots finds the dot product of each left row with each right one, over some tiles.
func (p *part) dots(out []float32, stride int, left, right kernel.Rows, tiles int) {
	_ = out[(left.Count-1)*stride+right.Count-1]
	p.work.dots = kernel.Dots{Tiles: tiles, Left: left, Right: right, Out: &out[0], OutStride: 4 * stride}
	p.kernels.Dots(&p.work.dots)
}

// reduce adds up the lanes of each sample, and clears them.
func (p *part) reduce(lanes, totals []float32) []float32 {
	if len(totals) > 0 {
		p.work.reduction = kernel.Reduction{Count: len(totals), Sums: &lanes[0], Out: &totals[0]}
		p.kernels.Reduce(&p.work.reduction)
	}
	return totals
}

// view is where a task finds its first tile. The history begins after its running rows.
type view struct{ state, z, history, values []float32 }

// view fills in the workspace's one view, since copying a view would be a part of a small task's time.
func (p *part) view(in buffers, tile int) *view {
	v := &p.work.view
	switch {
	case in&spareState != 0:
		v.state = p.memory[spareRegion][tile*p.record.Size:]
	case in&scratchState != 0 && p.outputs > 1:
		v.state = p.work.state[(tile-p.work.slabTile)*p.record.Size:]
	case in&scratchState != 0:
		v.state = p.work.state
	default:
		v.state = p.memory[stateRegion][tile*p.record.Size:]
	}
	v.z, v.history, v.values = p.work.z, p.work.history[p.running:], p.work.values
	if in&keptZ != 0 {
		v.z = p.memory[zRegion][tile*p.floats[zRegion]:]
	}
	if in&keptValues != 0 {
		v.values = p.memory[valuesRegion][tile*p.floats[valuesRegion]:]
	}
	if in&keptSlopes != 0 {
		v.history = p.memory[historyRegion][tile*p.floats[historyRegion]+p.running:]
	} else if in&slabHistory != 0 {
		v.history = p.slabHistory()[(tile-p.work.slabTile)*p.floats[historyRegion]+p.running:]
	}
	return v
}

func (p *part) runTask(t *task, tiles span) {
	v := p.view(t.buffers, tiles.From)
	switch t.kind {
	case copyTask:
		copy(v.state, p.memory[stateRegion][tiles.From*p.record.Size:tiles.To*p.record.Size])
	case productTask:
		p.multiply(t, v.state, v.z, tiles.Len(), p.fetch(t, tiles))
	case stepsTask:
		p.steps(t, v, tiles)
	case walkTask:
		p.walk(t, v, tiles)
	case updateTask:
		p.update(t, v, tiles)
	case moveTask:
		p.move(t, v, tiles)
	case retractTask:
		p.retract(t, v, tiles)
	}
}

// multiply carries out a productTask on some tiles.
func (p *part) multiply(t *task, state, z []float32, tiles int, fetch kernel.Fetch) {
	k := &p.work.product
	k.Tiles, k.Rows, k.Terms, k.Fetch = tiles, t.rows.Len(), t.terms, fetch
	k.In = &state[p.record.High+(p.rows.B.From+p.features.From)*tileSize]
	k.InStride, k.InTile = kernel.RowBytes, 4*p.record.Size
	k.Coef, k.CoefStride = t.coef, t.coefStride
	k.Out, k.OutTile = &z[0], 4*p.floats[zRegion]
	p.runProduct(t, k)
}

func (p *part) steps(t *task, v *view, tiles span) {
	k, b := &p.work.steps, t.block
	k.Tiles, k.First, k.Count, k.Unit = tiles.Len(), t.rows.From, t.rows.Len(), &p.builder.Unit.Table[0]
	k.Coef, k.CoefStride, k.Scales, k.SphereSteps = t.coef, t.coefStride, t.scales, t.sphereSteps
	k.FurtherOutputs, k.ScalesStride = max(t.outputs-1, 0), t.scalesStride
	k.Z, k.ZTile, k.Terms = unsafe.SliceData(v.z), 4*p.floats[zRegion], 0
	if p.findsZInSteps(t.buffers) {
		k.Terms, k.W = p.features.Len(), (p.rows.B.From+p.features.From)*kernel.RowBytes
		k.X, k.XStride = &b.Columns[p.features.From*b.Stride], 4*b.Stride
	}
	k.Slopes, k.SlopesTile = &v.history[0], 4*p.floats[historyRegion]
	k.SlopesAhead = 0
	if p.policy.Fetches && t.fetchesSlopes() {
		k.SlopesAhead = k.SlopesTile * p.group
	}
	k.A, k.ATile = &v.state[p.record.High], 4*p.record.Size
	k.Sums, k.Fetch = &p.work.unwanted[0], p.fetch(t, tiles)
	if t.sums != discard {
		k.Sums = &p.work.lanes[t.sums*kernel.Lanes]
	}
	if t.mode == kernel.OnlyValues {
		p.aimAtValues(k, t, v, tiles)
	}
	if p.packed != nil && t.mode == kernel.FixedA {
		p.packed.Steps(k)
	} else {
		p.kernels.Steps[p.builder.Unit.Form][t.mode](k)
	}
}

// historyProduct is the product that weighs the history of some tiles.
func (p *part) historyProduct(t *task, history []float32, tiles span) *kernel.Product {
	k := &p.work.product
	k.Tiles, k.Rows, k.Terms, k.Coef, k.CoefStride = tiles.Len(), t.rows.Len(), t.terms, t.coef, t.coefStride
	k.In = &history[t.history*tileSize]
	k.InStride, k.InTile = p.sampleBytes, 4*p.floats[historyRegion]
	k.Fetch = p.fetch(t, tiles)
	return k
}

func (p *part) move(t *task, v *view, tiles span) {
	k := p.historyProduct(t, v.history, tiles)
	if p.walks && t.history == kernel.ValueRow {
		k.In, k.InTile = &v.values[0], 4*p.floats[valuesRegion]
	}
	out := &v.state[p.record.High+t.rows.From*tileSize]
	k.Out, k.OutTile = out, 4*p.record.Size
	k.Low, k.Shrink = 4*(p.record.Low-p.record.High), t.group.Shrink
	if p.packed != nil {
		k.A = (kernel.RowA - t.rows.From) * kernel.RowBytes
		p.accumulatePacked(k)
	} else {
		p.runProduct(t, k)
	}
	for i := 0; t.group.Noise != 0 && i < tiles.Len(); i++ {
		p.addRows(shifted(out, i*k.OutTile), k.Low, 0, &t.group.Noise, p.drawNoise(t, tiles.From+i))
	}
}

// retract moves w and scales it back to the sphere. It finds the change of w in a buffer of its own, because the
// rescaling must be as accurate as that change, which may be far below the rounding of w.
func (p *part) retract(t *task, v *view, tiles span) {
	w, fetch := &p.work, p.fetch(t, tiles)
	fetches, _ := p.fetches(t)
	for i := range tiles.Len() {
		index := tiles.From + i
		k := p.historyProduct(t, v.history[i*p.floats[historyRegion]:], span{From: index, To: index + 1})
		k.Out, k.Fetch = &w.change[0], fetch
		fetch.Ahead += uintptr(fetches * fetch.Stride)
		if t.sumsFirst {
			clear(w.change)
			k.Low, k.Shrink = 4*len(w.change)/2, 0
			p.runProduct(t, k)
		} else {
			p.kernels.Multiply(k)
		}

		to := tileAt(p.record, v.state, i)
		w.retraction = kernel.Retraction{
			Rows: t.rows.Len(), W: &to.high[t.rows.From*tileSize], Low: 4 * len(to.high), Change: &w.change[0],
			Radius2: float32(p.model.Sphere * p.model.Sphere),
		}
		if t.group.Noise != 0 {
			w.retraction.Normals, w.retraction.Noise = &p.drawNoise(t, index)[0], t.group.Noise
		}
		p.kernels.Retract(&w.retraction)
	}
}

// drawNoise returns the standard normals of a tile's step, for the task's rows.
func (p *part) drawNoise(t *task, index int) []float32 {
	m := p.model
	_, particles := p.tile(index)
	noise := p.work.noise[:t.rows.Len()*tileSize]
	source := kernel.Source{Seed: m.Seed, Purpose: kernel.Noise, Stream: uint64(t.block.From)}
	source.Normals(noise, uint64(particles.From/tileSize*m.Width()+t.rows.From))
	clearPadding(noise, particles.Len())
	return noise
}
