package compare

import (
	"cmp"

	"github.com/meanfield/meanfield/pkg/formula"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/samples"
)

// heldOut is the samples on which networks are evaluated, and what is averaged over them.
type heldOut struct {
	model *model.Model
	risk  particles.SampledRisk
	// noisy is the same samples as the risk's, but their labels keep the noise, which a mean over the data may read.
	noisy *samples.Stream
	order []int // of a table's rows in those samples, as far as it has been needed

	formulas []*formula.Formula // the model's DataMeans
	classes  []float64
}

func newHeldOut(m *model.Model, classes []float64) (*heldOut, error) {
	h := &heldOut{model: m, classes: classes}
	var riskErr, streamErr, formulaErr error
	h.risk, riskErr = particles.NewSampledRisk(m)
	h.noisy, streamErr = m.Samples(samples.HeldOut)
	h.formulas, formulaErr = m.CompileDataMeans()
	return h, cmp.Or(riskErr, streamErr, formulaErr)
}

// means is the number of means over the data: the model's DataMeans, and then the accuracy if there are classes.
func (h *heldOut) means() int { return len(h.formulas) + min(len(h.classes), 1) }

// batch is consecutive held-out samples, or points of the tails.
type batch struct {
	*heldOut
	x, y      []float64 // y is the label that the risk uses
	noisyY    []float64 // nil unless there are means over the data
	variables []float64 // room for those of a formula

	weights []float64
	rows    []int // of the table, if there is one
	exact   bool  // they are extreme rows
	wide    bool  // they are wide draws
}

// rows returns the rows of the table that some samples are.
func (h *heldOut) rows(span model.Span) []int {
	if span.From >= samples.InOrder { // these are not shuffled, so there is nothing worth keeping
		rows := make([]int, span.Len())
		for k := range rows {
			rows[k] = h.noisy.HeldOutRow(span.From + k)
		}
		return rows
	}
	for len(h.order) < span.To {
		h.order = append(h.order, h.noisy.HeldOutRow(len(h.order)))
	}
	return h.order[span.From:span.To]
}

func (h *heldOut) batchOfRows(rows []int) *batch {
	table, dim := h.model.Data.Table, h.model.Data.Dim
	b := &batch{heldOut: h, rows: rows, x: make([]float64, len(rows)*dim), y: make([]float64, len(rows))}
	for k, row := range rows {
		copy(b.x[k*dim:][:dim], table.X[row*dim:])
		b.y[k] = table.Y[row]
	}
	b.noisyY = b.y
	return b
}

func (h *heldOut) batch(span model.Span) *batch {
	if h.model.Data.IsTable() {
		return h.batchOfRows(h.rows(span))
	}
	b := &batch{heldOut: h}
	b.x, b.y = h.risk.Samples.Rows(int64(span.From), span.Len())
	if h.means() > 0 {
		b.noisyY = h.noisy.Labels(int64(span.From), span.Len())
	}
	return b
}

// scored is batch for the risk and the means alone. It leaves x out unless a formula may read it.
func (h *heldOut) scored(span model.Span) *batch {
	if len(h.formulas) > 0 || h.model.Data.IsTable() {
		return h.batch(span)
	}
	b := &batch{heldOut: h, y: h.risk.Samples.Labels(int64(span.From), span.Len())}
	if h.means() > 0 {
		b.noisyY = h.noisy.Labels(int64(span.From), span.Len())
	}
	return b
}

// term is what sample k gives to mean j.
func (b *batch) term(j, k int, prediction float64) float64 {
	if j == len(b.formulas) {
		return Correct(b.classes, b.noisyY[k], prediction)
	}
	dim := b.model.Data.Dim
	b.variables = append(append(b.variables[:0], b.noisyY[k], prediction), b.x[k*dim:][:dim]...)
	return b.formulas[j].At(b.variables)
}

// Correct is 1 if a prediction lies on the label's side of the midpoint of the two classes, ½ if it lies on the
// midpoint, and otherwise 0. Its mean is the accuracy.
func Correct(classes []float64, y, prediction float64) float64 {
	middle := midpoint(classes)
	return float64(1+cmp.Compare(y, middle)*cmp.Compare(prediction, middle)) / 2
}

func midpoint(classes []float64) float64 { return (classes[0] + classes[1]) / 2 }
