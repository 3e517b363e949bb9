package experiment

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/meanfield/meanfield/internal/canonical"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/limit"
)

// This file decides which runs share a limit. That limit is solved at the times of all of them, finished or not, so it
// depends on the grid alone, and not on the order in which the runs were added or trained.

// LimitKeys names the limit at each point of the grid, by limit.Key and the test rows.
func (e *Experiment) LimitKeys() []string {
	groups := make([]string, len(e.Runs))
	for i, run := range e.Runs {
		// The digests of the files spare hashing their numbers again for each seed.
		s := run.Setup.Settings
		groups[i] = fmt.Sprint([]string{limit.Key(&s.Model, nil, run.Limit), s.Table, s.Test, s.Start, e.sweptEnd(i)})
	}
	keys, known, times := make([]string, len(e.Runs)), map[string]string{}, e.LimitTimes(groups)
	for i, run := range e.Runs {
		if known[groups[i]] == "" {
			known[groups[i]] = limit.Key(&run.Model, times[groups[i]], run.Limit)
		}
		keys[i] = known[groups[i]]
		if run.Test != nil { // the limit's record holds its test risk
			keys[i] += "-" + run.Setup.Settings.Test
		}
	}
	return keys
}

// sweptEnd is the value of sgd.time or sgd.steps at point i, if that is swept. Each value has a limit of its own, since
// the same work buys less accuracy over a longer time.
func (e *Experiment) sweptEnd(i int) string {
	at := slices.IndexFunc(e.Plan.Axes, isEnd)
	if at < 0 {
		return ""
	}
	return e.Plan.ValuesAt(i)[at].Text
}

func isEnd(axis store.Axis) bool { return axis.Key == "sgd.time" || axis.Key == "sgd.steps" }

// LimitTimes takes the key of the limit at each point of the grid, and gives each key the times of all its runs.
func (e *Experiment) LimitTimes(keys []string) map[string][]float64 {
	times := map[string][]float64{}
	for i, run := range e.Runs {
		times[keys[i]] = append(times[keys[i]], run.Setup.Times...)
	}
	for key, all := range times {
		slices.Sort(all)
		times[key] = slices.Clone(slices.Compact(all))
	}
	return times
}

// nameLimits gives each limit the key under which the folder knows it, if it does.
func (m *matching) nameLimits(e *Experiment, inherited map[*Run]bool) []string {
	keys, names, given := e.LimitKeys(), map[string]string{}, map[string]bool{}
	times := e.LimitTimes(keys)
	for i, run := range e.Runs {
		if !inherited[run] || names[keys[i]] != "" {
			continue
		}
		if name := m.storedLimit(run, times[keys[i]]); name != "" && !given[name] {
			names[keys[i]], given[name] = name, true
		}
	}
	for i, key := range keys {
		for names[key] == "" && given[keys[i]] { // by a limit that began as this one, and was continued
			keys[i] = canonical.Digest(keys[i])
		}
		keys[i] = cmp.Or(names[key], keys[i])
		if run := e.Runs[i]; m.Kind == store.KindLimit && inherited[run] {
			keys[i] = run.Key // here the limits are the results, so none gives way to another
		}
	}
	return keys
}

// storedLimit is the key of a stored run's limit, unless that was solved for other times.
func (m *matching) storedLimit(run *Run, times []float64) string {
	if m.Kind == store.KindLimit {
		return run.Key
	}
	for _, record := range []*store.Run{m.Ended[run.Key], m.Paused[run.Key]} {
		if record != nil && slices.Equal(m.Limits[record.LimitKey].Times(), times) {
			return record.LimitKey
		}
	}
	return ""
}

// Covers reports whether a limit, which may be nil, has all the times of a run.
func Covers(limit *store.Limit, run *Run) bool {
	return !slices.ContainsFunc(run.Setup.Times, func(t float64) bool { return limit.At(t) == nil })
}
