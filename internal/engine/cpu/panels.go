package cpu

import (
	"unsafe"

	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/internal/kernel"
)

// A kernel.Product finds a panel of a few rows at a time, and goes through all the terms for each. In a large matrix of
// coefficients, that takes a few floats from each of many cache lines. So such a matrix is packed panel by panel, as
// BLAS libraries do, and the kernel is called once for each panel. That does not change the bits.

const panelRows = kernel.PanelRows

// packsPanels says whether a task's coefficients are worth packing. Kernels with one strip read each of them once.
func (p *part) packsPanels(t *task) bool {
	large := t.rows.Len() > panelRows && 4*t.rows.Len()*t.terms > layout.FirstCacheBytes
	return large && p.kernels.Strips > 1 && p.packed == nil && t.kind != retractTask
}

// packPanels gives a task the first columns of a matrix as its coefficients, times a factor for each term.
func (p *part) packPanels(t *task, matrix []float32, stride int, factors []float32) {
	out := p.plan.reserve(layout.CeilDiv(t.rows.Len(), panelRows) * panelRows * t.terms)
	for row := 0; row < t.rows.Len(); row += panelRows {
		kernel.ScaleRows(out[row*t.terms:], panelRows, matrix[row:], stride, factors, min(panelRows, t.rows.Len()-row))
	}
	t.coef, t.coefStride, t.inPanels = &out[0], 4*panelRows, true
}

// eachPanel runs a kernel on one panel of a task's product after another.
func (p *part) eachPanel(t *task, k *kernel.Product, run func(*kernel.Product)) {
	rows, coefBytes := k.Rows, 4*panelRows
	if t.inPanels {
		coefBytes *= t.terms
	}
	for row := 0; ; row += panelRows {
		k.Rows = min(panelRows, rows-row)
		if t.kind == moveTask && p.policy.FetchesRows {
			k.Fetch = p.rowsAhead(k, row/panelRows)
		}
		run(k)
		if row+panelRows >= rows {
			return
		}
		k.Out, k.Coef = shifted(k.Out, panelRows*kernel.RowBytes), shifted(k.Coef, coefBytes)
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

// longBatch is the most samples whose terms are added up in one float32, since the rounding grows with their number.
const longBatch = 4096

// inPieces runs an accumulating kernel on a few hundred terms at a time. No sum in one float32 is then long, and the
// history of a piece stays in the second-level cache for all the panels.
func inPieces(k *kernel.Product, accumulate func(*kernel.Product)) {
	const pieceTerms = 384
	terms, rows, in, coef, out := k.Terms, k.Rows, k.In, k.Coef, k.Out
	for from := 0; from < terms; from += pieceTerms {
		k.Rows, k.Terms, k.Out = rows, min(pieceTerms, terms-from), out
		k.In, k.Coef = shifted(in, from*k.InStride), shifted(coef, from*k.CoefStride)
		accumulate(k)
		k.Shrink = 0
	}
}

// accumulateBatch is Accumulate for a task that sumsFirst.
func (p *part) accumulateBatch(t *task, k *kernel.Product) {
	inPieces(k, func(piece *kernel.Product) { p.eachPanel(t, piece, p.sumAndAccumulate) })
}

// sumAndAccumulate adds up the terms of one panel before they join the parameters. Accumulate alone would round each
// term to the last digit of a low half, and with tiny steps a batch's terms are not far above that.
func (p *part) sumAndAccumulate(k *kernel.Product) {
	w := &p.work
	w.summing = *k
	w.summing.Out, w.summing.OutTile = &w.panel[0], panelRows*kernel.RowBytes
	p.kernels.Multiply(&w.summing)
	for tile := range k.Tiles {
		// A product in which each row is a tile with one term.
		w.summing = kernel.Product{
			Tiles: k.Rows, Rows: 1, Terms: 1, Coef: &w.ones[0], Fetch: kernel.Idle(w.panel),
			In: &w.panel[tile*panelRows*tileSize], InTile: kernel.RowBytes,
			Out: shifted(k.Out, tile*k.OutTile), OutTile: kernel.RowBytes, Low: k.Low, Shrink: k.Shrink,
		}
		p.kernels.Accumulate(&w.summing)
	}
}
