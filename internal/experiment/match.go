package experiment

import (
	"fmt"
	"slices"

	"github.com/meanfield/meanfield/internal/canonical"
	"github.com/meanfield/meanfield/internal/store"
)

// matching pairs the runs of an experiment with the points of a folder's plan. A run is a stored one if their Settings
// are equal. All that is left to decide is whether it can be observed as it now asks to be, up to its present end.
type matching struct {
	*store.Stored
	points    map[lookup][]int  // the stored points, each under its own end and under anyEnd
	taken     map[int]bool      // the stored points that a run goes on from
	conflicts map[string]string // why a run with equal settings could not take a stored key
	// endsSwept says that both plans sweep the end. Another end is then another run, and no continuation.
	endsSwept bool
}

// lookup finds stored points by a digest of their Settings, and by their end.
type lookup struct {
	settings string
	end      float64
}

const anyEnd = -1

func newMatching(stored *store.Stored, plan store.Plan) *matching {
	m := &matching{
		Stored: stored, points: map[lookup][]int{}, taken: map[int]bool{}, conflicts: map[string]string{},
		endsSwept: slices.ContainsFunc(stored.Axes, isEnd) && slices.ContainsFunc(plan.Axes, isEnd),
	}
	seen := map[[2]string]bool{}
	for i, setup := range stored.Setups {
		settings := canonical.Digest(setup.Settings)
		if same := [2]string{stored.Keys[i], settings}; !seen[same] {
			seen[same] = true
			for _, at := range []lookup{{settings, setup.End()}, {settings, anyEnd}} {
				m.points[at] = append(m.points[at], i)
			}
		}
	}
	return m
}

// matchAll gives the runs their keys and setups, and returns those that the folder holds. Runs whose end has not
// moved choose first.
func (m *matching) matchAll(runs []*Run) (inherited map[*Run]bool) {
	inherited = map[*Run]bool{}
	first, duplicates := map[string]*Run{}, map[*Run]*Run{} // a swept key that has no effect makes equal runs
	var distinct []*Run
	for _, run := range runs {
		if first[run.Key] == nil {
			first[run.Key], distinct = run, append(distinct, run)
		} else {
			duplicates[run] = first[run.Key]
		}
	}
	for _, run := range distinct {
		inherited[run] = m.match(run, run.Setup.End())
	}
	used := map[string]bool{}
	for _, key := range m.Keys {
		used[key] = true
	}
	for _, run := range distinct {
		inherited[run] = inherited[run] || m.match(run, anyEnd)
		for !inherited[run] && used[run.Key] { // by a run that began as this one, and was continued
			run.Key = "r" + canonical.Digest(run.Key)
		}
	}
	for run, original := range duplicates {
		run.adopt(original.Setup)
		run.Key, inherited[run] = original.Key, inherited[original]
	}
	return inherited
}

// match makes the run the first stored point that has its settings and this end, and that it fits.
func (m *matching) match(run *Run, end float64) bool {
	for _, i := range m.points[lookup{canonical.Digest(run.Setup.Settings), end}] {
		if m.taken[i] {
			continue
		}
		setup, conflict := m.fit(run, i)
		if conflict != "" {
			m.conflicts[m.Keys[i]] = conflict
			continue
		}
		m.taken[i], run.Key = true, m.Keys[i]
		run.adopt(setup)
		return true
	}
	return false
}

// fit returns the setup with which a run goes on as stored point i, or else why it cannot.
func (m *matching) fit(run *Run, i int) (setup store.Setup, conflict string) {
	own, old := run.Setup, m.Setups[i]
	// A count agrees if it is the same, or was never chosen by the user.
	moved := own.End() != old.End()
	agree := func(a, b int, ownDerived, oldDerived bool) bool {
		return a == b || oldDerived && ownDerived || moved && (oldDerived || ownDerived)
	}
	switch {
	case !agree(own.RiskSamples, old.RiskSamples, own.Derived.RiskSamples, old.Derived.RiskSamples):
		return own, "observe.risk_samples differs"
	case !agree(own.Tracers, old.Tracers, own.Derived.Tracers, old.Derived.Tracers):
		return own, "observe.tracers differs"
	case moved && m.endsSwept && m.finished(i):
		return own, fmt.Sprintf("it has finished a run to t = %g, which the sweep no longer has", old.End())
	case moved:
		return m.moveEnd(run, i)
	case !slices.Equal(own.Snapshots, old.Snapshots):
		return own, "observe.snapshots differs"
	case own.Derived.Spacing != "" && own.Derived.Spacing == old.Derived.Spacing:
		return old, ""
	case !isSubset(own.Times, old.Times) || !isSubset(old.Times[old.Inherited:], own.Times):
		return own, "observe.times differs"
	}
	return old, ""
}

// moveEnd keeps the times that stored point i has passed, and takes the later ones from the run.
func (m *matching) moveEnd(run *Run, i int) (setup store.Setup, conflict string) {
	own, old := run.Setup, m.Setups[i]
	ended, paused := m.reach(run, i)
	reached := max(ended, paused)
	if paused > own.End() && ended >= 0 {
		reached = ended // a continuation that never finished may be given up
	}
	past := func(times []float64) []float64 {
		return slices.DeleteFunc(slices.Clone(times), func(t float64) bool { return t > reached })
	}
	kept, asked := past(old.Times), past(own.Times)
	switch {
	case reached > own.End():
		return own, fmt.Sprintf("it has reached t = %g, and cannot end before that", reached)
	case !slices.Equal(past(own.Snapshots), past(old.Snapshots)):
		return own, fmt.Sprintf("observe.snapshots differs before t = %g, which it has reached", reached)
	case own.Derived.Spacing == "" && !isSubset(past(own.Times[:len(own.Times)-1]), kept):
		return own, fmt.Sprintf("observe.times has a new time before t = %g, which it has reached", reached)
	}
	own.Inherited = len(kept)
	own.Times = slices.Compact(slices.Concat(kept, own.Times[len(asked):], []float64{own.End()}))
	return own, ""
}

// reach returns the times of stored point i's result and of its checkpoint, each −1 if there is none.
func (m *matching) reach(run *Run, i int) (ended, paused float64) {
	key := m.Keys[i]
	ended, paused = -1, -1
	if record := m.Paused[key]; record != nil {
		paused = run.Time(record.Summary.Steps)
	}
	switch record, limit := m.Ended[key], m.Limits[key]; {
	case m.BeforeDiverging[key] != nil: // like a continuation that was interrupted there
		ended, paused = run.Time(m.BeforeDiverging[key].Summary.Steps), run.Time(record.DivergedStep)
	case record != nil:
		ended = run.Time(max(record.Summary.Steps, record.DivergedStep))
	case limit != nil:
		ended = min(limit.States[len(limit.States)-1].T, m.Setups[i].End()) // another point may end later
	case m.Complete:
		ended = m.Setups[i].End() // its record is lost, but its files are there
	}
	return ended, paused
}

func isSubset(some, sorted []float64) bool {
	return !slices.ContainsFunc(some, func(t float64) bool {
		_, found := slices.BinarySearch(sorted, t)
		return !found
	})
}
