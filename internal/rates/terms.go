package rates

import (
	"math"
	"slices"

	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/measure"
)

// These list each term's constant, its formula, and the slope that it gives a distance in its own variable.
var (
	TermConstants = [3]string{"A", "B", "C"}
	TermFormulas  = [3]string{"A/N", "B·ε/batch", "C·ε²"}
	termSlopes    = [3]float64{-0.5, 0.5, 1}
)

// SizesOf gives 1/N, ε/batch and ε² for a run, with 0 for a term that the run lacks.
func SizesOf(run *store.Run) measure.Sizes {
	m := &run.Settings.Model
	sizes := measure.Sizes{1 / float64(run.N), run.Epsilon / float64(m.BatchSize()), run.Epsilon * run.Epsilon}
	if run.Settings.Start != "" && m.Temperature == 0 { // the limit is the flow of these very particles
		sizes[measure.FiniteN] = 0
	}
	if m.Data.Cyclic || run.Rows == 1 { // no sample is drawn at random
		sizes[measure.SampleNoise] = 0
	}
	if run.Settings.Discrete { // the limit takes the same steps on the same samples
		sizes[measure.SampleNoise], sizes[measure.TimeStep] = 0, 0
	}
	return sizes
}

// Sizes is SizesOf the runs of a sound cell.
func (c *Cell) Sizes() measure.Sizes { return SizesOf(c.Samples[0].Run) }

// has reports whether a term is present in any of the cells.
func has(cells []*Cell, term measure.Term) bool {
	return slices.ContainsFunc(cells, func(c *Cell) bool { return c.Sound() && c.Sizes()[term] > 0 })
}

// Terms is the fit distance² ≈ A/N + B·ε/batch + C·ε² at the final time.
type Terms struct {
	measure.Terms
	// Miss is the largest factor between a point and the fit.
	Miss float64
	// Misses says that a point lies further from the fit than both worstMiss and its own interval allow.
	Misses bool
}

// fitTerms fits the terms that the cells have. Beside sample noise, C·ε² is usually too small to measure, and its
// scatter would only spoil B. So it is kept only where the points show it.
func fitTerms(cells []*Cell, d Quantity) Terms {
	var all, withoutStep []measure.Sizes
	var distances []measure.Seeds
	for _, c := range cells {
		sizes := c.Sizes()
		all, distances = append(all, sizes), append(distances, c.Final(d.Distance))
		sizes[measure.TimeStep] = 0
		withoutStep = append(withoutStep, sizes)
	}
	full := fitSizes(all, distances)
	if !has(cells, measure.SampleNoise) || full.Terms[measure.TimeStep].Low > 0 {
		return full
	}
	fewer := fitSizes(withoutStep, distances)
	if fewer.Misses && full.Terms[measure.TimeStep].Value > 0 {
		return full
	}
	return fewer
}

func fitSizes(sizes []measure.Sizes, distances []measure.Seeds) Terms {
	t := Terms{Terms: measure.FitTerms(sizes, distances), Miss: 1}
	for i, seeds := range distances {
		point, fitted := seeds.Estimate(), t.At(sizes[i])
		miss := math.Exp(math.Abs(math.Log(point.Value / fitted)))
		inside := point.Low <= fitted && fitted <= point.High
		t.Miss, t.Misses = max(t.Miss, miss), t.Misses || miss > worstMiss && !inside
	}
	return t
}

// dominated keeps the cells in which some terms together make up most of the fit.
func (t Terms) dominated(cells []*Cell, by ...measure.Term) []*Cell {
	return slices.DeleteFunc(slices.Clone(cells), func(c *Cell) bool {
		share := 0.0
		for _, term := range by {
			share += t.Share(term, c.Sizes())
		}
		return !(share >= Dominance)
	})
}
