package particles

import (
	"unsafe"

	"github.com/meanfield/meanfield/internal/kernel"
)

// region is memory with a stretch for each tile.
type region uint8

const (
	keptRegion region = iota
	stateRegion
	spareRegion
	regions
)

func (p *part) region(r region) (memory []float32, floatsPerTile int) {
	switch r {
	case keptRegion:
		return p.z, p.keptTile
	case stateRegion:
		return p.state, p.record.size
	}
	return p.spare, p.record.size
}

// touched is how many bytes of each region the plan needs for a tile.
func (p *part) touched() (bytes [regions]int) {
	for i := range p.plan.tasks {
		t := &p.plan.tasks[i]
		readsW := t.kind == openTask || (t.kind == stepsTask && p.opensInSteps(t.buffers))
		switch {
		case t.kind == moveTask || t.kind == copyTask || (readsW && p.group > 1):
			bytes[stateRegion] = 4 * p.record.size
		case readsW:
			bytes[stateRegion] = max(bytes[stateRegion], 4*p.record.low)
		}
		if t.buffers&spareState != 0 {
			bytes[spareRegion] = 4 * p.record.size
		}
		if t.buffers&keptZ != 0 {
			bytes[keptRegion] = max(bytes[keptRegion], 4*p.zTile)
		}
		if t.buffers&keptSlopes != 0 && p.gates != nil {
			bytes[keptRegion] = 4 * p.keptTile
		}
	}
	return bytes
}

// spreadFetches shares out among the plan's tasks the fetching of the next tiles, so that memory
// and arithmetic are busy at once. Each task fetches from one region.
func (p *part) spreadFetches() {
	tasks, bytes := p.plan.tasks, p.touched()
	var cost, total int
	for i := range tasks {
		cost += tasks[i].cost()
	}
	for _, size := range bytes {
		total += size
	}
	if total == 0 || cost == 0 {
		return
	}
	var costs, done [regions]int
	r, end, spent := region(0), bytes[0], 0
	for i := range tasks {
		t := &tasks[i]
		for (2*spent+t.cost())*total >= 2*cost*end && end < total {
			r++
			end += bytes[r]
		}
		t.region, costs[r], spent = r, costs[r]+t.cost(), spent+t.cost()
	}
	for i := range tasks {
		t := &tasks[i]
		if turns, most := p.turns(t); turns > 0 {
			t.ahead = done[t.region]
			t.aheadStride = min(ceilDiv(bytes[t.region]*t.cost(), costs[t.region]*turns), most)
			done[t.region] += t.aheadStride * turns
		}
	}
}

// turns is how often a task fetches for one tile, and the most bytes that it can each time.
func (p *part) turns(t *task) (turns, most int) {
	switch {
	case t.kind == moveTask && p.gates != nil:
		return ceilDiv(t.rows.Len(), kernel.GatePanelRows) * t.terms * p.gates.Strips, kernel.GatesFetch / p.gates.Strips
	case t.kind == moveTask || t.kind == openTask:
		return ceilDiv(t.rows.Len(), kernel.PanelRows) * t.terms * p.kernels.Strips, kernel.ProductFetch / p.kernels.Strips
	case t.kind == stepsTask:
		return t.rows.Len(), kernel.StepsFetch
	}
	return 0, 0
}

// cost is roughly a task's time, in multiply-adds of a row.
func (t *task) cost() int {
	switch t.kind {
	case stepsTask:
		return t.rows.Len() * 5
	case moveTask:
		return t.rows.Len() * (t.terms + 6)
	case openTask:
		return t.rows.Len() * t.terms
	}
	return 0
}

// idle fetches what is in the cache already.
func idle(floats []float32) kernel.Fetch {
	return kernel.Fetch{Ahead: uintptr(unsafe.Pointer(unsafe.SliceData(floats)))}
}

// fetch is a task's part of the tiles that come after these.
func (p *part) fetch(t *task, tiles Span) kernel.Fetch {
	if t.aheadStride == 0 {
		return idle(p.work.zeros)
	}
	memory, size := p.region(t.region)
	return kernel.Fetch{Ahead: idle(memory).Ahead + uintptr(4*size*tiles.To+t.ahead*tiles.Len()), Stride: t.aheadStride}
}
