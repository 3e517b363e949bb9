package particles

import "github.com/meanfield/meanfield/pkg/internal/kernel"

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
	clearTask                 // begin a walk
	foldTask                  // add a walk's change to b and w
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

	ahead, aheadStride int // the part of the next tiles' state to fetch meanwhile
	aheadSpare         bool
}

// reserve returns room for coefficients, which stays valid until the plan has run.
// ScaleRows may spill over its end.
func (p *plan) reserve(count int) []float32 {
	if room := count + kernel.Lanes; len(p.numbers)+room > cap(p.numbers) {
		p.numbers = make([]float32, 0, 2*(cap(p.numbers)+room))
	}
	p.numbers = p.numbers[:len(p.numbers)+count]
	return p.numbers[len(p.numbers)-count:]
}

func (p *plan) add(t task) { p.tasks = append(p.tasks, t) }

func (p *part) planCopy(to buffers) { p.plan.add(task{kind: copyTask, buffers: to}) }

// planOpen finds ⟨w,x⟩ + b for a block. With few features, and nobody to keep it for, that is
// left to the steps.
func (p *part) planOpen(b *block, in buffers) {
	if !p.opensInSteps(in) {
		p.plan.add(task{kind: openTask, buffers: in, block: b, rows: Span{0, b.rows()}, terms: p.features.Len()})
	}
}

func (p *part) opensInSteps(in buffers) bool {
	return p.walks || (in&keptZ == 0 && p.features.Len() <= 16)
}

// planFrozen sums the block's first samples as if their residuals were 0 and a did not decay.
func (p *part) planFrozen(b *block, in buffers, count, sums int) {
	p.plan.add(task{kind: stepsTask, buffers: in, block: b, mode: kernel.Frozen, rows: Span{0, count}, sums: sums})
}

func (p *part) planSteps(b *block, in buffers, residuals []float64, rows Span, sums int) {
	if rows.Len() == 0 {
		return
	}
	if p.walks {
		p.planWalk(b, in, residuals, rows, sums)
		return
	}
	t := task{kind: stepsTask, buffers: in, block: b, mode: kernel.FixedA, rows: rows, sums: sums, coef: &p.work.zeros[0]}
	if p.model.Train.A {
		t.mode = kernel.MovingA
	}
	if len(b.links) > 0 {
		// Only the columns of these samples are filled in, so rows can overlap in memory.
		parts := p.model.historyRows()
		factors := p.plan.reserve(rows.To - 1)
		for l := range factors {
			factors[l] = float32(residuals[l])
		}
		coefs, stride := p.plan.reserve(parts*(rows.From+rows.To*rows.Len())), parts*rows.Len()
		kernel.ScaleRows(coefs[parts*rows.From:], stride, b.links[parts*rows.From:], parts*b.rows(), factors, stride)
		t.coef, t.coefStride = &coefs[0], 4*stride
	}
	p.plan.add(t)
}

func (p *part) planClose(b *block, in buffers, residuals []float64) {
	m, width := p.model, p.trained.Len()
	trained, first := Span{ColumnB + p.trained.From, ColumnB + p.trained.To}, 0
	if p.walks && width > 0 {
		first = b.rows() - b.walkMode().Panel() // only the last panel is not in the change yet
		p.plan.add(task{kind: foldTask, buffers: in, rows: trained})
	}
	weights := p.plan.reserve(b.rows() - first)
	for l, r := range residuals[first:] {
		weights[l] = b.closing[first+l] * float32(r)
	}
	move := task{kind: moveTask, buffers: in, terms: len(weights), shrink: b.shrink}
	var moved []Span
	if m.Train.A {
		move.rows, move.history, move.coef, move.coefStride = Span{ColumnA, ColumnB}, 1, &weights[0], 4
		p.plan.add(move)
		moved = append(moved, move.rows)
	}
	if width > 0 {
		coefs := p.plan.reserve(len(weights) * width)
		kernel.ScaleRows(coefs, width, b.X[first*(m.Data.Dim+1)+p.trained.From:], m.Data.Dim+1, weights, width)
		move.rows, move.history, move.coef, move.coefStride = trained, 0, &coefs[0], 4*width
		p.plan.add(move)
		moved = append(moved, move.rows)
	}
	for _, rows := range moved {
		if m.Temperature > 0 {
			p.plan.add(task{kind: noiseTask, buffers: in, rows: rows, block: b})
		}
	}
}
