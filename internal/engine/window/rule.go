// Package window finds the residuals of many steps at a time, by fixed-point iteration. A Rule chooses how many steps,
// and a Search iterates until their residuals have converged, which settles the window.
package window

import (
	"math"
	"math/bits"
	"slices"

	"github.com/meanfield/meanfield/internal/engine/layout"
)

// Device says where the particles are, and so what a try and an exchange cost.
type Device int

// The devices.
const (
	CPU Device = iota
	Cluster
	GPU
)

// With small steps, a window takes easyTries: one to find the residuals, one to correct them and one to confirm them.
// Each doubling of its length beyond easySamples adds a little. A window of one block needs no confirming try, since
// its error is estimated, and with a pilot it needs no first try either.
const (
	easyTries   = 3
	perDoubling = 0.5
	easySamples = 64
)

// Rule chooses the length of each window from the model, the device and the tries that earlier
// windows needed. It never sees a clock or the number of workers, so neither can change the bits.
type Rule struct {
	model      layout.Layout
	candidates []candidate
	tries      []float64 // lately, for each candidate; nil if the window is fixed
	chosen     int
}

// candidate is a length of window that the rule may choose. Each of its steps costs fixed + tries·perTry seconds.
type candidate struct {
	steps         int64
	fromZero      bool // its first guess is zeros, which are cheaper to try than a pilot's forecast
	fixed, perTry float64
	leastTries    float64 // what it needs with small steps, and the estimate before any are counted
}

// NewRule continues from what Tries gave. If fixed is not 0, every window has so many steps.
func NewRule(m layout.Layout, device Device, fixed int, tries []float64) *Rule {
	r, block := &Rule{model: m}, m.BlockSteps()
	longest := int64(m.WindowSamples() / m.BatchSize())
	if fixed > 0 {
		r.candidates = []candidate{{steps: min(int64(fixed), longest)}}
		return r
	}
	r.add(1, true, device)
	const parts, leastSteps = 3, 4 // of a block that is tried in parts
	// On a sphere, a second try of a part would have to start again from the block's first sample.
	if block >= parts*leastSteps && !m.BlocksOnSphere() {
		r.add(block/parts, true, device)
	}
	if m.HasPilot() {
		r.add(block, false, device)
	}
	for steps := max(block, 2); steps <= longest; steps *= 2 {
		r.add(steps, true, device)
	}
	if len(tries) == len(r.tries) {
		r.tries = slices.Clone(tries)
	}
	return r
}

func (r *Rule) add(steps int64, fromZero bool, device Device) {
	m := r.model
	doublings := bits.Len(uint(steps) * uint(m.BatchSize()) / (2 * easySamples))
	added := candidate{steps: steps, fromZero: fromZero}
	added.leastTries = min(easyTries+perDoubling*float64(doublings), float64(steps))
	if steps == m.BlockSteps() && steps > 1 {
		added.leastTries = easyTries - 1
		if m.HasPilot() && !fromZero {
			added.leastTries--
		}
	}
	added.fixed, added.perTry = cpuCost(m, added, device)
	if device == GPU && m.Unsupported() == nil {
		added.fixed, added.perTry = gpuCost(m, steps)
	}
	r.candidates, r.tries = append(r.candidates, added), append(r.tries, added.leastTries)
}

// Tries returns how many tries each length of window has lately needed.
func (r *Rule) Tries() []float64 { return slices.Clone(r.tries) }

func (r *Rule) cost(i int, tries float64) float64 {
	return r.candidates[i].fixed + float64(tries*r.candidates[i].perTry)
}

// cheapest returns the index of the cheapest among so many first candidates.
func (r *Rule) cheapest(candidates int) (best int) {
	for i := range candidates {
		if r.cost(i, r.tries[i]) < r.cost(best, r.tries[best]) {
			best = i
		}
	}
	return best
}

// Window is some steps that are settled together: part of a block, or whole blocks.
type Window struct {
	Step, Steps int64
	FromZero    bool // the first guess is zeros, whatever the pilot forecasts
}

// Next returns the window that begins at a step.
func (r *Rule) Next(step int64) Window {
	if r.tries != nil {
		r.chosen = r.cheapest(len(r.candidates))
	}
	chosen, block := r.candidates[r.chosen], r.model.BlockSteps()
	if chosen.steps == 1 {
		return Window{Step: step, Steps: 1}
	}
	blockEnd := (step/block + max(chosen.steps/block, 1)) * block
	if step%block != 0 && r.model.BoundaryFrom(step) != step {
		blockEnd = (step/block + 1) * block
	}
	return Window{step, min(step+chosen.steps, blockEnd, r.model.StopAfter(step)) - step, chosen.fromZero}
}

// Abandon says whether to give up an unsettled window for a shorter one.
func (r *Rule) Abandon(s *Search) bool {
	if r.tries == nil || s.Tries == 1 {
		return false
	}
	expected := expectedTries(s)
	own := r.candidates[r.chosen]
	first := slices.IndexFunc(r.candidates, func(other candidate) bool { return other.steps == own.steps })
	shorter := r.cheapest(first)
	other := r.cost(shorter, r.tries[shorter])
	remaining := (expected - float64(s.Tries)) * own.perTry
	if remaining < other && r.cost(r.chosen, expected) < 2*other {
		return false
	}
	// Raise the expected tries until this length costs more than the shorter one, so that the next choice differs.
	const margin = 1.1
	for i := first; i < len(r.candidates); i++ {
		if r.candidates[i].steps == own.steps {
			expected = max(expected, (float64(margin*other)-r.candidates[i].fixed)/r.candidates[i].perTry)
		}
		r.tries[i] = max(r.tries[i], expected)
	}
	return true
}

// expectedTries estimates how many tries a window will need in all, from how much the second one shrank the error.
// After the third it expects just one more.
func expectedTries(s *Search) float64 {
	if s.Tries > 2 {
		return float64(s.Tries + 1)
	}
	// Picard iteration converges faster than geometrically. Each further try is taken to shrink the error by the second
	// try's factor to the power 5/4.
	gain := s.Gap / s.FirstGap
	gain *= math.Sqrt(math.Sqrt(gain))
	const leastNeeded = 1e-9
	needed, tries := max(s.Tolerance/s.Gap, leastNeeded), int64(2)
	for gained := 1.0; !(gained <= needed) && tries < s.steps; gained *= gain {
		tries++
	}
	return float64(tries)
}

// Settled updates the mean tries after a window. Those of candidates that are out of use decay slowly towards their
// least, so that a long window is tried again later, when the run may have become less stiff.
func (r *Rule) Settled(s *Search) {
	steps, tries := s.steps, s.needed()
	const memory, patience = 4, 200 // in windows
	for i := 1; i < len(r.tries); i++ {
		length, leastTries := r.candidates[i].steps, r.candidates[i].leastTries
		switch {
		case i == r.chosen && !r.candidates[i].fromZero && !s.piloted(): // the window before it left no forecast
		case i == r.chosen && 2*steps > length:
			r.tries[i] += float64((tries - r.tries[i]) / memory)
		case i > r.chosen && r.tries[i] < r.tries[i-1]:
			r.tries[i] = r.tries[i-1]
		case r.tries[i] > leastTries:
			r.tries[i] -= float64((r.tries[i] - leastTries) * float64(steps) / float64(patience*max(length, steps)))
		}
	}
}
