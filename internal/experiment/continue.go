package experiment

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/meanfield/meanfield/internal/store"
)

// Continued is an experiment as it goes on in a folder. A run that the folder holds keeps its key, the times that it
// has observed, and the defaults that it began with.
type Continued struct {
	*Experiment
	Dropped []string // the keys of unfinished runs that are no longer planned
}

// Continue fits the experiment to what a folder holds, for work of the given kind. It returns a *store.RefusedError if
// that would lose results. It may change e.
func (e *Experiment) Continue(stored *store.Stored, kind store.Kind) (*Continued, error) {
	e, err := e.WithPins(stored.Pinned)
	if err != nil {
		return nil, store.Refuse(stored.Dir, differs)
	}
	m, own := newMatching(stored, e.Plan), slices.Clone(e.Plan.Setups)
	inherited := m.matchAll(e.Runs)
	c := &Continued{Experiment: e}
	e.Plan.Kind, e.Plan.LimitKeys = kind, m.nameLimits(e, inherited)
	e.fillPlan()
	if kind == store.KindLimit {
		e.Plan.Keys = e.Plan.LimitKeys
	}
	e.restate(own)
	c.Dropped, err = m.leftOver(e.Plan)
	return c, err
}

const differs = "holds a different experiment: " +
	"a setting differs from its experiment.toml, or a data or start file has changed"

// leftOver returns the stored keys that the plan lacks. It fails unless each belongs to a swept value that was taken
// away before it finished.
func (m *matching) leftOver(plan store.Plan) ([]string, error) {
	planned, points := map[string]bool{}, map[string]bool{}
	for i, key := range plan.Keys {
		planned[key], points[sharedValues(plan, i, m.Plan)] = true, true
	}
	fixed := func(axis store.Axis) bool { return !sweeps(plan, axis) }
	keyFixed := len(m.taken) > 0 && slices.ContainsFunc(m.Axes, fixed)
	dropped := map[string]bool{}
	for i, key := range m.Keys {
		if planned[key] {
			continue
		}
		takenAway := keyFixed || !points[sharedValues(m.Plan, i, plan)]
		switch {
		case takenAway && len(m.taken) == 0 && m.Paused[key] != nil:
			return nil, store.Refuse(m.Dir, differs) // no run shows that this is the same sweep
		case takenAway && !m.finished(i):
			dropped[key] = true
		case takenAway:
			const reason = "has finished the run with %s, and swept values with results cannot be taken away"
			return nil, store.Refuse(m.Dir, reason, store.Describe(m.Axes, m.ValuesAt(i)))
		case m.conflicts[key] != "":
			return nil, store.Refuse(m.Dir, "holds a different experiment: %s", m.conflicts[key])
		default:
			return nil, store.Refuse(m.Dir, differs)
		}
	}
	return slices.Sorted(maps.Keys(dropped)), nil
}

// finished reports whether stored point i has a result, be it at an earlier end.
func (m *matching) finished(i int) bool {
	key := m.Keys[i]
	if record := m.Ended[key]; record != nil {
		continued := i < len(m.Setups) && m.Setups[i].Inherited > 0
		return record.Status == store.Finished || continued
	}
	return m.Complete || m.Limits[key] != nil
}

func sweeps(plan store.Plan, axis store.Axis) bool {
	return slices.ContainsFunc(plan.Axes, func(other store.Axis) bool { return other.Key == axis.Key })
}

// sharedValues describes point i of a plan by the keys that another plan sweeps too.
func sharedValues(plan store.Plan, i int, other store.Plan) string {
	values := map[string]string{}
	for k, value := range plan.ValuesAt(i) {
		if sweeps(other, plan.Axes[k]) {
			values[plan.Axes[k].Key] = value.Text
		}
	}
	return fmt.Sprintf("%q", values)
}

// restate makes Text show the settings that runs have adopted in place of their own.
func (e *Experiment) restate(own []store.Setup) {
	restated := false
	for key, valueOf := range map[string]func(store.Setup) any{
		"observe.times":        func(s store.Setup) any { return s.Times },
		"observe.risk_samples": func(s store.Setup) any { return s.RiskSamples },
		"observe.tracers":      func(s store.Setup) any { return s.Tracers },
	} {
		same := func(a, b store.Setup) bool { return reflect.DeepEqual(valueOf(a), valueOf(b)) }
		if e.used == nil || slices.EqualFunc(own, e.Plan.Setups, same) {
			continue
		}
		first := e.Plan.Setups[0]
		restated, e.used[key] = true, valueOf(first)
		if slices.ContainsFunc(e.Plan.Setups, func(other store.Setup) bool { return !same(first, other) }) {
			e.used[key] = varies{}
		}
	}
	if restated {
		e.Text = e.document.text(e.used, e.inputs)
	}
}
