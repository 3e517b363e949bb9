package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
)

// rateAnswer states the fitted slopes. If there are several groups, it states only those of the first distance.
func rateAnswer(g grid) []string {
	distances := leading(g)
	if len(distances) == 0 || len(g.fits.Groups) == 0 || !slices.ContainsFunc(g.Keys, rates.IsRateKey) {
		return nil
	}
	var answer []string
	groups := spaced(g.fits.Groups, mostGroups)
	for _, group := range groups {
		answer = append(answer, slopeSentences(group, distances[0])...)
	}
	if len(groups) < len(g.fits.Groups) {
		const some = "These are %d of %d groups of runs; rates.json has them all."
		answer = append(answer, fmt.Sprintf(some, len(groups), len(g.fits.Groups)))
	}
	if len(groups) > 1 {
		return answer
	}
	group := groups[0]
	if terms := group.Fits[distances[0].Name].Terms; terms != nil {
		answer = append(answer, fitSentence(terms))
	}
	for _, d := range distances[1:] {
		if d.Name != observe.SlicedW2 {
			answer = append(answer, slopeSentences(group, d)...)
		}
	}
	return answer
}

// fitSentence gives the terms that were fitted to the square of a distance, and says how well they fit.
func fitSentence(terms *rates.Terms) string {
	var formulas, constants []string
	for term, e := range terms.Terms {
		if e.Known() {
			formulas = append(formulas, rates.TermFormulas[term])
			constants = append(constants, rates.TermConstants[term]+" = "+constant(e))
		}
	}
	sentence := fmt.Sprintf("Fitting its square to %s gives %s. ", strings.Join(formulas, " + "), joined(constants...))
	if terms.Misses {
		return sentence + "That fit misses the points, by up to a factor of " + missOf(terms) + "."
	}
	return sentence + "Every point lies within a factor of " + missOf(terms) + " of that fit."
}

// missOf rounds up, since the factor is a bound.
func missOf(terms *rates.Terms) string { return num(math.Ceil(100*terms.Miss) / 100) }

// slopeSentences states a distance's slopes in one group, and why any is missing or doubtful.
func slopeSentences(group *rates.Group, d rates.Quantity) []string {
	var found, expected, remarks []string
	for _, key := range []string{rates.ParticlesKey, rates.EpsilonKey} {
		slope, swept := group.Fits[d.Name].Slopes[key]
		if slope.Known() && swept {
			found = append(found, exponent(slope.Estimate)+" in "+symbol(key))
			expected = append(expected, fraction(slope.Expected))
		}
		remarks = append(remarks, slope.Notes...)
		mayBeZero := slope.Bounded() && slope.Low < 0 && slope.High > 0
		if mayBeZero && slope.High-slope.Low > cmp.Or(math.Abs(slope.Expected), 0.5) {
			const unsure = "the slope in %s is inconclusive, since it may be 0: sweep more seeds"
			remarks = append(remarks, fmt.Sprintf(unsure, symbol(key)))
		}
	}
	sentence := "the slope of the " + d.Symbol + " is inconclusive"
	if len(found) > 0 {
		sentence = "the " + d.Symbol + " has log-log slope " + strings.Join(found, " and ")
		if (d.Name == observe.Coupling || d.Name == observe.FunctionDistance) && len(group.Along) == 0 {
			sentence += ", where the theorem gives " + strings.Join(expected, " and ")
		}
	} else if len(remarks) == 0 {
		return nil
	}
	if setting := groupName(group); setting != "" && (len(group.Where) > 0 || d.Name == observe.Coupling) {
		sentence = "with " + setting + ", " + sentence
	}
	if len(remarks) > 0 {
		sentence += ". " + strings.Join(each(withoutRepeats(remarks), capital), ". ")
	}
	return []string{capital(sentence) + "."}
}

// groupName gives the settings that a group shares or, if there are none, how its ε depends on N.
func groupName(group *rates.Group) string {
	if len(group.Where) > 0 || !group.Joint() {
		return describe(group.Where)
	}
	return "ε ∝ " + cmp.Or(map[string]string{"−1": "1/N", "−0.5": "1/√N"}[num(group.Path)], "N^"+num(group.Path))
}

// slopeTable lists every distance's slopes in one group, with the remarks on them as numbered notes.
func slopeTable(g grid, group *rates.Group) figure.Table {
	table := figure.Table{Header: []string{"Distance"}, Caption: "Log-log slopes at the final time."}
	if hasSeeds(group.Cells) {
		table.Caption += " They are of the root mean square over seeds, with 95% intervals from resampling the seeds."
	}
	keys := resolutionKeys(g, group)
	for _, key := range keys {
		table.Header = append(table.Header, "Slope in "+symbol(key))
	}
	hasTerms := slices.ContainsFunc(g.Distances, func(d rates.Quantity) bool { return group.Fits[d.Name].Terms != nil })
	if hasTerms {
		table.Header = append(table.Header, "A", "B", "C", "Worst miss")
		table.Caption += fmt.Sprintf(" A, B and C fit distance² ≈ A/N + B·ε/batch + C·ε², without the terms that the "+
			"runs lack or the points do not show. The worst miss is the largest factor between a point and that fit. "+
			"A slope uses the points where its term is at least %.0f%% of the fit; the others still bend it a little.",
			100*rates.Dominance)
	}
	var notes []string
	for _, d := range g.Distances {
		row, fit := []string{capital(d.Symbol)}, group.Fits[d.Name]
		for _, key := range keys {
			text := exponent(fit.Slopes[key].Estimate)
			for _, note := range fit.Slopes[key].Notes {
				notes = withoutRepeats(append(notes, note))
				text += fmt.Sprintf(" (%d)", slices.Index(notes, note)+1)
			}
			row = append(row, text)
		}
		if fit.Terms != nil {
			row = append(append(row, each(fit.Terms.Terms[:], constant)...), missOf(fit.Terms))
		} else if hasTerms {
			row = append(row, "–", "–", "–", "–")
		}
		table.Rows = append(table.Rows, row)
	}
	for i, note := range notes {
		table.Caption += fmt.Sprintf(" (%d) %s.", i+1, capital(note))
	}
	return table
}

// resolutionKeys lists those of N and ε that the group varies.
func resolutionKeys(g grid, group *rates.Group) []string {
	return slices.DeleteFunc([]string{rates.ParticlesKey, rates.EpsilonKey}, func(key string) bool {
		return !slices.ContainsFunc(g.Distances, func(d rates.Quantity) bool {
			_, fitted := group.Fits[d.Name].Slopes[key]
			return fitted
		})
	})
}
