package report

import (
	"fmt"
	"math"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/pkg/measure"
)

// singleAnswer gives the main distances of one run at its last observed time, and what its limit could yet gain.
func (s *subject) singleAnswer(c *rates.Cell) []string {
	r := rowOf(c, s.risk())
	end := c.Samples[r.index]
	var answer []string
	for _, d := range withKeys(rates.Distances([]rates.Sample{end}), observe.FunctionDistance, observe.Coupling) {
		value := distanceAt(d, end)
		if d.Lost(end) {
			value = fmt.Sprintf("inconclusive: at %s, it is lost in %s", value, d.Cause(end))
		}
		answer = append(answer, fmt.Sprintf("The %s, %s, is %s.", d.Symbol, meanings[d.Name], value))
		if d.Name == observe.Coupling {
			answer = append(answer, termsAnswer(end)...)
		}
	}
	if r.index == c.Last() {
		answer = append(answer, staticAnswer(c)...)
	}
	return answer
}

// meanings explains the two distances that the opening of a page speaks of.
var meanings = map[string]string{
	observe.Coupling:         "a particle's mean distance from where the limit would have taken it",
	observe.FunctionDistance: "the root mean square difference of the two predictions",
}

func termsAnswer(end rates.Sample) []string {
	if !end.Records.Has(observe.CouplingNoise) || end.Run.Epsilon == 0 {
		return nil
	}
	noise := "sample noise gives"
	if rates.SizesOf(end.Run)[measure.SampleNoise] == 0 {
		noise = "taking the rows in turn gives"
	}
	term := func(name string) string { return distanceAt(rates.Named(name), end) }
	return []string{fmt.Sprintf("Of the coupling, %s %s, the time step %s, and finite N %s.",
		noise, term(observe.CouplingNoise), term(observe.CouplingTimeStep), term(observe.CouplingParticles))}
}

// staticAnswer says how far the limit ends above the least risk that any law can have, if that is known.
func staticAnswer(c *rates.Cell) []string {
	least, end := leastRisk(c), last(c.Samples)
	above := rates.Risk().Limit(end) - least
	if !present(above) {
		return nil
	}
	err, side := math.Hypot(rates.Risk().Solver(end), leastError(c)), " above it"
	if above < 0 {
		side = " below it"
	}
	excess := figure.Measured(math.Abs(above), err, 2) + side
	if math.Abs(above) <= max(significant*err, negligible) {
		excess = "within " + figure.Digits(math.Abs(above)+significant*err, 2) + " of that"
	}
	const sentence = "The least risk over all laws is %s, and the limit ends %s."
	return []string{fmt.Sprintf(sentence, measured(least, leastError(c)), excess)}
}
