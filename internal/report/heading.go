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
	case results.Kind == store.KindLimit && s.discrete:
		return "The discrete mean-field limit"
	case results.Kind == store.KindLimit:
		return "The mean-field limit"
	case len(results.Limits) == 0:
		return capital(trained) + " on a wide network"
	case s.discrete:
		return "SGD beside its discrete mean-field limit"
	case s.ownFlow:
		return capital(trained) + " beside the particles' own flow"
	}
	return capital(trained) + " beside its mean-field limit"
}

// subtitle gives the size of a sweep, and each setting that is not at its default. It leaves out N and ε where the
// opening table has them, or where only a limit that does not depend on them was solved.
func subtitle(folders []Folder) string {
	var parts []string
	switch results := folders[0]; {
	case len(folders) > 1:
		parts = []string{"In common"}
	case results.Kind == store.KindSweep:
		parts = []string{count(results.Planned, "run") + " over " + describeAxes(results.Axes)}
	}
	discrete := slices.ContainsFunc(folders[0].Limits, func(l *store.Limit) bool { return l.Settings.Discrete })
	for _, setting := range sharedSettings(folders) {
		stepOfLimit := discrete && folders[0].Kind == store.KindLimit && setting.Key == rates.EpsilonKey
		if folders[0].Kind == store.KindSweep || stepOfLimit || !rates.IsRateKey(setting.Key) {
			parts = append(parts, shorten(setting))
		}
	}
	return strings.Join(parts, " · ")
}

// sharedSettings lists those that every folder has changed from the default, and to the same value.
func sharedSettings(folders []Folder) []store.Shown {
	return only(folders[0].Changed, func(setting store.Shown) bool {
		return !slices.ContainsFunc(folders, func(f Folder) bool { return !slices.Contains(f.Changed, setting) })
	})
}

func shorten(setting store.Shown) string {
	letters := []rune(setting.Key + " = " + setting.Text)
	if len(letters) > mostOfASetting {
		letters = append(letters[:mostOfASetting], '…')
	}
	return string(letters)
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
func differences(folders []Folder) figure.Section {
	if len(folders) == 1 {
		return figure.Section{}
	}
	table, shared := figure.Table{Header: []string{"Folder", "Its own settings"}}, sharedSettings(folders)
	for _, f := range folders {
		var own []string
		for _, setting := range f.Changed {
			if !slices.Contains(shared, setting) {
				own = append(own, setting.Key+" = "+setting.Text)
			}
		}
		for _, axis := range f.Axes {
			own = append(own, axis.Key+" is swept")
		}
		table.Rows = append(table.Rows, []string{f.Name, strings.Join(own, " · ")})
	}
	return figure.Section{Tables: []figure.Table{table}}
}
