package compare

import (
	"cmp"
	"math"

	"github.com/meanfield/meanfield/pkg/formula"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// heldOut is the samples on which networks are evaluated, and what is averaged over them.
type heldOut struct {
	model *model.Model
	// population is the number of a table's rows, which come without replacement, and otherwise +Inf.
	population float64
	stream     *samples.Stream
	// clean has the same x, and labels without their noise. Under the square loss that noise only adds its
	// variance to the risk, so it need not be sampled.
	clean         *samples.Stream
	noiseVariance float64

	formulas []*formula.Formula // the model's DataMeans
	classes  []float64
}

func newHeldOut(m *model.Model, classes []float64) (*heldOut, error) {
	h, quiet := &heldOut{model: m, population: math.Inf(1), classes: classes}, *m
	switch {
	case m.Data.IsTable():
		h.population = float64(len(m.Data.Table.Y))
	case m.Data.HasTarget() && m.Loss == model.Square:
		h.noiseVariance, quiet.Data.Noise = m.Data.Noise*m.Data.Noise, 0
	}
	var streamErr, cleanErr, formulaErr error
	h.stream, streamErr = m.Samples(samples.HeldOut)
	h.clean, cleanErr = quiet.Samples(samples.HeldOut)
	h.formulas, formulaErr = m.CompileDataMeans()
	return h, cmp.Or(streamErr, cleanErr, formulaErr)
}

// available cuts a number of samples to those that there are.
func (h *heldOut) available(count int) int { return int(min(float64(count), h.population)) }

// means is the number of means over the data: the model's DataMeans, and then the accuracy if there are classes.
func (h *heldOut) means() int { return len(h.formulas) + min(len(h.classes), 1) }

// batch is consecutive held-out samples.
type batch struct {
	*heldOut
	x, y      []float64 // y is clean
	noisy     []float64 // only where there are means over the data
	variables []float64
}

func (h *heldOut) batch(span model.Span) *batch {
	b := &batch{heldOut: h}
	b.x, b.y = h.clean.Rows(int64(span.From), span.Len())
	if h.means() > 0 {
		_, b.noisy = h.stream.Rows(int64(span.From), span.Len())
	}
	return b
}

// loss has the risk as its mean.
func (b *batch) loss(k int, prediction float64) float64 {
	return b.model.Loss.At(b.y[k], prediction) + b.noiseVariance
}

// term is what sample k gives to mean j.
func (b *batch) term(j, k int, prediction float64) float64 {
	if j == len(b.formulas) {
		return Correct(b.classes, b.noisy[k], prediction)
	}
	dim := b.model.Data.Dim
	b.variables = append(append(b.variables[:0], b.noisy[k], prediction), b.x[k*dim:][:dim]...)
	return b.formulas[j].At(b.variables)
}

// Correct is 1 if a prediction lies on the label's side of the midpoint of the two classes, ½ if it lies on the
// midpoint, and otherwise 0. Its mean is the accuracy.
func Correct(classes []float64, y, prediction float64) float64 {
	middle := midpoint(classes)
	return float64(1+cmp.Compare(y, middle)*cmp.Compare(prediction, middle)) / 2
}

func midpoint(classes []float64) float64 { return (classes[0] + classes[1]) / 2 }
