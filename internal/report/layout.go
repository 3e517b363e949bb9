package report

import (
	"path"
	"slices"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/rates"
)

// mostUnfolded is how many figures a page shows before the reader asks for more.
const mostUnfolded = 4

// wishes lists the figures that say most about a grid, the best first. Each wish has patterns of figures' names, and
// takes the first figure that matches one.
func (s *subject) wishes(g grid) [][]string {
	risk := []string{"train-test-risk", "risk"}
	var accuracy []string // comes early for a classifier, which is judged by it
	if s.oneHot {
		accuracy = []string{"train-test-accuracy", "accuracy"}
		if len(g.drawn) > 1 {
			accuracy = []string{"test-accuracy", "accuracy"}
		}
	}
	if g.single() {
		own := append([]string{"data-means", "particle-means"}, each(ownMeans(g), quantityFile)...)
		return [][]string{
			risk, accuracy, {"risk-gap"}, {"prediction-end", "prediction-y1-end"}, own,
			{"law-*-end", "plane-end"},
			{"train-test-accuracy"}, {"function-distance"}, {"accuracy"}, {"coupling"}, {"mean-*"},
		}
	}
	finalRisk := func(key string) []string {
		return each(risk, func(name string) string { return fileName("final", name, key) })
	}
	rate := func(axis string) []string {
		return []string{"rates-" + axis + "*", "rate-coupling-" + axis + "*", "rate-function-distance-" + axis + "*"}
	}
	// The training risk of few rows may fall so far that a figure of both hides the test risk.
	all := [][]string{{"final-test-risk-data-samples"}}
	for _, key := range append([]string{g.tuning.key}, g.Keys...) {
		if key == g.tuning.key || !rates.IsRateKey(key) {
			all = append(all, finalRisk(key))
		}
	}
	return append(all, [][]string{
		rate("particles"), rate("epsilon"), accuracy, risk,
		{"variance-*"}, {"quantiles-*"}, {"final-train-test-accuracy-*", "final-accuracy-*"}, {"final-mean-*"},
		finalRisk(rates.ParticlesKey), finalRisk(rates.EpsilonKey),
	}...)
}

// foldAway moves the few figures that are most wished for to a first section, and folds the other sections.
func foldAway(sections []figure.Section, wished [][]string) []figure.Section {
	var first figure.Section
	for _, patterns := range wished {
		if len(first.Figures)+len(first.Sliders) < mostUnfolded {
			moveFirst(patterns, sections, &first)
		}
	}
	for i := range sections {
		sections[i].Folded = true
	}
	return append([]figure.Section{first}, sections...)
}

// moveFirst moves one figure or slider, which matches the earliest pattern that any does. A slider goes by the name of
// its last frame.
func moveFirst(patterns []string, from []figure.Section, to *figure.Section) {
	for _, pattern := range patterns {
		matches := func(f figure.Figure) bool {
			matched, _ := path.Match(pattern, f.Name) // the patterns are sound
			return matched
		}
		endsIn := func(s figure.Slider) bool { return len(s.Frames) > 0 && matches(last(s.Frames)) }
		for i := range from {
			if move(&from[i].Figures, &to.Figures, matches) || move(&from[i].Sliders, &to.Sliders, endsIn) {
				return
			}
		}
	}
}

func move[T any](from, to *[]T, wanted func(T) bool) bool {
	i := slices.IndexFunc(*from, wanted)
	if i >= 0 {
		*to = append(*to, (*from)[i])
		*from = slices.Delete(*from, i, i+1)
	}
	return i >= 0
}
