package particles

import (
	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/internal/pages"
)

// plan is what one call does to every tile. A tile goes through all of it while it is in the cache.
type plan struct {
	tasks   []task
	numbers []float32 // the tasks' coefficients
	retired []*block  // free for reuse once the plan has run
}

type taskKind uint8

const (
	copyTask  taskKind = iota // copy the state
	openTask                  // z = ⟨w,x⟩ + b
	stepsTask                 // go through samples
	moveTask                  // add the history to b and w, or to a
	noiseTask                 // add the temperature's noise
)

// buffers says which memory a task uses. Without flags, that is the part's state and the
// workspace's z and slopes.
type buffers uint8

const (
	keptZ buffers = 1 << iota
	keptSlopes
	slopesOverZ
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
	block   *block

	coef       *float32
	coefStride int
	rows       Span // of the block for stepsTask and openTask, else of the record
	terms      int
	history    int // moveTask: 0 for the slopes, 1 for the values
	shrink     float32
	sums       int // stepsTask: the place of the first sum

	region             region // of which the next tiles' part is fetched meanwhile
	ahead, aheadStride int
}

// reserve returns room for coefficients, which stays valid until the plan has run.
// ScaleRows may spill over its end.
func (p *plan) reserve(count int) []float32 {
	from := ceilDiv(len(p.numbers), kernel.Lanes) * kernel.Lanes // a table fills a cache line
	if from+count+kernel.Lanes > cap(p.numbers) {
		p.numbers, from = pages.Aligned(2*(cap(p.numbers)+count+kernel.Lanes)), 0
	}
	p.numbers = p.numbers[:from+count]
	return p.numbers[from:]
}

func (p *plan) add(t task) { p.tasks = append(p.tasks, t) }

func (p *part) planCopy(to buffers) { p.plan.add(task{kind: copyTask, buffers: to}) }

// planOpen finds ⟨w,x⟩ + b for a block. With few features, and nobody to keep it for, that is
// left to the steps.
func (p *part) planOpen(b *block, in buffers) {
	if !p.opensInSteps(in) {
		p.plan.add(task{kind: openTask, buffers: in, block: b, rows: Span{From: 0, To: b.rows()}, terms: p.features.Len()})
	}
}

func (p *part) opensInSteps(in buffers) bool {
	return p.findsZ || (in&keptZ == 0 && p.features.Len() <= 16)
}

// planFrozen sums the block's first samples as if their residuals were 0 and a did not decay.
func (p *part) planFrozen(b *block, in buffers, count, sums int) {
	p.plan.add(task{kind: stepsTask, buffers: in, block: b, mode: kernel.Frozen, rows: Span{From: 0, To: count}, sums: sums})
}

func (p *part) planSteps(b *block, in buffers, residuals []float64, rows Span, sums int) {
	if rows.Len() == 0 {
		return
	}
	t := task{kind: stepsTask, buffers: in, block: b, mode: kernel.FixedA, rows: rows, sums: sums, coef: &p.work.zeros[0]}
	if p.model.Train.A {
		t.mode = kernel.MovingA
	}
	if len(b.links) > 0 {
		parts := p.model.HistoryRows()
		factors := p.plan.reserve(rows.To)
		for l := range factors {
			factors[l] = float32(residuals[l])
		}
		t.coef, t.coefStride = p.coefficients(b.links, parts*b.rows(), Span{From: parts * rows.From, To: parts * rows.To}, factors)
	}
	p.plan.add(t)
}

// coefficients multiplies some columns of a matrix by a factor for each row, in the form that the
// history needs. The other columns are not filled in, so rows can overlap in memory.
func (p *part) coefficients(matrix []float32, stride int, columns Span, factors []float32) (first *float32, strideBytes int) {
	size, rows, fill := 1, len(factors), kernel.ScaleRows
	if p.gates != nil {
		size, rows, fill = p.gates.TableSize(), p.gates.Rows(rows), p.gates.Tabulate
	}
	out := p.plan.reserve(size * (columns.From + rows*columns.Len()))
	fill(out[size*columns.From:], size*columns.Len(), matrix[columns.From:], stride, factors, columns.Len())
	return &out[0], 4 * size * columns.Len()
}

func (p *part) planClose(b *block, in buffers, residuals []float64) {
	m, width := p.model, p.trained.Len()
	trained := Span{From: ColumnB + p.trained.From, To: ColumnB + p.trained.To}
	weights := p.plan.reserve(b.rows())
	for l, r := range residuals {
		weights[l] = b.closing[l] * float32(r)
	}
	move := task{kind: moveTask, buffers: in, terms: len(weights), shrink: b.shrink}
	var moved []Span
	if m.Train.A {
		move.rows, move.history, move.coef, move.coefStride = Span{From: ColumnA, To: ColumnB}, 1, &weights[0], 4
		p.plan.add(move)
		moved = append(moved, move.rows)
	}
	if width > 0 {
		move.rows, move.history = trained, 0
		move.coef, move.coefStride = p.coefficients(b.X[p.trained.From:], m.Data.Dim+1, Span{From: 0, To: width}, weights)
		if p.gates != nil {
			move.terms = p.gates.Rows(len(weights))
		}
		p.plan.add(move)
		moved = append(moved, move.rows)
	}
	for _, rows := range moved {
		if m.Temperature > 0 {
			p.plan.add(task{kind: noiseTask, buffers: in, rows: rows, block: b})
		}
	}
}
