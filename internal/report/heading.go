package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/internal/store"
)

// mostOfASetting is the length to which the subtitle cuts a setting. The page ends with the whole experiment.
const mostOfASetting = 90

func (s *subject) title(folders []Folder, g grid) string {
	results, trained := folders[0], "SGD"
	if s.flow {
		trained = "the flow of N particles"
	}
	switch {
	case len(folders) > 1:
		return count(len(folders), "result") + " side by side"
	case results.Kind == store.KindSweep && s.flow:
		return "A sweep of " + trained
	case results.Kind == store.KindSweep:
		return "A sweep of mean-field SGD"
	case results.Kind == store.KindLimit && len(g.Cells) > 1:
		return "The mean-field limits of a sweep"
	case results.Kind == store.KindLimit:
		return "The mean-field limit"
	case len(results.Limits) == 0:
		return capital(trained) + " on a wide network"
	case s.ownFlow():
		return capital(trained) + " beside the particles' own flow"
	}
	return capital(trained) + " beside its mean-field limit"
}

// subtitle gives the size of the experiment, and then each other setting that is not at its default.
func (s *subject) subtitle(folders []Folder) string {
	var size string
	var covered []string // the keys that size has stated
	switch results := folders[0]; {
	case len(folders) > 1:
		size = "In common"
	case results.Kind == store.KindSweep:
		size = count(results.Planned, "run") + " over " + describeAxes(results.Axes)
	case len(results.Runs) > 0:
		run := results.Runs[0]
		size = fmt.Sprintf("N = %s, d = %d, ε = %s", exact(float64(run.N)), run.Dim, exact(run.Epsilon))
		covered = []string{rates.ParticlesKey, rates.EpsilonKey, "data.dim"}
	case results.Kind == store.KindLimit && s.ownFlow():
		size, covered = "ε = 0", []string{rates.EpsilonKey}
	case results.Kind == store.KindLimit:
		size, covered = "N = ∞, ε = 0", []string{rates.ParticlesKey, rates.EpsilonKey}
	default:
		return ""
	}
	words := []string{size}
	for _, setting := range s.changed {
		key, _, _ := strings.Cut(setting, " = ")
		if letters := []rune(setting); len(letters) > mostOfASetting {
			setting = string(letters[:mostOfASetting]) + "…"
		}
		if !slices.Contains(covered, key) {
			words = append(words, setting)
		}
	}
	return strings.Join(words, " · ")
}

func describeAxes(axes []store.Axis) string {
	var words []string
	for i, axis := range axes {
		if i+1 < len(axes) && axes[i+1].Follows {
			words = append(words, axis.Key+" together with")
		} else {
			words = append(words, fmt.Sprintf("%s (%s),", axis.Key, count(len(axis.Values), "value")))
		}
	}
	return strings.TrimSuffix(strings.Join(words, " "), ",")
}

// differences lists the settings that tell several folders apart.
func (s *subject) differences(folders []Folder) figure.Section {
	if len(folders) == 1 {
		return figure.Section{}
	}
	table := figure.Table{Header: []string{"Folder", "Its own settings"}}
	for _, f := range folders {
		own := only(subjectOf([]Folder{f}).changed, func(text string) bool { return !slices.Contains(s.changed, text) })
		for _, axis := range f.Axes {
			own = append(own, axis.Key+" is swept")
		}
		table.Rows = append(table.Rows, []string{f.Name, strings.Join(own, " · ")})
	}
	return figure.Section{Tables: []figure.Table{table}}
}
