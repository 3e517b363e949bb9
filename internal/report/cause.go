package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/measure"
	"github.com/meanfield/meanfield/pkg/model"
)

// causeAnswer says what was computed of the causes of a gap in risk. For a gap that is large, or beyond first order,
// it goes on to a remedy, or to the command that measures the causes.
//
// The onset is when the run first went beyond first order, or nil. The variance is split there, since later the run
// is no longer near the limit that the variance describes. An onset at t = 0 will not do, since no sample has been
// drawn by then.
func causeAnswer(g gap, onset *gap) []string {
	at, unexpected := g.at, onset != nil
	var answer []string
	whole := math.Abs(g.first + g.second)
	large := whole > significant*math.Hypot(g.firstErr, g.secondErr) && !small(whole, at)
	if large && !unexpected {
		answer = append(answer, "That gap is large.")
	}
	splitAt := at
	if unexpected && onset.at.T > 0 {
		splitAt = onset.at
	}
	t, ofStart := startShare(splitAt)
	if present(ofStart) {
		when := exact(t)
		if unexpected && t == onset.at.State.T {
			when += ", where the gap first goes beyond"
		}
		answer = append(answer, sharesAnswer(at.Run, when, ofStart))
	}
	if !large && !unexpected {
		return answer
	}
	if unexpected && ofFirstFunction(g.at, onset.at) {
		return append(answer, mirrorAnswer(g.at, onset.at))
	}
	if noise := rates.SizesOf(at.Run)[measure.SampleNoise]; unexpected && noise > 0 {
		const sentence = "At second order, sample noise acts in proportion to εd/batch, which is %s."
		answer = append(answer, fmt.Sprintf(sentence, figure.Digits(noise*float64(at.Run.Dim), 2)))
	}
	return append(answer, termAnswer(at)...)
}

// startShare is the share of A/N in the risk's variance, at the latest time up to a sample's at which that is known.
func startShare(at rates.Sample) (t, share float64) {
	for _, state := range slices.Backward(at.Limit.States) {
		variance, known := at.Run.Expected(&state, observe.Risk)
		// At t = 0 no sample has been drawn, which says nothing of later times.
		if known && variance.SD() > 0 && state.T <= at.State.T && (state.T > 0 || at.T == 0) {
			return state.T, variance.Particles / (variance.Particles + variance.Samples)
		}
	}
	return 0, math.NaN()
}

func sharesAnswer(run *store.Run, when string, ofStart float64) string {
	start := "the random start"
	switch sizes := rates.SizesOf(run); {
	case run.Settings.Model.Temperature > 0:
		start = "the particles' own randomness (their start and the temperature)"
	case sizes[measure.SampleNoise] == 0:
		return "All of the expected variance comes from the random start."
	case sizes[measure.FiniteN] == 0: // init.file gives the start
		return "All of the expected variance comes from sample noise."
	}
	percent := math.Round(100 * ofStart)
	return fmt.Sprintf("Of the expected variance at t = %s, %s gives %.0f%% and sample noise %.0f%%.",
		when, start, percent, 100-percent)
}

// ofFirstFunction reports whether a gap comes of the network's random first function. It was then beyond first order
// before any step, the two predictions lie no further apart now, and sample noise has not taken over the variance.
// The law of a must be even, so that the limit starts at ŷ = 0 and a mirror leaves it as it is.
func ofFirstFunction(now, onset rates.Sample) bool {
	start, distance := now.Run.Settings.Model.Init, rates.Named(observe.FunctionDistance).Distance
	even := start.A.Kind != model.Constant && start.A.Mean == 0 && now.Run.Settings.Start == ""
	_, ofStart := startShare(now)
	return even && !start.Mirror && onset.T == 0 && distance(now) <= distance(onset) && !(ofStart <= 0.5)
}

func mirrorAnswer(now, first rates.Sample) string {
	distance := rates.Named(observe.FunctionDistance)
	remedy := "--set init.mirror=true"
	if now.Run.N%2 != 0 {
		remedy += " and an even N"
	}
	const sentence = "The network starts as a random function of size %s, where the limit starts at 0, and is still " +
		"%s away at t = %s. With %s it starts at 0 too."
	return fmt.Sprintf(sentence, distanceAt(distance, first), distanceAt(distance, now), exact(now.T), remedy)
}

// termAnswer names the largest term of the coupling if the terms were measured, and otherwise says what to run.
func termAnswer(at rates.Sample) []string {
	switch settings := at.Run.Settings; {
	case rates.SizesOf(at.Run)[measure.TimeStep] == 0: // the run takes no steps, or its limit takes the same
	case at.Records.Has(observe.CouplingNoise):
		terms := []string{observe.CouplingNoise, observe.CouplingTimeStep, observe.CouplingParticles}
		largest := slices.MaxFunc(terms, func(a, b string) int {
			return cmp.Compare(at.Records.Value(a), at.Records.Value(b))
		})
		return []string{"The coupling's largest part is the " + rates.Named(largest).Symbol + "."}
	case at.Records.Has(observe.Coupling) && !settings.Terms:
		return []string{"To measure the causes, add --set observe.terms=true to the command, with a new --out."}
	case settings.Model.Temperature == 0:
		return []string{"To measure the gap without the steps, add --set sgd.epsilon=0, with a new --out."}
	}
	return nil
}
