package particles

import (
	"context"
	"math"

	"github.com/meanfield/meanfield/pkg/internal/kernel"
)

// plan is what one call does to every tile. A tile goes through all of it while it is in the cache.
type plan struct {
	tasks   []task
	numbers []float32 // the tasks' coefficients
	retired []*block  // free for reuse once the plan has run
	sums    int

	ctx     context.Context
	runSlab func(thread, slab int)
}

type taskKind uint8

const (
	copyTask  taskKind = iota // copy the state
	openTask                  // z = ⟨w,x⟩ + b
	stepsTask                 // walk through samples
	moveTask                  // add the history to b and w, or to a
	noiseTask                 // add the temperature's noise
)

// buffers says which memory a task uses. Without flags, that is the shard's state and the
// thread's own z and slopes.
type buffers uint8

const (
	keptZ buffers = 1 << iota
	keptSlopes
	spareState
	scratchState

	scratch buffers = 0
)

// discard is the place of sums that nobody wants.
const discard = -1

type task struct {
	kind    taskKind
	buffers buffers
	mode    kernel.Mode

	coef       *float32
	coefStride int
	rows       Span // of the block for stepsTask and openTask, else of the record
	terms      int
	history    int // moveTask: 0 for the slopes, 1 for the values
	shrink     float32
	sums       int   // stepsTask: the place of the first sum
	step       int64 // noiseTask

	ahead, aheadStride int // the part of the next tiles' state to fetch meanwhile
	aheadSpare         bool
}

// reserve returns room for coefficients, which stays valid until the plan has run.
func (p *plan) reserve(count int) []float32 {
	if len(p.numbers)+count > cap(p.numbers) {
		p.numbers = make([]float32, 0, 2*(cap(p.numbers)+count))
	}
	p.numbers = p.numbers[:len(p.numbers)+count]
	return p.numbers[len(p.numbers)-count:]
}

func (p *plan) add(t task) { p.tasks = append(p.tasks, t) }

func (s *Shard) planCopy(to buffers) { s.plan.add(task{kind: copyTask, buffers: to}) }

func (s *Shard) planOpen(b *block, in buffers) {
	s.plan.add(task{
		kind: openTask, buffers: in, rows: Span{0, b.rows()}, terms: s.features.Len(),
		coef: &b.columns[s.features.From*b.stride], coefStride: 4 * b.stride,
	})
}

// scaleOfA is how far a has decayed when the block reaches a step.
func (s *Shard) scaleOfA(b *block, step int) float32 {
	if s.model.Train.A && step < len(b.decay) {
		return b.decay[step]
	}
	return 1
}

// planFrozen sums the block's first samples as if their residuals were 0.
func (s *Shard) planFrozen(b *block, in buffers, count, sums int) {
	program, batch := s.plan.reserve(2*count), s.model.batch()
	for k := range count {
		program[2*k], program[2*k+1] = 0, s.scaleOfA(b, k/batch)
	}
	s.plan.add(task{kind: stepsTask, buffers: in, mode: kernel.Frozen, rows: Span{0, count}, coef: &program[0], sums: sums})
}

func (s *Shard) planSteps(b *block, in buffers, residuals []float64, rows Span, sums int) {
	if rows.Len() == 0 {
		return
	}
	batch, parts := s.model.batch(), s.model.historyRows()
	offset, depth := history(rows.From, batch)
	end, _ := history(rows.To, batch)
	program := s.plan.reserve(2*rows.Len() + parts*(end-offset))
	t := task{kind: stepsTask, buffers: in, mode: kernel.FixedA, rows: rows, coef: &program[0], sums: sums}
	if s.model.Train.A {
		t.mode = kernel.MovingA
	}
	s.plan.add(t)

	var rounded [tileSize]float32
	for l, r := range residuals[:rows.To-batch] {
		rounded[l] = float32(r)
	}
	for step := rows.From / batch; depth < rows.To; step, depth = step+1, depth+batch {
		for range batch {
			program[0], program[1] = math.Float32frombits(uint32(depth)), s.scaleOfA(b, step)
			gram, coefs := b.gram[offset:][:depth], program[2:][:parts*depth]
			if parts == 1 {
				multiplyEach(coefs, gram, rounded[:])
			} else {
				for l, carry := range b.carry[offset:][:depth] {
					coefs[2*l], coefs[2*l+1] = gram[l]*rounded[l], carry*rounded[l]
				}
			}
			program, offset = program[2+len(coefs):], offset+depth
		}
	}
}

func multiplyEach(dst, a, b []float32) {
	a, b = a[:len(dst)], b[:len(dst)]
	for i := range dst {
		dst[i] = a[i] * b[i]
	}
}

func (s *Shard) planClose(b *block, in buffers, residuals []float64) {
	m, width := s.model, s.trained.Len()
	weights := s.plan.reserve(b.rows())
	for l, r := range residuals {
		weights[l] = b.closing[l] * float32(r)
	}
	move := task{kind: moveTask, buffers: in, terms: b.rows(), shrink: b.shrink}
	var moved []Span
	if m.Train.A {
		move.rows, move.history, move.coef, move.coefStride = Span{ColumnA, ColumnB}, 1, &weights[0], 4
		s.plan.add(move)
		moved = append(moved, move.rows)
	}
	if width > 0 {
		coefs := s.plan.reserve(b.rows() * width)
		for l, weight := range weights {
			row := coefs[l*width:][:width]
			for j, x := range b.X[l*(m.Data.Dim+1)+s.trained.From:][:width] {
				row[j] = weight * x
			}
		}
		move.rows, move.history, move.coef, move.coefStride = Span{ColumnB + s.trained.From, ColumnB + s.trained.To}, 0, &coefs[0], 4*width
		s.plan.add(move)
		moved = append(moved, move.rows)
	}
	for _, rows := range moved {
		if m.Temperature > 0 {
			s.plan.add(task{kind: noiseTask, buffers: in, rows: rows, coef: &b.noise, step: b.from})
		}
	}
}

// spreadFetches shares out among the plan's matrix products the fetching of the next tiles, so that
// memory and arithmetic are busy at once. It reports the plan's work for a tile, in vector operations.
func (s *Shard) spreadFetches() (work int) {
	loops := func(t *task) int {
		if t.kind != openTask && t.kind != moveTask {
			return 0
		}
		return ceilDiv(t.rows.Len(), kernel.PanelRows) * t.terms * s.kernels.Strips
	}
	total, bytes, spare := 0, 4*s.record.low, false
	for i := range s.plan.tasks {
		t := &s.plan.tasks[i]
		total += loops(t)
		work += t.rows.Len() * max(t.terms, 16)
		spare = spare || t.buffers&spareState != 0
		if t.kind == moveTask || t.kind == copyTask {
			bytes = 4 * s.record.size
		}
	}
	if total == 0 {
		return work
	}
	wanted := bytes
	if spare {
		wanted *= 2
	}
	stride, done := min(ceilDiv(wanted, total), 128), 0
	for i := range s.plan.tasks {
		t := &s.plan.tasks[i]
		t.ahead, t.aheadStride, t.aheadSpare = done, stride, spare && done >= bytes
		if t.aheadSpare {
			t.ahead -= bytes
		}
		done += stride * loops(t)
	}
	return work
}
