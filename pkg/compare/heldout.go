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
func (h *heldOut) means() int {
	if HasClasses(h.model, h.classes) {
		return len(h.formulas) + 1
	}
	return len(h.formulas)
}

// of returns the numbers of sample i, in a list that has one for each output of each sample.
func (h *heldOut) of(list []float64, i int) []float64 {
	outputs := h.model.Outputs()
	return list[i*outputs:][:outputs]
}

// batch is consecutive held-out samples, or points of the tails.
type batch struct {
	*heldOut
	x         []float64 // nil for rows of a table, which are long and seldom needed; see inputs
	y         []float64 // the labels that the risk uses
	noisyY    []float64 // nil unless there are means over the data
	variables []float64 // room for those of a formula

	weights []float64
	rows    []int // of the table, if there is one
	exact   bool  // they are extreme rows
	wide    bool  // they are wide draws
}

// len is the number of samples.
func (b *batch) len() int { return len(b.y) / b.model.Outputs() }

// input returns the x of sample i.
func (b *batch) input(i int) []float64 {
	if b.rows != nil {
		x, _ := b.model.Data.Row(b.rows[i])
		return x
	}
	return b.x[i*b.model.Data.Dim:][:b.model.Data.Dim]
}

// inputs returns the x of all samples, one after another.
func (b *batch) inputs() []float64 {
	if b.rows == nil {
		return b.x
	}
	return gather(b.model.Data.Table.X, b.model.Data.Dim, b.rows)
}

// gather copies some rows of a width out of all of them.
func gather(all []float64, width int, rows []int) []float64 {
	picked := make([]float64, 0, len(rows)*width)
	for _, row := range rows {
		picked = append(picked, all[row*width:][:width]...)
	}
	return picked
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
	y := gather(h.model.Data.Table.Y, h.model.Outputs(), rows)
	return &batch{heldOut: h, rows: rows, y: y, noisyY: y}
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

// term is what sample i gives to mean j.
func (b *batch) term(j, i int, prediction []float64) float64 {
	y := b.of(b.noisyY, i)
	if j == len(b.formulas) {
		return Correct(b.classes, y, prediction)
	}
	b.variables = append(append(append(b.variables[:0], y...), prediction...), b.input(i)...)
	return b.formulas[j].At(b.variables)
}
