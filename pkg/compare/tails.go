package compare

import (
	"context"
	"math"
	"slices"

	"github.com/meanfield/meanfield/internal/running"
	"github.com/meanfield/meanfield/internal/stratify"
	"github.com/meanfield/meanfield/pkg/model"
)

// tails is the points that are evaluated beside the held-out samples. A sample that misses the tails of the data has a
// mean that is too small, and a standard error that is too small as well, so it cannot show its own fault.
// A table has its extremeRows, and a data law has wideDraws.
type tails interface {
	// count is the number of points that go with so many held-out samples.
	count(samples int) int
	// batch returns some of the points.
	batch(span model.Span) *batch
	// weigh returns the weights of some held-out samples, which count less where the points cover them.
	weigh(span model.Span) []float64
}

// noTails leaves the held-out samples alone.
type noTails struct{}

func (noTails) count(int) int                   { return 0 }
func (noTails) batch(model.Span) *batch         { return nil }
func (noTails) weigh(span model.Span) []float64 { return slices.Repeat([]float64{1}, span.Len()) }

// extremeRows is a stratum of a table that is always summed exactly.
type extremeRows struct {
	*heldOut
	stratify.Extremes
}

func (e extremeRows) count(int) int { return len(e.Rows) }

func (e extremeRows) batch(span model.Span) *batch {
	b := e.batchOfRows(e.Rows[span.From:span.To])
	b.exact, b.weights = true, noTails{}.weigh(span)
	return b
}

func (e extremeRows) weigh(span model.Span) []float64 {
	weights := noTails{}.weigh(span)
	for k, row := range e.rows(span) {
		if e.Has(row) {
			weights[k] = 0
		}
	}
	return weights
}

// tailsOf chooses the tails for a network that is evaluated on at least count samples.
func (r *Ruler) tailsOf(ctx context.Context, network Network, count int) (tails, error) {
	h := r.heldOut
	switch {
	case !h.model.Data.IsTable():
		return r.wide.around(ctx, network)
	case h.model.Data.Rows() > min(count, firstSamples) && len(r.extremes().Rows) > 0:
		return extremeRows{h, r.extremes()}, nil
	}
	return noTails{}, nil
}

// average is the mean of something over the held-out samples and the tails.
type average struct {
	sampled running.Mean
	exact   running.Mean // over the extreme rows
}

// add takes the value at point k of a batch. A wide draw may lie where a formula overflows or has no value, though
// the data as good as never do, and then it is left out.
func (a *average) add(b *batch, k int, value float64) {
	switch {
	case b.exact:
		a.exact.Add(value)
	case !b.wide || math.Abs(value) < math.Inf(1):
		a.sampled.AddWeighted(value, b.weights[k])
	}
}

// estimate is the mean so far, with its standard error.
func (h *heldOut) estimate(a average) Estimate {
	extremes := float64(a.exact.Count())
	share := extremes / h.risk.Population
	ofExtremes, _ := a.exact.Estimate(extremes)
	ofOthers, se := a.sampled.Estimate(h.risk.Population - extremes)
	return Estimate{float64(share*ofExtremes) + float64((1-share)*ofOthers), (1 - share) * se}
}
