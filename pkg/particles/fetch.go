package particles

import (
	"unsafe"

	"github.com/meanfield/meanfield/pkg/internal/kernel"
)

// spreadFetches shares out among the plan's tasks the fetching of the next tiles' state, so that
// memory and arithmetic are busy at once.
func (p *part) spreadFetches() {
	var total, bytes, copies int
	for i := range p.plan.tasks {
		t := &p.plan.tasks[i]
		if t.turns(p.kernels.Strips) > 0 {
			total += t.cost()
		}
		switch {
		case t.kind == moveTask || t.kind == copyTask || (t.kind == stepsTask && t.buffers&keptZ == 0 && p.group > 1):
			bytes = 4 * p.record.size
		case t.kind == openTask || p.walks:
			bytes = max(bytes, 4*p.record.low)
		}
		if t.buffers&spareState != 0 {
			copies = 1
		}
	}
	if bytes == 0 {
		return
	}
	done := 0
	for i := range p.plan.tasks {
		t := &p.plan.tasks[i]
		turns := t.turns(p.kernels.Strips)
		if turns == 0 {
			continue
		}
		t.ahead, t.aheadSpare = done, copies > 0 && 10*done >= 9*bytes
		if t.aheadSpare {
			t.ahead = max(done-bytes, 0)
		}
		t.aheadStride = min(ceilDiv((1+copies)*bytes*t.cost(), total*turns), 128)
		done += t.aheadStride * turns
	}
}

// turns is how often a task fetches, for one tile.
func (t *task) turns(strips int) int {
	switch t.kind {
	case openTask, moveTask:
		return ceilDiv(t.rows.Len(), kernel.PanelRows) * t.terms * strips
	case stepsTask:
		return t.rows.Len()
	}
	return 0
}

// cost is roughly a task's time, in multiply-adds of a row.
func (t *task) cost() int {
	if t.kind == stepsTask {
		return t.rows.Len() * 12
	}
	return t.rows.Len() * t.terms
}

// idle fetches what is in the cache already.
func idle(floats []float32) kernel.Fetch {
	return kernel.Fetch{Ahead: uintptr(unsafe.Pointer(unsafe.SliceData(floats)))}
}

// fetch is a task's part of the state of the tiles that come after these.
func (p *part) fetch(t *task, tiles Span) kernel.Fetch {
	if t.aheadStride == 0 {
		return idle(p.work.zeros)
	}
	next := idle(p.state)
	if t.aheadSpare {
		next = idle(p.spare)
	}
	return kernel.Fetch{Ahead: next.Ahead + uintptr(4*p.record.size*tiles.To+t.ahead*tiles.Len()), Stride: t.aheadStride}
}
