package cpu

import (
	"github.com/meanfield/meanfield/internal/engine/block"
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/internal/pages"
)

// plan is what one call does to every tile. A tile goes through all of it while it is in the cache.
type plan struct {
	tasks   []task
	numbers []float32      // the tasks' coefficients
	panels  []panel        // and their panels
	retired []*block.Block // free for reuse once the plan has run
	order   []*task        // room to sort the tasks
}

type taskKind uint8

const (
	copyTask    taskKind = iota // copy the state
	productTask                 // z = ⟨w,x⟩ + b
	stepsTask                   // run the recurrence through some samples
	walkTask                    // the same, if the layout Walks
	updateTask                  // move all parameters by the values that a walk kept
	moveTask                    // add the history, and the temperature's noise, to some parameters
	retractTask                 // the same for a w that then goes back to its sphere
	sumTask                     // find the sums of several outputs, once the whole slab has come so far
)

// buffers says which memory a task uses. Without flags, that is the part's state and the
// workspace's z and history.
type buffers uint8

const (
	keptZ      buffers = 1 << iota
	keptSlopes         // the historyRegion
	keptValues
	spareState
	scratchState
	slabHistory // the workspace's history lasts until a sumTask has read it

	scratch     buffers = 0
	keptHistory         = keptSlopes | keptValues
)

// discard, as a task's sums, says that they are not wanted.
const discard = -1

type task struct {
	kind    taskKind
	buffers buffers
	mode    kernel.Mode
	block   *block.Block

	coef       *float32
	coefStride int
	rows       span // samples for productTask, stepsTask, walkTask and sumTask, else rows of the record
	terms      int
	panels     []panel // if a product is not one call of its kernel
	sparse     bool    // their coefficients are lists of kernel.Term

	sums        int                // stepsTask, walkTask and sumTask: the place of the first sum
	scales      *float32           // the Scales of steps, or the Pushes of a walk or an update
	sphereSteps *kernel.SphereStep // stepsTask on a sphere

	outputs, scalesStride int // of the Scales, if there are several outputs

	weights *float32 // of an updateTask

	group     *block.Group // of a move
	history   int          // which of each sample's rows it adds
	sumsFirst bool         // see sumAndAccumulate

	region                   region // of which the next tiles' part is fetched meanwhile
	room, ahead, aheadStride int
}

// reserve returns room for coefficients, which stays valid until the plan has run.
// ScaleRows may spill over its end.
func (p *plan) reserve(count int) []float32 {
	from := layout.CeilDiv(len(p.numbers), kernel.Lanes) * kernel.Lanes // a table fills a cache line
	if from+count+kernel.Lanes > cap(p.numbers) {
		p.numbers, from = pages.Aligned(2*(cap(p.numbers)+count+kernel.Lanes)), 0
	}
	p.numbers = p.numbers[:from+count]
	return p.numbers[from:]
}

// giveBack returns the end of the last room that was reserved.
func (p *plan) giveBack(count int) { p.numbers = p.numbers[:len(p.numbers)-count] }

func (p *plan) add(t task) { p.tasks = append(p.tasks, t) }

func (p *part) planCopy(to buffers) { p.plan.add(task{kind: copyTask, buffers: to}) }

// planProduct finds z = ⟨w,x⟩ + b for a block. If there are few features and z need not be stored, the kernel of the
// steps does that itself.
func (p *part) planProduct(b *block.Block, in buffers) {
	if !p.findsZInSteps(in) {
		p.plan.add(p.newProduct(b, in, span{To: b.Len()}))
	}
}

// newProduct is the task that finds z for some samples of a block.
func (p *part) newProduct(b *block.Block, in buffers, samples span) task {
	t := task{kind: productTask, buffers: in, block: b, rows: samples, terms: p.features.Len()}
	columns := b.Columns[p.features.From*b.Stride+samples.From:]
	t.coef, t.coefStride = &columns[0], 4*b.Stride
	if p.packs(&t) {
		p.pack(&t, columns, b.Stride, p.work.ones, kernel.RowBytes)
	}
	return t
}

func (p *part) findsZInSteps(in buffers) bool {
	return in&keptZ == 0 && p.fusesProduct
}

// planFrozen sums the block's first samples as if their residuals, of which there are count, were 0 and a did not
// decay. It finds their z too, unless that is kept.
func (p *part) planFrozen(b *block.Block, in buffers, count, sums int) {
	if p.outputs > 1 {
		p.planFrozenOutputs(b, in, count/p.outputs, sums)
		return
	}
	if in&keptZ == 0 {
		p.planProduct(b, in)
	}
	p.plan.add(task{kind: stepsTask, buffers: in, block: b, mode: kernel.Frozen, rows: span{To: count}, sums: sums})
}

// planTry runs the recurrence through a block's first residuals, of which so many have their history already. It wants
// the sums only of those that are not known.
func (p *part) planTry(b *block.Block, in buffers, residuals []float64, recorded, known, sums int) {
	if p.outputs == 1 {
		p.planSteps(b, in, residuals, span{From: recorded, To: known}, discard)
		p.planSteps(b, in, residuals, span{From: known, To: len(residuals)}, sums)
		return
	}
	rows := p.planOutputSteps(b, in, residuals, recorded/p.outputs)
	if summed := (span{From: known / p.outputs, To: len(residuals) / p.outputs}); summed.Len() > 0 {
		p.plan.add(task{kind: sumTask, buffers: in, block: b, mode: p.mode, rows: summed, coef: &rows[0], sums: sums})
	}
}

// planSteps runs the recurrence of one output through some samples. The residuals begin with the block's first.
func (p *part) planSteps(b *block.Block, in buffers, residuals []float64, samples span, sums int) {
	if samples.Len() == 0 {
		return
	}
	if p.walks {
		p.planWalk(b, in, residuals[:samples.To], samples, sums)
		return
	}
	t := task{kind: stepsTask, buffers: in, block: b, mode: p.mode, rows: samples, sums: sums}
	t.coef, t.scales = &p.work.zeros[0], &b.A.Decay[0]
	residuals = residuals[:samples.To]
	if len(b.Effects) > 0 {
		t.coef, t.coefStride = p.coefficients(b.Effects, block.EffectStride, samples, p.repeated(residuals, b.Parts))
	}
	if p.findsZInSteps(in) {
		t.terms = p.features.Len()
	}
	if t.mode == kernel.OnSphere {
		t.sphereSteps = p.planSphereSteps(b, p.repeated(residuals, 1), samples)
	}
	p.plan.add(t)
}

// repeated returns each residual so many times.
func (p *part) repeated(residuals []float64, times int) []float32 {
	factors := p.plan.reserve(times * len(residuals))
	for l, r := range residuals {
		for i := range times {
			factors[l*times+i] = float32(r)
		}
	}
	return factors
}

// coefficients multiplies some columns of a matrix by a factor for each row, in the form that the
// history needs. The other columns are not filled in, so rows can overlap in memory.
func (p *part) coefficients(matrix []float32, stride int, columns span, factors []float32) (*float32, int) {
	size, rows, apart, fill := 1, len(factors), columns.Len(), kernel.ScaleRows
	if p.packed != nil {
		size, rows, fill = p.packed.TableSize(), p.packed.Rows(rows), p.packed.Tabulate
		apart = size * (apart | 1) // odd, or the rows might compete for a few cache sets
	}
	out := p.plan.reserve(size*columns.From + rows*apart)
	fill(out[size*columns.From:], apart, matrix[columns.From:], stride, factors, columns.Len())
	return &out[0], 4 * apart
}

// planUpdate applies a block to the particles: it adds the history, weighted by the residuals, to a, b and w.
func (p *part) planUpdate(b *block.Block, in buffers, residuals []float64) {
	m := p.model
	move := task{kind: moveTask, buffers: in, block: b}
	if m.Train.A {
		p.planMoveOfA(move, residuals)
	}
	move.sumsFirst = m.BatchSize() > longBatch || p.outputs > 1 && m.BatchSize() > layout.SummedSamples
	if m.SplitsBias() {
		move.group, move.history = b.B, kernel.SlopeRow
		if m.BlocksOnSphere() {
			move.history = kernel.BiasRow
		}
		p.planMove(move, span{To: 1}, residuals)
	}
	if features := m.JointFeatures(); features.Len() > 0 {
		move.group, move.history = p.builder.Joint(b), kernel.SlopeRow
		if m.Sphere > 0 {
			move.kind = retractTask
		}
		p.planMove(move, features, residuals)
	}
}

func (p *part) planMoveOfA(move task, residuals []float64) {
	b := move.block
	move.group, move.history, move.rows, move.terms = b.A, kernel.ValueRow, p.rows.A, b.Len()
	// Most residuals of a sample of classes are small, but each entry of a rounds as much as any other.
	move.sumsFirst = p.model.BatchSize() > longBatch || p.outputs > 1
	if p.packs(&move) {
		p.pack(&move, p.repeated(residuals, 1), p.outputs, b.A.Closing, p.sampleBytes)
	} else {
		move.coef, move.coefStride = &p.weights(b.A, residuals)[0], 4*p.outputs
	}
	p.addMove(move)
}

// planMove moves the weights of some features.
func (p *part) planMove(move task, features span, residuals []float64) {
	b := move.block
	move.rows, move.terms = span{From: p.rows.B.From + features.From, To: p.rows.B.From + features.To}, b.Len()
	if p.packed != nil {
		move.terms = p.packed.Rows(b.Len())
	}
	x, weights := b.X[features.From:], move.group.Closing[:b.Len()]
	if p.outputs == 1 { // or the history has the residuals in it
		weights = p.weights(move.group, residuals)
	}
	if p.packs(&move) {
		p.pack(&move, x, p.model.Data.Dim+1, weights, p.sampleBytes)
	} else {
		move.coef, move.coefStride = p.coefficients(x, p.model.Data.Dim+1, span{To: features.Len()}, weights)
	}
	p.addMove(move)
}

// weights returns what each sample's history counts for at the end of the block, for each output.
func (p *part) weights(group *block.Group, residuals []float64) []float32 {
	weights := p.plan.reserve(len(residuals))
	for l, at := 0, 0; at < len(residuals); l++ {
		for closing, end := group.Closing[l], at+p.outputs; at < end; at++ {
			weights[at] = closing * float32(residuals[at])
		}
	}
	return weights
}
