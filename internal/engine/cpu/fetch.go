package cpu

import (
	"slices"

	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/internal/kernel"
)

// touched is how many bytes of each region the plan needs for a tile.
func (p *part) touched() (bytes [regions]int) {
	whole := func(r region) { bytes[r] = 4 * p.floats[r] }
	for i := range p.plan.tasks {
		t := &p.plan.tasks[i]
		readsW := t.kind == productTask || (t.recurs() && p.findsZInSteps(t.buffers))
		switch {
		case t.moves() || t.kind == copyTask || (readsW && p.group > 1):
			whole(stateRegion)
		case readsW:
			bytes[stateRegion] = max(bytes[stateRegion], 4*p.record.Low)
		case p.outputs > 1 && p.group == 1:
			bytes[stateRegion] = max(bytes[stateRegion], 4*(p.record.High+p.outputs*tileSize))
		}
		if t.buffers&spareState != 0 {
			whole(spareRegion)
		}
		if t.recurs() && t.rows.Len() < t.block.Len() && p.packed == nil {
			continue // it reads a small part of each region
		}
		if t.buffers&keptZ != 0 {
			whole(zRegion)
		}
		if t.buffers&keptSlopes != 0 {
			whole(historyRegion)
		}
		if t.buffers&keptValues != 0 {
			whole(valuesRegion)
		}
	}
	return bytes
}

func (t *task) moves() bool {
	return t.kind == moveTask || t.kind == updateTask || t.kind == retractTask
}
func (t *task) recurs() bool { return t.kind == stepsTask || t.kind == walkTask }

// fetchesValues says whether the task prefetches the values of the next tiles as it writes its own.
func (t *task) fetchesValues() bool { return t.kind == walkTask && t.buffers&keptValues != 0 }

// fetchesSlopes says the same of the historyRegion.
func (t *task) fetchesSlopes() bool {
	return t.kind == stepsTask && t.buffers&keptSlopes != 0 && t.rows.Len() == t.block.Len()
}

// spreadFetches shares the prefetching of the next tiles among the plan's tasks, so that memory and arithmetic are busy
// at once. Each task prefetches from one region.
func (p *part) spreadFetches() {
	tasks := p.plan.order[:0]
	for i := range p.plan.tasks {
		tasks = append(tasks, &p.plan.tasks[i])
	}
	p.plan.order = tasks
	bytes := p.touched()
	p.findRoom(&bytes)
	// The longest task is assigned first, to the region with the most bytes for each unit of the time assigned to it.
	slices.SortFunc(tasks, func(a, b *task) int { return b.room - a.room })
	var costs, done [regions]int
	for _, t := range tasks {
		t.region = stateRegion
		for r := range regions {
			if bytes[r]*(costs[t.region]+1) > bytes[t.region]*(costs[r]+1) {
				t.region = r
			}
		}
		costs[t.region] += t.room
	}
	for i := range p.plan.tasks {
		t := &p.plan.tasks[i]
		if fetches, most := p.fetches(t); fetches > 0 && t.room > 0 {
			// What a task cannot fetch of its share falls to the later ones.
			left := max(bytes[t.region]-done[t.region], 0)
			t.ahead, t.aheadStride = done[t.region], min(layout.CeilDiv(left*t.room, costs[t.region]*fetches), most)
			done[t.region] += t.aheadStride * fetches
			costs[t.region] -= t.room
		}
	}
}

// findRoom gives each task the time in which it can prefetch. A task that fetches the history that it writes takes
// that out of the bytes, and spends as much of its time on it as it is of all the bytes.
func (p *part) findRoom(bytes *[regions]int) {
	allBytes, allCosts := 0, 0
	for _, b := range bytes {
		allBytes += b
	}
	for _, t := range p.plan.order {
		t.room = t.cost()
		allCosts += t.room
	}
	for _, t := range p.plan.order {
		own := historyRegion
		if t.fetchesValues() {
			own = valuesRegion
		} else if !t.fetchesSlopes() {
			continue
		}
		t.room, bytes[own] = max(t.room-allCosts*bytes[own]/max(allBytes, 1), 1), 0
	}
}

// fetches is how often a task fetches for one tile, and the most bytes that it can each time.
func (p *part) fetches(t *task) (fetches, most int) {
	strips := p.kernels.WalkStrips
	switch {
	case t.kind == copyTask || t.kind == sumTask:
		return 0, 0
	case t.kind == stepsTask:
		return t.rows.Len(), kernel.StepsFetch
	case t.kind == walkTask:
		return kernel.WalkIterations(t.rows.From, t.rows.Len(), t.terms) * strips, kernel.ProductFetch / strips
	case t.kind == updateTask:
		return kernel.UpdateIterations(t.terms, t.rows.Len()) * strips, kernel.ProductFetch / strips
	case t.kind == moveTask && p.packed != nil:
		panels := layout.CeilDiv(t.rows.Len(), kernel.PackedPanelRows)
		return panels * t.terms * p.packed.Strips, kernel.PackedFetch / p.packed.Strips
	}
	panels := layout.CeilDiv(t.rows.Len(), kernel.PanelRows)
	return panels * t.terms * p.kernels.Strips, kernel.ProductFetch / p.kernels.Strips
}

// cost is roughly a task's time, in multiply-adds of a row.
func (t *task) cost() int {
	const stepOperations, sphereOperations, updateOperations = 5, 40, 6
	switch t.kind {
	case stepsTask:
		if t.mode == kernel.OnSphere {
			return t.rows.Len() * (sphereOperations + t.terms + t.rows.To/2)
		}
		if t.block.Len() > kernel.Tile { // one batch, so no sample depends on another
			return t.rows.Len() * (stepOperations + t.terms + t.outputs)
		}
		return t.rows.Len() * (stepOperations + t.terms + t.outputs + t.rows.To/4)
	case walkTask:
		return t.rows.Len() * (stepOperations + t.terms + t.rows.To/2)
	case moveTask, updateTask, retractTask:
		return t.rows.Len() * (t.terms + updateOperations)
	case productTask:
		return t.rows.Len() * t.terms
	}
	return 0
}

// fetch is a task's part of the tiles that lie one whole group ahead, so that a short group leaves no gap.
func (p *part) fetch(t *task, tiles span) kernel.Fetch {
	if t.aheadStride == 0 {
		return kernel.Idle(p.work.zeros)
	}
	offset := 4*p.floats[t.region]*(tiles.From+p.group) + t.ahead*tiles.Len()
	return kernel.Fetch{Ahead: kernel.Idle(p.memory[t.region]).Ahead + uintptr(offset), Stride: t.aheadStride}
}
