package cpu

import (
	"unsafe"

	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/internal/kernel"
)

// A kernel.Product finds a panel of a few rows at a time, and goes through all the terms for each. In a large matrix of
// coefficients, that takes a few floats from each of many cache lines. So such a matrix is packed panel by panel, as
// BLAS libraries do, and without the terms that are 0. The kernel is then called once for each panel.

const (
	panelRows = kernel.PanelRows
	// pieceTerms is how much of a long batch's history stays in the second-level cache for all the panels.
	pieceTerms = 384
	// longBatch is the most samples whose terms are added up in one float32, whose rounding grows with their number.
	longBatch = 4096
)

// panel is a few rows of a task's product, with all its terms or with a piece of them.
type panel struct {
	row, rows, firstTerm, terms int
	coef                        *float32
	laterPiece                  bool
}

// packs says whether a task's coefficients are worth packing.
func (p *part) packs(t *task) bool {
	large := t.rows.Len() > panelRows && 4*t.rows.Len()*t.terms > layout.FirstCacheBytes
	return large && p.kernels.Sparse.Multiply != nil && p.packed == nil && t.kind != retractTask
}

// cut gives a task its panels. Their coefficients are yet to be set.
func (p *part) cut(t *task) []panel {
	piece, first := t.terms, len(p.plan.panels)
	if t.sumsFirst {
		piece = pieceTerms
	}
	for term := 0; term < t.terms; term += piece {
		for row := 0; row < t.rows.Len(); row += panelRows {
			p.plan.panels = append(p.plan.panels, panel{
				row: row, rows: min(panelRows, t.rows.Len()-row),
				firstTerm: term, terms: min(piece, t.terms-term), laterPiece: term > 0,
			})
		}
	}
	t.panels = p.plan.panels[first:]
	return t.panels
}

// pack gives a task the first columns of a matrix as its coefficients, times a factor for each term. The rows that
// they multiply are inStride bytes apart.
func (p *part) pack(t *task, matrix []float32, stride int, factors []float32, inStride int) {
	t.sparse, t.coefStride = true, 4*kernel.TermFloats
	for i := range p.cut(t) {
		c := &t.panels[i]
		out, own := p.plan.reserve(c.terms*kernel.TermFloats), factors[c.firstTerm:][:c.terms]
		first, count := kernel.ListTerms(out, matrix[c.firstTerm*stride+c.row:], stride, c.rows, own, inStride)
		p.plan.giveBack((c.terms - count) * kernel.TermFloats)
		c.coef, c.firstTerm, c.terms = &out[0], c.firstTerm+first, count
	}
}

// addMove plans a move that has its coefficients. One that sumsFirst needs panels, even if those are not packed.
func (p *part) addMove(t task) {
	if t.sumsFirst && !t.sparse {
		for i, c := range p.cut(&t) {
			t.panels[i].coef = shifted(t.coef, c.firstTerm*t.coefStride+4*c.row)
		}
	}
	p.plan.add(t)
}

// runProduct finds the product of a productTask, or else adds it to some pairs of floats.
func (p *part) runProduct(t *task, k *kernel.Product) {
	multiply, run := p.kernels.Multiply, p.kernels.Accumulate
	if t.sparse {
		multiply, run = p.kernels.Sparse.Multiply, p.kernels.Sparse.Accumulate
	}
	if t.kind == productTask {
		run = multiply
	}
	if len(t.panels) == 0 {
		run(k)
		return
	}
	in, out := k.In, k.Out
	for i := range t.panels {
		c := &t.panels[i]
		k.Rows, k.Terms, k.Coef = c.rows, c.terms, c.coef
		k.In, k.Out = shifted(in, c.firstTerm*k.InStride), shifted(out, c.row*kernel.RowBytes)
		if c.laterPiece {
			k.Shrink = 0
		}
		if t.kind == moveTask && p.policy.FetchesRows {
			k.Fetch = p.rowsAhead(k, i)
		}
		if t.sumsFirst {
			p.sumAndAccumulate(k, multiply)
		} else {
			run(k)
		}
		k.Ahead += uintptr(k.Stride * k.Tiles * k.Terms * p.kernels.Strips)
	}
}

// rowsAhead prefetches the parameters that a move reaches a few panels later. A kernel prefetches from one place, so
// even panels fetch the high halves of two panels, and odd ones fetch their low halves.
func (p *part) rowsAhead(k *kernel.Product, panel int) kernel.Fetch {
	const panelsAhead, panelBytes = 4, panelRows * kernel.RowBytes
	odd := panel % 2
	return kernel.Fetch{
		Ahead:  uintptr(unsafe.Pointer(k.Out)) + uintptr((panelsAhead-odd)*panelBytes+odd*k.Low),
		Stride: layout.CeilDiv(2*panelBytes, k.Terms*p.kernels.Strips),
	}
}

func shifted(p *float32, bytes int) *float32 { return (*float32)(unsafe.Add(unsafe.Pointer(p), bytes)) }

// accumulatePacked takes a long history of bits in pieces too, so that no sum in one float32 is long.
func (p *part) accumulatePacked(k *kernel.Product) {
	terms, in, coef := k.Terms, k.In, k.Coef
	for from := 0; from < terms; from += pieceTerms {
		k.Terms = min(pieceTerms, terms-from)
		k.In, k.Coef = shifted(in, from*k.InStride), shifted(coef, from*k.CoefStride)
		p.packed.Accumulate(k)
		k.Shrink = 0
	}
}

// sumAndAccumulate adds up the terms of one panel before they join the parameters. Accumulate alone would round each
// term to the last digit of a low half, and with tiny steps a batch's terms are not far above that.
func (p *part) sumAndAccumulate(k *kernel.Product, multiply func(*kernel.Product)) {
	w := &p.work
	w.summing = *k
	w.summing.Out, w.summing.OutTile = &w.panel[0], panelRows*kernel.RowBytes
	multiply(&w.summing)
	for tile := range k.Tiles {
		change := w.panel[tile*panelRows*tileSize:][:k.Rows*tileSize]
		p.addRows(shifted(k.Out, tile*k.OutTile), k.Low, k.Shrink, &w.ones[0], change)
	}
}

// addRows adds a multiple of some rows to as many rows of parameters, whose low halves lie so many bytes further on.
// That is a product in which each row is a tile with one term.
func (p *part) addRows(to *float32, low int, shrink float32, factor *float32, rows []float32) {
	p.work.summing = kernel.Product{
		Tiles: len(rows) / tileSize, Rows: 1, Terms: 1, Coef: factor, Fetch: kernel.Idle(rows),
		In: &rows[0], InTile: kernel.RowBytes, Out: to, OutTile: kernel.RowBytes, Low: low, Shrink: shrink,
	}
	p.kernels.Accumulate(&p.work.summing)
}
